"""A merge as a robot does it: what would come, whether that agrees with what it knows, and what it did."""

from collections.abc import Sequence

from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.store.entries import SCAN, Entry, by_class
from pointuq_edge.runtime.store.merging import MergeReport, report_on, taken_from
from pointuq_edge.runtime.store.store import EARLIEST_NS, Store, query_spelling

_COMPARED = 8  # of the scans that another store has under one of our names


def merge_stores(store: Store, other: Store, pipeline: Pipeline, dry_run: bool) -> MergeReport:
    ours, theirs = store.entries(), other.entries()
    taken = taken_from(theirs, ours)
    doubtful = _doubtful_classes(ours, taken, other, pipeline)
    if not dry_run:
        pipeline.gallery.describe_arrivals(other, taken)
        with pipeline.gallery.changing(None):
            ours, taken = store.merge(other, theirs)
    report = report_on(ours, taken, doubtful)

    stayed = by_class(ours).keys() - {*report.removed_classes, *report.renamed_classes}
    query_spelling(arrived := by_class(taken).keys() - stayed, stayed | arrived)
    if early := sum(entry.kind == SCAN and entry.changed_ns < EARLIEST_NS for entry in theirs):
        warn(
            "clock-unset",
            f"{other.path}: {early} of its scans were changed while the clock was not set, as in 1970. "
            "Where both stores changed the same scan, such a change loses. Set that robot's clock",
        )
    _remark_on(report, f"{other.path}: the merge", dry_run)
    return report


def _doubtful_classes(ours: Sequence[Entry], taken: Sequence[Entry], other: Store, pipeline: Pipeline) -> list[str]:
    """Those that both robots taught apart, and to which this one would give none of the other's scans."""
    held, offered, doubtful = by_class(ours), other.listing()[1], []
    for name in by_class(taken).keys() & held.keys() & offered.keys():
        own, theirs = held[name], offered[name]
        shared = {scan.shape for scan in own.scans} & {scan.shape for scan in theirs.scans}
        if name and own.scans and theirs.scans and not shared and {own.instance, theirs.instance} != {False}:
            scans = [scan.observation(mesh=False) for scan in other.scans(theirs.scans[:_COMPARED])]
            if all(each.label is None for each in pipeline.classify(scans, pipeline.gallery.candidates([name]))):
                doubtful.append(name)
    return sorted(doubtful)


def _remark_on(report: MergeReport, merge: str, dry_run: bool) -> None:
    def did(present: str, past: str) -> str:
        return f"{merge} would {present}" if dry_run else f"{merge} {past}"

    undo = "" if dry_run else ". `pointuq-edge undo` takes the merge back"
    for name in report.removed_classes:
        cause = "as that store had forgotten or rejected it"
        warn("class-removed", f"{did('remove', 'removed')} the class {name!r}, {cause}{undo}")
    for name in report.doubtful_classes:
        cause = "which look like different things. If they are, one needs another name first"
        warn("classes-differ", f"{did('join', 'joined')} two classes called {name!r}, {cause}{undo}")
    for name in report.repicked_classes:
        warn("picks-changed", f"{did('move or remove', 'moved or removed')} pick points of {name!r}{undo}")
    for old, new in report.renamed_classes.items():
        note("class-renamed", f"{did('rename', 'renamed')} {old!r} to {new!r}")
    for name in report.switched_classes:
        note("class-switched", f"{did('switch', 'switched')} {name!r} between a kind and an instance")

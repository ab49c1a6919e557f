"""What a user hears after a change to the store: what else it did, and advice on the new scans."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pointuq_edge.runtime.advice import advise
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.store.merging import MergeReport
from pointuq_edge.runtime.store.scans import REJECTED
from pointuq_edge.runtime.store.store import Added

_MOST_ADVISED = 200  # classes in one enrollment. Each is compared with all others, and nobody reads more warnings
_log = logging.getLogger(__name__)


def remark_on_added(added: Sequence[Added], pipeline: Pipeline) -> None:
    new: dict[str, dict[str, Added]] = defaultdict(dict)
    for scan in added:
        if scan.gained_colour:
            _log.info("%s: this scan was already kept, and now its colour is too", scan.source)
        if scan.was == REJECTED and scan.is_new:
            _log.info("%s: this scan was rejected, and is now enrolled as %r instead", scan.source, scan.name)
        if scan.name == REJECTED and scan.was:
            _log.warning(
                "%s: this scan was enrolled as %r, and has left that class. Enroll it again to undo that",
                *(scan.source, scan.was),
            )
        if scan.name != REJECTED and scan.is_new:
            new[scan.name][scan.id] = scan
    if len(new) > _MOST_ADVISED:
        _log.info("only the first %d classes are checked for odd scans and look-alikes", _MOST_ADVISED)
    _advise(dict(list(new.items())[:_MOST_ADVISED]), pipeline)


def remark_on_merge(other: Path, report: MergeReport) -> None:
    for name in report.removed_classes:
        _log.warning("%s: the merge removed the class %r, as that store had forgotten or rejected it", other, name)
    for old, new in report.renamed_classes.items():
        _log.info("%s: %r is now %r", other, old, new)
    for name in report.switched_classes:
        _log.info("%s: the merge switched %r between a kind and an instance", other, name)


def _advise(new: dict[str, dict[str, Added]], pipeline: Pipeline) -> None:
    """`new` has each class's new scans, by id."""
    snapshot, rows = pipeline.gallery.first_rows(new)
    # Another thread or process may have forgotten some already.
    by_row = {name: {row: new[name][scan] for scan, row in rows[name].items() if scan in new[name]} for name in new}
    if not (names := [name for name in new if by_row[name]]):
        return
    for name, around in zip(names, snapshot.neighbourhoods(names), strict=True):
        model = snapshot.enrolled[name]
        advise(model.name, by_row[name], around, pipeline.embedder.bundle.knowledge, pipeline.scorer)

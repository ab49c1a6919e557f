"""Commands that list and edit the store."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import counted, show, show_json, show_table
from pointuq_edge.cli.writing import SHEET
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.store.database import default_store
from pointuq_edge.runtime.store.history import Change
from pointuq_edge.runtime.store.merging import MergeReport
from pointuq_edge.runtime.store.store import SHOWN_ID, Store

ClassName = Annotated[str, typer.Argument(help="An enrolled class.", show_default=False)]
# By whether the model was trained on the class, and whether it has scans.
_KINDS = {(True, False): "base", (True, True): "refined", (False, True): "enrolled", (False, False): "name only"}


def classes(
    name: Annotated[str | None, typer.Argument(help="List this class's scans instead.", show_default=False)] = None,
    everything: Annotated[bool, typer.Option("--all", help="List the model's base classes too.")] = False,
    rejected: Annotated[bool, typer.Option("--rejected", help="List the rejected scans instead.")] = False,
    instances: Annotated[bool, typer.Option("--instances", help="List only the classes that are instances.")] = False,
    picture: Annotated[
        Path | None, typer.Option(help="Draw the listed scans with their ids, as a PNG.", show_default=False)
    ] = None,
    model: options.Model = None,
    store: options.ExistingStore = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """List the enrolled classes, or the scans of one."""
    if rejected and name is not None:
        raise typer.BadParameter("Give a class or --rejected, not both.")
    if picture is not None and name is None and not rejected:
        raise typer.BadParameter("--picture takes a class, or --rejected.")
    SHEET.check(picture)
    with Recognizer(model, store, backend, consult="never", segmenter="never") as robot:
        if name is None and not rejected:
            _show_classes(robot, everything, instances, json)
            return
        _show_scans(robot.rejected() if name is None else robot.scans(name), json)
        if picture is not None:
            from pointuq_edge.cli.contact_sheet import save_contact_sheet

            save_contact_sheet(robot.observations(name), picture)


def forget(
    name: Annotated[str | None, typer.Argument(help="An enrolled class.", show_default=False)] = None,
    scan: Annotated[str | None, typer.Option(help="Only this scan: its id or source, as `classes NAME` lists.")] = None,
    rejected: Annotated[bool, typer.Option("--rejected", help="Take back rejected scans instead.")] = False,
    model: options.Model = None,
    store: options.ExistingStore = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Remove one scan of a class, or the whole class."""
    if rejected == (name is not None):
        raise typer.BadParameter("Give a class, or --rejected.")
    with Recognizer(model, store, backend, consult="never", segmenter="never") as robot:
        removed = robot.forget_rejected(scan) if name is None else robot.forget(name, scan)
    if json:
        show_json({"class": name and canonical(name), "removed": removed})
    elif name is None:
        show(f"took back {counted(removed, 'rejected scan')}")
    else:
        show(f"{canonical(name)}: forgot {counted(removed, 'scan') if removed else 'the name'}")


def rename(
    old: ClassName,
    new: Annotated[str, typer.Argument(help="Its new name.", show_default=False)],
    model: options.Model = None,
    store: options.ExistingStore = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Give a class another name."""
    with Recognizer(model, store, backend, consult="never", segmenter="never") as robot:
        robot.rename(old, new)
    if json:
        show_json({"class": canonical(new), "was": canonical(old)})
    else:
        show(f"{canonical(old)} is now {canonical(new)}")


def merge(
    others: Annotated[list[Path], typer.Argument(help="Other robots' stores.", show_default=False)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what each would do, and change nothing.")] = False,
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Bring in another store's classes, with its renames, removals and rejections."""
    with Recognizer(
        model, options.existing(store) if dry_run else store, backend, consult="never", segmenter="never"
    ) as robot:
        for other in others:
            report = robot.merge(other, dry_run=dry_run)
            if json:
                show_json({"source": str(other), **asdict(report)})
            else:
                show(f"{other}{' (dry run)' if dry_run else ''}: {_in_words(report)}")


def history(
    erase: Annotated[bool, typer.Option("--erase", help="Erase it for good, with all that was forgotten.")] = False,
    store: options.ExistingStore = None,
    json: options.Json = False,
) -> None:
    """List the changes that can be undone, the latest first."""
    if erase:
        _opened(store).erase_history()
    changes = _opened(store).history()
    if json:
        show_json(list(map(_as_json, changes)))
    elif changes:
        rows = [(each.number, f"{each.time.astimezone():%Y-%m-%d %H:%M:%S}", each.summary) for each in changes]
        show_table([("CHANGE", "TIME", "WHAT"), *rows])
    else:
        show("The history is erased." if erase else "There is nothing to undo.")


def undo(
    redo: Annotated[bool, typer.Option("--redo", help="Make the last undone change again instead.")] = False,
    store: options.ExistingStore = None,
    json: options.Json = False,
) -> None:
    """Take back the latest change."""
    change = _opened(store).undo(redo)
    if json:
        show_json(_as_json(change))
    else:
        show(f"{'redid' if redo else 'undid'}: {change.summary}")


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it.", show_default=False)],
    store: options.ExistingStore = None,
    json: options.Json = False,
) -> None:
    """Write a checked copy of the store, even while a robot changes it."""
    _opened(store).backup(file)
    _show_totals(Store(file), json)


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or a store to deploy.", show_default=False)],
    store: options.Store = None,
    json: options.Json = False,
) -> None:
    """Replace the store's classes with those of a backup. `undo` takes that back."""
    (opened := _opened(store)).restore(file)
    _show_totals(opened, json)


def _opened(store: Path | None) -> Store:
    """With no model, which these commands do not need and a damaged store would not let start."""
    return Store(store or default_store())


def _as_json(change: Change) -> dict[str, object]:
    return asdict(change) | {"time": change.time.isoformat()}


def _show_totals(store: Store, json: bool) -> None:
    counts = store.scan_counts()
    if json:
        show_json({"store": str(store.path), "classes": len(counts), "scans": sum(counts.values())})
    else:
        classes = "1 class" if len(counts) == 1 else f"{len(counts)} classes"
        show(f"{store.path}: {classes}, {counted(sum(counts.values()), 'scan')}")


def _in_words(report: MergeReport) -> str:
    parts = [f"{what} {counted(getattr(report, what), 'scan')}" for what in ("added", "renamed", "removed")]
    rarer = (
        ("changed", report.names, "name"),
        ("rejected", report.rejected, "scan"),
        ("took back", report.taken_back, "rejected scan"),
    )
    parts += [f"{what} {counted(count, noun)}" for what, count, noun in rarer if count]
    return ", ".join(parts) + (f". Gone: {', '.join(report.removed_classes)}" if report.removed_classes else "")


def _show_classes(robot: Recognizer, everything: bool, only_instances: bool, json: bool) -> None:
    counts, base, instances = robot.scan_counts(), set(map(canonical, robot.base_classes)), set(robot.instances())
    names = sorted(instances if only_instances else {*counts, *base} if everything else counts)
    if json:
        show_json(names)
        return
    rows = []
    for name in names:
        kind = _KINDS[name in base, bool(counts.get(name))]
        rows.append((name, counts.get(name, 0), f"{kind} instance" if name in instances else kind))
    if rows:
        show_table([("CLASS", "SCANS", "KIND"), *rows])
    elif only_instances:
        show("No class is an instance. `enroll --class NAME --instance` makes one so.")
    else:
        show(f"Nothing is enrolled yet. --all lists the model's {len(base)} base classes.")
    if rejected := len(robot.rejected()):
        show(f"Rejected: {counted(rejected, 'scan')}, which --rejected lists.")


def _show_scans(sources: dict[str, str], json: bool) -> None:
    if json:
        show_json([{"id": scan, "source": source} for scan, source in sources.items()])
    else:
        show_table([("ID", "SOURCE"), *((scan[:SHOWN_ID], source) for scan, source in sources.items())])

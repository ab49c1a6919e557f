"""Commands that list and edit the store."""

from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import counted, show, show_json, show_table
from pointuq_edge.runtime.recognizer import Recognizer

ClassName = Annotated[str, typer.Argument(help="An enrolled class.", show_default=False)]
# By whether the model was trained on the class, and whether it has scans.
_KINDS = {(True, False): "base", (True, True): "refined", (False, True): "enrolled", (False, False): "name only"}


def classes(
    name: Annotated[str | None, typer.Argument(help="List this class's scans instead.", show_default=False)] = None,
    everything: Annotated[bool, typer.Option("--all", help="List the model's base classes too.")] = False,
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """List the enrolled classes."""
    with Recognizer(model, store, backend) as robot:
        if name is not None:
            _show_scans(robot.scans(name), json)
            return
        counts, base = robot.scan_counts(), robot.base_classes
    names = sorted({*counts, *base} if everything else counts)
    if json:
        show_json(names)
    elif names:
        rows = [(name, counts.get(name, 0), _KINDS[name in base, bool(counts.get(name))]) for name in names]
        show_table([("CLASS", "SCANS", "KIND"), *rows])
    else:
        show(f"Nothing is enrolled yet. --all lists the model's {len(base)} base classes.")


def forget(
    name: ClassName,
    scan: Annotated[str | None, typer.Option(help="Only this scan: its id or source, as `classes NAME` lists.")] = None,
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Remove a class, or one of its scans."""
    with Recognizer(model, store, backend) as robot:
        removed = robot.forget(name, scan)
    if json:
        show_json({"class": name, "removed": removed})
    else:
        show(f"{name}: forgot {counted(removed, 'scan') if removed else 'the name'}")


def rename(
    old: ClassName,
    new: Annotated[str, typer.Argument(help="Its new name.", show_default=False)],
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Give a class another name."""
    with Recognizer(model, store, backend) as robot:
        robot.rename(old, new)
    if json:
        show_json({"class": new, "was": old})
    else:
        show(f"{old} is now {new}")


def merge(
    others: Annotated[list[Path], typer.Argument(help="Other robots' stores.", show_default=False)],
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Bring in another store's classes, with its renames and removals."""
    with Recognizer(model, store, backend) as robot:
        for other in others:
            changes = robot.merge(other)
            if json:
                show_json({"source": str(other), **changes})
            else:
                names = [f"changed {counted(count, 'name')}"] if (count := changes.pop("names")) else []
                show(f"{other}: " + ", ".join([f"{what} {counted(n, 'scan')}" for what, n in changes.items()] + names))


def _show_scans(sources: dict[str, str], json: bool) -> None:
    if json:
        show_json([{"id": scan, "source": source} for scan, source in sources.items()])
    else:
        show_table([("ID", "SOURCE"), *((scan[:12], source) for scan, source in sources.items())])

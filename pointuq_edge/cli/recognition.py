"""Commands that teach, ask and edit the store."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import counted, report_error, show, show_json, show_predictions, show_table
from pointuq_edge.clouds.folders import class_folders, scan_files
from pointuq_edge.errors import ScanError
from pointuq_edge.runtime.recognizer import Recognizer

ClassName = Annotated[str, typer.Argument(help="An enrolled class.", show_default=False)]


def enroll(
    paths: options.Scans,
    name: Annotated[
        str | None, typer.Option("--class", help="The class. Without it, each subfolder is a class.")
    ] = None,
    units: options.Units = "m",
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Teach a class from a few scans of the object alone. Enrolling again adds scans."""
    scans = _folders_by_class(paths) if name is None else {name: paths}
    with Recognizer(model, store, backend) as robot:
        added = robot.enroll_many(scans, units=units)
        totals = robot.scan_counts()
        for taught, new in added.items():
            if json:
                show_json({"class": taught, "added": new, "scans": totals[taught]})
            else:
                refined = " (refines a base class)" if taught in robot.base_classes else ""
                show(f"{taught}: {counted(new, 'new scan')}, {totals[taught]} in all{refined}")


def classify(
    paths: options.Scans,
    among: Annotated[
        list[str] | None,
        typer.Option(help="all, enrolled, or a class name. Repeat it for several names.", show_default="all"),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The novelty above which a scan is unknown.", show_default="the model's")
    ] = None,
    size: Annotated[
        bool | None, typer.Option("--size/--no-size", help="Whether metric size counts.", show_default="the model's")
    ] = None,
    gate: Annotated[str, typer.Option(help="calibrated, or paper for Point-UQ's formula.")] = "calibrated",
    units: options.Units = "m",
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Name each scan, or say that it is unknown."""
    files, names = scan_files(paths), among or ["all"]
    competing = names[0] if names in (["all"], ["enrolled"]) else names
    answers = []
    with Recognizer(model, store, backend, threshold=threshold, use_size=size, gate=gate) as robot:
        for file in files:
            try:
                prediction = robot.classify(file, competing, units=units)
            except ScanError as error:
                report_error(str(error))
                continue
            answers.append((str(file), prediction))
            if json:
                show_json({"source": str(file), **asdict(prediction)})
    if answers and not json:
        show_predictions(answers)
    if len(answers) < len(files):
        raise typer.Exit(1)


def classes(
    everything: Annotated[bool, typer.Option("--all", help="List the model's base classes too.")] = False,
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """List the enrolled classes."""
    with Recognizer(model, store, backend) as robot:
        counts, base = robot.scan_counts(), robot.base_classes
    names = sorted({*counts, *base} if everything else counts)
    if json:
        show_json(names)
    elif names:
        kinds = {name: "refined" if name in counts else "base" for name in base}
        rows = [(name, counts.get(name, 0), kinds.get(name, "enrolled")) for name in names]
        show_table([("CLASS", "SCANS", "KIND"), *rows])
    else:
        show(f"Nothing is enrolled yet. --all lists the model's {len(base)} base classes.")


def forget(
    name: ClassName,
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Remove a class and its scans."""
    with Recognizer(model, store, backend) as robot:
        removed = robot.forget(name)
    if json:
        show_json({"class": name, "removed": removed})
    else:
        show(f"{name}: forgot {counted(removed, 'scan')}")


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


def _folders_by_class(paths: list[Path]) -> dict[str, list[Path]]:
    folders = defaultdict(list)
    for path in paths:
        if path.is_file() or not (found := class_folders(path)):
            raise ScanError(f"{path}: it has no subfolders to take as classes. Name its class with --class.")
        for folder in found:
            folders[folder.name].append(folder)
    return folders

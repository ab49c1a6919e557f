"""The command that teaches."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import counted, show, show_json
from pointuq_edge.clouds.folders import class_folders
from pointuq_edge.clouds.options import Reading
from pointuq_edge.errors import ScanError
from pointuq_edge.runtime.recognizer import Recognizer


def enroll(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Scan files, bags, or folders of them.", show_default=False)
    ] = None,
    name: Annotated[
        str | None, typer.Option("--class", help="The class. Without it, each subfolder is a class.")
    ] = None,
    name_only: Annotated[bool, typer.Option("--name-only", help="Add the class with no scans. It is weak.")] = False,
    description: Annotated[str | None, typer.Option(help="With --name-only: its shape, in a few words.")] = None,
    scene: Annotated[
        bool | None,
        typer.Option("--scene/--no-scene", help="Whether the object stands alone on a table in a whole frame."),
    ] = None,
    units: options.Units = "m",
    topic: options.Topic = None,
    every: options.Every = 1,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    max_range: options.Range = None,
    crop: options.Crop = None,
    model: options.Model = None,
    store: options.Store = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Teach a class from a few scans of the object. Enrolling again adds scans."""
    if name_only:
        if name is None or paths:
            raise typer.BadParameter("--name-only takes a --class, and no scans.")
        with Recognizer(model, store, backend) as robot:
            _enroll_name(robot, name, description, json)
        return
    if not paths or description is not None:
        raise typer.BadParameter("Give scans, or --name-only with an optional --description.")
    scans = _folders_by_class(paths) if name is None else {name: paths}
    reading = asdict(Reading(units, topic, every, intrinsics, depth_scale))
    with Recognizer(model, store, backend) as robot:
        added = robot.enroll_many(scans, scene=scene, max_range=max_range, crop=options.bounds(crop), **reading)
        totals = robot.scan_counts()
        for taught, new in added.items():
            if json:
                show_json({"class": taught, "added": new, "scans": totals[taught]})
            else:
                refined = " (refines a base class)" if taught in robot.base_classes else ""
                show(f"{taught}: {counted(new, 'new scan')}, {totals[taught]} in all{refined}")


def _enroll_name(robot: Recognizer, name: str, description: str | None, json: bool) -> None:
    robot.enroll_name(name, description)
    scans = robot.scan_counts()[name]
    if json:
        show_json({"class": name, "added": 0, "scans": scans})
    elif scans or name in robot.base_classes:
        show(f"{name}: already known from {counted(scans, 'scan') if scans else 'training'}, which outranks the name")
    else:
        show(f"{name}: known by its name alone. Enroll a scan or more to make it reliable")


def _folders_by_class(paths: list[Path]) -> dict[str, list[Path]]:
    folders = defaultdict(list)
    for path in paths:
        if path.is_file() or not (found := class_folders(path)):
            raise ScanError(f"{path}: it has no subfolders to take as classes. Name its class with --class.")
        for folder in found:
            folders[folder.name].append(folder)
    return folders

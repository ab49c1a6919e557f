"""The commands that teach: what a class looks like, and what is none of the classes."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.choosing import Choice, MaskId, ObjectNumber, Pixel
from pointuq_edge.cli.output import counted, show, show_json
from pointuq_edge.cli.reading_options import of_frames
from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.folders import class_folders
from pointuq_edge.inputs.options import Reading
from pointuq_edge.remarks import note
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.recognizer import Recognizer

Scene = Annotated[
    bool | None, typer.Option("--scene/--no-scene", help="Whether the object stands alone on a table in a whole frame.")
]


@options.sharing(reading=of_frames, settings=options.to_teach)
def enroll(
    reading: Reading,
    settings: dict[str, Any],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Scan files, bags, or folders of them.", show_default=False)
    ] = None,
    name: Annotated[
        str | None, typer.Option("--class", help="The class. Without it, each subfolder is a class.")
    ] = None,
    instance: Annotated[
        bool | None,
        typer.Option(
            "--instance/--kind",
            help="One product, whose colours count in full, or a kind of thing. With no scans, it switches the class.",
            show_default="as it is; a new class's scans decide",
        ),
    ] = None,
    name_only: Annotated[bool, typer.Option("--name-only", help="Add the class with no scans. It is weak.")] = False,
    description: Annotated[str | None, typer.Option(help="With --name-only: its shape, in a few words.")] = None,
    scene: Scene = None,
    number: ObjectNumber = None,
    pixel: Pixel = None,
    mask_id: MaskId = None,
    json: options.Json = False,
) -> None:
    """Teach a class from a few scans of the object. Enrolling again adds scans."""
    if name_only:
        if name is None or paths or instance is not None:
            raise typer.BadParameter("--name-only takes a --class, and neither scans nor --instance.")
        with Recognizer(**settings) as robot:
            _enroll_name(robot, canonical(name), description, json)
        return
    if not (paths or (name is not None and instance is not None)) or description is not None:
        raise typer.BadParameter("Give scans, or --name-only with an optional --description.")
    classes: dict[str, Any] = _folders_by_class(paths or []) if name is None else {name: paths or []}
    choice = Choice.of(number, pixel, mask_id, reading.masks)
    with Recognizer(**settings) as robot:
        if choice:
            classes = {taught: choice.among(robot, files, reading) for taught, files in classes.items()}
        added = robot.enroll_many(classes, instance=instance, scene=scene, **vars(reading))
        _show_enrolled(robot, {canonical(taught): new for taught, new in added.items()}, json)


@options.sharing(reading=of_frames, settings=options.to_teach)
def reject(
    reading: Reading,
    settings: dict[str, Any],
    paths: options.Scans,
    scene: Scene = None,
    number: ObjectNumber = None,
    pixel: Pixel = None,
    mask_id: MaskId = None,
    json: options.Json = False,
) -> None:
    """Say that these are none of your classes, so that their like is unknown."""
    choice = Choice.of(number, pixel, mask_id, reading.masks)
    with Recognizer(**settings) as robot:
        scans: Any = choice.among(robot, paths, reading) if choice else paths
        added, total = robot.reject(scans, scene=scene, **vars(reading)), len(robot.rejected())
    if json:
        show_json({"added": added, "rejected": total})
    else:
        show(f"rejected {counted(added, 'new scan')}, {total} in all")


def _show_enrolled(robot: Recognizer, added: dict[str, int], json: bool) -> None:
    totals, instances, base = robot.scan_counts(), set(robot.instances()), set(robot.base_classes)
    for name, new in added.items():
        total = totals.get(name, 0)
        if name in options.KEYWORDS:
            note("name-is-keyword", f"--among {name} does not mean this class. For that, pass --among class:{name}")
        if json:
            show_json({"class": name, "added": new, "scans": total})
        else:
            what, effect = ("an instance", "replaces") if name in instances else ("a kind", "refines")
            what += f", which {effect} a base class" * (name in base)
            show(f"{name}: {counted(new, 'new scan')}, {total} in all ({what})")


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

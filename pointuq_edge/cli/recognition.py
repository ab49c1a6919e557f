"""The commands that name things."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.answers import show_detections, show_predictions
from pointuq_edge.cli.output import report_error, show_json
from pointuq_edge.cli.progress import wait_for_backlog
from pointuq_edge.cli.reading_options import of_frames
from pointuq_edge.cli.writing import PICTURE
from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.scene.supports import looks_like_scene
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.poses import Poses
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.answers import frame_fields, scan_fields
from pointuq_edge.runtime.detection import Detections
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.scoring.scorer import Prediction


@options.sharing(reading=of_frames, settings=options.to_answer)
def classify(
    paths: options.Scans,
    reading: Reading,
    settings: dict[str, Any],
    among: options.Among = None,
    json: options.Json = False,
) -> None:
    """Name each scan, or each of its --masks, or say that it is unknown."""
    files, competing = scan_files(paths), options.competing(among)
    if reading.up is not None and reading.masks is None:
        note("option-unused", "--up counts only with --masks, since a scan is named however it is turned")
    answers: list[tuple[str, Prediction]] = []

    def answer(scan: Frame, _: Path) -> None:
        if scan.masks is None:
            named: dict[int | None, Prediction] = {None: _as_one_object(robot, scan, competing)}
        else:
            named = _by_mask(scan, robot.detect(scan, competing))
        for mask_id, prediction in named.items():
            if json:
                show_json(scan_fields(scan, prediction) | ({} if mask_id is None else {"mask_id": mask_id}))
            else:
                answers.append((scan.source if mask_id is None else f"{scan.source}, mask {mask_id}", prediction))

    with Recognizer(**settings) as robot:
        wait_for_backlog(robot)
        failures = _for_each_scan(files, reading, answer)
    if answers:
        show_predictions(answers)
    raise typer.Exit(min(failures, 1))


@options.sharing(reading=of_frames, settings=options.to_answer)
def detect(
    paths: options.Scans,
    reading: Reading,
    settings: dict[str, Any],
    picture: Annotated[
        Path | None, typer.Option(help="Draw the names, poses and picks as a PNG. Later frames get -2, -3 and so on.")
    ] = None,
    track: options.Track = False,
    poses: options.Poses = None,
    among: options.Among = None,
    json: options.Json = False,
    json_masks: Annotated[bool, typer.Option("--json-masks", help="Print JSON, with each object's mask.")] = False,
) -> None:
    """Find, name and locate the objects on a table, a floor or a shelf, in each whole frame."""
    from pointuq_edge.runtime.tracker import Tracker

    files, competing = scan_files(paths), options.competing(among)
    camera = None if poses is None else Poses(poses, files)
    PICTURE.check(picture)
    numbers = itertools.count(1)

    def answer(scan: Frame, file: Path) -> None:
        if track or camera:
            found = tracker.update(scan, camera and camera.of(scan, file))
        else:
            found = robot.detect(scan, competing)
        if json or json_masks:
            show_json(frame_fields(scan, found, json_masks))
        else:
            show_detections(scan.source, found)
        if picture is not None:
            _save_picture(scan, found, picture, next(numbers))

    with Recognizer(**settings) as robot:
        wait_for_backlog(robot)
        tracker = Tracker(robot, competing)
        failures = _for_each_scan(files, reading, answer)
    raise typer.Exit(min(failures, 1))


def _as_one_object(robot: Recognizer, scan: Frame, among: str | list[str]) -> Prediction:
    prediction = robot.classify(scan, among)
    if prediction.dropped:
        note(
            "no-return", f"{scan.source}: dropped {prediction.dropped} points with no return (NaN, infinite or 0, 0, 0)"
        )
    if looks_like_scene(scan.points):
        warn("whole-scene", "it looks like a whole scene. `pointuq-edge detect` names the objects in one", scan.source)
    return prediction


def _by_mask(scan: Frame, found: Detections) -> dict[int | None, Prediction]:
    if not found:
        raise ScanError(f"{scan.source}: none of its masks covers enough points with depth. Check the masks.")
    return {each.mask_id: each.prediction for each in sorted(found, key=lambda each: each.mask_id or 0)}


def _save_picture(frame: Cloud, found: Detections, first: Path, number: int) -> None:
    from PIL import Image

    from pointuq_edge.picture import draw

    PICTURE.write_picture(first, Image.fromarray(draw(frame, found)), number)


def _for_each_scan(files: list[Path], reading: Reading, answer: Callable[[Frame, Path], None]) -> int:
    """A bad file, or a bad message in a bag, is reported and the rest go on. Returns how many were bad."""
    failures = 0

    def attempt(step: Callable[..., None], *arguments: object) -> None:
        nonlocal failures
        try:
            step(*arguments)
        except ScanError as error:
            report_error(str(error))
            failures += 1

    def answer_file(file: Path) -> None:
        for scan in read_scans(file, reading):
            attempt(answer, scan, file)

    for file in files:
        attempt(answer_file, file)
    return failures

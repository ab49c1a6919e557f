"""The command that measures accuracy."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.adapt import Losses
from pointuq_edge.cli.evaluate_frames import (
    OUT_OF_REACH,
    BopCsv,
    ClassStore,
    Instance,
    show_frame_figures,
    show_pose_figures,
    show_settings,
)
from pointuq_edge.cli.output import show, show_json, show_table
from pointuq_edge.cli.reading_options import of_frames
from pointuq_edge.cli.writing import BOP_RESULTS, HTML_REPORT
from pointuq_edge.errors import needs_extra
from pointuq_edge.evaluation.bop import BopSplit
from pointuq_edge.evaluation.labelled_frames import NAMES_FILE, LabelledFrames, evaluate_frames
from pointuq_edge.evaluation.pose_scores import evaluate_bop
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.training.zero_shot.options import Method


@options.sharing(reading=of_frames)
def evaluate(
    reading: Reading,
    data: Annotated[
        Path,
        typer.Argument(help="A folder of classes or frames, a BOP or other data set, or features.", show_default=False),
    ],
    protocol: Annotated[
        str | None, typer.Option(help="modelnet40 or zsl-modelnet, for two.", show_default="episodes")
    ] = None,
    new_data: Annotated[Path | None, typer.Option(help="The second data set of a cross-dataset protocol.")] = None,
    shots: Annotated[int, typer.Option(min=1, help="Scans enrolled per class.")] = 5,
    episodes: Annotated[int, typer.Option(min=1, help="Without a protocol: how often to draw them.")] = 20,
    seed: Annotated[int | None, typer.Option(min=0, help="Draws the shots.", show_default="a protocol's own")] = None,
    among: Annotated[str, typer.Option(help="Without a protocol: all, or enrolled.")] = "all",
    precision: Annotated[
        float | None, typer.Option(min=0, max=100, help="Recommend the threshold for this precision: 0.95, or 95.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    bop_csv: BopCsv = None,
    text: options.Text = None,
    describe: Annotated[
        bool,
        typer.Option(
            "--describe/--bare-names", help="Add each class's shape to its name.", rich_help_panel=options.ZERO_SHOT
        ),
    ] = True,
    direction: Annotated[str, typer.Option(help="s2f or f2s.", rich_help_panel=options.ZERO_SHOT)] = Method.direction,
    projection: options.Projection = Method.projection,
    losses: Losses = None,
    name_bonus: Annotated[
        float | None,
        typer.Option(
            help="Added to unseen classes' scores.", show_default="the model's", rich_help_panel=options.ZERO_SHOT
        ),
    ] = None,
    threshold: options.Threshold = None,
    size: options.Size = None,
    gate: options.Gate = "calibrated",
    store: ClassStore = None,
    instance: Instance = None,
    track: options.Track = False,
    poses: options.Poses = None,
    model: Annotated[
        Path | None, typer.Option(help="A bundle or a checkpoint.", show_default="the shipped one")
    ] = None,
    backend: options.Backend = "auto",
    consult: options.Consult = "in_doubt",
    segmenter: options.Segmenter = "in_doubt",
    fit: options.Fit = True,
    json: options.Json = False,
) -> None:
    """Measure how well classes are told apart, or objects found and posed in frames. Your store is not touched."""
    if precision is not None and precision > 1:
        precision /= 100
    answering: dict[str, Any] = {"gate": gate, "consult": consult, "segmenter": segmenter, "fit": fit}
    robot_with = partial(Recognizer, model, ":memory:", backend, threshold=threshold, use_size=size, **answering)
    if protocol is None and (bop := BopSplit.at(data)):
        if any((report, store, track, poses, precision, instance is False, reading.masks, reading.intrinsics)):
            raise typer.BadParameter(
                "A BOP folder has its own classes, cameras and truth. Leave out --report, --store, --track, --poses, "
                "--precision, --kind, --masks and --intrinsics."
            )
        BOP_RESULTS.check(bop_csv)
        with robot_with() as robot:
            figures, lines = evaluate_bop(robot, bop, among, reading)
        (show_json if json else show_pose_figures)(figures)
        if bop_csv is not None:
            BOP_RESULTS.write(bop_csv, "\n".join([BOP_RESULTS.signature, *lines, ""]).encode())
        return
    if bop_csv is not None:
        raise typer.BadParameter(f"--bop-csv is for a BOP folder, and {data} has no scenes with a scene_camera.json.")
    if reading.masks is not None or (protocol is None and (data / NAMES_FILE).is_file()):
        if protocol is not None or report is not None:
            raise typer.BadParameter("Whole frames take neither --protocol nor --report. --json gives their figures.")
        frames, tracked = LabelledFrames(data, reading, poses), track or poses is not None
        with robot_with() as robot:
            figures = evaluate_frames(robot, frames, store, shots, instance, among, tracked, precision)
        (show_json if json else show_frame_figures)(figures)
        return
    if any(
        (
            store,
            track,
            poses,
            reading.intrinsics,
            reading.depth_scale,
            reading.rgb,
            reading.workspace.is_bounded,
            reading.up is not None,
        )
    ):
        raise typer.BadParameter(f"One of these options is for whole frames, and {data} has no {NAMES_FILE}.")
    if protocol is not None and (instance or precision is not None):
        raise typer.BadParameter(
            "A protocol's classes are kinds, and always named. Leave out --instance and --precision."
        )
    HTML_REPORT.check(report)
    with needs_extra("train", "evaluate"):
        from pointuq_edge.evaluation.evaluate import Options
        from pointuq_edge.evaluation.evaluate import evaluate as run
        from pointuq_edge.evaluation.report import write_report
    by_name = Method(direction, projection, tuple(losses or ())), text, describe, name_bonus
    settings = Options(
        protocol,
        new_data,
        shots,
        episodes,
        seed,
        among,
        threshold,
        size,
        gate,
        reading.units,
        *by_name,
        consult,
        instance,
        reading.rgb is not False,
        precision,
        fit,
    )
    evaluation = run(data, model or DEFAULT_BUNDLE, backend, settings)
    if json:
        show_json(evaluation.figures)
    else:
        show_figures = _show_zero_shot if "zsl" in evaluation.figures else _show_stages
        (_show_episodes if protocol is None else show_figures)(evaluation.figures)
        if pairs := evaluation.figures["confusions"]:
            show("")
            show_table([("CLASS", "TAKEN FOR", "% OF ITS SCANS"), *(tuple(pair.values()) for pair in pairs)])
    if report is not None:
        write_report(evaluation, report)


def _show_stages(figures: dict[str, Any]) -> None:
    rows = [["" if value is None else value for value in stage.values()] for stage in figures["stages"]]
    show_table([[name.upper() for name in figures["stages"][0]], *rows])
    show("{title}: Δ {delta}, ECE {ece}".format(**figures))


def _show_zero_shot(figures: dict[str, Any]) -> None:
    columns = ("zsl", "seen", "unseen", "harmonic", "hubness_skew")
    show(figures["title"])
    show_table([[name.upper().replace("_", " ") for name in columns], [figures[name] for name in columns]])


def _show_episodes(figures: dict[str, Any]) -> None:
    classes = {None: "each class as its scans show", True: "instances", False: "kinds"}
    show_settings(figures, classes[figures["instance"]])
    show("{accuracy}% right (± {accuracy_spread} over {episodes} episodes of {shots} scans a class)".format(**figures))
    unknown = "AUROC {auroc}. The threshold catches {unknown_caught}% of unknown scans, and rejects {known_rejected}%"
    show(f"Unknowns: {unknown.format(**figures['unknown'])} of known ones.")
    show("")
    _show_thresholds(figures["thresholds"])
    show("")
    cues = dict(figures["cues"])
    gain = cues.pop("gain_as_instances", 0)
    show_table([("CUE", "POINTS LOST WITHOUT IT"), *cues.items()])
    if gain >= 1:
        show(f"Enrolled with --instance, these classes score {gain} points more.")
    show("")
    show_table([("CLASS", "% RIGHT"), *figures["per_class"].items()])


def _show_thresholds(thresholds: dict[str, Any]) -> None:
    marked = [(thresholds["in_use"], "in use"), (thresholds["recommended"], "recommended")]
    marked += [(point, "") for point in thresholds["curve"][6::12]]
    rows = [
        (math.inf if point["threshold"] is None else point["threshold"], *list(point.values())[1:], mark)
        for point, mark in marked
        if point and (mark or point["precision"] is not None)
    ]
    titles = ("--threshold", "% OF KNOWN NAMED RIGHT", "% OF STRANGERS NAMED", "% OF NAMES RIGHT", "")
    show_table([titles, *sorted(rows, key=lambda row: row[0])])
    if thresholds["recommended"] is None:
        show(OUT_OF_REACH)

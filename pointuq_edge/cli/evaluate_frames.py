"""The part of `evaluate` that scores whole frames. It needs no extra, so it runs on the robot."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli.output import counted, show, show_table

PANEL = "Whole frames, in a folder with an objects.json"
OUT_OF_REACH = "No threshold gives that precision. Enroll more views, or reject what is taken for your classes."
ClassStore = Annotated[
    Path | None,
    typer.Option(
        help="Score all frames with this store's classes.",
        show_default="enroll from the first half of the frames",
        rich_help_panel=PANEL,
    ),
]
BopCsv = Annotated[
    Path | None, typer.Option(help="For a BOP folder: write the poses here, as the BOP challenge takes them.")
]
Instance = Annotated[
    bool | None,
    typer.Option("--instance/--kind", help="What classes are enrolled as.", show_default="their scans decide"),
]


def show_settings(figures: dict[str, Any], classes: str) -> None:
    """In the words that `detect` and `classify` take."""
    threshold, size = figures["threshold"], "--size" if figures["size"] else "--no-size"
    flags = f"--among {figures['among']} --threshold {'inf' if threshold is None else threshold}"
    show(f"Scored with {flags} {size} --gate {figures['gate']}, and {classes}")


def show_pose_figures(figures: dict[str, Any]) -> None:
    show(f"{figures['split']}: {counted(figures['frames'], 'frame')}, and {counted(figures['meshes'], 'model')}")
    if not figures["objects"]:
        show(f"It has no true poses, so nothing is scored. --bop-csv writes the {figures['poses']} that were found.")
        return
    show("Names of {objects} objects: F1 {f1}, precision {precision}%, recall {recall}%".format(**figures))
    show("Poses right, by ADD(-S) under a tenth of the diameter: {add_recall}%".format(**figures))
    show("Average recall of MSSD: {mssd_recall}%".format(**figures))
    show("Wrong poses with the right name: {wrong_poses}, of which {wrong_unmarked} not ambiguous".format(**figures))
    show("")
    rows = ((name, *("" if v is None else v for v in each.values())) for name, each in figures["per_class"].items())
    show_table([("CLASS", "SEEN", "% NAMED", "% POSED", "MEDIAN ADD(-S) (mm)", "MEDIAN MSSD (mm)"), *rows])


def show_frame_figures(figures: dict[str, Any]) -> None:
    show_settings(
        figures, f"{counted(len(figures['instances']), 'instance')} and {counted(len(figures['kinds']), 'kind')}"
    )
    show(f"{counted(figures['frames'], 'frame')}, with {counted(figures['objects'], 'object')} in all")
    show("Found: {found}%, with {spurious_per_frame} spurious detections a frame".format(**figures))
    if "overlap_f" in figures:
        show("Masks: overlap F {overlap_f}, boundary F {boundary_f}".format(**figures))
    show("Taught names: F1 {f1}, precision {precision}%, recall {recall}%".format(**figures))
    show("Frames wholly right: {wholly_right}%".format(**figures))
    if "recommended" in figures:
        advice = "--threshold {threshold} gives precision {precision}% at recall {recall}%"
        show(advice.format(**figures["recommended"]) if figures["recommended"] else OUT_OF_REACH)
    if "label_changes" in figures:
        show("Changes of an object's label: {label_changes}".format(**figures))
    if "ids_per_object" in figures:
        show("Ids: {ids_per_object} an object, {id_switches} switches, {shared_ids} shared".format(**figures))
    show("")
    classes = ((name, *each.values()) for name, each in figures["per_class"].items())
    show_table([("CLASS", "SEEN", "% FOUND", "% RIGHT"), *classes])
    if pairs := figures["confusions"]:
        show("")
        show_table([("CLASS", "TAKEN FOR", "TIMES"), *(tuple(pair.values()) for pair in pairs)])

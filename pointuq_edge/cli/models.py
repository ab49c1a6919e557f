"""The commands about a class's model: writing it out, and its pick points."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import counted, show, show_json, show_table
from pointuq_edge.cli.reading_options import numbers_of
from pointuq_edge.cli.store import ClassName
from pointuq_edge.cli.writing import MODEL
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.picking.picks import pick_name
from pointuq_edge.runtime.picking.suction import tool_pose
from pointuq_edge.runtime.recognizer import Recognizer

Units = Annotated[str, typer.Option(help="Of the lengths that are given and written: m, cm, mm or in.")]


def model(
    name: ClassName,
    out: Annotated[Path | None, typer.Option(help="Write its points here, as a PLY file.", show_default=False)] = None,
    units: Units = "m",
    model: options.Model = None,
    store: options.ExistingStore = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Describe a class's model, or write it for any viewer. Its poses and picks are in the frame of these points."""
    MODEL.check(out)
    unit = Reading(units).metres_per_unit
    with Recognizer(model, store, backend, consult="never", segmenter="never") as robot:
        robot.scans(name)  # refuses one that is not enrolled
        if (cloud := robot.object_model(name)) is None:
            raise PointUQError(
                f"{name!r} has no model, as only an instance with enough points has one. "
                "If its scans show one object, say so with `pointuq-edge enroll --class NAME --instance`."
            )
    if out is not None:
        MODEL.write(out, _as_ply(cloud, unit, units))
    low, high = cloud.points.min(axis=0) / unit, cloud.points.max(axis=0) / unit
    if json:
        extent = {"units": units, "min": low.tolist(), "max": high.tolist()}
        show_json({"class": canonical(name), "points": len(cloud.points), **extent, "file": out and str(out)})
    else:
        spans = ", ".join(f"{axis} {a:.4g} to {b:.4g}" for axis, a, b in zip("XYZ", low, high, strict=True))
        show(f"{canonical(name)}: {counted(len(cloud.points), 'point')}, {spans} {units}" + f", in {out}" * bool(out))


def pick(
    name: ClassName,
    at: Annotated[str | None, typer.Option(help="Add a pick at X,Y,Z in the model's frame.")] = None,
    approach: Annotated[
        str | None, typer.Option(help="X,Y,Z of the direction in which the tool moves.", show_default="0,0,-1")
    ] = None,
    pose: Annotated[str | None, typer.Option(help="Add a pick by its 4×4 pose: 16 numbers, row by row.")] = None,
    called: Annotated[
        str | None, typer.Option("--name", help="What to call it. It replaces one of that name.", show_default=False)
    ] = None,
    remove: Annotated[str | None, typer.Option(help="Remove the pick of this name.")] = None,
    units: Units = "m",
    model: options.Model = None,
    store: options.ExistingStore = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """List a class's pick points, or add or remove one. `undo` takes that back."""
    if sum(each is not None for each in (at, pose, remove)) > 1:
        raise typer.BadParameter("Give one of --at, --pose and --remove.")
    if (approach is not None and at is None) or (called is not None and at is None and pose is None):
        raise typer.BadParameter("--approach goes with --at, and --name with --at or --pose.")
    scale = np.ones((4, 4))
    scale[:3, 3] = Reading(units).metres_per_unit
    with Recognizer(model, store, backend, consult="never", segmenter="never") as robot:
        if remove is not None:
            robot.remove_pick(name, pick_name(remove))
        elif at is not None:
            robot.add_pick(name, scale * _pose_at(at, approach or "0,0,-1"), called)
        elif pose is not None:
            robot.add_pick(name, scale * np.reshape(numbers_of(pose, "--pose", "16 numbers", 16), (4, 4)), called)
        picks = {each: pose / scale for each, pose in robot.picks(name).items()}
    if json:
        show_json([{"name": each, "pose": pose.tolist()} for each, pose in picks.items()])
    elif picks:
        rows = [(each, _listed(pose[:3, 3]), _listed(pose[:3, 2])) for each, pose in picks.items()]
        show_table([("PICK", f"AT ({units})", "APPROACH"), *rows])
    else:
        show(f"{canonical(name)} has no picks. --at X,Y,Z adds one.")


def _pose_at(place: str, approach: str) -> np.ndarray:
    point, direction = (
        np.array(numbers_of(text, option, "three numbers: X,Y,Z", 3))
        for text, option in ((place, "--at"), (approach, "--approach"))
    )
    if not 0 < (length := np.linalg.norm(direction)) < np.inf:
        raise PointUQError(f"--approach is {approach!r}. Give a direction, such as 0,0,-1 for downwards.")
    return tool_pose(point, direction / length, np.eye(3))


def _listed(vector: np.ndarray) -> str:
    return ",".join(f"{value:.4g}" for value in vector.round(6) + 0.0)


def _as_ply(cloud: Cloud, unit: float, units: str) -> bytes:
    columns = [("float", axis) for axis in "xyz"]
    table = (cloud.points / unit).astype("<f4", order="C").view(np.uint8)
    if cloud.rgb is not None:
        columns, table = columns + [("uchar", each) for each in ("red", "green", "blue")], np.hstack([table, cloud.rgb])
    header = ["ply", "format binary_little_endian 1.0", f"comment {MODEL.signature}, in {units}"]
    header += [f"element vertex {len(table)}", *(f"property {kind} {name}" for kind, name in columns), "end_header\n"]
    return "\n".join(header).encode() + table.tobytes()

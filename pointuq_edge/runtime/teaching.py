"""Which object a user means, when what they give to teach with is a whole frame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pointuq_edge.config.scoring import Teaching
from pointuq_edge.errors import ScanError, about_scan
from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.geometry.kernels import hash_order
from pointuq_edge.geometry.scene.boxes import oriented_box
from pointuq_edge.geometry.scene.supports import looks_like_scene
from pointuq_edge.geometry.views import point_spacing
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.surfaces import as_scene
from pointuq_edge.inputs.units import warn_if_scene_too_wide, warn_if_too_long
from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.segment.contract import Scene


def objects_to_teach(
    scans: Iterable[Frame | Observation], scene: bool | None, pipeline: Pipeline
) -> Iterator[Observation]:
    """With `scene` or masks, each frame's one object is cut out. Without, all of a frame is the object."""
    for scan in scans:
        if (seen := scan if isinstance(scan, Observation) else _object_in(scan, scene, pipeline)) is not None:
            _refuse_sliver(seen, pipeline.scorer.settings.teaching)
            yield seen


def object_at(frame: Frame, pixel: tuple[int, int], pipeline: Pipeline) -> Observation:
    """The object at a (column, row). Where masks overlap, the smallest is the one on top."""
    if np.shape(pixel) != (2,) or np.asarray(pixel).dtype.kind not in "iu":
        raise ScanError(f"the pixel is {pixel!r}. Give two whole numbers: its column and its row.")
    if frame.shape is None:
        raise ScanError(f"{frame.source}: it is not an image, so it has no pixels. Use --object, or its detection.")
    (column, row), (height, width) = map(int, pixel), frame.shape
    if not (0 <= column < width and 0 <= row < height):
        raise ScanError(f"{frame.source}: pixel {column, row} lies outside its {width}×{height}. Give COLUMN,ROW.")
    scene = replace(pipeline, sam=None).segment(frame)
    with about_scan(frame.source):
        seen = pipeline.sam.clicked(frame, scene, (column, row)) if pipeline.sam and frame.masks is None else None
    if seen := seen or next((each for each in scene.objects[::-1] if each.covers(column, row, width)), None):
        return seen
    raise ScanError(
        f"{frame.source}: it has no object at pixel {column, row}. `detect --picture`, with the same options, "
        "shows those that it has."
    )


def report_taken(seen: Observation) -> None:
    box = oriented_box(seen.points, seen.up)
    size, place = " × ".join(f"{100 * side:.1f}" for side in box.extents), ", ".join(f"{x:.2f}" for x in box.centre)
    note("object-taken", f"{seen.source}: took an object of {len(seen.points)} points, {size} cm, at ({place})")


def _object_in(frame: Frame, scene: bool | None, pipeline: Pipeline) -> Observation | None:
    if scene or frame.masks is not None:
        warn_if_scene_too_wide(frame.source, frame.points)
        return _lone_object(frame, pipeline.segment(as_scene(frame)), pipeline.scorer.settings.teaching)
    seen = Observation.whole(frame)
    if scene is None and looks_like_scene(seen.points if seen.as_given is None else seen.as_given):
        raise ScanError(
            f"{frame.source}: it looks like a whole scene, table and all. Pass --scene to take the object from "
            "it, or --no-scene if all of it is the object (scene=True or False in Python)."
        )
    if pipeline.scorer.use_size:
        warn_if_too_long(seen.source, seen.points, is_mesh=seen.mesh is not None)
    return seen


def _refuse_sliver(seen: Observation, settings: Teaching) -> None:
    """A strip of a few pixels has no shape of its own, and would give its name to every scrap of an edge."""
    points = seen.points[hash_order(seen.points, settings.sliver_points)]
    if not MIN_POINTS <= len(points) < settings.sliver_points:
        return
    middle = points.mean(axis=0)
    # Noise runs along the line of sight, and would widen it.
    across = points - middle - np.outer((points - middle) @ unit(middle), unit(middle))
    length, width, _ = np.linalg.svd(across, compute_uv=False) / len(points) ** 0.5
    if width < settings.sliver_spread < length and width < point_spacing(points - middle):
        raise ScanError(
            f"{seen.source}: it is only a sliver, of {len(points)} points in a strip a few pixels wide. "
            "Check its mask, or scan the object from closer."
        )


def _lone_object(frame: Frame, found: Scene, settings: Teaching) -> Observation | None:
    """What `detect` finds, if that is one object."""
    masked, sizes = frame.masks is not None, [len(seen.points) for seen in found.objects]
    count = sum(masked or size >= settings.crumb_share * sizes[0] for size in sizes)
    if masked and count > 1:
        numbers = ", ".join(map(str, sorted(seen.mask_id or 0 for seen in found.objects)))
        raise ScanError(
            f"{frame.source}: its masks show {count} objects, numbered {numbers}. "
            "Choose one with --mask-id. In Python, give its mask alone, or its detection."
        )
    if masked and not count:
        warn("frame-skipped", f"{frame.source}: skipped, as no mask covers enough points with depth")
    elif not masked and (count != 1 or not found.supports):
        shown = f"{count} objects on the table" if found.supports else "no table"
        advice = "Show one object alone, pass --range or --crop, or choose with --object"
        warn("frame-skipped", f"{frame.source}: skipped, as it shows {shown}. {advice}")
    else:
        report_taken(found.objects[0])
        return found.objects[0]
    return None

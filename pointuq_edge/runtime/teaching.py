"""Which object a user means, when what they give to teach with is a whole frame."""

from collections.abc import Iterable, Iterator

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.scene.boxes import oriented_box
from pointuq_edge.geometry.scene.supports import looks_like_scene
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.surfaces import as_scene
from pointuq_edge.inputs.units import warn_if_scene_too_wide, warn_if_too_long
from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.segment.contract import Scene

_CRUMB = 0.15  # beside the object to enroll, anything with under this share of its points does not count


def objects_to_teach(
    scans: Iterable[Frame | Observation], scene: bool | None, pipeline: Pipeline
) -> Iterator[Observation]:
    """With `scene` or masks, each frame's one object is cut out. Without, all of a frame is the object."""
    for scan in scans:
        if isinstance(scan, Observation):
            yield scan
        elif scene or scan.masks is not None:
            warn_if_scene_too_wide(scan.source, scan.points)
            if (seen := _lone_object(scan, pipeline.segment(as_scene(scan)))) is not None:
                yield seen
        else:
            seen = Observation.whole(scan)
            if scene is None and looks_like_scene(seen.points if seen.as_given is None else seen.as_given):
                raise ScanError(
                    f"{scan.source}: it looks like a whole scene, table and all. Pass --scene to take the object from "
                    "it, or --no-scene if all of it is the object (scene=True or False in Python)."
                )
            if pipeline.scorer.use_size:
                warn_if_too_long(seen.source, seen.points, is_mesh=seen.mesh is not None)
            yield seen


def report_taken(seen: Observation) -> None:
    box = oriented_box(seen.points, seen.up)
    size, place = " × ".join(f"{100 * side:.1f}" for side in box.extents), ", ".join(f"{x:.2f}" for x in box.centre)
    note("object-taken", f"{seen.source}: took an object of {len(seen.points)} points, {size} cm, at ({place})")


def _lone_object(frame: Frame, found: Scene) -> Observation | None:
    """What `detect` finds, if that is one object."""
    masked, sizes = frame.masks is not None, [len(seen.points) for seen in found.objects]
    count = sum(masked or size >= _CRUMB * sizes[0] for size in sizes)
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

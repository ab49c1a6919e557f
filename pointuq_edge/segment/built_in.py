"""From a frame's rows to the rows of each object in it. docs/scenes.md describes the steps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.cleaning import MIN_POINTS, is_return
from pointuq_edge.geometry.scene import kernels
from pointuq_edge.geometry.scene.planes import Plane, Sample, find_planes, sample_frame
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.geometry.scene.supports import find_layout, walls_of_bay
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import warn
from pointuq_edge.segment.contract import Scene
from pointuq_edge.segment.ground import Ground, fit_ground, no_ground
from pointuq_edge.segment.network import shipped_networks
from pointuq_edge.segment.outlines import Find, complete
from pointuq_edge.segment.regions import Parts, Voxels, cut_into_parts, merge, voxel_side, voxelise
from pointuq_edge.segment.vetting import Surroundings, describe_regions

_TALLEST = 0.8  # metres. Anything taller is furniture
_COARSEST_VOXEL = 0.025  # metres. The networks have seen none coarser, so there only open space divides objects
_TALLEST_OUTDOORS = 4.0  # metres, with voxels that coarse
_OBJECT, _WHOLE = 0.5, 0.3  # the least probabilities that a region is of an object, and that it is most of one
_ON_WALL = 0.012  # metres
_SMALLEST_CLUMP = 8  # voxels


class Survey(NamedTuple):
    sample: Sample
    grounds: list[Ground]  # one for each support, or one without a support
    walls: list[Plane]


class Load(NamedTuple):
    """All that lies over one support."""

    rows: np.ndarray
    voxels: Voxels
    surroundings: Surroundings


def segment(frame: Frame) -> Scene:
    """The objects in a frame, and what they stand on."""
    room = survey(frame)
    finds = []
    for load in loads(frame, room):
        labels = _clumps(load) if load.voxels.side > _COARSEST_VOXEL else _objects(load, room, frame.rgb is not None)
        finds += _finds(load, labels)
    objects = [
        Observation.cut_from(frame, rows, pixels, support.normal if (support := find.ground.support) else None)
        for find, rows, pixels in complete(frame, sorted(finds, key=lambda find: -len(find.rows)))
    ]
    if not (supports := [ground.support for ground in room.grounds if ground.support]):
        _warn_of_no_support(frame)
    return Scene(sorted(objects, key=lambda seen: -len(seen.points)), supports)


def find_supports(frame: Frame) -> list[Support]:
    """The supports alone, for a caller who has masks."""
    return [ground.support for ground in survey(frame).grounds if ground.support]


def survey(frame: Frame) -> Survey:
    sample = sample_frame(frame.points, frame.workspace)
    if len(sample.rows) < MIN_POINTS:
        return Survey(sample, [], [])
    planes = find_planes(sample)
    supports, up, sensor = find_layout(sample, planes, frame.up, frame.camera is not None)
    grounds = [fit_ground(sample, plane, sensor, frame.rgb) for plane in supports] or [no_ground(sample, up, sensor)]
    return Survey(sample, grounds, [] if up is None else walls_of_bay(planes, up, sensor))


def loads(frame: Frame, room: Survey) -> Iterator[Load]:
    """A point belongs to the highest support beneath it."""
    sample, grounds, _ = room
    claimed = np.zeros(len(frame.points), bool) if len(grounds) > 1 else None
    for ground in sorted(grounds, key=lambda ground: ground.sensor[2]):
        side = voxel_side(ground)
        ceiling = np.inf if ground.support is None else _TALLEST if side <= _COARSEST_VOXEL else _TALLEST_OUTDOORS
        rows, points = ground.lift(frame.points, frame.workspace, ceiling, claimed)
        if len(rows) >= MIN_POINTS:
            facets = sample.facets
            places = (facets[:, :3] + (sample.middle - ground.placing[3])) @ ground.placing[:3].T
            scene = np.column_stack(
                [places, facets[:, 9] / len(sample.rows), 12 * facets[:, 7] * facets[:, 8] * sample.flat]
            )
            surroundings = Surroundings(ground, scene, ground is grounds[0], grounds[0].sensor[2] - ground.sensor[2])
            yield Load(rows, voxelise(points, side, frame.rgb, rows), surroundings)


def _objects(load: Load, room: Survey, has_colour: bool) -> np.ndarray:
    """Each voxel's object, or -1."""
    together, vetting = shipped_networks()
    parts = cut_into_parts(load.voxels, ground := load.surroundings.ground, has_colour)
    regions = merge(parts, lambda regions, pairs, features: together(features)[:, 0])
    asked, features = describe_regions(parts, regions, load.surroundings)
    is_object, is_whole = vetting(features).T
    numbers = np.full(len(regions), -1, np.int32)
    kept = asked[(is_object > _OBJECT) & (is_whole > _WHOLE) & ~_are_walls(parts, regions, ground, room)[asked]]
    numbers[kept] = np.arange(len(kept))
    return np.append(numbers[regions], np.int32(-1)).take(parts.of_voxel)


def _are_walls(parts: Parts, regions: np.ndarray, ground: Ground, room: Survey) -> np.ndarray:
    """For each region, whether most of it lies in a wall."""
    if not room.walls:
        return np.zeros(len(regions), bool)
    centres = parts.centres @ ground.placing[:3] + (ground.placing[3] - room.sample.middle)
    in_wall = np.any([np.abs(wall.heights(centres)) < max(wall.thickness, _ON_WALL) for wall in room.walls], axis=0)
    return np.bincount(regions, parts.sums[:, 0] * (in_wall - 0.5)) > 0


def _clumps(load: Load) -> np.ndarray:
    """Each voxel's clump, or -1. Under a table, a far floor's ripples make small ones."""
    centres, side = load.voxels.centres, load.voxels.side
    clumps = kernels.components(len(centres), kernels.close_pairs(centres, 2 * side))
    if load.surroundings.is_main:
        return clumps
    risen = np.bincount(clumps, centres[:, 2] > 2 * side) >= _SMALLEST_CLUMP
    return np.where(risen[clumps], clumps, np.int32(-1))


def _finds(load: Load, labels: np.ndarray) -> list[Find]:
    rows, ends, boxes = kernels.group_rows(load.rows, load.voxels.of_point, load.voxels.centres, labels)
    groups = zip([0, *ends.tolist()], ends.tolist(), boxes, strict=False)
    return [
        Find(rows[start:end], box, load.surroundings.ground) for start, end, box in groups if end - start >= MIN_POINTS
    ]


def _warn_of_no_support(frame: Frame) -> None:
    """Tells an empty table from a frame in which there was nothing to find."""
    if not (returns := is_return(frame.points)).any():
        warn("no-depth", "it has no points with depth, so there are no objects. Check the camera", frame.source)
    elif not frame.workspace.holds(frame.points[returns]).any():
        advice = "Widen --range or --crop"
        warn("out-of-range", f"none of its points is in range, so there are no objects. {advice}", frame.source)
    else:
        warn(
            "no-support",
            "no table, floor or shelf was found, so each clump of points counts as an object",
            frame.source,
        )

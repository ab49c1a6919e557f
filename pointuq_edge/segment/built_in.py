"""The segmenter that needs no download. docs/scenes.md describes its steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.cleaning import MIN_POINTS, is_return
from pointuq_edge.geometry.scene.planes import Plane, Sample, find_planes, sample_frame
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.geometry.scene.supports import find_layout, walls_of_bay
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import warn
from pointuq_edge.segment.contract import Scene, without_black_image
from pointuq_edge.segment.growing import Segment, grow_by_colour
from pointuq_edge.segment.height_map import HeightMap, fit_height_map, height_map_below
from pointuq_edge.segment.network import Networks
from pointuq_edge.segment.objectness import Context, describe_regions
from pointuq_edge.segment.regions import Supervoxels, Voxels, merge, oversegment, voxel_side, voxelise


class Background(NamedTuple):
    sample: Sample
    surfaces: list[HeightMap]  # one for each support, or one without a support
    walls: list[Plane]

    @property
    def supports(self) -> list[Support]:
        return [surface.support for surface in self.surfaces if surface.support]


class Foreground(NamedTuple):
    """All that lies over one support."""

    rows: np.ndarray
    voxels: Voxels
    context: Context


@dataclass(frozen=True)
class BuiltInSegmenter:
    config: Segmenting = field(default_factory=Segmenting)
    networks: Networks = field(default_factory=Networks.load)

    def __call__(self, frame: Frame) -> Scene:
        """The objects in a frame, and what they stand on."""
        frame = without_black_image(frame)
        background = find_background(frame, self.config)
        segments = []
        for foreground in foregrounds(frame, background, self.config):
            if foreground.voxels.side > self.config.coarsest_voxel:
                labels = _clusters(foreground, self.config)
            else:
                labels = self._objects(foreground, background, frame.rgb is not None)
            segments += _segments(foreground, labels)
        objects = [
            Observation.cut_from(frame, rows, pixels, support.normal if (support := each.surface.support) else None)
            for each, rows, pixels in grow_by_colour(frame, segments, self.config)
        ]
        if not background.supports:
            _warn_of_no_support(frame)
        return Scene.of(objects, background.supports)

    def _objects(self, foreground: Foreground, background: Background, has_colour: bool) -> np.ndarray:
        """Each voxel's object, or -1."""
        config, surface = self.config, foreground.context.surface
        supervoxels = oversegment(foreground.voxels, surface, has_colour, config)
        regions = merge(supervoxels, lambda regions, pairs, features: self.networks.affinity(features)[:, 0], config)
        asked, features = describe_regions(supervoxels, regions, foreground.context, config)
        is_object, is_whole = self.networks.objectness(features).T
        is_wall = _are_walls(supervoxels, regions, surface, background, config)[asked]
        kept = asked[(is_object > config.least_objectness) & (is_whole > config.least_wholeness) & ~is_wall]
        numbers = np.full(len(regions), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        return np.append(numbers[regions], np.int32(-1)).take(supervoxels.of_voxel)


def find_background(frame: Frame, config: Segmenting) -> Background:
    sample = sample_frame(frame.points, frame.workspace, config)
    if len(sample.rows) < MIN_POINTS:
        return Background(sample, [], [])
    planes = find_planes(sample, config)
    supports, up, sensor = find_layout(sample, planes, frame.up, frame.camera is not None, config)
    surfaces = [fit_height_map(sample, plane, sensor, frame.rgb, config) for plane in supports]
    walls = [] if up is None else walls_of_bay(planes, up, sensor, config)
    return Background(sample, surfaces or [height_map_below(sample, up, sensor, config)], walls)


def foregrounds(frame: Frame, background: Background, config: Segmenting) -> Iterator[Foreground]:
    """A point belongs to the highest support beneath it."""
    sample, surfaces, _ = background
    claimed = np.zeros(len(frame.points), bool) if len(surfaces) > 1 else None
    for surface in sorted(surfaces, key=lambda surface: surface.sensor[2]):
        side = voxel_side(surface, config)
        tallest = config.tallest if side <= config.coarsest_voxel else config.tallest_outdoors
        rows, points = surface.lift(frame, tallest if surface.support else np.inf, config.slab, claimed)
        if len(rows) >= MIN_POINTS:
            context = Context.of(sample, surface, surfaces[0])
            yield Foreground(rows, voxelise(points, side, frame.rgb, rows, config.most_voxels), context)


def _are_walls(
    supervoxels: Supervoxels, regions: np.ndarray, surface: HeightMap, background: Background, config: Segmenting
) -> np.ndarray:
    """For each region, whether most of it lies in a wall."""
    centres = supervoxels.centres @ surface.placing[:3] + (surface.placing[3] - background.sample.middle)
    in_wall = np.zeros(len(centres), bool)
    for wall in background.walls:
        in_wall |= np.abs(wall.heights(centres)) < max(wall.thickness, config.wall_thickness)
    return np.bincount(regions, supervoxels.sums[:, 0] * (in_wall - 0.5)) > 0


def _clusters(foreground: Foreground, config: Segmenting) -> np.ndarray:
    """Each voxel's Euclidean cluster, or -1. Under a table, a far floor's ripples make small ones."""
    centres, side = foreground.voxels.centres, foreground.voxels.side
    clusters = _native.components(len(centres), _native.close_pairs(centres, 2 * side))
    if foreground.context.is_main:
        return clusters
    risen = np.bincount(clusters, centres[:, 2] > 2 * side) >= config.smallest_region
    return np.where(risen[clusters], clusters, np.int32(-1))


def _segments(foreground: Foreground, labels: np.ndarray) -> list[Segment]:
    voxels, surface = foreground.voxels, foreground.context.surface
    rows, ends, boxes = _native.group_rows(foreground.rows, voxels.of_point, voxels.centres, labels)
    groups = zip([0, *ends.tolist()], ends.tolist(), boxes, strict=False)
    return [Segment(rows[start:end], box, surface) for start, end, box in groups if end - start >= MIN_POINTS]


def _warn_of_no_support(frame: Frame) -> None:
    """Tells an empty table from a frame in which there was nothing to find."""
    if not (returns := is_return(frame.points)).any():
        warn("no-depth", "it has no points with depth, so there are no objects. Check the camera", frame.source)
    elif not frame.workspace.holds(frame.points[returns]).any():
        advice = "Widen --range or --crop"
        warn("out-of-range", f"none of its points is in range, so there are no objects. {advice}", frame.source)
    else:
        outcome = "each clump of points counts as an object"
        warn("no-support", f"no table, floor or shelf was found, so {outcome}", frame.source)

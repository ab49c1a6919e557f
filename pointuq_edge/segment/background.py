"""What in a frame is no object: its supports, the walls of a shelf, and a tote."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.geometry.scene.containers import Container, find_container
from pointuq_edge.geometry.scene.planes import Plane, Sample, find_planes, sample_frame
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.geometry.scene.supports import find_layout, walls_of_bay
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.height_map import HeightMap, fit_height_map, height_map_below, hidden_floor


class Background(NamedTuple):
    sample: Sample
    surfaces: list[HeightMap]  # one for each support, the main one first, or one without a support
    walls: list[Plane]
    container: Container | None

    @property
    def supports(self) -> list[Support]:
        return [surface.support for surface in self.surfaces if surface.support]

    def in_walls(self, places: np.ndarray, normals: np.ndarray, config: Segmenting) -> np.ndarray:
        """Which of (N, 3) places, measured as the sample is, lie in a wall and face as it does."""
        marks = np.zeros(len(places), bool)
        for wall in self.walls:
            near = np.abs(wall.heights(places)) < max(wall.thickness, config.wall_thickness)
            aligned = np.abs(normals @ wall.normal) > np.cos(1.5 * config.plane_angle)
            marks |= near & aligned & (wall.overhang(places) < config.overhang)
        return marks


def find_background(frame: Frame, config: Segmenting) -> Background:
    sample = sample_frame(frame.points, frame.workspace, config, frame.shape is not None)
    if len(sample.rows) < MIN_POINTS:
        return Background(sample, [], [], None)
    planes, is_optical = find_planes(sample, config), frame.camera is not None
    supports, up, sensor = find_layout(sample, planes, frame.up, is_optical, config)
    container = find_container(sample, planes, frame.up, sensor, config)
    if container and supports and _is_a_bay(container, supports[0], sample, sensor, config):
        container = None

    surfaces = []
    if container is None:
        walls = [] if up is None else walls_of_bay(planes, up, sensor, config)
    else:
        floor, outside = _floor_and_outside(container, planes, sample, config)
        around = find_layout(sample, outside, container.up, is_optical, config).supports
        walls, supports = container.walls, [*floor, *around]
        surfaces = [] if floor else [hidden_floor(sample, container, sensor, config)]
    surfaces += [fit_height_map(sample, plane, sensor, frame.rgb, config) for plane in supports]
    if walls and container is None and supports and _is_seen_through(supports[0], sample, sensor, config):
        surfaces[0] = surfaces[0].lowered(config.lip_height)
    return Background(sample, surfaces or [height_map_below(sample, up, sensor, config)], walls, container)


def _is_seen_through(plane: Plane, sample: Sample, sensor: np.ndarray, config: Segmenting) -> bool:
    """A shiny board returns no depth, and then its lip and the tops of flat things pass for it."""
    heights, eye = plane.heights(sample.points), plane.heights(sensor)
    below = (heights < -2 * plane.thickness) & (heights > -config.lowest_shelf)
    crossings = sensor + (sample.points[below] - sensor) * (eye / (eye - heights[below]))[:, None]
    return bool(np.count_nonzero(plane.overhang(crossings) < -0.01) > config.seen_through * plane.points)


def _is_a_bay(container: Container, board: Plane, sample: Sample, sensor: np.ndarray, config: Segmenting) -> bool:
    """A shelf's bay is a tote on its side. Its back is partly bare, and what it holds lies nearer to its board."""
    if abs(board.normal @ container.up) > 0.5:
        return False
    points = sample.points[container.shows(sample.points, sensor)]
    from_back, from_board = container.heights(points) + container.depth, board.heights(points)
    is_bare = from_back < config.contact_height
    held = ~is_bare & (from_board > board.thickness)
    for wall in container.walls:
        held &= wall.heights(points) > max(wall.thickness, config.wall_thickness)
    if is_bare.mean() < 0.2 or not held.any():
        return False
    return bool(np.median(from_board[held]) < np.median(from_back[held]))


def _floor_and_outside(
    container: Container, planes: list[Plane], sample: Sample, config: Segmenting
) -> tuple[list[Plane], list[Plane]]:
    """The container's floor, if enough of it shows, and the planes that are neither of it nor of what it holds."""
    floors, outside = [], []
    for plane in planes:
        if abs(plane.normal @ container.up) < np.cos(config.level_angle):
            continue
        over = container.overhang(sample.facets[plane.members, :3]) < 0
        height = container.heights(plane.centre)
        if abs(height + container.depth) < plane.thickness + config.wall_thickness and over.any():
            floors += [plane.facing(container.up)] * (plane.area >= config.smallest_support)
        elif over.mean() < 0.5 and abs(height) > config.rim_tolerance:
            outside.append(plane)
    return floors[:1], outside

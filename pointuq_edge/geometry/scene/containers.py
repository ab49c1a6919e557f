"""A tote or a bin, found by its walls, since a heap may hide all of its floor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.rigid import cross
from pointuq_edge.geometry.scene.planes import Plane, Sample, among


@dataclass(frozen=True, eq=False)
class Container:
    """Places are measured as the sample's are."""

    rim: np.ndarray  # (3,) the middle of its opening
    axes: np.ndarray  # (3, 3) rows: along its two sides, and up
    half: np.ndarray  # (2,) half the lengths of those sides, at the rim
    walls: list[Plane]
    depth: float = 0.0  # from the rim down to the lowest thing that is seen in it, which may be its floor

    @property
    def up(self) -> np.ndarray:
        return self.axes[2]

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Above the rim."""
        return (points - self.rim) @ self.up

    def overhang(self, points: np.ndarray) -> np.ndarray:
        """How far outside the rim each point lies, seen from above. Negative is inside."""
        return (np.abs((points - self.rim) @ self.axes[:2].T) - self.half).max(axis=-1)

    def shows(self, points: np.ndarray, sensor: np.ndarray) -> np.ndarray:
        """Which of (N, 3) points lie inside it, and were seen through its opening."""
        heights, above = self.heights(points), self.heights(sensor)
        crossings = sensor + (points - sensor) * (above / np.maximum(above - heights, 1e-6))[:, None]
        return (heights < 0) & (np.maximum(self.overhang(points), self.overhang(crossings)) < -0.15 * self.half.min())


def find_container(
    sample: Sample, planes: list[Plane], up: np.ndarray | None, sensor: np.ndarray, config: Segmenting
) -> Container | None:
    """Three or four walls that stand on a rectangle and end in one rim, which the sensor looks over."""
    planes = [plane.facing(sensor - plane.centre) for plane in planes if plane.area >= config.smallest_side]
    if len(planes) < 3:
        return None
    found = []
    for axis in _likely_ups(sample, planes, sensor, config) if up is None else [up]:
        upright = [plane for plane in planes if abs(plane.normal @ axis) < np.sin(config.wall_lean)]
        if len(upright) >= 3:
            edges = [(plane, _top_edge(sample, plane, axis)) for plane in upright]
            found += [_container_with(first, edges, axis, config) for first in edges[:3]]
    open_to_view = [each for each in found if each and each.heights(sensor) > 0 and not _is_askew(each, planes, config)]
    if not (best := max(open_to_view, key=lambda each: sum(wall.points for wall in each.walls), default=None)):
        return None
    inside = best.heights(sample.points[best.shows(sample.points, sensor)])
    depth = -float(np.quantile(inside, 0.01)) if len(inside) else 0.0
    return replace(best, depth=depth) if depth > config.shallowest else None


def _is_askew(container: Container, planes: list[Plane], config: Segmenting) -> bool:
    """A plane in it that is nearly as large as its opening is its floor or a wall, and so lies square to it."""
    level, upright = np.cos(config.level_angle), np.sin(config.wall_lean)
    return any(
        plane.area > 2.5 * container.half.prod()
        and upright < abs(plane.normal @ container.up) < level
        and container.overhang(plane.centre) < 0
        for plane in planes
    )


def _likely_ups(sample: Sample, planes: list[Plane], sensor: np.ndarray, config: Segmenting) -> Iterator[np.ndarray]:
    """The normal of a table or a floor, and the direction that lies midway between opposite walls."""
    sight = sensor - sample.facets[:, 9] @ sample.facets[:, :3] / len(sample.rows)
    sight /= np.linalg.norm(sight) + 1e-9
    below = [plane for plane in planes if plane.normal @ sight > np.cos(config.steepest_look)]
    yield from [plane.normal for plane in sorted(below, key=lambda plane: -plane.area)[:1]]
    opposite = [(a, b) for a, b in combinations(planes, 2) if a.normal @ b.normal < -np.cos(2 * config.wall_lean)]
    for a, b in opposite[:2]:
        across = a.normal - b.normal
        # A third wall fixes the rest, but for its own lean, which is like that of the first two.
        for third in planes:
            is_square = abs(third.normal @ across) < 2 * np.sin(config.level_angle)
            if is_square and third.normal @ sight < np.cos(config.steepest_look):
                square = cross(across, third.normal)
                square *= np.sign(square @ sight) / np.linalg.norm(square)
                lean = np.linalg.norm(a.normal + b.normal) / 2
                yield np.sqrt(1 - lean**2) * square + lean * third.normal
                break


def _top_edge(sample: Sample, plane: Plane, up: np.ndarray) -> np.ndarray:
    """(2, 3) the ends of a level line along the top of an upright plane."""
    along = cross(up, plane.normal)
    along /= np.linalg.norm(along)
    rising = cross(plane.normal, along)
    spokes = sample.points.compress(among(sample, plane.members), axis=0) - plane.centre
    lengths = spokes @ along
    return plane.centre + (spokes @ rising).max() * rising + np.array([[lengths.min()], [lengths.max()]]) * along


def _container_with(
    first: tuple[Plane, np.ndarray], edges: list[tuple[Plane, np.ndarray]], up: np.ndarray, config: Segmenting
) -> Container | None:
    """The one of which `first` is a wall."""
    along = cross(up, first[0].normal)
    along /= np.linalg.norm(along)
    axes = np.array([along, cross(up, along), up])
    level = first[1][0] @ up
    lines = []  # each wall with the axis that it faces along, and the ends of its top in those axes
    for plane, ends in edges:
        facing = np.abs(axes[:2] @ plane.normal)
        if abs(ends[0] @ up - level) < config.rim_tolerance and facing.min() < np.sin(config.level_angle):
            lines.append((plane, int(facing.argmax()), ends @ axes[:2].T))
    if len(lines) < 3:
        return None
    corners = np.concatenate([ends for _, _, ends in lines])
    middle, half = (corners.max(axis=0) + corners.min(axis=0)) / 2, np.ptp(corners, axis=0) / 2
    walls, covered = [], np.zeros((2, 2))
    for plane, axis, ends in lines:
        offset = ends[:, axis].mean() - middle[axis]
        if abs(offset) > half[axis] - config.rim_tolerance:
            walls.append(plane)
            covered[axis, int(offset > 0)] += np.ptp(ends[:, 1 - axis]) / (2 * half[1 - axis])
    is_tote_sized = config.tote_sides[0] < 2 * half.min() and 2 * half.max() < config.tote_sides[1]
    if not is_tote_sized or np.count_nonzero(covered > config.least_wall_seen) < 3:
        return None
    return Container(np.array([*middle, level]) @ axes, axes, half, walls)

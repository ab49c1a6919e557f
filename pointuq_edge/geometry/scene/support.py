"""Which plane things stand on, and which points are those things."""

from dataclasses import dataclass

import numpy as np

from pointuq_edge.geometry.scene.planes import Plane, find_planes

# In square metres. The face of a large cereal box has 0.06.
_SMALLEST_TABLE, _SMALLEST_BACKGROUND = 0.04, 0.16
_TALLEST_OBJECT, _WIDEST_OVERHANG = 0.8, 0.15


@dataclass(frozen=True)
class Support:
    table: Plane  # its normal points up
    background: list[Plane]  # walls and the like, facing the table

    def carries(self, points: np.ndarray) -> np.ndarray:
        """Marks the (N, 3) points that lie above the table and before the background."""
        heights = self.table.heights(points)
        rows = np.flatnonzero((heights > self.table.thickness) & (heights < _TALLEST_OBJECT))
        for plane in self.background:
            rows = rows[plane.heights(points[rows]) > 1.5 * plane.thickness]
        carried = np.zeros(len(points), bool)
        carried[rows[self.table.overhang(points[rows]) < _WIDEST_OVERHANG]] = True
        return carried


def find_support(sample: np.ndarray, origin: np.ndarray) -> Support | None:
    """From an (N, 3) float32 sample of the scene's rows, and the place of its frame's origin.

    No axis is taken to be up. The table is the plane, and the side of it, on which the most stands.
    """
    planes = [plane.facing(origin) for plane in find_planes(sample) if plane.area >= _SMALLEST_TABLE]
    large = [plane for plane in planes if plane.area >= _SMALLEST_BACKGROUND]
    loose = sample
    for plane in large:
        loose = loose[np.abs(plane.heights(loose)) > 1.5 * plane.thickness]

    def distance(plane: Plane) -> float:
        return float(np.linalg.norm(plane.centre - origin))

    nearest = min(large, key=distance, default=None)
    candidates = [plane for plane in planes if nearest is None or distance(plane) <= 2 * distance(nearest) + 0.2]
    # The origin is usually the sensor, which sees the top. In a robot's or a map's frame it may lie anywhere.
    loads = [(_load(plane, loose), plane) for plane in candidates]
    loads += [(_load(plane.flipped(), loose) / 8, plane.flipped()) for plane in candidates]
    load, best = max(loads, key=lambda pair: pair[0], default=(0, None))
    if (table := best if load > 0 else nearest) is None:
        return None
    above = table.centre + 0.1 * table.axes[2]
    others = [plane for plane in large if plane.centre is not table.centre and _is_beside(plane, table, sample)]
    return Support(table, [plane.facing(above) for plane in others])


def _load(plane: Plane, loose: np.ndarray) -> float:
    """Things near a wall hover before it, and those on a table touch it, so contact counts most."""
    heights = plane.heights(loose)[plane.overhang(loose) < -0.02] - plane.thickness
    touching = np.count_nonzero((heights > 0) & (heights < 0.03))
    standing = np.count_nonzero((heights > plane.thickness) & (heights < 0.3))
    return float(touching * standing * plane.points) if min(touching, standing) > 2 else 0


def _is_beside(plane: Plane, table: Plane, sample: np.ndarray) -> bool:
    """The face of a large box stands on the table. A wall mostly does not."""
    members = sample[np.abs(plane.heights(sample)) <= plane.thickness]
    return bool(np.mean(table.overhang(members) > -0.05) > 0.5)

"""What stands on a support is cut into supervoxels, which then merge into regions, the surest pairs first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.scene import kernels
from pointuq_edge.segment.ground import Ground

_FINEST_VOXEL = 0.006  # metres. A marker pen is still two or three across
_MOST_VOXELS = 40_000  # bounds the time that one support may take
_SUPERVOXEL = 5, 24  # the fewest voxels that may stay alone, and the most that join by choice
_SPECK = 4  # voxels. Fewer than these, touching nothing, are noise
# In each round, a region joins the larger neighbour that it most likely belongs with, if that beats the round's
# probability. The second number is the widest gap, in metres, across which regions count as neighbours.
ROUNDS = ((0.9, 0.0), (0.85, 0.0), (0.8, 0.0), (0.8, 0.03), (0.7, 0.12), (0.6, 0.12), (0.5, 0.12), (0.5, 0.12))


class Voxels(NamedTuple):
    of_point: np.ndarray  # (N,)
    centres: np.ndarray  # (V, 3)
    colours: np.ndarray  # (V, 3): lightness, red against green, and yellow against blue
    counts: np.ndarray  # (V,) of points
    pairs: np.ndarray  # (E, 2) those that touch
    side: float


@dataclass(frozen=True, eq=False)
class Parts:
    """Supervoxels: pieces of surface a few centimetres across, which seldom cross an edge in depth or in colour."""

    of_voxel: np.ndarray  # (V,) -1 for a speck
    sums: np.ndarray  # (S, 28) over each one's voxels: their count, their places, and more. See `tally`
    boxes: np.ndarray  # (S, 6) least and greatest corners
    pairs: np.ndarray  # (E, 2) those that touch
    borders: np.ndarray  # (E, 8) sums along each border
    view: list[float]  # the sensor's place, the ground's colour, the voxels' side, the noise, and 1 if there is colour
    side: float

    @property
    def centres(self) -> np.ndarray:
        return self.sums[:, 1:4] / self.sums[:, :1]

    def region_features(self, regions: np.ndarray) -> np.ndarray:
        return kernels.region_features(self.sums, self.boxes, self.pairs, self.borders, regions, self.view)

    def pair_features(self, regions: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The (P, 2) pairs of neighbouring regions, the larger first, and what is known of each."""
        return kernels.pair_features(self.sums, self.boxes, self.pairs, self.borders, regions, self.view, reach)


def voxel_side(ground: Ground) -> float:
    """Sparse or noisy sensors need larger voxels, or their surfaces fall apart."""
    noise = ground.noise[0] + ground.noise[1] * float(ground.sensor @ ground.sensor)
    return max(_FINEST_VOXEL, 1.6 * ground.spacing, 1.5 * noise)


def voxelise(points: np.ndarray, side: float, rgb: np.ndarray | None, rows: np.ndarray) -> Voxels:
    while len((voxels := Voxels(*kernels.voxel_grid(points, side, rgb, rows), side)).centres) > _MOST_VOXELS:
        side *= 1.1 * (len(voxels.centres) / _MOST_VOXELS) ** 0.5
    return voxels


def cut_into_parts(voxels: Voxels, ground: Ground, has_colour: bool) -> Parts:
    sensor = ground.sensor.tolist()
    normals = kernels.normals(voxels.centres, voxels.pairs, sensor)
    surface = voxels.centres, normals, voxels.colours, voxels.counts, voxels.pairs
    labels = kernels.supervoxels(*surface, *_SUPERVOXEL)
    sums, boxes, pairs, borders = kernels.tally(*surface, labels, sensor)
    kept = sums[:, 0] >= _SPECK
    numbers = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
    view = [*sensor, *ground.colour.tolist(), voxels.side, *ground.noise, float(has_colour)]
    return Parts(numbers.take(labels), sums[kept], boxes[kept], numbers[pairs], borders, view, voxels.side)


# From the region of each supervoxel, pairs of regions and their features, to how likely each pair is one thing.
Judge = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def merge(parts: Parts, judge: Judge) -> np.ndarray:
    """Each supervoxel's region, numbered from 0."""
    regions = np.arange(count := len(parts.sums), dtype=np.int32)
    for least, reach in ROUNDS:
        pairs, features = parts.pair_features(regions, reach)
        scores = judge(regions, pairs, features)
        joined = kernels.join_best(count, pairs, scores, least)
        regions, count = joined[regions], int(joined.max(initial=-1)) + 1
    return regions

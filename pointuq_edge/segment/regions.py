"""What stands on a support is cut into supervoxels, which then merge into regions, the surest pairs first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.segment.height_map import HeightMap


class Voxels(NamedTuple):
    of_point: np.ndarray  # (N,)
    centres: np.ndarray  # (V, 3)
    colours: np.ndarray  # (V, 3): lightness, red against green, and yellow against blue
    counts: np.ndarray  # (V,) of points
    pairs: np.ndarray  # (E, 2) those that touch
    side: float


@dataclass(frozen=True, eq=False)
class Supervoxels:
    """Pieces of surface a few centimetres across, which seldom cross an edge in depth or in colour."""

    of_voxel: np.ndarray  # (V,) -1 for a speck
    sums: np.ndarray  # (S, 28) over each one's voxels: their count, their places, and more. See `tally`
    boxes: np.ndarray  # (S, 6) least and greatest corners
    pairs: np.ndarray  # (E, 2) those that touch
    borders: np.ndarray  # (E, 8) sums along each border
    view: list[float]  # the sensor's place, the surface's colour, the voxels' side, the noise, and 1 if there is colour
    side: float

    @property
    def centres(self) -> np.ndarray:
        return self.sums[:, 1:4] / self.sums[:, :1]

    def region_features(self, regions: np.ndarray) -> np.ndarray:
        return _native.region_features(self.sums, self.boxes, self.pairs, self.borders, regions, self.view)

    def pair_features(self, regions: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The (P, 2) pairs of neighbouring regions, the larger first, and what is known of each."""
        return _native.pair_features(self.sums, self.boxes, self.pairs, self.borders, regions, self.view, reach)


def voxel_side(surface: HeightMap, config: Segmenting) -> float:
    """Sparse or noisy sensors need larger voxels, or their surfaces fall apart."""
    noise = surface.noise[0] + surface.noise[1] * float(surface.sensor @ surface.sensor)
    return max(config.finest_voxel, 1.6 * surface.spacing, 1.5 * noise)


def voxelise(points: np.ndarray, side: float, rgb: np.ndarray | None, rows: np.ndarray, most: int) -> Voxels:
    while len((voxels := Voxels(*_native.voxel_grid(points, side, rgb, rows), side)).centres) > most:
        side *= 1.1 * (len(voxels.centres) / most) ** 0.5
    return voxels


def oversegment(voxels: Voxels, surface: HeightMap, has_colour: bool, config: Segmenting) -> Supervoxels:
    sensor = surface.sensor.tolist()
    normals = _native.normals(voxels.centres, voxels.pairs, sensor)
    graph = voxels.centres, normals, voxels.colours, voxels.counts, voxels.pairs
    labels = _native.supervoxels(*graph, *config.supervoxel_size)
    sums, boxes, pairs, borders = _native.tally(*graph, labels, sensor)
    kept = sums[:, 0] >= config.speck_voxels
    numbers = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
    view = [*sensor, *surface.colour.tolist(), voxels.side, *surface.noise, float(has_colour)]
    return Supervoxels(numbers.take(labels), sums[kept], boxes[kept], numbers[pairs], borders, view, voxels.side)


# From the region of each supervoxel, pairs of regions and their features, to how likely each pair is one thing.
Affinity = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def merge(supervoxels: Supervoxels, affinity: Affinity, config: Segmenting) -> np.ndarray:
    """Each supervoxel's region, numbered from 0."""
    regions = np.arange(count := len(supervoxels.sums), dtype=np.int32)
    for least, reach in zip(config.merge_probabilities, config.merge_gaps, strict=True):
        pairs, features = supervoxels.pair_features(regions, reach)
        scores = affinity(regions, pairs, features)
        joined = _native.join_best(count, pairs, scores, least)
        regions, count = joined[regions], int(joined.max(initial=-1)) + 1
    return regions

"""What stands on a support is cut into supervoxels, which then merge into regions, the surest pairs first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.background import Background
from pointuq_edge.segment.foreground import Layer


class RangeImage(NamedTuple):
    """What the sensor saw in each direction, at the voxels' resolution. It tells an open gap from a hidden one."""

    depths: np.ndarray  # (H, W) float32, infinite where it saw nothing
    projection: np.ndarray  # (3, 3) float32, from an offset from the sensor in the surface's axes to a cell and a depth


@dataclass(frozen=True, eq=False)
class Supervoxels:
    """Pieces of surface a few centimetres across, which seldom cross an edge in depth or in colour."""

    of_voxel: np.ndarray  # (V,) -1 for a speck or a wall
    sums: np.ndarray  # (S, 44) over each one's voxels: their count, their places, and more. See `tally`
    boxes: np.ndarray  # (S, 6) least and greatest corners
    pairs: np.ndarray  # (E, 2) those that touch
    borders: np.ndarray  # (E, 16) sums along each border
    view: list[float]  # the sensor's place, the surface's colour, the voxels' side, the noise, and 1 if there is colour
    ranges: RangeImage
    side: float

    def grouped(self, regions: np.ndarray) -> tuple:
        """As the kernels take them, with each one's region."""
        return self.sums, self.boxes, self.pairs, self.borders, regions, self.view, self.ranges


def oversegment(frame: Frame, layer: Layer, background: Background, config: Segmenting) -> Supervoxels:
    _, voxels, surface = layer
    sensor = surface.sensor.tolist()
    normals = _native.normals(voxels.centres, voxels.pairs, sensor)
    graph = voxels.centres, normals, voxels.colours, voxels.counts, voxels.pairs
    labels = _native.supervoxels(*graph, *config.supervoxel_size)
    sums, boxes, pairs, borders = _native.tally(*graph, labels, sensor)

    kept = sums[:, 0] >= config.speck_voxels
    if background.walls:
        axes, origin = surface.placing[:3], surface.placing[3] - background.sample.middle
        centres, directions = sums[:, 1:4] / sums[:, :1] @ axes + origin, sums[:, 10:13] / sums[:, :1] @ axes
        kept &= ~background.in_walls(centres, directions, config)
    numbers = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
    linked = kept[pairs[:, 0]] & kept[pairs[:, 1]]
    table = sums[kept], boxes[kept], numbers[pairs[linked]], borders[linked]
    view = [*sensor, *surface.colour.tolist(), voxels.side, *surface.noise, float(frame.rgb is not None)]
    columns, step = (frame.shape[1], int(0.85 * voxels.side / (surface.spacing + 1e-9))) if frame.shape else (1, 1)
    ranges = _native.range_image(
        frame.points, columns, min(max(step, 1), 8), surface.placing, sensor, boxes, voxels.side
    )
    return Supervoxels(numbers.take(labels), *table, view, RangeImage(*ranges), voxels.side)


class Round(NamedTuple):
    labels: np.ndarray  # (S,) each supervoxel's region, before the round
    joins: np.ndarray  # (J, 2) the pairs of those regions that it joined, the larger first
    scores: np.ndarray  # (J,)


class Regions(NamedTuple):
    labels: np.ndarray  # (S,) each supervoxel's, numbered from 0
    total: int
    pairs: np.ndarray  # (P, 2) the neighbours that stayed apart, the larger first
    scores: np.ndarray  # (P,) how likely each pair is one thing after all
    rounds: list[Round]


# From the region of each supervoxel, pairs of regions and their features, to how likely each pair is one thing.
Affinity = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def merge(supervoxels: Supervoxels, affinity: Affinity, config: Segmenting) -> Regions:
    regions, rounds = np.arange(count := len(supervoxels.sums), dtype=np.int32), []
    for least, reach in zip(config.merge_probabilities, config.merge_gaps, strict=True):
        pairs, features = _native.pair_features(*supervoxels.grouped(regions), reach)
        scores = affinity(regions, pairs, features)
        chosen = _native.best_pairs(count, pairs, scores, least)
        rounds.append(Round(regions, pairs[chosen], scores[chosen]))
        joined = _native.components(count, rounds[-1].joins)
        regions, count = joined[regions], int(joined.max(initial=-1)) + 1
    pairs = joined[pairs]
    apart = pairs[:, 0] != pairs[:, 1]
    return Regions(regions, count, pairs[apart], scores[apart], rounds)


def weakest_seams(
    supervoxels: Supervoxels, regions: Regions, config: Segmenting
) -> dict[int, tuple[float, np.ndarray]]:
    """For each region that nearly stayed two: how likely it is two, and the supervoxels of the part that joined."""
    counts = supervoxels.sums[:, 0]
    least = config.smallest_part * np.bincount(regions.labels, counts)
    seams: dict[int, tuple[float, np.ndarray]] = {}
    for labels, joins, scores in regions.rounds[2:]:  # earlier ones join specks
        sizes, ends = np.bincount(labels, counts), np.empty(labels.max(initial=-1) + 1, np.int32)
        ends[labels], parts = regions.labels, joins[:, 1]
        for join in np.flatnonzero((scores < 1 - config.least_doubt) & (sizes[parts] > least[ends[parts]])).tolist():
            region, probability = int(ends[parts[join]]), 1 - float(scores[join])
            if region not in seams or probability > seams[region][0]:
                pieces = _native.components(len(sizes), joins[np.arange(len(joins)) != join])
                seams[region] = probability, pieces[labels] == pieces[parts[join]]
    return seams

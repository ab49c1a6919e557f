"""Which regions are objects, and what else might have been made of them."""

from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.segment.background import Background
from pointuq_edge.segment.height_map import HeightMap
from pointuq_edge.segment.network import Network
from pointuq_edge.segment.regions import Regions, Supervoxels, weakest_seams


class Context(NamedTuple):
    """What surrounds the regions over one support, in its axes. The fields are explained in scene.hpp."""

    reach: np.ndarray
    facets: np.ndarray
    container: np.ndarray
    has_support: bool
    is_main: bool  # whether this support carries the most
    level: float  # metres above the one that does

    @staticmethod
    def of(background: Background, surface: HeightMap) -> "Context":
        sample, main, tote = background.sample, background.surfaces[0], background.container
        facets, shift, turn = sample.facets, sample.middle - surface.placing[3], surface.placing[:3].T
        table = np.empty((len(facets), 5), np.float32)
        table[:, :3] = (facets[:, :3] + shift) @ turn
        table[:, 3], table[:, 4] = facets[:, 9] / len(sample.rows), 12 * facets[:, 7] * facets[:, 8] * sample.flat
        rows = [] if tote is None else [*tote.axes @ turn, (tote.rim + shift) @ turn, [*tote.half, 0]]
        container, level = np.array(rows, np.float32).reshape(-1, 3), float(main.sensor[2] - surface.sensor[2])
        return Context(surface.reach, table, container, surface.support is not None, surface is main, level)


class Doubt(NamedTuple):
    """Two objects may be one, one may have a part that is another, or a part of none may be one after all."""

    objects: tuple[int, ...]
    part: int | None
    probability: float


class Verdict(NamedTuple):
    objects: np.ndarray  # (S,) each supervoxel's, or -1
    parts: np.ndarray  # (S,) likewise, the part that a doubt names
    doubts: list[Doubt]
    beliefs: np.ndarray  # by an object's number, the probability that it is one, and whole


def describe_regions(
    supervoxels: Supervoxels, regions: Regions, context: Context, config: Segmenting
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the regions that are large enough to ask about, and the features of each."""
    doubts = np.zeros(regions.total, np.float32)
    np.maximum.at(doubts, regions.pairs[:, 1], regions.scores)
    return _native.object_features(*supervoxels.grouped(regions.labels), context, doubts, config.smallest_region)


def judge(
    supervoxels: Supervoxels, regions: Regions, context: Context, network: Network, config: Segmenting
) -> Verdict:
    asked, features = describe_regions(supervoxels, regions, context, config)
    odds = np.zeros((2, regions.total), np.float32)
    odds[:, asked] = network(features).T
    is_of_object, is_whole = odds[0] > config.least_objectness, odds[1] > config.least_wholeness
    # A large piece that belongs to no neighbour is all that shows of a buried thing.
    is_large = np.bincount(regions.labels, supervoxels.sums[:, 0]) * supervoxels.side**2 > config.smallest_orphan
    may_stand = is_of_object & (is_whole | (is_large & (odds[1] > config.least_orphan_wholeness)))

    # The less a region looks like a whole, the weaker a bond will do for it to belong to a neighbour.
    (larger, smaller), scores = regions.pairs.T, regions.scores
    is_piece = scores * (1 - odds[1, smaller]) > config.adoption_odds * (1 - scores) * odds[1, smaller]
    bonds = scores * (is_piece & may_stand[larger] & is_of_object[smaller])
    adopted = regions.pairs[_native.best_pairs(regions.total, regions.pairs, bonds, config.least_adoption)]
    may_stand[adopted] = True
    numbers = np.where(may_stand, _native.components(regions.total, adopted), np.int32(-1))

    near = np.flatnonzero(regions.scores > config.least_doubt)
    merges = {}
    for probability, (a, b) in sorted(
        zip(regions.scores[near].tolist(), numbers[regions.pairs[near]].tolist(), strict=True)
    ):
        if a != b and min(a, b) >= 0:
            merges[min(a, b), max(a, b)] = probability
    doubts = [Doubt(pair, None, probability) for pair, probability in merges.items()]
    parts = np.full(len(regions.labels), -1, np.int32)
    for region, (probability, members) in weakest_seams(supervoxels, regions, config).items():
        if numbers[region] >= 0 and is_whole[region]:
            parts[members] = len(doubts)
            doubts.append(Doubt((int(numbers[region]),), len(doubts), probability))
    for region in np.flatnonzero((numbers < 0) & (odds.min(axis=0) > config.least_doubt)).tolist():
        parts[regions.labels == region] = len(doubts)
        doubts.append(Doubt((), len(doubts), float(odds[:, region].min())))
    beliefs = np.zeros(regions.total, np.float32)
    np.maximum.at(beliefs, numbers[may_stand], odds.min(axis=0)[may_stand])
    return Verdict(numbers[regions.labels], parts, doubts, beliefs)

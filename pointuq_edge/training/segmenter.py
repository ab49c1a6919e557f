"""Trains the segmenter's two networks on simulated scenes: python -m pointuq_edge.training.segmenter

Merging is learnt on its own mistakes. The first pass over the scenes merges by the truth, and each later pass by the
network so far; every pass adds the pairs that it met to the examples.
"""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.segment.built_in import find_background, foregrounds
from pointuq_edge.segment.network import SHIPPED_WEIGHTS, Network, Networks
from pointuq_edge.segment.objectness import Context, describe_regions
from pointuq_edge.segment.regions import Supervoxels, merge, oversegment
from pointuq_edge.simulation.rooms import random_frame
from pointuq_edge.simulation.tabletop import Frame

_SCENES, _PASSES = 1500, 3
_PAIRS_A_ROUND = 60  # drawn from each round, so that the many easy early pairs do not swamp the few hard late ones
_WIDTHS = 64, 32
_CONFIG = Segmenting()
_log = logging.getLogger(__name__)


class LabelledScene(NamedTuple):
    context: Context
    supervoxels: Supervoxels
    truth: np.ndarray  # (S, T) how many of each supervoxel's points are of each thing: objects, then fixtures
    sizes: np.ndarray  # each object's points, with half of those that lie too low for depth to segment


class Examples(NamedTuple):
    features: np.ndarray
    answers: np.ndarray  # (N, outputs) from 0 to 1
    weights: np.ndarray


def labelled_scenes(frame: Frame, rng: np.random.Generator) -> Iterator[LabelledScene]:
    """One for each support. Some frames lose their colour, and some are told which way is up."""
    cloud = frame.cloud() if rng.random() < 0.7 else replace(frame.cloud(), rgb=None)
    up = frame.pose[2, :3] if rng.random() < 0.5 else None
    sizes = np.bincount(frame.objects)[1:]
    things = np.where(frame.objects > 0, frame.objects, frame.fixtures.astype(int) + len(sizes)) - 1
    parsed = read_frame(cloud, Reading(up=up))
    for foreground in foregrounds(parsed, find_background(parsed, _CONFIG), _CONFIG):
        supervoxels = oversegment(foreground.voxels, foreground.context.surface, cloud.rgb is not None, _CONFIG)
        shape = len(supervoxels.sums) + 1, things.max() + 1
        truth = np.bincount(
            (supervoxels.of_voxel[foreground.voxels.of_point] + 1) * shape[1] + things[foreground.rows].clip(0),
            minlength=shape[0] * shape[1],
        )
        truth = truth.reshape(shape)[1:].astype(np.float32)
        if len(supervoxels.sums):
            slim = foreground.context, replace(supervoxels, of_voxel=supervoxels.of_voxel[:0].copy())
            yield LabelledScene(*slim, truth, (sizes + truth.sum(axis=0)[: len(sizes)]) / 2)


def _tallied(scene: LabelledScene, regions: np.ndarray) -> np.ndarray:
    """(R, T) how many of each region's points are of each thing."""
    things = scene.truth.shape[1]
    cells = (regions[:, None] * things + np.arange(things)).ravel()
    return np.bincount(cells, scene.truth.ravel()).reshape(-1, things)


def pair_examples(scene: LabelledScene, network: Network | None, rng: np.random.Generator) -> list[Examples]:
    met = []

    def score_pairs(regions: np.ndarray, pairs: np.ndarray, features: np.ndarray) -> np.ndarray:
        tallies = _tallied(scene, regions)
        things, sizes = tallies.argmax(axis=1)[pairs], tallies.sum(axis=1)[pairs[:, 1]]
        same = things[:, 0] == things[:, 1]
        # Whether a wall is joined to the next does not matter.
        matters = np.flatnonzero(same | (things < len(scene.sizes)).any(axis=1))
        weights = np.sqrt(sizes[matters].clip(20, 3000)) * np.where(
            things[matters].min(axis=1) < len(scene.sizes), 1, 0.3
        )
        odds = np.minimum(_PAIRS_A_ROUND * weights / (weights.sum() + 1e-9), 1)
        drawn = rng.random(len(odds)) < odds
        rows = matters[drawn]
        met.append(Examples(features[rows], same[rows, None], np.sqrt(weights / odds)[drawn] * np.sqrt(weights[drawn])))
        return (
            (same * rng.uniform(0.6, 1, len(same))).astype(np.float32) if network is None else network(features)[:, 0]
        )

    merge(scene.supervoxels, score_pairs, _CONFIG)
    return met


def region_examples(scene: LabelledScene, affinity: Network) -> Examples:
    regions = merge(scene.supervoxels, lambda regions, pairs, features: affinity(features)[:, 0], _CONFIG)
    asked, features = describe_regions(scene.supervoxels, regions, scene.context, _CONFIG)
    tallies = _tallied(scene, regions)[asked]
    sizes, of_objects = tallies.sum(axis=1), tallies[:, : len(scene.sizes)]
    overlaps = (of_objects / (sizes[:, None] + scene.sizes - of_objects)).max(axis=1, initial=0)
    answers = np.column_stack([of_objects.sum(axis=1) / sizes > 0.5, ((overlaps - 0.2) / 0.3).clip(0, 1)])
    return Examples(features, answers, sizes.clip(30, 3000) ** 0.25)


def fit(examples: list[Examples], steps: int, decay: float) -> Network:
    features, answers, weights = (
        torch.from_numpy(np.concatenate(each, dtype=np.float32)) for each in zip(*examples, strict=True)
    )
    mean, deviation = features.mean(dim=0), features.std(dim=0) + 1e-3
    features, weights = (features - mean) / deviation, weights[:, None] / weights.mean()
    widths = [features.shape[1], *_WIDTHS, answers.shape[1]]
    linears = [torch.nn.Linear(*pair) for pair in pairwise(widths)]
    model = torch.nn.Sequential(*(each for linear in linears for each in (linear, torch.nn.ReLU())))[:-1]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    total = 0.0
    for _ in range(steps):
        rows = torch.randint(len(features), (512,))
        # Real scenes are not quite like simulated ones, so no fine distinction should be relied on.
        blurred = features[rows] + 0.12 * torch.randn(len(rows), features.shape[1])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(model(blurred), answers[rows], weights[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total = 0.995 * total + 0.005 * loss.item()
    _log.info("fitted %d examples, with a loss of %.3f", len(features), total)
    layers = [torch.vstack([linear.weight.T, linear.bias]).detach() for linear in linears]
    layers[0][:-1] /= deviation[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network([layer.numpy().copy() for layer in layers])


def train(scenes: list[LabelledScene], steps: int = 12_000) -> Networks:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    affinity = fit([each for scene in scenes[::3] for each in pair_examples(scene, None, rng)], steps // 6, 0.01)
    examples: list[Examples] = []
    for number in range(1, _PASSES):
        examples += [each for scene in scenes for each in pair_examples(scene, affinity, rng)]
        affinity = fit(examples, steps * number // (_PASSES - 1), 0.01)
    return Networks(affinity, fit([region_examples(scene, affinity) for scene in scenes], steps // 3, 0.1))


def scenes_of(frames: Iterable[Frame]) -> list[LabelledScene]:
    rng = np.random.default_rng(0)
    return [scene for frame in frames for scene in labelled_scenes(frame, rng)]


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    train(scenes_of(random_frame(np.random.default_rng(seed)) for seed in range(_SCENES))).save(SHIPPED_WEIGHTS)

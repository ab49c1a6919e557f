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
from pointuq_edge.inputs import frame as parsing
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.segment.background import find_background
from pointuq_edge.segment.foreground import find_foreground
from pointuq_edge.segment.network import SHIPPED_WEIGHTS, Network, Networks
from pointuq_edge.segment.objectness import Context, describe_regions
from pointuq_edge.segment.regions import Regions, Supervoxels, merge, oversegment
from pointuq_edge.simulation.rooms import random_frame
from pointuq_edge.simulation.tabletop import Frame

_ROOMS = [None] * 1300 + ["counter"] * 450 + ["pile"] * 500 + ["counter"] * 450 + ["shelf"] * 100  # by their seeds
_PAIRS_A_ROUND = 60  # drawn from each round, so that the many easy early pairs do not swamp the few hard late ones
_WIDTHS = 96, 48
_CONFIG = Segmenting()
_log = logging.getLogger(__name__)


class LabelledScene(NamedTuple):
    context: Context
    supervoxels: Supervoxels
    truth: np.ndarray  # (S, T) how many of each supervoxel's points are of each thing: objects, then fixtures
    sizes: np.ndarray  # each object's points, with half of those that lie too low for depth to find


class Examples(NamedTuple):
    features: np.ndarray
    answers: np.ndarray  # (N, outputs) from 0 to 1
    weights: np.ndarray


def labelled_scenes(frame: Frame, rng: np.random.Generator) -> Iterator[LabelledScene]:
    """One for each support. Some frames lose their colour, and some are told which way is up."""
    rgb, camera = frame.rgb if rng.random() < 0.75 else None, Intrinsics(*frame.camera.intrinsics)
    up = frame.pose[2, :3] if rng.random() < 0.5 else None
    sizes = np.bincount(frame.objects)[1:]
    # The first fixture is what a ragged edge added to the depth, where the colour image shows nothing.
    things = np.where(frame.objects > 0, frame.objects - 1, frame.fixtures.astype(int) + len(sizes))
    parsed = parsing.Frame(frame.points, rgb, shape=frame.camera.shape, camera=camera, up=up)
    config = replace(_CONFIG, finest_voxel=rng.uniform(0.0055, 0.009))
    background = find_background(parsed, config)
    for layer in find_foreground(parsed, background.surfaces, config).layers:
        if rgb is not None:
            layer.voxels.colours[:] += _false_colours(layer.voxels.centres, rng)
        supervoxels = oversegment(parsed, layer, background, config)
        shape = len(supervoxels.sums) + 1, things.max() + 1
        truth = np.bincount(
            (supervoxels.of_voxel[layer.voxels.of_point] + 1) * shape[1] + things[layer.rows],
            minlength=shape[0] * shape[1],
        )
        truth = truth.reshape(shape)[1:].astype(np.float32)
        if len(supervoxels.sums):
            slim = Context.of(background, layer.surface), replace(supervoxels, of_voxel=supervoxels.of_voxel[:0].copy())
            yield LabelledScene(*slim, truth, (sizes + truth.sum(axis=0)[: len(sizes)]) / 2)


def _false_colours(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fine print and cloth alias in a camera, and coloured light falls unevenly."""
    blotches = np.sin(places @ rng.normal(0, rng.uniform(30, 250), (3, 6))) @ rng.normal(0, 0.5, (6, 3))
    return 0.14 * rng.random() ** 2 * (blotches + rng.normal(0, 0.6, places.shape))


def _tallied(scene: LabelledScene, regions: np.ndarray) -> np.ndarray:
    """(R, T) how many of each region's points are of each thing."""
    things = scene.truth.shape[1]
    cells = (regions[:, None] * things + np.arange(things)).ravel()
    return np.bincount(cells, scene.truth.ravel()).reshape(-1, things)


def _fence(supervoxels: Supervoxels, rng: np.random.Generator) -> np.ndarray:
    """Each one's side of a wavy fence through space or, as for a thing of two tones, through the colours."""
    means = supervoxels.sums / supervoxels.sums[:, :1]
    colours, places = means[:, 14:17], means[:, 1:4]
    values = 0.6 * colours if rng.random() < 0.65 and np.ptp(colours, axis=0).any() else 2 * places
    return np.sin(values @ rng.normal(0, 6, (3, 2)) + rng.uniform(0, 6, 2)).sum(axis=1) > 0


def pair_examples(
    scene: LabelledScene, network: Network | None, rng: np.random.Generator
) -> tuple[list[Examples], Regions]:
    """The pairs that merging meets, and where it ends."""
    met: list[Examples] = []
    # Simulated things merge so readily that two large halves of one would never meet. So some scenes start fenced.
    fenced_rounds, sides = rng.integers(3, 7) * (rng.random() < 0.65), _fence(scene.supervoxels, rng)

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
        met.append(
            Examples(
                features[rows].astype(np.float16),
                same[rows, None],
                np.sqrt(weights / odds)[drawn] * np.sqrt(weights[drawn]),
            )
        )
        scores = same * rng.uniform(0.6, 1, len(same)) if network is None else network(features)[:, 0]
        if len(met) <= fenced_rounds:
            ends = (np.bincount(regions, sides) > 0)[pairs]
            scores = scores * (ends[:, 0] == ends[:, 1])
        return scores.astype(np.float32)

    return met, merge(scene.supervoxels, score_pairs, _CONFIG)


def region_examples(scene: LabelledScene, regions: Regions) -> Examples:
    asked, features = describe_regions(scene.supervoxels, regions, scene.context, _CONFIG)
    tallies = _tallied(scene, regions.labels)[asked]
    sizes, of_objects = tallies.sum(axis=1), tallies[:, : len(scene.sizes)]
    held = (of_objects / (scene.sizes + 1)).max(axis=1, initial=0)
    answers = np.column_stack([of_objects.sum(axis=1) / sizes > 0.5, ((held - 0.2) / 0.3).clip(0, 1)])
    return Examples(features, answers, sizes.clip(30, 3000) ** 0.25)


def fit(examples: list[Examples], steps: int, decay: float) -> Network:
    features, answers, weights = (torch.from_numpy(np.concatenate(each)) for each in zip(*examples, strict=True))
    deviation, mean = torch.std_mean(features[::7].float(), dim=0)
    deviation, answers, weights = deviation + 1e-3, answers.float(), (weights[:, None] / weights.mean()).float()
    widths = [features.shape[1], *_WIDTHS, answers.shape[1]]
    linears = [torch.nn.Linear(*pair) for pair in pairwise(widths)]
    model = torch.nn.Sequential(*(each for linear in linears for each in (linear, torch.nn.ReLU())))[:-1]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    total = 0.0
    for _ in range(steps):
        rows = torch.randint(len(features), (512,))
        # Real scenes are not quite like simulated ones, so no fine distinction should be relied on.
        blurred = (features[rows] - mean) / deviation + 0.16 * torch.randn(len(rows), features.shape[1])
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


def train(scenes: list[LabelledScene], steps: int = 45_000) -> Networks:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    affinity = fit([each for scene in scenes[::6] for each in pair_examples(scene, None, rng)[0]], steps // 8, 0.01)
    of_pairs: list[Examples] = []
    of_regions: list[Examples] = []
    for share in (0.25, 1):
        for scene in scenes:
            met, regions = pair_examples(scene, affinity, rng)
            of_pairs += met
            of_regions.append(region_examples(scene, regions))
        affinity = fit(of_pairs, int(share * steps), 0.01)
    return Networks(affinity, fit(of_regions, steps // 4, 0.1))


def scenes_of(frames: Iterable[Frame]) -> list[LabelledScene]:
    rng = np.random.default_rng(0)
    return [scene for frame in frames for scene in labelled_scenes(frame, rng)]


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    train(scenes_of(random_frame(np.random.default_rng(seed), kind) for seed, kind in enumerate(_ROOMS))).save(
        SHIPPED_WEIGHTS
    )

"""How far a graph's answers lie from those of the float32 network."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.errors import ScanError
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.geometry.preprocessing import Preprocessing, Sample
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import base_classes_of, enrolled_class
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.scanner import Scanner

_GROUPS, _VIEWS, _SHOTS = 32, 8, 3


class Drift(NamedTuple):
    feature_error: float  # the RMS distance between unit outputs; the largest is that of a scan between two classes
    label_agreement: float  # the share of scans with the same top class

    def is_within(self, recipe: Recipe) -> bool:
        return self.feature_error <= recipe.max_feature_error and self.label_agreement >= recipe.min_label_agreement

    def against(self, recipe: Recipe) -> str:
        return (
            f"for {recipe.name}, its graph differs from PyTorch by {self.feature_error:.2g} (at most "
            f"{recipe.max_feature_error}) and agrees on {self.label_agreement:.1%} of labels (at least "
            f"{recipe.min_label_agreement:.0%})"
        )


def probe_scans(preprocessing: Preprocessing, data: Path | None, units: str, seed: int) -> list[list[Sample]]:
    """Groups of like scans: views of simulated objects, or members of the classes in `data`."""
    rng = np.random.default_rng(seed)
    if data is None:
        makers = [*EVERYDAY_SHAPES.values(), *[random_shape] * _GROUPS][:_GROUPS]
        scanners = (Scanner(make(rng)) for make in makers)
        return [[preprocessing.sample(scanner.random_scan(rng)) for _ in range(_VIEWS)] for scanner in scanners]
    scans = [scan for scan in load_scans(data, units) if scan.split != "test"]
    if len(scans) < 4 * _VIEWS:
        raise ScanError(f"{data}: it has {len(scans)} training scans. Give {4 * _VIEWS} or more, in class folders.")
    groups: dict[str, list[Sample]] = {}
    for row in sorted(rng.permutation(len(scans))[: _GROUPS * _VIEWS]):
        groups.setdefault(scans[row].label, []).append(scans[row].sample(preprocessing))
    return list(groups.values())


def measure_drift(found: Cues, exact: Cues, group_sizes: Sequence[int], knowledge: BaseKnowledge) -> Drift:
    """Half of the groups are enrolled in float32, as in a store made at another precision."""
    pairs = ((found.features, exact.features), (found.descriptors, exact.descriptors))
    error = float(np.max([np.linalg.norm(a - b) / len(a) ** 0.5 for a, b in pairs]))
    groups = np.split(np.arange(len(exact)), np.cumsum(group_sizes)[:-1])[len(group_sizes) // 2 :]
    enrolled = [
        enrolled_class(f"group {number}", exact[rows[:_SHOTS]], knowledge) for number, rows in enumerate(groups)
    ]
    candidates = Candidates(base_classes_of(knowledge) + enrolled)
    ours, theirs = (Scorer(knowledge).score(each, candidates).logits.argmax(axis=1) for each in (found, exact))
    return Drift(error, float(np.mean(ours == theirs)))

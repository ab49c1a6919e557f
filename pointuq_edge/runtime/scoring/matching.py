"""How like one scan is to another, cue by cue. A cue that either lacks says nothing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.model.cues import Cues


class Match(NamedTuple):
    """How like scans are to the models of some candidates, before any weighing."""

    geometry: np.ndarray  # (B, models) shape less the loss for size, with 1 for a perfect match
    distances: Mapping[str, np.ndarray]  # by appearance cue: (B, models) from 0 to 1, and NaN where it is missing

    def fit(self, settings: Settings) -> np.ndarray:
        """(B, models): geometry, with all appearance in full."""
        return self.geometry + self.support(settings, np.ones(1, bool))[0]

    def support(self, settings: Settings, instances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two (B, models): what appearance adds to the fit of instances, and what it adds to the rank of kinds."""
        for_instances, for_kinds = np.zeros((2, *self.geometry.shape), self.geometry.dtype)
        if not self.distances:
            return for_instances, for_kinds
        for name, distance in self.distances.items():
            weights = settings.appearance[name]
            nearness = np.where(np.isnan(distance), 0, weights.neutral - distance)
            for_instances += weights.instance * nearness
            for_kinds += weights.kind * np.maximum(nearness, 0)
        return for_instances * instances, for_kinds * ~instances


def match_scans(scans: Cues, others: Cues, settings: Settings, use_size: bool) -> Match:
    """Each of the `others` stands alone, as a class."""
    weights = (settings.size_weight * np.array([1, 1, settings.thickness_share])) ** 2
    distances = {}
    for name in looks_of(scans, use_size).keys() & others.appearance.keys():
        ours, theirs = scans.appearance[name], others.appearance[name]
        distances[name] = distance_of(ours @ theirs.T, np.outer(ours.any(axis=1), theirs.any(axis=1)))
    terms = size_terms(others.sizes, weights, 0) if use_size else None
    return Match(geometry_of(scans, others.descriptors, terms), distances)


def looks_of(scans: Cues, use_size: bool) -> Mapping[str, np.ndarray]:
    """The appearance cues that count. Breadth is a size."""
    return scans.appearance if use_size else {name: cue for name, cue in scans.appearance.items() if name != "breadth"}


def size_terms(sizes: np.ndarray, weights: np.ndarray, least: np.ndarray | float) -> np.ndarray:
    """(7, N): Σ w·(x − size)² + least², expanded in x, so that one product gives it for any number of rows."""
    columns = [np.broadcast_to(weights, sizes.shape), -2 * weights * sizes, (weights * sizes**2).sum(axis=1) + least**2]
    return np.ascontiguousarray(np.column_stack(columns).T, np.float32)


def geometry_of(scans: Cues, descriptors: np.ndarray, terms: np.ndarray | None) -> np.ndarray:
    similarity = scans.descriptors @ descriptors.T
    if terms is not None:
        powers = np.concatenate([scans.sizes**2, scans.sizes, scans.sizes[:, :1] ** 0], axis=1)
        similarity -= np.sqrt(np.abs(powers @ terms))
    return similarity


def distance_of(cosines: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.where(present, np.sqrt(np.maximum(1 - cosines, 0)), np.nan)

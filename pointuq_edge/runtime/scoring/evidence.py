"""What each cue says of each class. A cue that the scan or the class lacks says nothing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.scoring.candidates import Candidates, size_terms

# An appearance cue is wide. With more enrolled classes than the first number, a scan's looks are compared with the
# examples of only the second number of models, and with the prototypes of the rest. Shape is always compared in full.
_FEW_CLASSES, _SHORTLIST = 128, 16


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


def match_classes(scans: Cues, candidates: Candidates, settings: Settings, use_size: bool) -> Match:
    """One mean blurs views that differ, and one scan may be a fluke, so the prototype and the nearest scan share."""
    count, shares, starts = len(candidates.models), candidates.prototype_shares, candidates.example_starts
    to_all = _geometry(scans, candidates.descriptors, candidates.size_terms if use_size else None)
    geometry = _mean_of_both(to_all[:, :count], to_all[:, count:], starts, shares) + candidates.name_bonuses

    seen = {name: vectors for name, vectors in scans.appearance.items() if name in candidates.has_cue and vectors.any()}
    if not seen:
        return Match(geometry, {})
    present = {name: np.outer(vectors.any(axis=1), candidates.has_cue[name]) for name, vectors in seen.items()}
    cosines = {name: vectors @ candidates.prototypes.appearance[name].T for name, vectors in seen.items()}
    examples = candidates.examples.appearance

    def match() -> Match:
        return Match(geometry, {name: _distance(cosines[name], present[name]) for name in seen})

    if np.count_nonzero(candidates.enrolled) <= _FEW_CLASSES:
        for name, vectors in seen.items():
            cosines[name] = _mean_of_both(cosines[name], vectors @ examples[name].T, starts, shares)
        return match()
    for row, models in enumerate(_shortlists(match(), candidates, settings)):
        rows, starts = candidates.examples_of(models)
        for name, vectors in seen.items():
            to_examples = examples[name].take(rows, axis=0) @ vectors[row]
            cosines[name][row, models] = _mean_of_both(cosines[name][row, models], to_examples, starts, shares[models])
    return match()


def match_scans(scans: Cues, others: Cues, settings: Settings, use_size: bool) -> Match:
    """Each of the `others` stands alone, as a class."""
    weights = (settings.size_weight * np.array([1, 1, settings.thickness_share])) ** 2
    distances = {}
    for name in scans.appearance.keys() & others.appearance.keys():
        ours, theirs = scans.appearance[name], others.appearance[name]
        distances[name] = _distance(ours @ theirs.T, np.outer(ours.any(axis=1), theirs.any(axis=1)))
    terms = size_terms(others.sizes, weights, 0) if use_size else None
    return Match(_geometry(scans, others.descriptors, terms), distances)


def _shortlists(rough: Match, candidates: Candidates, settings: Settings) -> np.ndarray:
    """(B, _SHORTLIST): the models that lead, for each scan by itself, so that no answer depends on its batch."""
    for_instances, for_kinds = rough.support(settings, candidates.instances)
    return np.argpartition(rough.geometry + for_instances + for_kinds, -_SHORTLIST)[:, -_SHORTLIST:]


def _mean_of_both(
    to_prototypes: np.ndarray, to_examples: np.ndarray, starts: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    nearest = np.maximum.reduceat(to_examples, starts, axis=-1)
    return nearest + shares * (to_prototypes - nearest)


def _geometry(scans: Cues, descriptors: np.ndarray, terms: np.ndarray | None) -> np.ndarray:
    similarity = scans.descriptors @ descriptors.T
    if terms is not None:
        powers = np.concatenate([scans.sizes**2, scans.sizes, scans.sizes[:, :1] ** 0], axis=1)
        similarity -= np.sqrt(np.abs(powers @ terms))
    return similarity


def _distance(cosines: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.where(present, np.sqrt(np.maximum(1 - cosines, 0)), np.nan)

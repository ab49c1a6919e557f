"""What each cue says of each class. A cue that the scan or the class lacks says nothing."""

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.matching import Match, distance_of, geometry_of, looks_of


def match_classes(scans: Cues, candidates: Candidates, settings: Settings, use_size: bool) -> Match:
    """One mean blurs views that differ, and one scan may be a fluke, so the prototype and the nearest scan share."""
    count, shares, starts = len(candidates.models), candidates.prototype_shares, candidates.example_starts
    to_all = geometry_of(scans, candidates.descriptors, candidates.size_terms if use_size else None)
    geometry = _mean_of_both(to_all[:, :count], to_all[:, count:], starts, shares) + candidates.name_bonuses

    seen = {
        name: vectors
        for name, vectors in looks_of(scans, use_size).items()
        if name in candidates.has_cue and vectors.any()
    }
    if not seen:
        return Match(geometry, {})
    present = {name: np.outer(vectors.any(axis=1), candidates.has_cue[name]) for name, vectors in seen.items()}
    cosines = {name: np.zeros_like(geometry) for name in seen}

    def match() -> Match:
        distances = {name: distance_of(cosines[name], present[name]) for name in seen}
        if "colour" in seen and (meshes := candidates.mesh_coloured).any():
            discounted = settings.mesh_colour_share * (distances["colour"][:, meshes] - settings.mesh_colour_neutral)
            distances["colour"][:, meshes] = settings.appearance["colour"].neutral + discounted
        return Match(geometry, distances)

    if np.count_nonzero(candidates.enrolled) <= settings.few_classes:
        for name, vectors in seen.items():
            models, table, starts, own_shares = candidates.looks(name)
            to_all = vectors @ table
            cosines[name][:, models] = _mean_of_both(
                to_all[:, : len(models)], to_all[:, len(models) :], starts, own_shares
            )
        return match()
    cosines = {name: vectors @ candidates.prototypes.appearance[name].T for name, vectors in seen.items()}
    for row, models in enumerate(_shortlists(match(), candidates, settings)):
        rows, starts = candidates.examples_of(models)
        for name, vectors in seen.items():
            to_examples = candidates.examples.appearance[name].take(rows, axis=0) @ vectors[row]
            cosines[name][row, models] = _mean_of_both(cosines[name][row, models], to_examples, starts, shares[models])
    return match()


def _shortlists(rough: Match, candidates: Candidates, settings: Settings) -> np.ndarray:
    """(B, shortlist): the models that lead, for each scan by itself, so that no answer depends on its batch."""
    for_instances, for_kinds = rough.support(settings, candidates.instances)
    return np.argpartition(rough.geometry + for_instances + for_kinds, -settings.shortlist)[:, -settings.shortlist :]


def _mean_of_both(
    to_prototypes: np.ndarray, to_examples: np.ndarray, starts: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    nearest = np.maximum.reduceat(to_examples, starts, axis=-1)
    return nearest + shares * (to_prototypes - nearest)

"""How likely a scan is to be none of the classes."""

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.maths import sigmoid
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.evidence import Match


def novelty_of(
    fit: np.ndarray, best: np.ndarray, by_looks: np.ndarray, candidates: Candidates, settings: Settings
) -> np.ndarray:
    """(B,), from the (B, models) fits, each scan's `best` model, and where the appearance of an instance counted.

    Novelty is one less the best fit. But an instance that was judged by its looks answers for itself, so that a can
    with another label does not pass on the strength of "can". What it demands is calibrated from what is enrolled.
    It is more lenient if its own scans differ much, and stricter if another fits nearly as well, since a look-alike
    stranger falls between them.
    """
    if not by_looks.any():
        return np.maximum(1 - fit.max(axis=1), 0)
    is_best = np.arange(fit.shape[1]) == best[:, None]
    runner_up = np.where(by_looks & ~is_best, fit, settings.rival_floor).max(axis=1)
    rivalry = settings.rival_share * np.maximum(runner_up - settings.rival_floor, 0)
    leniency = settings.scatter_share * np.maximum(candidates.scatters[best] - settings.usual_scatter, 0)
    as_instance = fit[is_best] + leniency - rivalry - settings.instance_margin
    return np.maximum(1 - np.where(by_looks[is_best], as_instance, np.where(by_looks, -np.inf, fit).max(axis=1)), 0)


def lead_of_rejected(classes: Match, rejected: Match, best: np.ndarray, settings: Settings) -> np.ndarray:
    """(B,): how much better the nearest rejected scan fits than each scan's `best` model does.

    Appearance counts in full on both sides. Where the class lacks a cue, a rejected scan can only lose by it.
    """
    rows, distances = np.arange(len(best)), {}
    for name, distance in rejected.distances.items():
        lacking = np.isnan(classes.distances[name][rows, best, None]) if name in classes.distances else True
        distances[name] = np.where(lacking, np.maximum(distance, settings.appearance[name].neutral), distance)
    shared = {name: distance for name, distance in classes.distances.items() if name in distances}
    own = Match(classes.geometry, shared).fit(settings)[rows, best]
    return Match(rejected.geometry, distances).fit(settings).max(axis=1) - own


def chance_of_unknown(excess: np.ndarray, is_instance: np.ndarray, settings: Settings, certainty: float) -> np.ndarray:
    """(B,) probabilities, from how far each novelty lies above the threshold."""
    kind, instance = settings.kind_odds, settings.instance_odds
    odds = np.where(is_instance, (excess - instance.midpoint) / instance.width, (excess - kind.midpoint) / kind.width)
    return sigmoid(certainty * odds)

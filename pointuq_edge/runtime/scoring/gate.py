"""The uncertainty gate, UDD: the classifier's entropy decides how far an answer rests on prototypes."""

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.maths import sigmoid
from pointuq_edge.runtime.scoring.candidates import Candidates


def calibrated_gate(
    fit: np.ndarray, votes: np.ndarray, entropy: np.ndarray, candidates: Candidates, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """(B, models) scores and (B,) α, from the fit to each model and the classifier's vote for it."""
    # Low where the classifier is as sure as it usually is of a base class, and near one beyond.
    doubt = sigmoid(settings.gate_slope * (entropy - settings.gate_midpoint))
    alpha = settings.alpha_floor + (1 - settings.alpha_floor) * doubt
    # An enrolled class wins a close call, but less so against a base class that fits well and is sure.
    base_fit = np.where(candidates.enrolled, settings.good_base_fit, fit).max(axis=1)
    bonus = settings.enrolled_bonus - settings.base_fit_share * (1 - doubt) * np.maximum(
        base_fit - settings.good_base_fit, 0
    )
    # What the model already knew of an enrolled name gains too, but only where the classifier is in doubt.
    bonus = bonus[:, None] * np.where(candidates.enrolled, 1, doubt[:, None] * candidates.name_has_scans)
    return _blend(alpha, fit + bonus, votes), alpha


def paper_gate(
    features: np.ndarray, entropy: np.ndarray, candidates: Candidates, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The same by Point-UQ's formula, α = σ(λH), which never falls below one half.

    The classifier has no row for a new class. So, as in the authors' code, the semantic branch scores every
    class, old or new, against its name's vector.
    """
    alpha = sigmoid(settings.paper_lambda * entropy)
    return _blend(alpha, features @ candidates.prototypes.features.T, features @ candidates.text_features.T), alpha


def _blend(alpha: np.ndarray, geometric: np.ndarray, semantic: np.ndarray) -> np.ndarray:
    return alpha[:, None] * geometric + (1 - alpha[:, None]) * semantic

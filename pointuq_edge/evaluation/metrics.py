"""The figures of few-shot learning. Accuracies are shares from 0 to 1."""

import numpy as np

_BINS = 15


def harmonic(base: float, new: float) -> float:
    return 2 * base * new / (base + new) if base + new else 0.0


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """ECE: over equal bins of confidence, the gap to the accuracy in each, weighted by its share of the scans."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def auroc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive scores above a negative, with ties counting half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def threshold_for_precision(least: np.ndarray, right: np.ndarray, wanted: float) -> float | None:
    """The highest threshold at which a `wanted` share of the names are right, or None if there is none.

    Each answer is named from its `least` threshold on, and `right` says whether that name is the true one.
    """
    steps, step_of = np.unique(np.ceil(1000 * least.clip(0)), return_inverse=True)  # as a user would type it
    precisions = np.bincount(step_of, right).cumsum() / np.bincount(step_of).cumsum()
    # A step that adds only wrong names is no gain.
    enough = steps[(precisions >= wanted) & np.isfinite(steps) & (np.bincount(step_of, right) > 0)]
    return float(enough[-1]) / 1000 if len(enough) else None


def per_class_accuracy(truth: np.ndarray, answers: np.ndarray) -> dict[str, float]:
    return {name: float(np.mean(answers[truth == name] == name)) for name in np.unique(truth).tolist()}


def percent(shares: object) -> float:
    """The mean, as it is reported."""
    return round(100 * float(np.mean(np.asarray(shares))), 1)


def skew(counts: np.ndarray) -> float:
    """Of how often each class is the answer. It is high where a few hubs draw most scans."""
    deviations = counts - counts.mean()
    return float(np.mean(deviations**3) / (deviations.var() + 1e-12) ** 1.5)

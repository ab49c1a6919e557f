"""An image cue, scaled down along the directions in which pictures of one class differ.

Those are pose, light and surroundings, which take up most of a raw embedding.
"""

import numpy as np

from pointuq_edge.runtime.maths import unit

_CENTRING_CLASSES = 3  # the mean of this few classes is mostly those classes, so only half of it is taken away


class WhitenedCue:
    """Fitted on (N, W) `pictures`, of which each model has `counts` in a row. A missing picture is zeros."""

    def __init__(self, pictures: np.ndarray, counts: np.ndarray, shrinkage: float) -> None:
        shown, self._starts = pictures.any(axis=1), counts.cumsum() - counts
        seen = np.add.reduceat(shown.astype(np.float32), self._starts)
        means, self._has = np.add.reduceat(pictures, self._starts) / np.maximum(seen, 1)[:, None], seen > 0
        self._centre = means.sum(axis=0) / np.float32(self._has.sum() + _CENTRING_CLASSES)

        within = (pictures - means.repeat(counts, axis=0))[shown].astype(np.float64)
        variances, axes = np.linalg.eigh(within.T @ within)
        scales = np.sqrt(variances.clip(0) / (shrinkage * variances.mean() + 1e-9) + 1)
        self._whitening = (axes / scales).astype(np.float32)
        self._examples = self._whitened(pictures)
        self._prototypes = unit(np.add.reduceat(self._examples, self._starts))

    def distances(self, pictures: np.ndarray, prototype_shares: np.ndarray) -> np.ndarray:
        """(B, models), and NaN where the scan or the class lacks the cue."""
        scans = self._whitened(pictures)
        to_examples = np.where(self._examples.any(axis=1), scans @ self._examples.T, -1)
        nearest = np.maximum.reduceat(to_examples, self._starts, axis=1)
        cosines = nearest + prototype_shares * (scans @ self._prototypes.T - nearest)
        return np.where(np.outer(scans.any(axis=1), self._has), np.sqrt(np.maximum(1 - cosines, 0)), np.nan)

    def _whitened(self, pictures: np.ndarray) -> np.ndarray:
        return unit((pictures - self._centre) @ self._whitening) * pictures.any(axis=1, keepdims=True)

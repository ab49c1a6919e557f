"""How much similarity a scan loses for being another size than a class's scans.

The loss is a weighted distance between log sizes. Expanded into seven terms a side, it is one matrix product
for any number of classes.
"""

import numpy as np

from pointuq_edge.runtime.head import Settings

# The thinnest spread of a one-sided scan depends most on the view.
_AXIS_WEIGHTS = np.array([1, 1, 0.5])
# One scan shows no variance, and gets this much. It fades quickly as more come.
_UNSEEN_VARIANCE = 0.04


def enrolled_terms(sizes: np.ndarray, prototype: np.ndarray, settings: Settings) -> np.ndarray:
    """(N + 1, 7) for a class's (N, 3) sizes and its prototype's. Along an axis where they vary, size counts less."""
    variances = sizes.var(axis=0) + _UNSEEN_VARIANCE / len(sizes) ** 2
    weights = (settings.size_weight * _AXIS_WEIGHTS) ** 2 / (1 + variances / settings.size_spread**2)
    rows = np.vstack([sizes, prototype])
    return np.column_stack([np.broadcast_to(weights, rows.shape), -2 * weights * rows, rows**2 @ weights]).astype("f4")


def base_terms(examples: int, settings: Settings) -> np.ndarray:
    """Base classes have no size, and lose the same to every scan."""
    return np.tile(np.array([0] * 6 + [settings.base_handicap**2], np.float32), (examples + 1, 1))


def size_losses(sizes: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """(B, 3) sizes and (7, rows) terms give (B, rows)."""
    return np.sqrt(np.abs(np.concatenate([sizes**2, sizes, np.ones_like(sizes[:, :1])], axis=1) @ terms))

"""Balanced assignment: the unseen classes share out the unlabelled scans, and each moves to the middle of its share.

Left alone, one or two names claim most scans. This assumes that the unseen classes are about equally common.
"""

import numpy as np

from pointuq_edge.runtime.maths import softmax, unit

_ROUNDS, _SINKHORN_STEPS = 12, 20
_TEMPERATURE = 0.02
_NAME_WEIGHT = 0.5  # of a class's first vector, which keeps it from drifting to another's scans
_SEEN_MARGIN = 0.5  # by which a seen class must lead to keep a scan, since the unseen ones are only guesses


def balanced_centres(vectors: np.ndarray, scans: np.ndarray, seen_similarity: np.ndarray | None) -> np.ndarray:
    """New (U, E) unit vectors for the unseen classes, from (N, E) unit descriptors.

    `seen_similarity` has each scan's best with a seen class, or is None if none of them is of one.
    """
    by_name, centres = scans @ vectors.T, vectors
    rival = np.full(len(scans), -np.inf) if seen_similarity is None else seen_similarity - _SEEN_MARGIN
    for _ in range(_ROUNDS):
        scores = _NAME_WEIGHT * by_name + (1 - _NAME_WEIGHT) * scans @ centres.T
        # The name counts as one scan, so a class that claims none stays where it was.
        centres = unit(balanced_shares(scores, rival, _TEMPERATURE).T @ scans + vectors)
    return centres.astype(np.float32)


def balanced_shares(scores: np.ndarray, rival: np.ndarray, temperature: float) -> np.ndarray:
    """Sinkhorn's (N, U) plan with equal column sums. A row sums to one, less what its (N,) rival score takes."""
    offsets = np.zeros(scores.shape[1])
    for _ in range(_SINKHORN_STEPS):
        shares = softmax(np.column_stack([scores + offsets, rival]) / temperature)[:, :-1]
        excess = np.log(shares.sum(axis=0) + 1e-3)
        offsets -= temperature * (excess - excess.mean())
    return shares

"""The overlap and boundary F-measures that papers on segmenting unknown objects report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge.evaluation.metrics import harmonic
from pointuq_edge.inputs.observation import Observation

_TOLERANCE = 0.003  # of the image's diagonal, within which two boundaries agree


class FMeasures(NamedTuple):
    overlap: float
    boundary: float


def pixels_of(seen: Observation, width: int) -> np.ndarray:
    """Numbered row by row, with those that have no depth if colour showed them."""
    if seen.crop is None or seen.window is None:
        return np.asarray(seen.indices)
    rows, columns = np.nonzero(seen.crop.mask)
    return (rows + seen.window.top) * width + columns + seen.window.left


def f_measures(found: Sequence[np.ndarray], masks: np.ndarray) -> FMeasures:
    """Of one frame, from each detection's pixels and the (H, W) true `masks`, in which 0 is no object.

    Detections and objects are paired one to one, the best overlap first. All that is left unpaired counts against both.
    """
    truths = [np.flatnonzero(masks == number) for number in np.unique(masks[masks > 0])]
    if not len(found) or not truths:
        return FMeasures(*[float(len(found) == len(truths))] * 2)
    owners = np.zeros(masks.size, np.intp)
    for number, pixels in enumerate(truths, 1):
        owners[pixels] = number
    shared = np.array([np.bincount(owners[pixels], minlength=len(truths) + 1)[1:] for pixels in found])
    sizes = [np.array([len(pixels) for pixels in side]) for side in (found, truths)]
    scores = shared / np.add.outer(*sizes)
    ours, theirs = ([_boundary(pixels, masks.shape) for pixels in side] for side in (found, truths))
    overlap, near_theirs, near_ours = 0, 0, 0
    while scores.max() > 0:
        one, other = divmod(int(scores.argmax()), len(truths))
        scores[one], scores[:, other] = 0, 0
        overlap += shared[one, other]
        near_theirs += _count_near(ours[one], theirs[other], masks.shape)
        near_ours += _count_near(theirs[other], ours[one], masks.shape)
    precision, recall = near_theirs / max(sum(map(len, ours)), 1), near_ours / max(sum(map(len, theirs)), 1)
    return FMeasures(float(2 * overlap / (sizes[0].sum() + sizes[1].sum())), harmonic(precision, recall))


def _boundary(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(N, 2) the pixels that differ from the one to their right, below them, or both."""
    mask = np.zeros(shape, bool)
    mask.ravel()[pixels] = True
    padded = np.pad(mask, (0, 1), mode="edge")
    differs = (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])
    return np.column_stack(np.divmod(np.flatnonzero(differs), shape[1]))


def _count_near(boundary: np.ndarray, other: np.ndarray, shape: tuple[int, ...]) -> int:
    reach = int(np.ceil(_TOLERANCE * np.linalg.norm(shape)))
    steps = np.argwhere(np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach)
    near = np.zeros(np.add(shape, 2 * reach), bool)
    near[tuple((other[:, None] + steps).T)] = True
    return int(np.count_nonzero(near[tuple((boundary + reach).T)]))

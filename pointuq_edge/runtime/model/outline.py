"""The outline cue: how an object's mask is spread along its length, whatever its size and its turn in the image.

A fork, a spoon and a pen lie flat, and a depth camera sees little of any of them. Their outlines still differ.
The robot runs its twin, in appearance.cpp.
"""

import numpy as np

from pointuq_edge.inputs.observation import Observation

_BINS = 10
WIDTH = _BINS + 3
_REACH = 2.2  # in standard deviations along the mask: an even bar ends at 1.73
_MOST_PIXELS = 1024
_SCALE = 0.25  # of the measures beside a constant one, so that the angle between two cues follows their distance


def describe_outline(seen: Observation) -> np.ndarray:
    """(WIDTH,) unit float32, or zeros for a scan that was not cut from an image."""
    if seen.crop is None:
        return np.zeros(WIDTH, np.float32)
    pixels = np.flatnonzero(seen.crop.mask)
    places = np.array(np.divmod(pixels[:: len(pixels) // _MOST_PIXELS + 1], seen.crop.mask.shape[1]), np.float64)
    places -= places.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(places @ places.T / places.shape[1] + np.eye(2) / 12)
    along = axes[:, 1] @ places / np.sqrt(variances[1])
    along *= np.copysign(1, along**2 @ along)  # the heavy end comes first
    bins = (along / _REACH + 1).clip(0, 2) * (_BINS - 1) / 2
    profile = np.sqrt(np.maximum(0, 1 - np.abs(bins[:, None] - np.arange(_BINS))).mean(axis=0))
    elongation, fill = np.log(variances[1] / variances[0]) / 2, np.log(len(pixels) / (12 * np.sqrt(variances.prod())))
    cue = np.append(_SCALE * np.array([*(4 * (profile - profile.mean())), elongation - 1, 2 * fill]), 1)
    return (cue / np.linalg.norm(cue)).astype(np.float32)

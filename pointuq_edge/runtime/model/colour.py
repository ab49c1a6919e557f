"""The colour cue: a histogram of an object's colours, which a change of light moves little. See appearance.cpp."""

import numpy as np

from pointuq_edge import _native
from pointuq_edge.inputs.observation import Observation

VERSION = 3  # a change to one of the cues below needs a new one, and a new fit of the scorer
WIDTHS = {"colour": 9 * 9 * 5, "outline": 13, "breadth": 2}  # as in objects.hpp
_BLANK_RANGE = 16  # levels of 255. Noise under a lens cap stays within it, and no lit thing with its surroundings does


def has_colour(seen: Observation) -> bool:
    """An image that is all of one colour, as under a lens cap or in a camera's first frame, shows none."""
    if seen.crop is None:
        return seen.rgb is not None
    pixels = seen.crop.pixels.reshape(-1, 3)
    greens = pixels[:: len(pixels) // 31 + 1, 1].tolist()  # which nearly always settle it
    return max(greens) - min(greens) > _BLANK_RANGE or bool(np.ptp(pixels, axis=0).max() > _BLANK_RANGE)


def colour_histogram(rgb: np.ndarray) -> np.ndarray:
    """A unit float32 vector, from (N, 3) uint8."""
    return _native.colour_histogram(np.ascontiguousarray(rgb))

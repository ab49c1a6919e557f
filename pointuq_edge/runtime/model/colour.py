"""The colour cue: a histogram of an object's colours, which a change of light moves little. See appearance.cpp."""

import numpy as np

from pointuq_edge import _native

VERSION = 2  # a change to the cue needs a new one, and a new fit of the scorer
WIDTH = 9 * 9 * 5  # red against green, yellow against blue, and brightness


def colour_histogram(rgb: np.ndarray) -> np.ndarray:
    """(WIDTH,) unit float32, from (N, 3) uint8."""
    return _native.colour_histogram(np.ascontiguousarray(rgb))

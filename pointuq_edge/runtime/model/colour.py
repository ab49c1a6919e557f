"""The colour cue: a histogram of an object's colours, which a change of light moves little.

In log RGB a camera's gains are a shift. The object's own near-grey pixels say how far its chroma has shifted, and
its brightness is partly levelled, so black still differs from white. These numbers define the cue: a change to
any of them needs a new `VERSION`, a new fit of the scorer, and the same change to its twin in appearance.cpp.
"""

import numpy as np

from pointuq_edge.geometry.kernels import hash_order
from pointuq_edge.inputs.observation import Observation

VERSION = 2
BINS = (9, 9, 5)  # red against green, yellow against blue, and brightness
WIDTH = int(np.prod(BINS))
_MOST_PIXELS = 512
_BLACK_LEVEL = 12  # added before the log, as the chroma of a dark pixel is mostly noise
_DARKEST, _BRIGHTEST = np.log(_BLACK_LEVEL + 10), np.log(_BLACK_LEVEL + 255)
_GREY_REACH = 0.3  # in log chroma
_WHITE_BALANCE, _LEVELLING = 0.9, 0.5  # the shares of the shifts that are undone
_CHROMA_GAIN = 1.2
_POWER = 0.4  # a small patch of colour, such as a pen's cap, counts for more than its area
_OPPONENTS = np.array([[1, -1, 0], [0.435, 0.435, -0.87], [1 / 3, 1 / 3, 1 / 3]])


def describe_colour(seen: Observation) -> np.ndarray:
    """(WIDTH,) unit float32, or zeros for a scan without colour."""
    rgb = _colours(seen)
    return np.zeros(WIDTH, np.float32) if rgb is None else colour_histogram(rgb)


def colour_histogram(rgb: np.ndarray) -> np.ndarray:
    """(WIDTH,) unit float32, from (N, 3) uint8."""
    logs = _OPPONENTS @ np.log(rgb.T + np.float32(_BLACK_LEVEL))
    chroma, brightness = logs[:2], logs[2]
    greyness = np.exp(brightness - 5 - np.square(chroma).sum(axis=0) / _GREY_REACH**2)
    chroma = chroma - _WHITE_BALANCE * (chroma @ greyness / (greyness.sum() + 0.05 * len(rgb)))[:, None]
    brightness = brightness - _LEVELLING * (np.sort(brightness)[4 * len(rgb) // 5] - (_BRIGHTEST - 0.5))
    places = [*(1 + np.tanh(_CHROMA_GAIN * chroma)) / 2, ((brightness - _DARKEST) / (_BRIGHTEST - _DARKEST)).clip(0, 1)]
    a, b, c = (
        np.maximum(0, 1 - np.abs(x[:, None] * (n - 1) - np.arange(n))) for x, n in zip(places, BINS, strict=True)
    )
    counts = (a.T @ (b[:, :, None] * c[:, None]).reshape(len(rgb), -1)).ravel() ** _POWER
    return (counts / np.linalg.norm(counts)).astype(np.float32)


def _colours(seen: Observation) -> np.ndarray | None:
    """A crop has the pixels without depth too, which on dark or shiny things are many."""
    if seen.crop is not None:
        rgb = seen.crop.pixels[_without_rim(seen.crop.mask)]
        return rgb[:: len(rgb) // _MOST_PIXELS + 1]
    if seen.rgb is None:
        return None
    rgb = seen.rgb[hash_order(seen.points, _MOST_PIXELS)]
    # Many files have a field for colour that the sensor left black or white.
    return None if (rgb == rgb[0, 0]).all() and rgb[0, 0] in (0, 255) else rgb


def _without_rim(mask: np.ndarray) -> np.ndarray:
    """The outermost pixels are mixed with what lies behind."""
    inner = np.zeros_like(mask)
    inner[1:-1, 1:-1] = mask[1:-1, 1:-1] & mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:]
    return inner if 4 * np.count_nonzero(inner) > np.count_nonzero(mask) else mask

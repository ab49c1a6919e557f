"""What each kind of depth sensor does to a true depth image.

Images hold NaN where there is no return. Depths are in units of the object's diameter, so that one model
covers a cup at arm's length and a crate across the room.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Sensor(NamedTuple):
    pixels: tuple[int, int]  # the range of how many pixels the object covers
    rings: tuple[int, int] | None  # the range of how many rows are kept; None for a camera
    corrupt: Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _structured_light(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ragged edges, nothing at grazing angles, and depth in steps."""
    depth = _without_steep_surfaces(_ragged(depth, rng), rng.uniform(2, 7), rng)
    depth = _smeared(depth, jump=rng.uniform(0.02, 0.12))
    noise = rng.uniform(0.001, 0.008)
    depth = depth + noise * (_waves(depth.shape, 3, rng) + rng.normal(0, 0.5, depth.shape))
    step = noise * rng.uniform(0.5, 3)
    return np.round(depth / step) * step


def _stereo(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A wavy surface, holes where matching fails, and flying pixels across edges."""
    depth = _without_steep_surfaces(_ragged(depth, rng), rng.uniform(4, 12), rng)
    depth = _smeared(depth, jump=rng.uniform(0.05, 0.5))
    depth = depth + rng.uniform(0.002, 0.012) * _waves(depth.shape, rng.uniform(4, 12), rng)
    return np.where(_waves(depth.shape, 7, rng) > rng.uniform(0.9, 3), np.nan, depth)


def _lidar(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Independent range noise and lost returns, on sparse rings."""
    depth = depth + rng.normal(0, rng.uniform(0.002, 0.015), depth.shape)
    return np.where(rng.random(depth.shape) < rng.uniform(0, 0.3), np.nan, depth)


SENSORS = {
    "structured_light": Sensor((900, 3000), None, _structured_light),
    "stereo": Sensor((900, 3000), None, _stereo),
    "lidar": Sensor((400, 2500), (12, 40), _lidar),
}


def kinect_depth(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A whole frame, in metres, as a Kinect reports it: in steps that grow with the square of the depth."""
    depth = _smeared(_without_steep_surfaces(_ragged(depth, rng), 7, rng), jump=0.01)
    disparity = 350 / depth + 0.35 * _waves(depth.shape, 4, rng)
    return 350 / np.rint(disparity)


def adjacent(depth: np.ndarray) -> np.ndarray:
    """(4, H, W): the pixels above, below, left and right of each pixel."""
    padded = np.full((depth.shape[0] + 2, depth.shape[1] + 2), np.nan)
    padded[1:-1, 1:-1] = depth
    return np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])


def _ragged(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shifts = rng.uniform(0.1, 0.8) * np.stack([_waves(depth.shape, 3, rng) for _ in range(2)])
    rows, columns = np.rint(np.indices(depth.shape) + shifts).astype(int)
    return depth[rows.clip(0, depth.shape[0] - 1), columns.clip(0, depth.shape[1] - 1)]


def _without_steep_surfaces(depth: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    # The gentler side counts, so that the near side of an edge is not taken for a steep surface.
    above, below, left, right = np.abs(adjacent(depth) - depth) * depth.shape[1]
    steepness = np.fmax(np.fmin(above, below), np.fmin(left, right))
    return np.where(steepness > slope * np.exp(0.3 * _waves(depth.shape, 5, rng)), np.nan, depth)


def _smeared(depth: np.ndarray, jump: float) -> np.ndarray:
    offsets = adjacent(depth) - depth
    return depth + np.where(np.abs(offsets) < jump, offsets, 0).sum(axis=0) / 5


def _waves(shape: tuple[int, ...], length: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of about unit variance that varies smoothly over `length` pixels."""
    down, across = (
        np.maximum(0, 1 - np.abs(np.arange(pixels)[:, None] / length - np.arange(pixels / length + 1)))
        for pixels in shape
    )
    return 1.5 * down @ rng.normal(size=(down.shape[1], across.shape[1])) @ across.T

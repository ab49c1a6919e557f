"""What each kind of depth sensor does to a true depth image.

Images hold NaN where there is no return. `SENSORS` see one object, with depths in units of its diameter, so that
one model covers a cup at arm's length and a crate across the room. `CAMERAS` see whole frames, in metres.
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
    depth = depth + noise * (waves(depth.shape, 3, rng) + rng.normal(0, 0.5, depth.shape))
    step = noise * rng.uniform(0.5, 3)
    return np.round(depth / step) * step


def _stereo(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A wavy surface, holes where matching fails, and flying pixels across edges."""
    depth = _without_steep_surfaces(_ragged(depth, rng), rng.uniform(4, 12), rng)
    depth = _smeared(depth, jump=rng.uniform(0.05, 0.5))
    depth = depth + rng.uniform(0.002, 0.012) * waves(depth.shape, rng.uniform(4, 12), rng)
    return np.where(waves(depth.shape, 7, rng) > rng.uniform(0.9, 3), np.nan, depth)


def _lidar(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Independent range noise and lost returns, on sparse rings."""
    depth = depth + rng.normal(0, rng.uniform(0.002, 0.015), depth.shape)
    return np.where(rng.random(depth.shape) < rng.uniform(0, 0.3), np.nan, depth)


SENSORS = {
    "structured_light": Sensor((900, 3000), None, _structured_light),
    "stereo": Sensor((900, 3000), None, _stereo),
    "lidar": Sensor((400, 2500), (12, 40), _lidar),
}


def _kinect_frame(depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
    """Ragged edges, the projector's shadows, and depth in steps that grow with its square."""
    depth = _without_steep_surfaces(_ragged(depth, rng), 7 * depth.shape[1] / focal, rng)
    depth = _blurred(_without_shadows(depth, focal * rng.uniform(0, 0.04)), int(rng.integers(1, 3)), jump=0.02)
    disparity = 350 / depth + rng.uniform(0.2, 0.55) * waves(depth.shape, rng.uniform(3, 6), rng)
    return 350 / np.rint(disparity)


def _stereo_frame(depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
    """Matching windows round every corner and drape a skirt from each edge, and flat things come out wavy."""
    depth = _without_shadows(_ragged(depth, rng, 2.5, 7), focal * rng.uniform(0.02, 0.06))
    depth = _blurred(depth, int(rng.integers(2, 6)), jump=rng.uniform(0.02, 0.07))
    ripples = waves(depth.shape, rng.uniform(6, 14), rng) + 0.6 * waves(depth.shape, 40, rng)
    depth = _blurred(depth, 1, jump=0.1) + rng.uniform(0.001, 0.0035) * depth**2 * ripples
    return _without_steep_surfaces(depth, rng.uniform(8, 30), rng)


def _filtered_stereo_frame(depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
    """A RealSense's usual filters leave little noise, but melt each thing into the table and into its neighbours."""
    depth = _without_shadows(_ragged(_webbed(depth, rng), rng, 3, 10), focal * rng.uniform(0.01, 0.05))
    jump = rng.uniform(0.05, 0.16)
    depth = _blurred(_blurred(depth, int(rng.integers(2, 7)), jump), int(rng.integers(2, 5)), jump)
    ripples = 0.6 * waves(depth.shape, rng.uniform(8, 16), rng) + waves(depth.shape, 50, rng)
    return np.round(depth + rng.uniform(0.0006, 0.002) * depth**2 * ripples, 3)


def _time_of_flight_frame(depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
    """Sharp but for flying pixels, with noise and lost returns that are each pixel's own."""
    depth = _blurred(depth, 1, jump=rng.choice([0.002, 0.02, 0.3]))
    depth = _without_steep_surfaces(_without_shadows(depth, focal * rng.uniform(0, 0.1) * rng.random()), 12, rng)
    depth = depth + 0.003 * rng.uniform(0.2, 1) ** 2 * depth * rng.standard_normal(depth.shape, np.float32)
    return np.where(rng.random(depth.shape, np.float32) < 0.5 * rng.random() ** 4, np.nan, depth)


# From a whole true frame in metres, and the focal length in pixels, to what the camera reports.
CAMERAS = {
    "kinect": _kinect_frame,
    "stereo": _stereo_frame,
    "filtered_stereo": _filtered_stereo_frame,
    "time_of_flight": _time_of_flight_frame,
}


def adjacent(depth: np.ndarray) -> np.ndarray:
    """(4, H, W): the pixels above, below, left and right of each pixel."""
    padded = np.full((depth.shape[0] + 2, depth.shape[1] + 2), np.nan)
    padded[1:-1, 1:-1] = depth
    return np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])


def _ragged(depth: np.ndarray, rng: np.random.Generator, pixels: float = 0.8, length: float = 3) -> np.ndarray:
    shifts = rng.uniform(0.1, pixels) * np.stack([waves(depth.shape, length, rng) for _ in range(2)])
    rows, columns = np.rint(np.indices(depth.shape) + shifts).astype(int)
    return depth[rows.clip(0, depth.shape[0] - 1), columns.clip(0, depth.shape[1] - 1)]


def _without_steep_surfaces(depth: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    # The gentler side counts, so that the near side of an edge is not taken for a steep surface.
    above, below, left, right = np.abs(adjacent(depth) - depth) * depth.shape[1]
    steepness = np.fmax(np.fmin(above, below), np.fmin(left, right))
    return np.where(steepness > slope * np.exp(0.3 * waves(depth.shape, 5, rng)), np.nan, depth)


def _smeared(depth: np.ndarray, jump: float) -> np.ndarray:
    offsets = adjacent(depth) - depth
    return depth + np.where(np.abs(offsets) < jump, offsets, 0).sum(axis=0) / 5


def _without_shadows(depth: np.ndarray, baseline: float) -> np.ndarray:
    """Drops what a second viewpoint to the right cannot see. The `baseline` is in pixels at one metre."""
    landing = np.arange(depth.shape[1]) - baseline / depth
    leftmost = np.fmin.accumulate(landing[:, ::-1], axis=1)[:, ::-1]
    return np.where(landing > leftmost + 1, np.nan, depth)


def _webbed(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where a narrow gap between two things has no texture, the matcher spans it at their depth."""
    closed, steps = depth.astype(np.float32), (1, 3, int(rng.integers(2, 10)))
    for extreme in (np.fmin, np.fmin, np.fmax, np.fmax):  # a morphological closing, down and then across
        for step in steps:
            padded = np.pad(closed, ((step, step), (0, 0)), mode="edge")
            closed = extreme(closed, extreme(padded[: -2 * step], padded[2 * step :]))
        closed = closed.T
    shares = (rng.uniform(-0.3, 0.6) + 0.5 * waves(depth.shape, 40, rng)).clip(0, 1)
    return np.where(depth - closed < 0.2, depth + shares * (closed - depth), depth)


def _blurred(depth: np.ndarray, reach: int, jump: float) -> np.ndarray:
    """The mean over `reach` pixels each way, of those whose depth is within `jump`."""
    depth = depth.astype(np.float32)
    for _ in range(2):
        padded = np.pad(depth, ((reach, reach), (0, 0)), mode="edge")
        offsets = (padded[shift : shift + len(depth)] - depth for shift in range(2 * reach + 1))
        depth = (depth + sum(np.where(np.abs(each) < jump, each, 0) for each in offsets) / (2 * reach + 1)).T
    return depth


def waves(shape: tuple[int, ...], length: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of about unit variance that varies smoothly over `length` pixels."""
    down, across = (
        np.maximum(0, 1 - np.abs(np.arange(pixels)[:, None] / length - np.arange(pixels / length + 1)))
        for pixels in shape
    )
    return 1.5 * down @ rng.normal(size=(down.shape[1], across.shape[1])) @ across.T

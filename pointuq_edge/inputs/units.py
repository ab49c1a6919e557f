"""Catches scans in the wrong unit. No format states one, and size is a cue, so the label would be wrong."""

import math

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.cleaning import MIN_POINTS, is_return
from pointuq_edge.geometry.kernels import distances_from_median
from pointuq_edge.geometry.scene.planes import sample_returns
from pointuq_edge.remarks import warn

_ADVICE = "if it is in millimetres, centimetres or inches, pass --units mm, cm or in, or convert the array to metres"
_SHORTEST, _LONGEST, _WIDEST_SCENE = 0.005, 5.5, 25.0
_LONGEST_PART = 1.0  # metres. A part that was drawn in inches seems longer, and few that a robot picks are
# Objects differ in size, so a factor of 100 in the unit may show as less.
_SUSPECT_FACTOR, _SURE_FACTOR = 20, 70
# In median distances from the middle: an object ends within the first, and what lies past the second is not of it.
_NEAR, _FAR = 5, 10
_FEW, _MANY = 0.03, 0.3  # shares of the points: preprocessing copes below the first, and the second is no outlier
_FEWEST_SAMPLED = 200
_TRAIL = 3  # how many times longer far points must make an object, for them to be the cause


def check_units(source: str, points: np.ndarray, size: np.ndarray, enrolled: tuple[float, float] | None) -> None:
    """Of a scan to be named, whose log spreads the model has measured as `size`."""
    size = _size_of_most(source, points, size)
    _refuse_other_units(source, size, enrolled)
    _warn_of_length(source, size)


def warn_if_too_long(source: str, points: np.ndarray, is_mesh: bool = False) -> None:
    """Of a scan to be taught, before the model has measured it."""
    sample = points[:: len(points) // 499 + 1]
    if len(sample := sample[is_return(sample)]) < MIN_POINTS:
        return
    distances = distances_from_median(sample)
    sample = sample[distances <= 1.5 * np.quantile(distances, 0.95)]  # less the outliers that preprocessing drops
    if (variance := np.linalg.eigvalsh(np.cov(sample.T))[-1]) > 0:
        size = _size_of_most(source, points, np.log([variance]) / 2)
        _warn_of_length(source, size, _LONGEST_PART if is_mesh else _LONGEST)


def warn_if_scene_too_wide(source: str, scene: np.ndarray) -> None:
    distances = np.sort(distances_from_median(scene[:: len(scene) // 997 + 1]))
    if len(distances) and (reach := distances[len(distances) // 2]) > _WIDEST_SCENE:
        warn("units", _ADVICE, f"{source}: this scene is over {reach:.0f} m wide")


def _warn_of_length(source: str, size: np.ndarray, longest: float = _LONGEST) -> None:
    if (length := _length(size[0])) > longest:
        warn("units", _ADVICE, f"{source}: this object is about {length:.{int(length < _LONGEST)}f} m long")


def without_far_points(source: str, points: np.ndarray) -> np.ndarray:
    """A patch of wall, or a sensor's mark for "out of range", would make an object seem to be in another unit.

    Preprocessing drops a few outliers by itself. This is for more of them, with a wide gap between them and the rest.
    """
    distances = distances_from_median(sample := points[:: len(points) // 499 + 1])
    if len(distances) < _FEWEST_SAMPLED:
        distances = distances_from_median(sample := points)
    if (count := len(distances)) < MIN_POINTS:
        return points
    distances.sort()
    radius = float(distances[count // 2])
    within, beyond = (count - distances.searchsorted((_NEAR * radius, _FAR * radius), "right")).tolist()
    if not radius or not _FEW * count < beyond <= _MANY * count or within - beyond > beyond / 4:
        return points
    median = np.sort(sample[is_return(sample)], axis=0)[count // 2]
    with np.errstate(all="ignore"):
        is_far = (np.linalg.norm(points - median, axis=1) > _NEAR * radius) & is_return(points)
    warn("far-points", f"{source}: dropped {np.count_nonzero(is_far)} points that lie far from all the rest")
    return np.where(is_far[:, None], np.nan, points)


def _size_of_most(source: str, points: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The log spreads to judge the unit by. A trail of far points lengthens an object, but not its median radius."""
    if (length := _length(size[0])) < _LONGEST / _TRAIL:
        return size
    sample = sample_returns(points)
    most = 4 * float(np.median(distances_from_median(sample)))  # the length of an even bar
    if not _SHORTEST < most < length / _TRAIL:
        return size
    warn(
        "far-points",
        f"{source}: some of its points lie far from most, and make it {length:.3g} m long where it would be about "
        f"{most:.3g}. Crop it",
    )
    return size + math.log(most / length)


def _refuse_other_units(source: str, size: np.ndarray, enrolled: tuple[float, float] | None) -> None:
    """`enrolled` is the least and the greatest log spread among the enrolled scans."""
    if enrolled is None:
        return
    own, nearest = _length(size[0]), _length(min(max(size[0], enrolled[0]), enrolled[1]))
    shorter, longer = sorted((own, nearest))
    is_odd = shorter < _SHORTEST or longer > _LONGEST
    if longer / shorter > (_SUSPECT_FACTOR if is_odd else _SURE_FACTOR):
        raise ScanError(
            f"{source}: it is about {own:.3g} m long, and the enrolled object nearest in size {nearest:.3g} m, so "
            "their units seem to differ. Give the right --units, enroll again if those were wrong, or pass --no-size."
        )
    if longer / shorter > _SUSPECT_FACTOR and longer > _LONGEST_PART:
        sizes = f"{source}: it is about {own:.2g} m long, and the enrolled object nearest in size {nearest:.2g} m"
        warn("units", "if the longer one was drawn in inches, give it with --units in", sizes)


def _length(log_spread: float) -> float:
    """Of an even bar with this standard deviation."""
    return math.sqrt(12) * math.exp(log_spread)

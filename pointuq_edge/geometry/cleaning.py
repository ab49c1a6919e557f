"""Which of a scan's points count, and in what order."""

import numpy as np
from numpy.typing import ArrayLike

from pointuq_edge import _native
from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.kernels import hash_order

MIN_POINTS = 16


def as_points(scan: ArrayLike) -> np.ndarray:
    """The scan as an (N, 3) float64 array. An organised (H, W, 3) one is taken row by row."""
    try:
        points = np.asarray(scan)
    except ValueError as error:
        raise ScanError("its rows differ in length. Give an (N, 3) array of x, y, z.") from error
    if points.dtype.kind not in "fiu" or points.ndim not in (2, 3) or points.shape[-1] != 3:
        raise ScanError(
            f"it has shape {points.shape} and type {points.dtype}. "
            "Give an (N, 3) array of x, y, z, or a depth image with its intrinsics."
        )
    return np.ascontiguousarray(points, np.float64).reshape(-1, 3)


def is_return(points: np.ndarray) -> np.ndarray:
    """(N,) booleans. NaN, infinity and (0, 0, 0) are how sensors report no return."""
    return _native.is_return(np.ascontiguousarray(points, np.float64)).view(bool)


def has_enough_points(points: np.ndarray) -> bool:
    """Whether (N, 3) points can be described. Coordinates that were rounded repeat, and a repeat does not count."""
    return any(len(hash_order(each, MIN_POINTS)) == MIN_POINTS for each in (points[::64], points))


def usable_rows(points: np.ndarray, limit: int | None = None) -> np.ndarray:
    """The rows of an (N, 3) float64 scan that hold a real return, each point once, up to `limit` of them.

    They come ordered by a hash of their coordinates, so the scan's own order has no effect, and any prefix
    is a fair random sample.
    """
    rows = hash_order(points, limit or len(points))
    if len(rows) < MIN_POINTS:
        raise ScanError(_too_few_points(len(points), len(rows)))
    return rows


def _too_few_points(total: int, usable: int) -> str:
    if total == 0:
        return "it holds no points. Check that the sensor saw the object."
    if usable == 0:
        return f"all {total} of its points are NaN, infinite or (0, 0, 0). Check that the sensor saw the object."
    return (
        f"only {usable} of its {total} points are valid and distinct, and at least {MIN_POINTS} are needed. "
        "Scan the object from closer."
    )

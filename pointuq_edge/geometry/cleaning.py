"""Which of a scan's points count, and in what order."""

import numpy as np
from numpy.typing import ArrayLike

from pointuq_edge.errors import ScanError

MIN_POINTS = 16
_MAX_COORDINATE = 1e12


def as_points(scan: ArrayLike) -> np.ndarray:
    """The scan as an (N, 3) float64 array."""
    try:
        points = np.asarray(scan)
    except ValueError as error:
        raise ScanError("its rows differ in length. Give an (N, 3) array of x, y, z.") from error
    if points.dtype.kind not in "fiu" or points.ndim != 2 or points.shape[1] != 3:
        raise ScanError(f"it has shape {points.shape} and type {points.dtype}. Give an (N, 3) array of x, y, z.")
    return points.astype(np.float64, copy=False)


def usable_rows(points: np.ndarray) -> np.ndarray:
    """The rows of an (N, 3) float64 scan that hold a real return, each point once.

    NaN, infinity and (0, 0, 0) are how sensors report no return. The rows come ordered by a hash of their
    coordinates, so the scan's own order has no effect, and any prefix is a fair random sample.
    """
    x, y, z = np.abs(points.T)
    reach = np.maximum(np.maximum(x, y), z)
    rows = np.flatnonzero((reach > 0) & (reach < _MAX_COORDINATE))
    hashes = _hash_rows(points.take(rows, axis=0))
    order = np.argsort(hashes)
    first = np.ones(len(rows), bool)
    first[1:] = np.diff(hashes[order]) != 0
    rows = rows[order[first]]
    if len(rows) < MIN_POINTS:
        raise ScanError(_too_few_points(len(points), len(rows)))
    return rows


def without_strays(points: np.ndarray) -> np.ndarray:
    """The (N, 3) points about their centroid, less the few that lie far outside the rest."""
    while True:
        points = points - np.ones(len(points)) @ points / len(points)
        squared_radii = np.einsum("ij,ij->i", points, points)
        bulk = int(0.95 * len(points))
        near = squared_radii <= 1.5**2 * np.partition(squared_radii, bulk)[bulk]
        if near.all():
            return points
        # Far strays drag the centroid, and hide nearer ones until they are gone.
        points = points[near]


def _hash_rows(points: np.ndarray) -> np.ndarray:
    """One uint64 per row. Scan ids in stores rest on this order, so it can never change."""
    hashes = np.zeros(len(points), np.uint64)
    for column in points.view(np.uint64).T:
        hashes ^= column
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(multiplier)
    return hashes


def _too_few_points(total: int, usable: int) -> str:
    if total == 0:
        return "it holds no points. Check that the sensor saw the object."
    if usable == 0:
        return f"all {total} of its points are NaN, infinite or (0, 0, 0). Check that the sensor saw the object."
    return (
        f"only {usable} of its {total} points are valid and distinct, and at least {MIN_POINTS} are needed. "
        "Scan the object from closer."
    )

"""Sampling and grouping in C++, on the fastest instruction set that this processor runs.

Ties go to the point with the smaller (x, y, z), so the points picked do not depend on the order of the
rows. All kernels release the GIL.
"""

import numpy as np

from pointuq_edge import _native

INSTRUCTION_SETS = _native.instruction_sets()


def farthest_points(points: np.ndarray, count: int, instructions: str = INSTRUCTION_SETS[0]) -> np.ndarray:
    """(count,) int32 rows of the (N, 3) `points`, starting with the one farthest from the origin."""
    return _native.farthest_points(np.ascontiguousarray(points, np.float32), count, instructions)


def nearest_neighbours(
    points: np.ndarray, queries: np.ndarray, k: int, instructions: str = INSTRUCTION_SETS[0]
) -> np.ndarray:
    """(M, k) int32 rows of the (N, 3) `points` nearest to each of the (M, 3) `queries`, nearest first."""
    return _native.nearest_neighbours(
        np.ascontiguousarray(points, np.float32), np.ascontiguousarray(queries, np.float32), k, instructions
    )


def hash_order(scan: np.ndarray, limit: int) -> np.ndarray:
    """The first `limit` distinct rows of the (N, 3) scan that hold a return, ordered by a hash of the point."""
    return _native.hash_order(np.ascontiguousarray(scan, np.float64), limit)


def distances_from_median(scan: np.ndarray) -> np.ndarray:
    """Of the rows of an (N, 3) scan that hold a return: how far each lies from their median along the three axes."""
    return _native.distances_from_median(np.ascontiguousarray(scan, np.float64))


def without_outliers(scan: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These rows of the (N, 3) float64 scan about their centroid, less the few that lie far outside the rest."""
    return _native.without_outliers(scan, rows)


def pca_aligned(scan: np.ndarray, rows: np.ndarray, turn: bool) -> tuple[np.ndarray, np.ndarray]:
    """These rows, centred, with unit RMS radius, and in their principal axes if `turn`; and the variances."""
    return _native.pca_aligned(scan, rows, turn)


def describe_patches(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(M, 32) float32: the place and second moments of the patch of (M, K) `neighbours` round each first point."""
    return _native.describe_patches(
        np.ascontiguousarray(points, np.float32), np.ascontiguousarray(neighbours, np.int32)
    )

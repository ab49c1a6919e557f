"""The plain NumPy definition of the kernels. The native ones return exactly the same rows."""

import numpy as np


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """(count,) int32 rows of the (N, 3) `points`, starting with the one farthest from the origin."""
    if not 1 <= count <= len(points):
        raise ValueError("count must be between 1 and the number of points")
    order, points = _in_tie_order(points)
    sample = [_squared_distances(points, np.zeros(3, np.float32)).argmax()]
    gaps = np.full(len(points), np.inf, np.float32)
    while len(sample) < count:
        gaps = np.minimum(gaps, _squared_distances(points, points[sample[-1]]))
        gaps[sample[-1]] = -1
        sample.append(gaps.argmax())
    return order[sample]


def nearest_neighbours(points: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """(M, k) int32 rows of the (N, 3) `points` nearest to each of the (M, 3) `queries`, nearest first."""
    if not 1 <= k <= len(points):
        raise ValueError("k must be between 1 and the number of points")
    order, points = _in_tie_order(points)
    distances = _squared_distances(points, _checked(queries)[:, None])
    return order[np.argsort(distances, axis=1, kind="stable")[:, :k]]


def _checked(points: np.ndarray) -> np.ndarray:
    points = np.asarray(points, np.float32)
    if not (np.abs(points) <= 1e18).all():
        raise ValueError("coordinates must be finite and at most 1e18")
    return points


def _in_tie_order(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points = _checked(points)
    order = np.lexsort(points.T[::-1]).astype(np.int32)
    return order, points[order]


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.square(points - others)
    return squares[..., 0] + squares[..., 1] + squares[..., 2]

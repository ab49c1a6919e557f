"""How far a pose is from the true one, as the BOP challenge measures it. Poses are (4, 4), and points are (N, 3)."""

import numpy as np

from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.geometry.rigid import moved

RIGHT_WITHIN = 0.1  # of the diameter, for ADD(-S)
MSSD_LIMITS = np.arange(1, 11) * 0.05  # of the diameter. BOP averages the recall over these
_MOST_POINTS = 5000  # for ADD-S, whose search is quadratic


def add(points: np.ndarray, pose: np.ndarray, truth: np.ndarray) -> float:
    """The mean distance between the model's points under the two poses."""
    return float(np.linalg.norm(moved(points, pose - truth), axis=1).mean())


def add_s(points: np.ndarray, pose: np.ndarray, truth: np.ndarray) -> float:
    """The mean distance from each point under the true pose to the nearest under the other, which forgives symmetry."""
    true = moved(points[:: len(points) // _MOST_POINTS + 1], np.linalg.inv(pose) @ truth)
    return float(np.linalg.norm(true - points[nearest_neighbours(points, true, 1)[:, 0]], axis=1).mean())


def mssd(points: np.ndarray, pose: np.ndarray, truth: np.ndarray, symmetries: np.ndarray) -> float:
    """The largest distance of any point, under whichever of the (S, 4, 4) `symmetries` makes that least."""
    return min(float(np.linalg.norm(moved(points, pose - truth @ each), axis=1).max()) for each in symmetries)

"""Rigid motions, as (4, 4) matrices. Each function takes stacks of them too."""

import numpy as np


def cross_matrix(axis: np.ndarray) -> np.ndarray:
    """(3, 3): times a vector, it gives the cross product of the (3,) `axis` with that."""
    x, y, z = axis.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def turns_about(axis: np.ndarray, through: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(N, 4, 4): by each of the `angles`, in radians, about a line with the unit direction `axis`."""
    cross, angles = cross_matrix(axis), np.asarray(angles)[:, None, None]
    turns = np.tile(np.eye(4), (len(angles), 1, 1))
    turns[:, :3, :3] += np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross)
    turns[:, :3, 3] = through - turns[:, :3, :3] @ through
    return turns


def moved(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(..., 3) points in the frame that one pose leads to."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def shift_by(offset: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, 3] = offset
    return pose


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In degrees: of the rotation from one to the other."""
    trace = (a[..., :3, :3] * b[..., :3, :3]).sum(axis=(-2, -1))
    return np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1)))


def shift_between(a: np.ndarray, b: np.ndarray, point: np.ndarray) -> np.ndarray:
    """How far apart they put this point."""
    return np.linalg.norm((a - b)[..., :3, :] @ np.append(point, 1), axis=-1)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of two (3,) vectors. `np.cross` takes twenty times as long."""
    (x, y, z), (u, v, w) = a.tolist(), b.tolist()
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])

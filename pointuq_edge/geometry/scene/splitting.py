"""Splits the points on a table into objects. Where two objects touch, the surface has a concave crease."""

import numpy as np

from pointuq_edge.geometry.scene import kernels
from pointuq_edge.geometry.scene.joining import join_parts

# Lengths are in voxel sides, and sizes in voxels.
_NORMAL_REACH, _LINK_REACH = 2.4, 1.7
_CREASE = 0.035
_SENSOR_TURNS, _EDGE_ON = np.linspace(0, 2 * np.pi, 16, endpoint=False), 1.5
_SMALLEST_CORE, _SMALLEST_OBJECT = 25, 80


def split_objects(points: np.ndarray, side: float, up: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(N,) object numbers for the centroids of voxels of `side` metres. Specks get -1."""
    near = kernels.close_pairs(points, _NORMAL_REACH * side)
    links = kernels.close_pairs(points, _LINK_REACH * side)
    normals = kernels.normals(points, near)
    sensor = _find_sensor(points, normals, near, up, origin)
    normals = _facing(sensor, points, normals)
    cores = kernels.components(kernels.concavity(points, normals, near) < _CREASE, links)
    parts = kernels.spread_labels(_without_small(cores, _SMALLEST_CORE), links)
    # The inside of a narrow cup is concave all over, and has no core.
    parts = np.where(parts >= 0, parts, _without_small(kernels.components(parts < 0, links), _SMALLEST_CORE))
    objects = join_parts(points / np.float32(side), normals, parts, sensor / np.float32(side))
    return kernels.spread_labels(_without_small(objects, _SMALLEST_OBJECT), near)


def separate_clumps(points: np.ndarray, side: float) -> np.ndarray:
    """As `split_objects`, but only a clear gap divides, so that an object of any shape stays whole."""
    clumps = kernels.components(np.ones(len(points), bool), kernels.close_pairs(points, 6 * side))
    return _without_small(clumps, _SMALLEST_OBJECT // 2)


def _find_sensor(
    points: np.ndarray, normals: np.ndarray, near: np.ndarray, up: np.ndarray, origin: np.ndarray
) -> np.ndarray:
    """The origin, unless it is too low, near or far to have seen the points, as in a robot's or a map's frame."""
    middle = points.mean(axis=0)
    distance = np.linalg.norm(origin - middle)
    if 0.15 < distance < 100 and (not up.any() or origin @ up > (points @ up).min() + 0.05):
        return origin

    def oddness(guess: np.ndarray) -> float:
        """From the wrong place, convex things come out creased, and surfaces are seen edge on."""
        rays = (guess - points) / np.linalg.norm(guess - points, axis=1, keepdims=True)
        edge_on = np.count_nonzero(np.abs(np.einsum("ij,ij->i", normals, rays)) < 0.2)
        return float(kernels.concavity(points, _facing(guess, points, normals), near).sum() + _EDGE_ON * edge_on)

    around = np.column_stack([np.cos(_SENSOR_TURNS), np.sin(_SENSOR_TURNS)]) @ np.linalg.svd(up[None])[2][1:]
    return min((middle + 0.75 * (around + up)).astype(np.float32), key=oddness)


def _facing(sensor: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return np.where(np.einsum("ij,ij->i", normals, sensor - points)[:, None] < 0, -normals, normals)


def _without_small(labels: np.ndarray, smallest: int) -> np.ndarray:
    return np.where(np.bincount(labels + 1)[labels + 1] >= smallest, labels, np.int32(-1))

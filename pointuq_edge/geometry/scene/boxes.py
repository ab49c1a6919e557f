"""The oriented box round an object's points."""

from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.geometry.alignment import principal_axes


class Box(NamedTuple):
    centre: np.ndarray  # (3,)
    extents: np.ndarray  # (3,) whole lengths along the axes
    rotation: np.ndarray  # (3, 3) right-handed, with the axes as columns


def oriented_box(points: np.ndarray, up: np.ndarray | None) -> Box:
    """Z is `up`, and the footprint is the smallest, with X its longer side. With no `up`, Z is the thinnest axis."""
    if up is None:
        few = points[:: len(points) // 256 + 1]
        up = principal_axes(few - few.mean(axis=0))[0][:, 2]
    box = _native.upright_box(points, up)
    return Box(box[0], box[1], box[2:])


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """The unit (x, y, z, w) of a (3, 3) rotation, with w ≥ 0."""
    trace = np.trace(rotation)
    products = np.empty((4, 4))  # four times the quaternion's outer product with itself
    products[:3, :3] = rotation + rotation.T + (1 - trace) * np.eye(3)
    products[3, :3] = products[:3, 3] = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    products[3, 3] = 1 + trace
    row = products[products.diagonal().argmax()]
    return row / np.copysign(np.linalg.norm(row), row[3])

"""Whole frames of a depth camera that looks at a table, with the truth about each pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.surface import sample_surface, triangle_areas
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.sensors import kinect_depth
from pointuq_edge.simulation.solids import rotation

INTRINSICS = (525.0, 525.0, 319.5, 239.5)
_HEIGHT, _WIDTH = 480, 640
_TABLE_HALF, _FLOOR = (0.5, 0.35), -0.75
_POINTS_PER_SQUARE_METRE = 3e6


class Frame(NamedTuple):
    points: np.ndarray  # (480·640, 3) in the camera's frame, NaN where there is no return
    objects: np.ndarray  # (480·640,) each pixel's object, from 1; 0 for all else


def placed(shape: np.ndarray, x: float, y: float, z: float = 0.0, turn: float = 0.0) -> np.ndarray:
    """The (T, 3, 3) triangles, standing at this place. The table's middle is the origin, and Y leads away."""
    corners = (shape := shape @ rotation(2, turn)).reshape(-1, 3)
    return shape + np.array([x, y, z]) - [*(corners.min(axis=0) + corners.max(axis=0))[:2] / 2, corners[:, 2].min()]


def crowd(rng: np.random.Generator, count: int) -> list[np.ndarray]:
    """Everyday things pushed together until they touch, with some stacked on boxes."""
    shapes: list[np.ndarray] = []
    free_tops: list[tuple[float, float, float]] = []
    taken = np.empty((0, 2))
    for name in rng.choice(["box", "box", "box", "can", "can", "bottle", "mug", "bowl"], count):
        shape, turn = EVERYDAY_SHAPES[name](rng) * (0.8 if name in ("box", "bowl") else 1), rng.uniform(0, 2 * np.pi)
        if free_tops and rng.random() < 0.5:
            shapes.append(placed(shape, *free_tops.pop(), turn))
            continue
        heading = rng.uniform(0, 2 * np.pi)
        outline = sample_surface(placed(shape, 0, 0, 0, turn), 300)[:, :2]
        for reach in np.arange(0, 0.6, 0.005):
            x, y = reach * np.cos(heading), 0.6 * reach * np.sin(heading)
            if np.square(taken[:, None] - outline - [x, y]).sum(axis=2).min(initial=1) > 0.008**2:
                break
        shapes.append(placed(shape, x, y, 0, turn))
        taken = np.vstack([taken, outline + np.array([x, y])])
        if name == "box" and (top := shapes[-1][..., 2].max()) < 0.12:
            free_tops.append((x, y, top))
    return shapes


def photograph(shapes: Sequence[np.ndarray], rng: np.random.Generator, table: bool = True, room: bool = False) -> Frame:
    """`room` adds a floor, and a wall that touches the back of the table."""
    turn = rotation(0, np.pi / 2 + rng.uniform(0.5, 0.9))
    camera = -rng.uniform(0.85, 1.05) * turn[:, 2]
    fx, fy, cx, cy = INTRINSICS
    row, column = np.divmod(np.arange(_HEIGHT * _WIDTH), _WIDTH)
    rays = np.column_stack([(column - cx) / fx, (row - cy) / fy, np.ones(len(row))])
    depth, objects = _surroundings(camera, rays @ turn.T, table, room), np.zeros(len(rays), int)
    for number, shape in enumerate(shapes, 1):
        surface = sample_surface(shape, int(_POINTS_PER_SQUARE_METRE * triangle_areas(shape).sum()))
        x, y, z = ((surface - camera) @ turn).T
        across, down = np.rint(fx * x / z + cx).astype(int), np.rint(fy * y / z + cy).astype(int)
        seen = (across >= 0) & (across < _WIDTH) & (down >= 0) & (down < _HEIGHT)
        before = depth.copy()
        np.minimum.at(depth, (down * _WIDTH + across)[seen], z[seen])
        objects[depth < before] = number
    depth = kinect_depth(np.where(np.isfinite(depth), depth, np.nan).reshape(_HEIGHT, _WIDTH), rng).ravel()
    return Frame(rays * depth[:, None], np.where(np.isfinite(depth), objects, 0))


def _surroundings(camera: np.ndarray, rays: np.ndarray, table: bool, room: bool) -> np.ndarray:
    def depth_to(axis: int, level: float) -> np.ndarray:
        depth = (level - camera[axis]) / rays[:, axis]
        return np.where(depth > 0, depth, np.inf)

    depth = np.full(len(rays), np.inf)
    if table:
        to_top = depth_to(2, 0)
        depth = np.where((np.abs(camera[:2] + rays[:, :2] * to_top[:, None]) < _TABLE_HALF).all(axis=1), to_top, depth)
    return np.minimum.reduce([depth, depth_to(2, _FLOOR), depth_to(1, _TABLE_HALF[1])]) if room else depth

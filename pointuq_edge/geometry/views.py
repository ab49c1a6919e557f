"""A mesh or a whole scan is matched through views of it, since a camera only ever sees one side.

Without a mesh, whole is told from the points alone, so that it needs no flag, and holds for the scans of any store.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.geometry.rendering import camera_axes, visible_rows

if TYPE_CHECKING:
    from pointuq_edge.inputs.observation import Observation

VERSION = 2  # the cues of the views are cached, so a change here needs a new one
_VIEWS = 32
_VIEW_PIXELS = 96  # along a view's side
_VIEW_DISTANCE = 8.0  # in radii of the object
_FEWEST_IN_VIEW = 64
_GRAZING = np.cos(np.radians(75))  # a depth camera gets no return from a steeper surface
# A sparser scan cannot show that one layer lies behind another, and its views would be too thin to name.
_FEWEST_POINTS = 900
_RAY_WIDTH = 1.2  # in point spacings
_LAYER_GAP = 3.0  # in point spacings. A point this far behind another on its ray is hidden
_HIDDEN = 0.14  # a whole scan hides at least this share of its points, from wherever it is seen
_UP = np.array([0.0, 0.0, 1.0])


def views_of(seen: "Observation", keep_frame: bool = False) -> list["Observation"]:
    """`seen` itself and then, if it is whole, what a camera sees of it from all round, each in that camera's frame.

    Its points must all be returns. A model that keeps its scans' frame was trained on whole shapes, and gets no views.
    """
    if keep_frame or (seen.mesh is None and not is_whole(seen.points)):
        return [seen]
    centred = seen.points - seen.points.mean(axis=0)
    place = _VIEW_DISTANCE * np.linalg.norm(centred, axis=1).max() * _UP
    normals, views = _normals(centred), [seen]
    for towards in _sphere(_VIEWS):
        axes = camera_axes(towards, _UP)
        rows = visible_rows(centred, axes, _VIEW_PIXELS)
        rows = rows[np.abs(normals[rows] @ towards) > _GRAZING]
        if len(rows) >= _FEWEST_IN_VIEW:
            rgb = None if seen.rgb is None else seen.rgb[rows]
            views.append(
                replace(seen, points=centred[rows] @ axes.T + place, rgb=rgb, crop=None, indices=None, mesh=None)
            )
    return views


def is_whole(points: np.ndarray) -> bool:
    """Whether (N, 3) finite points surround an object, so that no one camera could have seen them all."""
    if len(points) < _FEWEST_POINTS:
        return False
    middle = points.mean(axis=0)
    if not (spacing := point_spacing(points - middle)) > 0:
        return False
    scaled = ((points - middle) / spacing).astype(np.float32)
    # Most scans are in their sensor's frame, and that settles it at once.
    if middle.any() and _hidden_share(scaled, middle) < _HIDDEN:
        return False
    directions = _sphere(48)
    for step in (0.2, 0.08, 0.0):  # in radians: a coarse search for the best viewpoint, refined twice
        shares = [_hidden_share(scaled, towards) for towards in directions]
        if min(shares) < _HIDDEN:
            return False
        best = directions[np.argmin(shares)]
        directions = best / np.linalg.norm(best) + step * _sphere(12)
    return True


def _hidden_share(points: np.ndarray, towards: np.ndarray) -> float:
    """Of points in units of their spacing, for a distant camera that looks along `towards`."""
    across, down, depth = camera_axes(towards, _UP).astype(np.float32) @ points.T
    column, row = (((axis - axis.min()) / _RAY_WIDTH).astype(np.int64) for axis in (across, down))
    _, ray = np.unique(row * (column.max() + 1) + column, return_inverse=True)
    nearest = np.full(ray.max() + 1, np.inf, np.float32)
    np.minimum.at(nearest, ray, depth)
    return float(np.mean(depth > nearest[ray] + _LAYER_GAP))


def _normals(points: np.ndarray) -> np.ndarray:
    patches = points[nearest_neighbours(points, points, 10)]
    patches -= patches.mean(axis=1, keepdims=True)
    return np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]


def point_spacing(points: np.ndarray) -> float:
    probes = points[:: len(points) // 128 + 1]
    fifth = points[nearest_neighbours(points, probes, 6)[:, -1]]
    # On a square grid, the fifth neighbour lies √2 spacings away.
    return float(np.median(np.linalg.norm(fifth - probes, axis=1))) / 2**0.5


def _sphere(count: int) -> np.ndarray:
    """(count, 3) unit vectors, spread evenly: a Fibonacci lattice."""
    z = 1 - (2 * np.arange(count) + 1) / count
    turns = np.pi * (3 - 5**0.5) * np.arange(count)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(turns), np.sqrt(1 - z**2) * np.sin(turns), z])

"""What the objects are drawn on: the colour image, the depth image, or the points seen by a camera of our own."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.geometry.rendering import camera_axes, z_buffer
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.runtime.detection import Detection

_WIDTH, _HEIGHT, _BACKGROUND = 960, 720, (24, 26, 30)
_NARROWEST = 0.25  # a grid with a shorter side, as a share of its longer one, is a LiDAR's rings and no picture
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1])

Projection = Callable[[np.ndarray], np.ndarray]  # (N, 3) points to (N, 3) columns, rows and depths


class Backdrop(NamedTuple):
    pixels: np.ndarray  # (H, W, 3) uint8
    rows: np.ndarray  # (H, W) the row of the frame that each pixel shows, or -1
    project: Projection
    box_edges: Sequence[np.ndarray] = ()  # for each object, (12, 2, 2) columns and rows


def is_picture(frame: Cloud) -> bool:
    return frame.shape is not None and min(frame.shape) > _NARROWEST * max(frame.shape)


def backdrop_of(frame: Cloud, found: Sequence[Detection], viewpoint: Projection | None = None) -> Backdrop:
    """Bare points are drawn from `viewpoint`, which is an earlier backdrop's `project`, or else from a good one."""
    if frame.shape is None or not is_picture(frame):
        return _of_points(frame, found, viewpoint)
    pixels = _depth_shades(frame.points) if frame.rgb is None else frame.rgb
    rows = np.arange(len(frame.points)).reshape(frame.shape)
    return Backdrop(pixels.reshape(*frame.shape, 3), rows, _own_camera(frame, frame.shape[1]))


def _own_camera(frame: Cloud, width: int) -> Projection:
    """An organised cloud does not state its camera, and may lie in another frame, so that is fitted to its pixels."""
    if (camera := frame.camera) is not None:
        return lambda points: np.column_stack([camera.project(points), points[:, 2]])
    rows = np.arange(0, len(frame.points), len(frame.points) // 1000 | 1)
    rows = rows[is_return(frame.points[rows])]
    seen, (down, across) = _homogeneous(frame.points[rows]), np.divmod(rows[:, None], width)
    equations = np.block([[seen, 0 * seen, -across / width * seen], [0 * seen, seen, -down / width * seen]])
    matrix = np.linalg.eigh(equations.T @ equations)[1][:, 0].reshape(3, 4)
    matrix /= np.copysign(np.linalg.norm(matrix[2, :3]) or 1, (seen @ matrix[2]).sum())

    def project(points: np.ndarray) -> np.ndarray:
        x, y, depth = matrix @ _homogeneous(points).T
        scale = width / np.maximum(depth, 1e-3)
        return np.column_stack([x * scale, y * scale, depth])

    return project


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _depth_shades(points: np.ndarray) -> np.ndarray:
    """(N, 3) uint8. Near is bright, and each grey covers as many pixels as any other."""
    shades, valid = np.full(points.shape, _BACKGROUND, np.uint8), is_return(points)
    if valid.any():
        ranges = np.linalg.norm(points[valid], axis=1)
        levels = np.quantile(ranges[:: len(ranges) // 4096 + 1], np.linspace(0, 1, 16))
        shades[valid] = np.interp(ranges, levels, np.linspace(215, 55, 16))[:, None]
    return shades


def _of_points(frame: Cloud, found: Sequence[Detection], viewpoint: Projection | None) -> Backdrop:
    """Each point is a small disc, and the nearest wins."""
    pixels, rows = np.full((_HEIGHT, _WIDTH, 3), _BACKGROUND, np.uint8), np.full((_HEIGHT, _WIDTH), -1)
    if not len(valid := np.flatnonzero(is_return(frame.points))):
        return Backdrop(pixels, rows, np.zeros_like)
    project = viewpoint or _camera(frame.points[valid], found)
    projected = project(frame.points[valid])
    in_view = ((projected > 0) & (projected < (_WIDTH, _HEIGHT, np.inf))).all(axis=1)
    valid, projected = valid[in_view], projected[in_view]
    radius = np.clip(0.5 + 0.6 * np.sqrt(_WIDTH * _HEIGHT / (len(valid) + 1)), 1.5, 3.5)
    nearest = z_buffer(projected[:, :2], projected[:, 2], (_HEIGHT, _WIDTH), radius)
    colours = _depth_shades(projected * (0, 0, 1)) if frame.rgb is None else frame.rgb[valid]
    covered = nearest >= 0
    pixels[covered], rows[covered] = colours[nearest[covered]], valid[nearest[covered]]
    return Backdrop(pixels, rows, project, [project(_corners(each))[_EDGES, :2] for each in found])


def _corners(detection: Detection) -> np.ndarray:
    return detection.centre + (_CORNERS * detection.extents) @ detection.rotation.T


def _camera(points: np.ndarray, found: Sequence[Detection]) -> Projection:
    """From the origin if that looks down on the objects, as a sensor does, and otherwise from above them."""
    subject = np.vstack([_corners(each) for each in found]) if found else points[:: len(points) // 1000 + 1]
    middle = (subject.min(axis=0) + subject.max(axis=0)) / 2
    radius = np.linalg.norm(subject - middle, axis=1).max() + 0.05
    up, eye = found[0].rotation[:, 2] if found else np.array([0, -1, 1e-3]), np.zeros(3)
    if not 0.15 < np.linalg.norm(middle) < 100 or (found and -middle @ up < 0.05):
        eye = middle + 3 * radius * (up + (found[0].rotation[:, 1] if found else [0, 0, -1]))
    axes = camera_axes(middle - eye, up)
    focal = 0.5 * _HEIGHT * np.linalg.norm(middle - eye) / radius

    def project(points: np.ndarray) -> np.ndarray:
        x, y, depth = axes @ (points - eye).T
        scale = focal / np.maximum(depth, 1e-3)
        return np.column_stack([x * scale + _WIDTH / 2, y * scale + _HEIGHT / 2, depth])

    return project

"""What stands clear of the supports, as voxels, and what is known of each pixel that does not."""

from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.height_map import HeightMap

NO_DEPTH, _UNCLAIMED = -128, 127  # in a relief, as scene.hpp has them


class Voxels(NamedTuple):
    of_point: np.ndarray  # (N,)
    centres: np.ndarray  # (V, 3)
    colours: np.ndarray  # (V, 3): lightness, red against green, and yellow against blue
    counts: np.ndarray  # (V,) of points
    pairs: np.ndarray  # (E, 2) those that touch
    side: float


class Layer(NamedTuple):
    """All that lies over one support."""

    rows: np.ndarray
    voxels: Voxels
    surface: HeightMap


class Foreground(NamedTuple):
    layers: list[Layer]
    relief: np.ndarray  # (N,) int8: each point's height over its support
    contrasts: np.ndarray | None  # (N,) uint8: each pixel's with its support, in a colour image that shows one


def find_foreground(frame: Frame, surfaces: list[HeightMap], config: Segmenting) -> Foreground:
    """A point belongs to the highest support beneath it."""
    relief, lifted = np.full(len(frame.points), _UNCLAIMED, np.int8), []
    for surface in sorted(surfaces, key=lambda surface: surface.sensor[2]):
        side = _voxel_side(surface, config)
        tallest = config.tallest if side <= config.coarsest_voxel else config.tallest_outdoors
        limits = (tallest, config.slab) if surface.support else (np.inf, np.inf)
        lifted.append((surface, side, *surface.lift(frame, *limits, relief)))
    contrasts, layers = None, []
    if frame.rgb is not None and frame.shape is not None and any(surface.support for surface in surfaces):
        contrasts = _native.support_contrasts(frame.rgb.reshape(*frame.shape, 3), relief, config.grain_margin)
    for surface, side, rows, points in lifted:
        if contrasts is not None:
            kept = _native.drop_ripples(rows, points, relief, contrasts, config.ripple_height)
            rows, points = rows[:kept], points[:kept]
        if len(rows) >= MIN_POINTS:
            layers.append(Layer(rows, _voxelise(points, side, frame.rgb, rows, config.most_voxels), surface))
    return Foreground(layers, relief, contrasts)


def _voxel_side(surface: HeightMap, config: Segmenting) -> float:
    """Sparse or noisy sensors need larger voxels, or their surfaces fall apart."""
    return max(config.finest_voxel, 1.6 * surface.spacing, 1.5 * surface.usual_noise)


def _voxelise(points: np.ndarray, side: float, rgb: np.ndarray | None, rows: np.ndarray, most: int) -> Voxels:
    while len((voxels := Voxels(*_native.voxel_grid(points, side, rgb, rows), side)).centres) > most:
        side *= 1.1 * (len(voxels.centres) / most) ** 0.5
    return voxels

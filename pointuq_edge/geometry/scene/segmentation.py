"""From a scene's rows to the rows of each object in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.cleaning import MIN_POINTS, is_return
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.geometry.scene.kernels import voxel_grid
from pointuq_edge.geometry.scene.splitting import separate_clumps, split_objects
from pointuq_edge.geometry.scene.support import Support, find_support

_VOXEL = 0.004
_SAMPLE = 2500
# The middle of an object lies over the table, or at most this far outside what is seen of it.
_OVERHANG = 0.05


@dataclass(frozen=True)
class Workspace:
    """The part of a scene to look at, in metres and in the scene's frame."""

    max_range: float | None = None  # from the origin
    crop: Sequence[float] | None = None  # xmin, xmax, ymin, ymax, zmin, zmax

    def __post_init__(self) -> None:
        if self.max_range is not None and not self.max_range > 0:
            raise PointUQError(f"the range is {self.max_range}. Give a distance in metres, above 0.")
        if self.crop is not None and not (
            np.shape(self.crop) == (6,) and np.less(self.crop[::2], self.crop[1::2]).all()
        ):
            raise PointUQError(f"the crop is {self.crop}. Give xmin, xmax, ymin, ymax, zmin, zmax, each min the less.")

    @property
    def is_bounded(self) -> bool:
        return self.max_range is not None or self.crop is not None

    def holds(self, points: np.ndarray) -> np.ndarray:
        inside = np.ones(len(points), bool)
        if self.max_range is not None:
            inside &= np.einsum("ij,ij->i", points, points) <= self.max_range**2
        if self.crop is not None:
            inside &= ((points >= self.crop[::2]) & (points <= self.crop[1::2])).all(axis=1)
        return inside


class Segmentation(NamedTuple):
    objects: list[np.ndarray]  # each one's rows of the scene, largest first
    up: np.ndarray | None  # the table's normal; None if there is no table


def segment(scene: np.ndarray, workspace: Workspace, split: bool = True) -> Segmentation:
    """The objects in an (N, 3) float64 scene, in metres. Without `split`, things that touch are one object."""
    if workspace.is_bounded:
        scene = np.where(workspace.holds(scene)[:, None], scene, np.nan)
    sample = sample_returns(scene)
    if len(sample) < MIN_POINTS:
        return Segmentation([], None)
    # About the middle of the scene, float32 is precise even at map coordinates.
    middle = np.median(sample, axis=0)
    origin = np.float32(-1) * middle.astype(np.float32)
    support = find_support((sample - middle).astype(np.float32), origin)

    rows = _rows_above(scene, middle, support)
    if len(rows) < MIN_POINTS:
        return Segmentation([], None if support is None else support.table.axes[2])
    points = scene.take(rows, axis=0)
    side = _voxel_side((points - middle).astype(np.float32))
    voxel_of_row, centroids, _ = voxel_grid(points, side)
    voxels = (centroids - middle).astype(np.float32)
    carried = np.ones(len(voxels), bool) if support is None else support.carries(voxels)

    parts = np.full(len(voxels), -1, np.int32)
    if carried.any():
        up = np.zeros(3, np.float32) if support is None else support.table.axes[2]
        parts[carried] = (
            split_objects(voxels[carried], side, up, origin) if split else separate_clumps(voxels[carried], side)
        )
    numbers = np.unique(parts[parts >= 0]).tolist()
    if support is not None:
        numbers = [number for number in numbers if _stands_on(support, voxels[parts == number])]
    part_of_row = parts[voxel_of_row]
    objects = sorted((rows[part_of_row == number] for number in numbers), key=len, reverse=True)
    return Segmentation(objects, None if support is None else support.table.axes[2])


def looks_like_scene(scan: np.ndarray) -> bool:
    """Whether much of a dense (N, 3) scan is a wide plane, with something on it."""
    if len(scan) < 2 * _SAMPLE or len(sample := sample_returns(scan)) < _SAMPLE:
        return False
    middle = np.median(sample, axis=0)
    sample = (sample - middle).astype(np.float32)
    if not 0.5 < np.linalg.norm(np.ptp(sample, axis=0)) < 30:
        return False
    support = find_support(sample, -middle.astype(np.float32))
    if support is None or support.table.area < 0.16:
        return False
    flat = support.table.points + sum(plane.points for plane in support.background)
    return flat > 0.35 * len(sample) and bool(support.carries(sample).sum() > 2)


def sample_returns(scene: np.ndarray) -> np.ndarray:
    """A few thousand of the scene's returns. Near things fill more pixels, and so weigh more."""
    for tried in (4 * _SAMPLE, len(scene)):
        rows = np.random.default_rng(0).choice(len(scene), min(tried, len(scene)), replace=False)
        sample = scene.take(rows, axis=0)
        if len(sample := sample[is_return(sample)]) >= _SAMPLE:
            break
    return sample[:_SAMPLE]


def _rows_above(scene: np.ndarray, middle: np.ndarray, support: Support | None) -> np.ndarray:
    """Most of a scene is table, and dropping that first spares the other steps."""
    if support is None:
        return np.flatnonzero(is_return(scene))
    table = support.table
    with np.errstate(invalid="ignore", over="ignore"):
        rows = np.flatnonzero(scene @ table.axes[2] > (middle + table.centre) @ table.axes[2] + table.thickness)
    return rows[is_return(scene.take(rows, axis=0))]


def _voxel_side(points: np.ndarray) -> float:
    """Sparse sensors need larger voxels, or their surfaces fall apart."""
    probes = points[:: len(points) // 24 + 1]
    gaps = np.linalg.norm(points[nearest_neighbours(points, probes, 5)[:, -1]] - probes, axis=1)
    return float(np.clip(1.1 * np.quantile(gaps, 0.3), _VOXEL, 1e4))


def _stands_on(support: Support, part: np.ndarray) -> bool:
    table = support.table
    # A table's own bumps are low all over.
    is_raised = table.heights(part).max() > 2 * table.thickness
    return bool(is_raised and table.overhang(part.mean(axis=0, keepdims=True))[0] < _OVERHANG)

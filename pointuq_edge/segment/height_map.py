"""A support as the sensor saw it, with its warp and its noise, and the points that stand clear of it."""

from dataclasses import dataclass

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.scene.planes import COMPASS, Plane, Sample, among
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame

_CELLS = 48  # along the longer side of the height map
_POWERS = np.array([(i, j) for i in range(5) for j in range(5 - i)])  # of x and y, in the warp
_STIFFNESS = 0.002 * _POWERS.sum(axis=1).clip(1, None) ** 4 * (_POWERS.sum(axis=1) > 1) + 1e-6


@dataclass(frozen=True, eq=False)
class HeightMap:
    """Its own axes have Z up, and their origin on the support. With no support, it lies just below all the points."""

    placing: np.ndarray  # (4, 3) in the frame: the three axes, then their origin
    cells: np.ndarray  # (rows, columns, 2): the height of the surface, and the least height above that which counts
    cell: float
    reach: np.ndarray  # how far the support goes in each direction of the compass
    sensor: np.ndarray  # (3,)
    noise: tuple[float, float]  # a deviation in metres, and its growth with the square of the range
    spacing: float  # between points on a surface that faces the sensor
    colour: np.ndarray  # (3,) as a voxel's
    support: Support | None

    def overhang(self, points: np.ndarray) -> np.ndarray:
        return (COMPASS.T @ points[:, :2].T - self.reach[:, None]).max(axis=0)

    def clearances(self, points: np.ndarray) -> np.ndarray:
        """The heights of the frame's (N, 3) points above the warped surface, as shares of the least that counts."""
        places = (points - self.placing[3]) @ self.placing[:3].T
        shape = np.array(self.cells.shape[:2])
        level, clear = self.cells[tuple((places[:, :2] / self.cell + shape / 2).astype(int).clip(0, shape - 1).T)].T
        return (places[:, 2] - level) / clear

    def lift(self, frame: Frame, top: float, slab: float, claimed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The frame's rows that lie above it, and those points in its axes. All from `slab` below it is `claimed`."""
        bounds = frame.workspace.bounds
        return _native.lift(frame.points, bounds, self.placing, self.cells, self.cell, top, slab, claimed)


def fit_height_map(
    sample: Sample, plane: Plane, sensor: np.ndarray, rgb: np.ndarray | None, config: Segmenting
) -> HeightMap:
    axes = _upright_axes(plane.normal, plane.axes[0])
    centres = (sample.facets[:, :3] - plane.centre) @ axes.T
    extent = np.abs(centres[plane.members, :2]).max(axis=0) + 0.05
    terms = _terms(centres[:, :2] / extent)
    members, warp = _fit_warp(sample, plane, terms, centres[:, 2])

    held = np.flatnonzero(among(sample, members))
    points = (sample.points[held] - plane.centre) @ axes.T
    errors = np.abs(points[:, 2] - (terms @ warp).take(sample.facet_of[held]))
    sensor = axes @ (sensor - plane.centre)
    noise = _fit_noise(errors, np.einsum("ij,ij->i", points - sensor, points - sensor), config.least_noise)
    along = COMPASS.T @ points[:, :2].T.astype(np.float32)
    reach, corners = along.max(axis=1), points[along.argmax(axis=1), :2]

    half = np.maximum(reach[[0, 6]], reach[[12, 18]]) + config.overhang
    cell = 2 * half.max() / _CELLS
    x, y = (cell * (np.arange(count) + 0.5 - count / 2) for count in np.ceil(2 * half / cell - 1e-3))
    cells = np.empty((len(x), len(y), 2), np.float32)
    cells[..., 0] = (_powers(x / extent[0])[:, _POWERS[:, 0]] * warp) @ _powers(y / extent[1])[:, _POWERS[:, 1]].T
    ranges = np.square(x - sensor[0])[:, None] + np.square(y - sensor[1]) + sensor[2] ** 2
    cells[..., 1] = config.clearance * (noise[0] + noise[1] * ranges)
    outside = ((COMPASS[0, ::3, None] * x - reach[::3, None])[:, :, None] + COMPASS[1, ::3, None, None] * y).max(axis=0)
    cells[outside > config.overhang + cell / 2, 0] = np.inf

    placing = np.vstack([axes, sample.middle + plane.centre])
    support = _support(placing, corners, float(config.clearance * (noise[0] + noise[1] * sensor @ sensor)))
    colour = _mean_colour(rgb, sample.rows[held])
    spacing = _spacing(sample, members, plane.normal, sensor @ axes + plane.centre)
    return HeightMap(placing, cells, cell, reach, sensor, noise, spacing, colour, support)


def height_map_below(sample: Sample, up: np.ndarray | None, sensor: np.ndarray, config: Segmenting) -> HeightMap:
    """Without `up`, Z points at the sensor."""
    centre = np.median(sample.points, axis=0).astype(np.float64)
    axes = _upright_axes(sensor - centre + 1e-9 if up is None else up, np.array([1, 0.01, 0.001]))
    heights = (sample.points - centre) @ axes[2]
    centre += np.quantile(heights, 0.002) * axes[2]
    reach = (COMPASS.T @ axes[:2] @ (sample.points - centre).T).max(axis=1).astype(np.float32)
    members = np.flatnonzero(sample.flat if sample.flat.any() else sample.facets[:, 9])
    noise = max(float(np.median(sample.facets[members, 6])), config.least_noise), 0.0
    cells, spacing = np.array([[[0, -np.inf]]], np.float32), _spacing(sample, members, None, sensor)
    placing = np.vstack([axes, sample.middle + centre])
    cell = 4 * float(reach.max()) + 1
    return HeightMap(placing, cells, cell, reach, axes @ (sensor - centre), noise, spacing, np.zeros(3), None)


def _upright_axes(up: np.ndarray, along: np.ndarray) -> np.ndarray:
    z = up / np.linalg.norm(up)
    x = along - (along @ z) * z
    x *= np.sign(x[np.abs(x).argmax()]) / np.linalg.norm(x)
    return np.array([x, z[[1, 2, 0]] * x[[2, 0, 1]] - z[[2, 0, 1]] * x[[1, 2, 0]], z])


def _powers(values: np.ndarray) -> np.ndarray:
    """A polynomial runs away beyond its data, so it is held level there."""
    return np.vander(values.clip(-1, 1), _POWERS.max() + 1, increasing=True)


def _terms(places: np.ndarray) -> np.ndarray:
    return _powers(places[:, 0])[:, _POWERS[:, 0]] * _powers(places[:, 1])[:, _POWERS[:, 1]]


def _fit_warp(sample: Sample, plane: Plane, terms: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The support's facets, and the polynomial through them. Books and plates lie above it, and nothing lies below."""
    near = (
        sample.flat
        & (np.abs(sample.facets[:, 3:6] @ plane.normal) > 0.9)
        & (plane.overhang(sample.facets[:, :3]) < 0.1)
    )
    near[plane.members] = True
    rows = np.flatnonzero(near)
    terms, heights, counts = terms[rows], heights[rows], sample.facets[rows, 9] / 14
    weights = counts * np.isin(rows, plane.members, kind="table")
    for stiffness in (100, 10, 1, 1):
        warp = np.linalg.solve(
            (terms.T * weights) @ terms + np.diag(stiffness * _STIFFNESS), (weights * heights) @ terms
        )
        errors = heights - terms @ warp
        kept = np.sort(np.abs(errors[weights > 0]))
        limit = max(5 * kept[len(kept) // 2], 0.002)
        weights = counts * np.square(np.maximum(1 - np.square(errors / np.where(errors > 0, limit, 2 * limit)), 0))
    return rows[weights > 0], warp


def _fit_noise(errors: np.ndarray, squared_ranges: np.ndarray, least: float) -> tuple[float, float]:
    """A line through the noise of the nearer points and that of the farther."""
    far = squared_ranges > squared_ranges.mean()
    if far.all() or not far.any():
        return least, 0.0
    (near_range, near_noise), (far_range, far_noise) = (
        (squared_ranges[half].mean(), max(1.25 * errors[half].mean(), least)) for half in (~far, far)
    )
    growth = min(max((far_noise - near_noise) / (far_range - near_range), 0), near_noise / near_range)
    return float(near_noise - growth * near_range), float(growth)


def _spacing(sample: Sample, members: np.ndarray, normal: np.ndarray | None, sensor: np.ndarray) -> float:
    facets = sample.facets[members]
    sights = sensor - facets[:, :3]
    cosines = 1 if normal is None else np.abs(sights @ normal) / np.sqrt(np.einsum("ij,ij->i", sights, sights))
    areas = np.sort(12 * facets[:, 7] * facets[:, 8] * cosines / facets[:, 9])
    return float(np.sqrt(areas[len(areas) // 2] * sample.share))


def _mean_colour(rgb: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    return _native.voxel_grid(np.zeros((len(rows), 3), np.float32), 1, rgb, rows)[2][0]


def _support(placing: np.ndarray, corners: np.ndarray, thickness: float) -> Support:
    following = np.roll(corners, -1, axis=0)
    area = float((corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]).sum() / 2)
    outline = corners[(corners != following).any(axis=1)] @ placing[:2] + placing[3]
    return Support(placing[3], placing[2], outline, area, thickness)

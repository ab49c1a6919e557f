"""A support as the sensor saw it, with its warp and its noise, and the points that stand clear of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.rigid import cross
from pointuq_edge.geometry.scene.containers import Container
from pointuq_edge.geometry.scene.planes import COMPASS, Plane, Sample
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame

_CELLS = 48  # along the longer side of a tote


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

    @property
    def up(self) -> np.ndarray | None:
        return self.support.normal if self.support else None

    @cached_property
    def usual_noise(self) -> float:
        """At the support's middle."""
        return self.noise[0] + self.noise[1] * float(self.sensor @ self.sensor)

    def lowered(self, depth: float) -> "HeightMap":
        assert self.support is not None
        shift = -depth * self.support.normal
        support = replace(self.support, centre=self.support.centre + shift, outline=self.support.outline + shift)
        placing, sensor = np.vstack([self.placing[:3], support.centre]), self.sensor + np.array([0, 0, depth])
        return replace(self, placing=placing, sensor=sensor, support=support)

    def lift(self, frame: Frame, top: float, slab: float, relief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame's rows that lie above it, and those points in its axes. It writes `relief` from `slab` below."""
        bounds = frame.workspace.bounds
        return _native.lift(frame.points, bounds, self.placing, self.cells, self.cell, top, slab, relief)


def fit_height_map(
    sample: Sample, plane: Plane, sensor: np.ndarray, rgb: np.ndarray | None, config: Segmenting
) -> HeightMap:
    axes = _upright_axes(plane.normal, plane.axes[0])
    is_parallel = np.abs(sample.facets[:, 3:6] @ plane.normal) > 0.9
    ties = (sample.flat & is_parallel & (plane.overhang(sample.facets[:, :3]) < 0.1)).view(np.uint8)
    ties[plane.members] = 2
    sensor, limits = axes @ (sensor - plane.centre), (config.clearance, config.least_noise, config.overhang)
    colours, in_sample = None if rgb is None else rgb.take(sample.rows, axis=0), np.vstack([axes, plane.centre])
    cells, cell, reach, corners, noise, colour, members = _native.fit_support(
        sample.faceted, colours, ties, in_sample.astype(np.float32), sensor.tolist(), limits
    )
    placing = np.vstack([axes, sample.middle + plane.centre])
    support = _support(placing, corners, float(config.clearance * (noise[0] + noise[1] * sensor @ sensor)))
    spacing = _spacing(sample, members, plane.normal, sensor @ axes + plane.centre)
    return HeightMap(placing, cells, cell, reach, sensor, noise, spacing, np.array(colour), support)


def height_map_below(sample: Sample, up: np.ndarray | None, sensor: np.ndarray, config: Segmenting) -> HeightMap:
    """Without `up`, Z points at the sensor."""
    centre = np.median(sample.points, axis=0).astype(np.float64)
    axes = _upright_axes(sensor - centre + 1e-9 if up is None else up, np.array([1, 0.01, 0.001]))
    heights = (sample.points - centre) @ axes[2]
    centre += np.quantile(heights, 0.002) * axes[2]
    reach = (COMPASS.T @ axes[:2] @ (sample.points - centre).T).max(axis=1).astype(np.float32)
    noise, spacing = _noise_and_spacing(sample, sensor, config)
    cells, cell = np.array([[[0, -np.inf]]], np.float32), 4 * float(reach.max()) + 1
    placing = np.vstack([axes, sample.middle + centre])
    return HeightMap(placing, cells, cell, reach, axes @ (sensor - centre), noise, spacing, np.zeros(3), None)


def hidden_floor(sample: Sample, container: Container, sensor: np.ndarray, config: Segmenting) -> HeightMap:
    """A level just below all that is seen in a tote, and no wider than the tote."""
    noise, spacing = _noise_and_spacing(sample, sensor, config)
    clear = config.clearance * noise[0]
    centre = container.rim - (container.depth + 2 * clear) * container.up
    cell = 2 * container.half.max() / _CELLS
    cells = np.full(
        (*np.ceil(2 * (container.half + config.rim_tolerance) / cell).astype(int), 2), [0, clear], np.float32
    )
    corners = container.half * [[1, 1], [-1, 1], [-1, -1], [1, -1]]
    placing, reach = (
        np.vstack([container.axes, sample.middle + centre]),
        (corners @ COMPASS).max(axis=0).astype(np.float32),
    )
    support = _support(placing, corners, clear)
    return HeightMap(
        placing, cells, cell, reach, container.axes @ (sensor - centre), noise, spacing, np.zeros(3), support
    )


def _noise_and_spacing(sample: Sample, sensor: np.ndarray, config: Segmenting) -> tuple[tuple[float, float], float]:
    """From the flat facets of any surface, where no support shows."""
    members = np.flatnonzero(sample.flat if sample.flat.any() else sample.facets[:, 9])
    noise = max(float(np.median(sample.facets[members, 6])), config.least_noise)
    return (noise, 0.0), _spacing(sample, members, None, sensor)


def _upright_axes(up: np.ndarray, along: np.ndarray) -> np.ndarray:
    z = up / np.linalg.norm(up)
    x = along - (along @ z) * z
    x *= np.sign(x[np.abs(x).argmax()]) / np.linalg.norm(x)
    return np.array([x, cross(z, x), z])


def _spacing(sample: Sample, members: np.ndarray, normal: np.ndarray | None, sensor: np.ndarray) -> float:
    facets = sample.facets[members]
    sights = sensor - facets[:, :3]
    cosines = 1 if normal is None else np.abs(sights @ normal) / np.sqrt(np.einsum("ij,ij->i", sights, sights))
    areas = np.sort(12 * facets[:, 7] * facets[:, 8] * cosines / facets[:, 9])
    return float(np.sqrt(areas[len(areas) // 2] * sample.share))


def _support(placing: np.ndarray, corners: np.ndarray, thickness: float) -> Support:
    following = np.concatenate([corners[1:], corners[:1]])
    area = float((corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]).sum() / 2)
    outline = corners[(corners != following).any(axis=1)] @ placing[:2] + placing[3]
    return Support(placing[3], placing[2], outline, area, thickness)

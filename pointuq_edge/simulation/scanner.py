"""Scans of a shape as a robot gets them: one side only, noisy, partly hidden, and cut off the table."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.surface import sample_surface, triangle_areas
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.simulation.paint import Light, Paint
from pointuq_edge.simulation.sensors import SENSORS, Sensor, adjacent
from pointuq_edge.simulation.solids import random_rotation, rotation

_SURFACE_POINTS = 40_000
_FEWEST_RETURNS = 40
# The image's width, in diameters. Perspective makes the near side of a shape look a little wider.
_FIELD = 1.05


class _View(NamedTuple):
    points: np.ndarray
    turn: np.ndarray  # (3, 3): a point of the shape times this is in the sensor's axes
    distance: float  # of the shape's middle


class Scanner:
    """Scans one shape, given as (T, 3, 3) triangles in metres with Z up."""

    def __init__(self, triangles: np.ndarray) -> None:
        surface = sample_surface(triangles, _SURFACE_POINTS).T
        surface = surface - (surface.min(axis=1, keepdims=True) + surface.max(axis=1, keepdims=True)) / 2
        self._diameter = 2 * np.sqrt(np.square(surface).sum(axis=0).max())
        self._surface = np.ascontiguousarray(surface / self._diameter, np.float32)
        # Averaged over all directions, a convex shape's outline covers a quarter of its surface.
        self._outline_area = triangle_areas(triangles).sum() / 4 / self._diameter**2

    def scan(self, rng: np.random.Generator, sensor: str, occlusion: float = 0.0) -> np.ndarray:
        """(N, 3) points in metres, in the frame of a sensor that looks along Z from a random place.

        `occlusion` is the share of the view that something else hides.
        """
        return self._scan(rng, sensor, occlusion)[0]

    def colour_scan(
        self, rng: np.random.Generator, sensor: str, paint: Paint, light: Light, occlusion: float = 0.0
    ) -> Cloud:
        """As `scan`, with the colour of each point."""
        points, turn, distance = self._scan(rng, sensor, occlusion)
        offsets = points - [0, 0, distance]
        # Shading needs only rough normals: away from the middle, and towards the camera.
        normals = offsets / self._diameter - [0, 0, 0.25]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return Cloud(points, light.shade(paint(offsets @ turn.T), normals, rng))

    def random_scan(self, rng: np.random.Generator) -> np.ndarray:
        """A scan under any of the conditions that a model should cope with, a whole mesh included."""
        if rng.random() < 0.04:
            return self._surface.T[rng.integers(_SURFACE_POINTS, size=2048)] * np.float64(self._diameter)
        sensor = rng.choice(list(SENSORS), p=(0.55, 0.28, 0.17))
        return self.scan(rng, sensor, occlusion=rng.uniform(0.05, 0.4) * (rng.random() < 0.3))

    def _scan(self, rng: np.random.Generator, sensor: str, occlusion: float) -> _View:
        for _ in range(100):
            points, turn, distance = self._view(SENSORS[sensor], rng)
            if len(points := _occluded(points, occlusion, rng)) >= _FEWEST_RETURNS:
                return _View(_with_outliers(points, rng) * self._diameter, turn, distance * self._diameter)
        raise ValueError(f"the shape is too thin for the {sensor} sensor to see")

    def _view(self, sensor: Sensor, rng: np.random.Generator) -> _View:
        if rng.random() < 0.12:
            turn, table = random_rotation(rng), -np.inf
        else:
            elevation = np.radians(rng.uniform(5, 70))
            turn = rotation(2, rng.uniform(0, 2 * np.pi)) @ rotation(0, np.pi / 2 + elevation)
            # Removing the table takes a thin slice off the bottom of the object.
            bottom = self._surface[2].min()
            table = bottom + min(rng.uniform(-0.02, 0.07), -0.4 * bottom)
        distance = rng.uniform(2.5, 10)
        columns = int(np.clip(np.sqrt(rng.uniform(*sensor.pixels) / self._outline_area), 24, 140))
        x, y, z = turn.T.astype(np.float32) @ self._surface
        depth = _depth_image(x, y, z, distance, columns)

        rows = np.arange(columns)
        if sensor.rings:
            rows = np.unique(np.linspace(rng.uniform(0, 3), columns - 1, rng.integers(*sensor.rings)).astype(int))
        depth = sensor.corrupt(depth[rows], rng)

        row, column = np.nonzero(np.isfinite(depth))
        z = depth[row, column]
        across = (np.stack([column, rows[row]], axis=1) + 0.5) / columns - 0.5
        points = np.column_stack([across * (1 + z[:, None] / distance) * _FIELD, z])
        return _View(points[points @ turn[2] > table] + np.array([0, 0, distance]), turn, distance)


def _depth_image(x: np.ndarray, y: np.ndarray, z: np.ndarray, distance: float, pixels: int) -> np.ndarray:
    """The nearest surface point in each pixel, as depth behind the shape's centre."""
    magnification = np.float32(pixels / _FIELD) / (1 + z / np.float32(distance))
    column, row = ((axis * magnification + np.float32(pixels / 2)).astype(np.intp) for axis in (x, y))
    nearest = np.full(pixels * pixels, np.inf, np.float32)
    np.minimum.at(nearest, row * pixels + column, z)
    depth = np.where(np.isfinite(nearest), nearest, np.nan).reshape(pixels, pixels)
    # Where the surface points leave a pinhole, the far side of the shape shows through.
    seen_through = (adjacent(depth) < depth - 4 / pixels).sum(axis=0) >= 3
    return np.where(seen_through, np.nan, depth)


def _occluded(points: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Without the points behind a straight edge, a round object or a bar."""
    if share == 0 or len(points) == 0:
        return points
    offsets = points[:, :2] - points[rng.integers(len(points)), :2]
    along = offsets @ rng.normal(size=2)
    clearance = (along, np.linalg.norm(offsets, axis=1), np.abs(along))[rng.choice(3, p=(0.5, 0.35, 0.15))]
    return points[clearance >= np.quantile(clearance, share)]


def _with_outliers(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With the few outliers that segmentation leaves behind, in one scan of three."""
    count = int(rng.uniform(0, 0.01) * len(points)) * (rng.random() < 1 / 3)
    outliers = points[rng.integers(len(points), size=count)] + rng.normal(0, rng.uniform(0.02, 0.12), (count, 3))
    return np.concatenate([points, outliers])

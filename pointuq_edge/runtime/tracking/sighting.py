"""What one frame shows of one object, in a few numbers that cost far less than an embedding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge.config.tracking import Tracking
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.maths import unit

_POINTS, _PROBES = 768, 96
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
# Log RGB to two chromas, which exposure leaves alone, and a brightness that counts for little.
_OPPONENTS = np.array([[1, -1, 0], [0.5, 0.5, -1], [0.1, 0.1, 0.1]]).T
_LOGS = np.log(np.arange(256) + 20.0)  # with an offset, since the chroma of a dark pixel is noise


@dataclass(frozen=True, eq=False)
class Sighting:
    points: np.ndarray  # (≤ 768, 3)
    eye: np.ndarray  # (3,) where the camera was
    centre: np.ndarray  # (3,)
    covariance: np.ndarray  # (3, 3)
    area: float  # of the surface that was seen, whatever the camera's distance and resolution
    colours: np.ndarray | None  # (≤ 768, 3) each point's chromas and brightness
    looks: np.ndarray  # (17,) logs of the two larger principal deviations, and 5 × 3 quantiles of the colours, or NaN
    reach: float  # how far its centre may be from that of the next sighting
    config: Tracking  # the limits by which it is compared

    @staticmethod
    def of(seen: Observation, config: Tracking) -> "Sighting":
        """In the camera's frame."""
        step = len(seen.points) // _POINTS + 1
        points = seen.points[::step].copy()
        centre = np.ones(len(points)) @ points / len(points)
        centred = points - centre
        covariance = centred.T @ centred / len(points) + 1e-8 * np.eye(3)
        variances, colours, palette = np.linalg.eigvalsh(covariance), None, np.full(3 * len(_QUANTILES), np.nan)
        if seen.rgb is not None:
            colours = _LOGS.take(seen.rgb[::step]) @ _OPPONENTS
            palette = np.sort(colours[::3], axis=0)[(_QUANTILES * len(colours[::3])).astype(int)].ravel()
        looks = np.concatenate([np.log(variances[:0:-1]) / 2, palette])
        reach = config.reach + config.reach_radii * float(variances.sum()) ** 0.5
        return Sighting(points, np.zeros(3), centre, covariance, _area(centred), colours, looks, reach, config)

    @property
    def probes(self) -> np.ndarray:
        return self.points[:: len(self.points) // _PROBES + 1]

    def moved(self, pose: np.ndarray) -> "Sighting":
        turn, shift = pose[:3, :3], pose[:3, 3]
        return replace(
            self,
            points=self.points @ turn.T + shift,
            eye=turn @ self.eye + shift,
            centre=turn @ self.centre + shift,
            covariance=turn @ self.covariance @ turn.T,
        )

    def angle_to(self, line: np.ndarray) -> float:
        """Between its line of sight and this one, in radians."""
        own = self.centre - self.eye
        return math.acos(max(min(own @ line / math.sqrt((own @ own) * (line @ line) + 1e-18), 1), -1))

    def angles_from(self, others: Sequence["Sighting"]) -> np.ndarray:
        """Between the lines of sight, in radians."""
        lines = unit(np.array([each.centre - each.eye for each in (self, *others)]))
        return np.arccos((lines[1:] @ lines[0]).clip(-1, 1))

    def changes_from(self, others: Sequence["Sighting"]) -> np.ndarray:
        """Below 1, the two are the same view."""
        theirs = np.array([each.covariance for each in others])
        shape = np.sqrt(np.square(theirs - self.covariance).sum(axis=(1, 2)) / np.square(theirs).sum(axis=(1, 2)))
        colour = _colour_gaps(np.abs(np.array([each.looks for each in others]) - self.looks))
        change = np.maximum(self.angles_from(others) / self.config.view_angle, shape / self.config.view_shape)
        return np.fmax(change, colour / self.config.view_colour)

    def has_colours_of(self, whole: "Sighting") -> bool:
        """Whether most of its colours occur anywhere on the other. Without colour, nothing speaks against it."""
        if self.colours is None or whole.colours is None:
            return True
        own = self.colours[:: len(self.colours) // _PROBES + 1]
        gaps = np.abs(whole.colours[nearest_neighbours(whole.colours, own, 1)[:, 0]] - own).max(axis=1)
        return bool(np.median(gaps) < self.config.view_colour)

    def is_part_of(self, whole: "Sighting") -> bool:
        """Whether most of its points lie on the other's surface, and have the colour that is there."""
        step = len(self.points) // _PROBES + 1
        near = nearest_neighbours(whole.points - whole.centre, self.probes - whole.centre, min(8, len(whole.points)))
        spacing = (whole.area / len(whole.points)) ** 0.5
        agrees = np.linalg.norm(whole.points[near[:, 0]] - self.probes, axis=1) < self.config.surface_noise + spacing
        if self.colours is not None and whole.colours is not None:
            gaps = np.abs(whole.colours[near] - self.colours[::step, None]).max(axis=2)
            agrees &= gaps.min(axis=1) < self.config.other_colour
        return bool(agrees.mean() >= self.config.on_surface)


def _area(points: np.ndarray) -> float:
    """From their density: the disc out to a point's k-th neighbour holds k points."""
    probes, k = points[:: len(points) // 16 + 1], min(12, len(points) - 1)
    radii = np.linalg.norm(points[nearest_neighbours(points, probes, k + 1)[:, -1]] - probes, axis=1)
    return float(len(points) * np.pi * np.sort(radii)[len(radii) // 2] ** 2 / max(k, 1)) + 1e-12


def unlikenesses(rows: Sequence[Sighting], columns: Sequence[Sighting]) -> np.ndarray:
    """For each pair. Above 1, their sizes or their colours are those of two objects."""
    gaps = np.abs(np.array([each.looks for each in rows])[:, None] - np.array([each.looks for each in columns]))
    config = rows[0].config
    return np.fmax(gaps[..., :2].max(axis=2) / config.other_size, _colour_gaps(gaps) / config.other_colour)


def _colour_gaps(gaps: np.ndarray) -> np.ndarray:
    """From differences of `looks`: the earth mover's distance in the channel that differs most, or NaN."""
    return gaps[..., 2:].reshape(*gaps.shape[:-1], -1, 3).sum(axis=-2).max(axis=-1) / len(_QUANTILES)

"""A scan becomes the encoder's inputs: cleaned, sampled, posed and grouped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.cleaning import usable_rows, without_strays
from pointuq_edge.geometry.kernels import farthest_points, nearest_neighbours
from pointuq_edge.geometry.pose import log_spreads, principal_axes

# Denser scans are thinned to this before sampling. It bounds the time, and loses nothing the sample keeps.
_MAX_POINTS = 32_768


class Sample(NamedTuple):
    points: np.ndarray  # (≤ points, 3) float32 in farthest-point order, centred, with unit RMS radius
    size: np.ndarray  # (3,) float32 logs of the principal spreads, in metres


@dataclass(frozen=True)
class Preprocessing:
    """A model's preprocessing. Each level's centres are a prefix of one farthest-point ordering."""

    points: int = 512
    centres: Sequence[int] = (256, 64, 16)
    neighbours: int = 16
    keep_frame: bool = False  # for upright data; otherwise scans are turned to their principal axes

    def sample(self, scan: np.ndarray) -> Sample:
        """Reduce an (N, 3) float64 scan, in metres and in any frame, to its shape and its size."""
        points = without_strays(scan.take(usable_rows(scan)[:_MAX_POINTS], axis=0))
        # The pose comes from the even sample, so it does not depend on where the sensor's points are dense.
        points = points.take(farthest_points(points, min(self.points, len(points))), axis=0)
        points -= points.mean(axis=0)
        axes, variances = principal_axes(points)
        radius = np.sqrt(variances.sum())
        if radius < 1e-9:
            raise ScanError("its points all lie within a nanometre. Check the scan's units.")
        if not self.keep_frame:
            points = points @ axes
        return Sample((points / radius).astype(np.float32), log_spreads(variances).astype(np.float32))

    def group(self, samples: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """The graph's inputs for a batch of samples' points.

        `points` is (B, points, 3) float32. `neighbours_L` is (B, centres, neighbours) int32, and holds rows
        of the level below. A sparse scan repeats its rows to fill these fixed shapes.
        """
        inputs = {"points": np.stack([_filled(points, self.points) for points in samples])}
        for level, (below, count) in enumerate(zip((self.points, *self.centres), self.centres, strict=False)):
            inputs[f"neighbours_{level}"] = np.stack(
                [_filled(self._neighbours(points[:below], points[:count]), count) for points in samples]
            )
        return inputs

    def _neighbours(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        found = nearest_neighbours(points, centres, min(self.neighbours, len(points)))
        return _filled(found.T, self.neighbours).T


def _filled(rows: np.ndarray, count: int) -> np.ndarray:
    return rows if len(rows) == count else rows[np.arange(count) % len(rows)]

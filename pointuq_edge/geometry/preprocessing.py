"""A scan becomes the encoder's inputs: cleaned, sampled, PCA-aligned and grouped."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.alignment import log_spreads
from pointuq_edge.geometry.cleaning import is_return, usable_rows
from pointuq_edge.geometry.kernels import (
    describe_patches,
    farthest_points,
    nearest_neighbours,
    pca_aligned,
    without_outliers,
)

# Denser scans are thinned to this before sampling. It bounds the time, and loses nothing the sample keeps.
MAX_POINTS = 32_768
LEAST_VARIANCE = 1e-18  # in square metres


class Sample(NamedTuple):
    points: np.ndarray  # (≤ points, 3) float32 in farthest-point order, centred, with unit RMS radius
    size: np.ndarray  # (3,) float32 logs of the principal spreads, in metres
    dropped: int  # rows of the scan that held no return


@dataclass(frozen=True)
class Preprocessing:
    """A model's preprocessing. Each level's centres are a prefix of one farthest-point ordering."""

    points: int = 512
    centres: Sequence[int] = (256, 64, 16)
    neighbours: int = 16
    keep_frame: bool = False  # for upright data; otherwise scans are turned to their principal axes
    patches: bool = True  # whether the encoder reads the moments of each centre's neighbours

    def sample(self, scan: np.ndarray) -> Sample:
        """Reduce an (N, 3) float64 scan, in metres and in any frame, to its shape and its size."""
        rows = usable_rows(scan, MAX_POINTS)
        dropped = 0 if len(rows) == len(scan) else len(scan) - int(np.count_nonzero(is_return(scan)))
        points = without_outliers(scan, rows)
        # The axes come from the even sample, so they do not depend on where the sensor's points are dense.
        points, variances = pca_aligned(
            points, farthest_points(points, min(self.points, len(points))), not self.keep_frame
        )
        if variances[0] < LEAST_VARIANCE:
            raise ScanError("its points all lie within a nanometre. Check the scan's units.")
        return Sample(points, log_spreads(variances).astype(np.float32), dropped)

    def group(self, samples: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """The graph's inputs for a batch of samples' points.

        `centres` is (B, centres[0], 3) and `patches` (B, centres[0], 32), both float32. For each deeper level,
        `neighbours_L` is (B, centres[L], neighbours) int32, and holds rows of the level below. A sparse scan
        repeats its rows to fill these fixed shapes.
        """
        grouped = [self._group(points) for points in samples]
        if len(grouped) == 1:
            return {name: array[None] for name, array in grouped[0].items()}
        return {name: np.array([each[name] for each in grouped]) for name in grouped[0]}

    def _group(self, points: np.ndarray) -> dict[str, np.ndarray]:
        centres = points[: self.centres[0]]
        inputs = {"centres": _filled(centres, self.centres[0])}
        if self.patches:
            inputs["patches"] = _filled(describe_patches(points, self._neighbours(points, centres)), self.centres[0])
        for level, (below, count) in enumerate(pairwise(self.centres), start=1):
            inputs[f"neighbours_{level}"] = _filled(self._neighbours(points[:below], points[:count]), count)
        return inputs

    def _neighbours(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        found = nearest_neighbours(points, centres, min(self.neighbours, len(points)))
        return np.ascontiguousarray(_filled(found.T, self.neighbours).T)


def _filled(rows: np.ndarray, count: int) -> np.ndarray:
    return rows if len(rows) == count else rows[np.arange(count) % len(rows)]

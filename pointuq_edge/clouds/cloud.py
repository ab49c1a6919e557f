"""What a reader finds in a file."""

from typing import NamedTuple

import numpy as np


class Cloud(NamedTuple):
    points: np.ndarray  # (N, 3) float64, NaN rows included; a mesh's vertices
    colours: np.ndarray | None = None  # (N, 3) uint8 RGB
    faces: np.ndarray | None = None  # (T, 3) rows of `points`, for a mesh

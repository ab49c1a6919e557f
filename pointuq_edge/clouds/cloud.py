"""What a reader finds in a file or a message."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError

MAX_POINTS = 100_000_000


class Cloud(NamedTuple):
    points: np.ndarray  # (N, 3) float64, NaN rows included; a mesh's vertices
    colours: np.ndarray | None = None  # (N, 3) uint8 RGB
    faces: np.ndarray | None = None  # (T, 3) rows of `points`, for a mesh
    stamp: float | None = None  # a message's time, in seconds
    frame_id: str | None = None  # a message's frame


class NamedScan(NamedTuple):
    source: str  # how messages and results refer to it
    cloud: Cloud


def check_point_count(claimed: int) -> None:
    """Called on a header's word, before anything is allocated."""
    if claimed > MAX_POINTS:
        raise ScanError(
            f"it claims {claimed:,} points, and the limit is {MAX_POINTS:,}. "
            "If it is that large, cut it into parts. If not, it is damaged: copy it again."
        )


def unpack_colours(bits: np.ndarray) -> np.ndarray:
    """(N, 3) uint8 from the (N,) integers 0xRRGGBB that PCL and ROS use."""
    return np.stack([bits >> shift & 255 for shift in (16, 8, 0)], axis=1).astype(np.uint8)

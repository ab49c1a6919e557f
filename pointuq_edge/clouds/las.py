"""LAS and LAZ, through laspy."""

from pathlib import Path

import numpy as np

from pointuq_edge.clouds.cloud import Cloud, check_point_count
from pointuq_edge.errors import ScanError, library_errors, needs_extra

# Memory then grows with the points that are there, and not with the header's claim.
_CHUNK = 1_000_000


def read_las(path: Path) -> Cloud:
    with needs_extra("formats", f"{path}: LAS"):
        import laspy
    with library_errors(), laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        promised = reader.header.point_count
        check_point_count(promised)
        coloured = "red" in reader.header.point_format.dimension_names
        points, colours = [np.empty((0, 3))], [np.empty((0, 3), np.uint16)]
        for chunk in reader.chunk_iterator(_CHUNK):
            points.append(np.column_stack([chunk.x, chunk.y, chunk.z]))
            if coloured:
                colours.append(np.column_stack([chunk.red, chunk.green, chunk.blue]))
    if (found := sum(map(len, points))) != promised:
        raise ScanError.wrong_length(promised, found, "points")
    return Cloud(np.concatenate(points), _eight_bit(np.concatenate(colours)) if coloured else None)


def _eight_bit(colours: np.ndarray) -> np.ndarray:
    """The specification asks for 16 bits a channel, and many writers use 8."""
    return (colours >> 8 if colours.max(initial=0) > 255 else colours).astype(np.uint8)

"""LAS and LAZ, through laspy."""

import os
import struct
from pathlib import Path

import numpy as np

from pointuq_edge.errors import ScanError, library_errors, needs_extra
from pointuq_edge.inputs.arrays import check_point_count
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.colours import eight_bit

# Memory then grows with the points that are there, and not with the header's claim.
_CHUNK_BYTES = 2**25
_RECORD_HEADER_BYTES = 54


def read_las(path: Path) -> Cloud:
    with needs_extra("formats", f"{path}: LAS"):
        import laspy
    with library_errors():
        _check_claims(path)
    with library_errors(), laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        promised = reader.header.point_count
        check_point_count(promised)
        coloured = "red" in reader.header.point_format.dimension_names
        points, colours = [np.empty((0, 3))], [np.empty((0, 3), np.uint16)]
        for chunk in reader.chunk_iterator(_CHUNK_BYTES // reader.header.point_format.size):
            points.append(np.column_stack([chunk.x, chunk.y, chunk.z]))
            if coloured:
                colours.append(np.column_stack([chunk.red, chunk.green, chunk.blue]))
    if (found := sum(map(len, points))) != promised:
        raise ScanError.wrong_length(promised, found, "points")
    return Cloud(np.concatenate(points), eight_bit(np.concatenate(colours)) if coloured else None)


def _check_claims(path: Path) -> None:
    """laspy and lazrs make room for as many records and chunks as a damaged file claims."""
    size = path.stat().st_size
    with path.open("rb") as file:
        points_start, records, point_format = struct.unpack("<96xIIB", file.read(105))
        chunks = 0
        if point_format & 0x80 and points_start < size:  # compressed
            file.seek(points_start)
            if (table := struct.unpack("<q", file.read(8))[0]) == -1:  # a streaming writer puts it last
                file.seek(-8, os.SEEK_END)
                (table,) = struct.unpack("<q", file.read(8))
            file.seek(table)
            (chunks,) = struct.unpack("<4xI", file.read(8))
    if max(points_start, _RECORD_HEADER_BYTES * records, chunks) > size:
        raise ScanError("its header claims more than the file holds. Copy or save it again.")

"""One npz file: `points` as (N, P, 3), or as (total, 3) cut at `offsets`; `labels`; optionally `split` and `ids`."""

import math
import zlib
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from pointuq_edge.datasets.scan import LabelledScan, Split
from pointuq_edge.errors import ScanError, about_scan, library_errors
from pointuq_edge.geometry.cleaning import as_points
from pointuq_edge.inputs.options import Reading

_SPLITS: dict[str, Split] = {"train": "train", "test": "test", "val": "test", "none": None}


class _StreamedArray:
    """Reads rows without loading the array. In a compressed file, that is fast only from first to last."""

    def __init__(self, path: Path) -> None:
        with ZipFile(path) as archive:
            self._file = archive.open("points.npy")
        read_header = npy.read_array_header_1_0 if npy.read_magic(self._file) == (1, 0) else npy.read_array_header_2_0
        self.shape, by_column, self._dtype = read_header(self._file)
        if by_column or self._dtype.kind not in "fiu" or len(self.shape) < 2:
            raise ValueError("its points must be a C-ordered table of numbers")
        self._start, self._row_bytes = self._file.tell(), math.prod(self.shape[1:]) * self._dtype.itemsize

    def rows(self, start: int, stop: int) -> np.ndarray:
        self._file.seek(self._start + start * self._row_bytes)
        data = self._file.read((stop - start) * self._row_bytes)
        return np.frombuffer(data, self._dtype).reshape(stop - start, *self.shape[1:])


def npz_scans(path: Path, reading: Reading) -> list[LabelledScan]:
    try:
        points = _StreamedArray(path)
        with np.load(path) as arrays:
            labels, offsets, splits, ids = arrays["labels"], *map(arrays.get, ("offsets", "split", "ids"))
    except (OSError, ValueError, KeyError, BadZipFile, zlib.error) as error:
        raise ScanError(
            f"{path}: it is not a data set ({error}). Give a folder of classes, or an npz with points and labels."
        ) from error
    if offsets is not None and not _span(offsets, points.shape[0]):
        raise ScanError(f"{path}: its offsets do not fit its points. Let them rise from 0 to {points.shape[0]}.")
    bounds = list(range(points.shape[0] + 1)) if offsets is None else offsets.tolist()
    count = len(bounds) - 1
    if any(column is not None and column.shape != (count,) for column in (labels, splits, ids)):
        raise ScanError(f"{path}: it has {count} clouds. Give each one label, and one split and one id if any.")

    def read(row: int) -> np.ndarray:
        with about_scan(f"{path}, cloud {row}"), library_errors():
            return as_points(points.rows(bounds[row], bounds[row + 1])) * reading.metres_per_unit

    names = [f"cloud {row:0{len(str(count))}}" for row in range(count)] if ids is None else ids.astype(str).tolist()
    named = ["none"] * count if splits is None else splits.astype(str).tolist()
    if strange := sorted(set(named) - set(_SPLITS)):
        raise ScanError(f"{path}: {strange[0]!r} is not a split. Use {', '.join(_SPLITS)}.")
    rows = enumerate(zip(names, labels.astype(str).tolist(), map(_SPLITS.get, named), strict=True))
    return [LabelledScan(path, name, label, split, partial(read, row)) for row, (name, label, split) in rows]


def _span(offsets: np.ndarray, total: int) -> bool:
    if offsets.dtype.kind not in "iu" or offsets.ndim != 1 or len(offsets) == 0:
        return False
    return offsets[0] == 0 and offsets[-1] == total and bool((offsets[1:] >= offsets[:-1]).all())

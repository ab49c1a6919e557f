"""NumPy's NPY format."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from pointuq_edge.clouds.cloud import Cloud
from pointuq_edge.errors import ScanError


def read_npy(path: Path) -> Cloud:
    """Rows that start with x, y, z, an organised (H, W, 3) cloud, or records with fields x, y and z."""
    try:
        # Mapping the file checks the header's claim against its length before anything is allocated.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise ScanError(f"it is truncated or not a plain NPY array ({error}). Save it again with np.save.") from error
    if set("xyz") <= set(array.dtype.names or ()):
        return _checked(np.stack([array[axis].ravel() for axis in "xyz"], axis=1))
    if array.ndim == 3 and array.shape[2] == 3:
        return _checked(array.reshape(-1, 3))
    return _checked(array)


def _checked(array: np.ndarray) -> Cloud:
    # Wider arrays are depth images or transposed clouds, whose first three columns would be nonsense.
    if array.dtype.kind not in "fiu" or array.ndim != 2 or not 3 <= array.shape[1] <= 12:
        raise ScanError(
            f"its array has shape {array.shape} and type {array.dtype}. Save one row per point, x, y, z first."
        )
    return Cloud(np.array(array[:, :3], np.float64))

"""NumPy's NPY format."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import check_array_size


def load_npy(path: Path) -> np.ndarray:
    check_array_size(mapped := map_npy(path))
    return np.array(mapped)


def map_npy(path: Path) -> np.ndarray:
    """Mapping the file checks the header's claim against its length before anything is allocated."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        if "Python objects" in str(error):
            raise ScanError(
                "it is a pickle, and not a plain NPY array. Save the numbers alone with np.save."
            ) from error
        raise ScanError(f"it is truncated or not a plain NPY array ({error}). Save it again with np.save.") from error

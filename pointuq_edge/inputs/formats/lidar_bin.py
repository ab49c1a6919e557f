"""The bare float32 rows of KITTI (x, y, z, reflectance) and nuScenes (x, y, z, intensity, ring)."""

from pathlib import Path

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import check_point_count
from pointuq_edge.inputs.cloud import Cloud


def read_bin(path: Path) -> Cloud:
    """The file does not state its width, but with the wrong one, coordinates land in the last columns."""
    size = path.stat().st_size
    is_nuscenes = path.name.lower().endswith(".pcd.bin")
    check_point_count(size // (20 if is_nuscenes or size % 16 else 16))
    values = np.fromfile(path, "<f4")
    tables = {width: values.reshape(-1, width) for width in (4, 5) if size % (4 * width) == 0}
    fitting = {width: table for width, table in tables.items() if _has_plausible_extras(table)}
    if is_nuscenes:
        fitting.pop(4, None)
    if len(fitting) != 1:
        cause = "it could be either" if fitting else "it is truncated, or neither"
        raise ScanError(
            f"{cause} of KITTI's 4 and nuScenes' 5 floats a point. "
            "Copy it again, end a nuScenes name in .pcd.bin, or convert it to PCD."
        )
    return Cloud(fitting.popitem()[1][:, :3].astype(np.float64))


def _has_plausible_extras(table: np.ndarray) -> bool:
    rings = table[:, 4:]
    return not (table[:, 3:] < 0).any() and bool((rings == np.floor(rings)).all())

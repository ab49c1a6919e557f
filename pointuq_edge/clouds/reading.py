"""Any supported file becomes a scan in metres."""

from os import PathLike
from pathlib import Path

import numpy as np

from pointuq_edge.clouds.cloud import Cloud
from pointuq_edge.clouds.meshes import read_obj, read_off, read_stl
from pointuq_edge.clouds.npy import read_npy
from pointuq_edge.clouds.pcd import read_pcd
from pointuq_edge.clouds.ply import read_ply
from pointuq_edge.errors import PointUQError, ScanError, about_scan
from pointuq_edge.geometry.surface import sample_surface

READERS = {".pcd": read_pcd, ".ply": read_ply, ".npy": read_npy, ".obj": read_obj, ".stl": read_stl, ".off": read_off}
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_MESH_POINTS = 4096


def read_cloud(path: str | PathLike[str], units: str = "m") -> np.ndarray:
    """The file's points as (N, 3) float64, in metres, with every row kept.

    `units` is what the file is in: m, cm, mm or in. A mesh gives 4,096 points spread over its surface.
    """
    return read_scan(Path(path), units).points


def read_scan(path: Path, units: str = "m") -> Cloud:
    """As `read_cloud`, with the colours."""
    scale = metres_per(units)
    points, colours, faces = read_file(path)
    if faces is not None:
        vertices = points if colours is None else np.hstack([points, colours])
        with about_scan(path):
            surface = sample_surface(vertices[faces], _MESH_POINTS)
        points, colours = surface[:, :3], None if colours is None else surface[:, 3:].round().astype(np.uint8)
    return Cloud(np.ascontiguousarray(points * scale), colours)


def metres_per(unit: str) -> float:
    if unit not in METRES_PER_UNIT:
        raise PointUQError(f"{unit!r} is not a unit. Use one of {', '.join(METRES_PER_UNIT)}.")
    return METRES_PER_UNIT[unit]


def read_file(path: Path) -> Cloud:
    """What the file holds, in its own units."""
    # NaN and infinity are ordinary values in a scan, and NumPy need not warn of them.
    with about_scan(path), np.errstate(all="ignore"):
        try:
            size = path.stat().st_size
            if path.is_dir():
                raise ScanError("this is a folder. Name the files in it.")
            if path.suffix.lower() not in READERS:
                raise ScanError(f"its format is not supported. Convert it to one of {', '.join(READERS)}.")
            if size == 0:
                raise ScanError("the file is empty. Copy or save it again.")
            cloud = READERS[path.suffix.lower()](path)
        except OSError as error:
            raise ScanError(f"it cannot be read ({error.strerror}). Check the path.") from error
        if cloud.faces is not None and not ((cloud.faces >= 0) & (cloud.faces < len(cloud.points))).all():
            raise ScanError("a face names a vertex that the file lacks. Copy or save the file again.")
        return cloud

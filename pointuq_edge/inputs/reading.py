"""Any supported file becomes scans in metres."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, about_scan, unreadable_files
from pointuq_edge.inputs.arrays import is_image
from pointuq_edge.inputs.bags import read_bag
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.colours import unless_blank
from pointuq_edge.inputs.companions import camera_beside
from pointuq_edge.inputs.depth import as_depth
from pointuq_edge.inputs.formats.images import DEPTH_EXTENSIONS, IMAGE_EXTENSIONS, read_depth
from pointuq_edge.inputs.formats.las import read_las
from pointuq_edge.inputs.formats.lidar_bin import read_bin
from pointuq_edge.inputs.formats.meshes import read_obj, read_off, read_stl
from pointuq_edge.inputs.formats.npy import load_npy
from pointuq_edge.inputs.formats.pcd import read_pcd
from pointuq_edge.inputs.formats.ply import read_ply
from pointuq_edge.inputs.formats.recordings import is_bag
from pointuq_edge.inputs.formats.text import read_text
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.intrinsics import as_intrinsics
from pointuq_edge.inputs.layers import with_colour_beside, with_given_colour, with_masks
from pointuq_edge.inputs.options import Reading, reads_input
from pointuq_edge.inputs.surfaces import as_scan
from pointuq_edge.remarks import collect_remarks, note, warn

_READERS: dict[str, Callable[..., Cloud]] = {
    **{".pcd": read_pcd, ".ply": read_ply, ".bin": read_bin, ".las": read_las, ".laz": read_las},
    **dict.fromkeys((".xyz", ".xyzn", ".xyzrgb", ".pts", ".csv", ".asc", ".txt"), read_text),
    **{".obj": read_obj, ".stl": read_stl, ".off": read_off},
}
EXTENSIONS = (*_READERS, ".npy", *DEPTH_EXTENSIONS, ".bag", ".mcap", ".db3")
_MAX_FILE_BYTES = 4 * 2**30  # bags are streamed, and have no limit


@reads_input
def read_cloud(path: str | PathLike[str], units: str = "m", **keywords: Any) -> np.ndarray:
    """The file's points as (N, 3) float64, in metres, with every row kept.

    `units` is what the file is in: m, cm, mm or in. An object's mesh gives 4,096 points spread over its
    surface, and a bag its first cloud on `topic`. A depth image takes `intrinsics`, and `depth_scale` in metres
    per step.
    """
    reading = replace(Reading(units, **keywords), rgb=False)
    return next(read_scans(Path(path), reading)).points


def read_scans(path: Path, reading: Reading) -> Iterator[Frame]:
    """The file's frames, each with its colour and its masks. Only a bag has several."""
    clouds = _clouds(path, reading)
    while True:
        with collect_remarks() as remarks:
            if (numbered := next(clouds, None)) is None:
                return
            number, cloud = numbered
            source, name = (str(path), path.stem) if number is None else (f"{path}#{number}", str(number))
            with about_scan(source), unreadable_files():
                cloud = _with_companions(cloud if cloud.faces is None else as_scan(cloud), reading, path, name)
        yield Frame.of(cloud, reading, source=source, remarks=tuple(remarks))


def read_file(path: Path, reading: Reading) -> Cloud:
    """The file's first cloud as it is written: a mesh as its vertices and faces."""
    number, cloud = next(_clouds(path, reading))
    with about_scan(path), unreadable_files():
        return _with_companions(cloud, reading, path, path.stem if number is None else str(number))


def _clouds(path: Path, reading: Reading) -> Iterator[tuple[int | None, Cloud]]:
    """Those of a bag come with their numbers."""
    with about_scan(path), unreadable_files():
        _check_file(path)
        if is_bag(path):
            is_from_bag = reading.rgb is None or _is_topic(reading.rgb)
            yield from read_bag(path, reading, reading.rgb if is_from_bag else False)
        else:
            yield None, _only_cloud(path, reading)


def _check_file(path: Path) -> None:
    size, extension = path.stat().st_size, path.suffix.lower()
    if path.is_dir():
        if not is_bag(path):
            raise ScanError("this is a folder. Name the files in it.")
    elif extension in IMAGE_EXTENSIONS and extension not in EXTENSIONS:
        raise ScanError("its format is not supported as a scan. Give the depth image, and this one with --rgb.")
    elif extension not in EXTENSIONS and not is_bag(path):
        raise ScanError(f"its format is not supported. Convert it to one of {', '.join(EXTENSIONS)}.")
    elif size == 0:
        raise ScanError("the file is empty. Copy or save it again.")
    elif size > _MAX_FILE_BYTES and not is_bag(path):
        raise ScanError(f"it has {size / 2**30:.1f} GiB, and the limit is {_MAX_FILE_BYTES >> 30}. Cut it into parts.")


def _only_cloud(path: Path, reading: Reading) -> Cloud:
    extension = path.suffix.lower()
    if extension in DEPTH_EXTENSIONS:
        return _depth_frame(read_depth(path), path, reading)
    # NaN and infinity are ordinary values in a scan, and NumPy need not warn of them.
    with np.errstate(all="ignore"):
        if extension in (".obj", ".ply") and reading.rgb is False:
            cloud = _READERS[extension](path, textured=False)
        elif extension != ".npy":
            cloud = _READERS[extension](path)
        elif is_image(array := load_npy(path)):
            return _depth_frame(as_depth(array), path, reading)
        else:
            cloud = Cloud(array)
        if cloud.faces is not None and not ((cloud.faces >= 0) & (cloud.faces < len(cloud.points))).all():
            raise ScanError("a face names a vertex that the file lacks. Copy or save the file again.")
        colours = unless_blank(cloud.rgb, is_mesh=cloud.faces is not None)
        return replace(cloud, points=cloud.points * reading.metres_per_unit, rgb=colours)


def _depth_frame(depth: np.ndarray, path: Path, reading: Reading) -> Cloud:
    given = reading.intrinsics
    camera = camera_beside(path, depth.shape) if given is None else as_intrinsics(given, depth.shape, path)
    if camera.depth_scale not in (None, 0.001) and not reading.stated_depth_scale and depth.dtype.kind != "f":
        note("depth-scale", f"by the calibration, a step of depth is {1000 * (camera.depth_scale or 0):.4g} mm")
    is_tum = path.parent.name == "depth" and (path.parent.parent / "depth.txt").is_file()
    if is_tum and not (reading.stated_depth_scale or camera.depth_scale):
        warn("depth-scale", f"{path.parent}: if this is TUM's data, which it looks like, pass --depth-scale 0.0002")
    return Cloud.from_depth(depth, camera, None, reading.stated_depth_scale)


def _with_companions(cloud: Cloud, reading: Reading, path: Path, name: str) -> Cloud:
    if reading.rgb is False:
        cloud = replace(cloud, rgb=None)
    elif reading.rgb is None:
        if cloud.rgb is None and cloud.shape is not None and not is_bag(path):
            cloud = with_colour_beside(cloud, path)
    elif not (is_bag(path) and _is_topic(reading.rgb)):
        cloud = with_given_colour(cloud, reading.rgb, path, name)
    return cloud if reading.masks is None else with_masks(cloud, reading.masks, path, name)


def _is_topic(rgb: Any) -> bool:
    return isinstance(rgb, str) and not Path(rgb).suffix and not Path(rgb).is_dir()

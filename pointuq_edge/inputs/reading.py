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
from pointuq_edge.inputs.cloud import Cloud, depth_cloud
from pointuq_edge.inputs.colours import unless_blank
from pointuq_edge.inputs.companions import camera_beside, is_rectified
from pointuq_edge.inputs.depth import as_depth
from pointuq_edge.inputs.formats.images import DEPTH_EXTENSIONS, IMAGE_EXTENSIONS, read_depth
from pointuq_edge.inputs.formats.las import read_las
from pointuq_edge.inputs.formats.lidar_bin import read_bin
from pointuq_edge.inputs.formats.meshes import read_gltf, read_obj, read_off, read_step, read_stl, stated_unit
from pointuq_edge.inputs.formats.npy import load_npy
from pointuq_edge.inputs.formats.pcd import read_pcd
from pointuq_edge.inputs.formats.ply import read_ply
from pointuq_edge.inputs.formats.recordings import is_bag
from pointuq_edge.inputs.formats.text import read_text
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.intrinsics import as_intrinsics
from pointuq_edge.inputs.layers import Origin, as_frame
from pointuq_edge.inputs.options import Reading, reads_input
from pointuq_edge.inputs.surfaces import as_scan
from pointuq_edge.remarks import collect_remarks, note

_READERS: dict[str, Callable[..., Cloud]] = {
    **{".pcd": read_pcd, ".ply": read_ply, ".bin": read_bin, ".las": read_las, ".laz": read_las},
    **dict.fromkeys((".xyz", ".xyzn", ".xyzrgb", ".pts", ".csv", ".asc", ".txt"), read_text),
    **{".obj": read_obj, ".stl": read_stl, ".off": read_off, ".glb": read_gltf, ".gltf": read_gltf},
    **{".step": read_step, ".stp": read_step},
}
EXTENSIONS = (*_READERS, ".npy", *DEPTH_EXTENSIONS, ".bag", ".mcap", ".db3")
_CONVERSIONS = {
    "Give the depth image, and this one with --rgb.": IMAGE_EXTENSIONS,
    "Save each of its arrays with np.save.": (".npz", ".h5", ".hdf5", ".mat", ".pkl", ".pt"),
    "It does not state its size: read it with np.fromfile, reshape it, and save it with np.save.": (".raw",),
    "Export its depth images or clouds with the camera's own SDK.": (".zdf", ".svo", ".svo2", ".mkv", ".oni", ".r3d"),
    "Export it as STEP, GLB or STL.": (
        ".sldprt",
        ".ipt",
        ".f3d",
        ".igs",
        ".iges",
        ".fbx",
        ".dae",
        ".3mf",
        ".usd",
        ".usdz",
    ),
    "Convert it to PLY, as CloudCompare and SuperSplat do.": (".e57", ".ptx", ".splat", ".spz"),
}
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


def read_scans(path: Path, reading: Reading, spread: bool = True) -> Iterator[Frame]:
    """The file's frames, each with its colour and its masks. Only a bag has several.

    Without `spread`, a mesh stays its vertices and faces.
    """
    clouds = _clouds(path, reading)
    if is_bag(path) and _is_topic(reading.rgb):
        reading = replace(reading, rgb=None)
    while True:
        with collect_remarks() as remarks:
            if (numbered := next(clouds, None)) is None:
                return
            number, cloud = numbered
            source, name = (str(path), path.stem) if number is None else (f"{path}#{number}", str(number))
            with about_scan(source), unreadable_files():
                frame = as_frame(as_scan(cloud) if spread else cloud, reading, source, remarks, Origin(path, name))
        yield frame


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
    elif extension not in EXTENSIONS and not is_bag(path):
        ways = [way for way, extensions in _CONVERSIONS.items() if extension in extensions]
        advice = ways[0] if ways else f"Convert it to one of {', '.join(EXTENSIONS)}."
        raise ScanError(f"its format is not supported as a scan. {advice}")
    elif size == 0:
        raise ScanError("the file is empty. Copy or save it again.")
    elif size > _MAX_FILE_BYTES and not is_bag(path):
        raise ScanError(f"it has {size / 2**30:.1f} GiB, and the limit is {_MAX_FILE_BYTES >> 30}. Cut it into parts.")


def _only_cloud(path: Path, reading: Reading) -> Cloud:
    extension = path.suffix.lower()
    # NaN and infinity are ordinary values in a scan, and NumPy need not warn of them.
    with np.errstate(all="ignore"):
        if extension in (".obj", ".ply") and reading.rgb is False:
            cloud = _READERS[extension](path, textured=False)
        elif extension in _READERS:
            cloud = _READERS[extension](path)
        else:
            array = load_npy(path) if extension == ".npy" else read_depth(path)
            if is_image(array) or (array.ndim == 2 and extension != ".npy"):
                return _depth_frame(as_depth(array), path, reading)
            cloud = Cloud(array)
        colours = unless_blank(cloud.rgb, is_mesh=cloud.faces is not None)
        return replace(cloud, points=cloud.points * (stated_unit(path) or reading.metres_per_unit), rgb=colours)


def _depth_frame(depth: np.ndarray, path: Path, reading: Reading) -> Cloud:
    name = f"{path.absolute().parent.name}/{path.name}"
    rectified = is_rectified(reading.rectified, name)
    if reading.intrinsics is None:
        camera = camera_beside(path, depth.shape, rectified)
    else:
        camera = as_intrinsics(reading.intrinsics, depth.shape, path, rectified)
    if not reading.stated_depth_scale and depth.dtype.kind != "f":
        camera = camera._replace(depth_scale=camera.depth_scale or _data_sets_scale(path))
        if camera.depth_scale and camera.depth_scale != 0.001:
            note(
                "depth-scale",
                f"by the calibration or the data set, a step of depth is {1000 * camera.depth_scale:.4g} mm",
            )
    kind = reading.depth_kind or ("ray" if "distance_to_camera" in name else None)  # as Isaac Sim calls it
    return depth_cloud(depth, replace(reading, intrinsics=camera, depth_kind=kind), is_file=True)


def _data_sets_scale(image: Path) -> float | None:
    """TUM's layout lists the images in a depth.txt. Other data sets have taken it over, with either scale."""
    folder = image.absolute().parent
    if folder.name != "depth" or not (listing := folder.with_name("depth.txt")).is_file():
        return None
    if "# depth maps" not in listing.read_text("utf-8", errors="replace")[:100]:
        raise ScanError(
            "it lies in TUM's layout, and nothing states its scale. Pass --depth-scale 0.0002 for TUM's 5,000 steps "
            "a metre, or 0.001 for millimetres."
        )
    return 0.0002


def _is_topic(rgb: Any) -> bool:
    return isinstance(rgb, str) and not Path(rgb).suffix and not Path(rgb).is_dir()

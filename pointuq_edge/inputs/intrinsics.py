"""A pinhole camera's parameters, in the forms that drivers, calibration tools and data sets give them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.formats.calibration import load_calibration, numbers_in
from pointuq_edge.remarks import warn

_FORMS = "Give fx,fy,cx,cy, a 3×3 camera matrix, or a JSON, YAML, XML or text file that holds either."

# Entries' names are compared in lower case, without punctuation.
_FOCAL_LENGTHS = [("fx", "fy"), ("flx", "fly"), ("fu", "fv"), ("focallengthx", "focallengthy")]
_CENTRES = [("cx", "cy"), ("ppx", "ppy"), ("xoffset", "yoffset"), ("mx", "my"), ("cu", "cv"), ("u0", "v0")]
_SIZES = [("height", "width"), ("imgheight", "imgwidth"), ("imageheight", "imagewidth"), ("h", "w")]
_SIZES += [("resolutiony", "resolutionx")]
# The projection matrix comes first, since it describes the rectified image.
_MATRICES = ["p", "prect", "projectionmatrix", "projection", "k", "cameramatrix", "camk", "intrinsicmatrix"]
_MATRICES += ["intrinsicsmatrix", "intrinsic", "intrinsics", "cameraintrinsics", "intrinsicmat"]
_PERHAPS_MATRICES = ["cam", "mtx", "matrix", "m"]
_METRES_PER_STEP = ["metresperstep", "metersperstep", "depthunitscalefactor"]
_DEPTH_SCALES = ["depthscale", "depthunits", "depthunit", "depthshift", "depthfactor", "factordepth", "depthmapfactor"]
_DEPTH_SCALES += ["pngdepthscale", "depthscalefactor", "depthscalingfactor"]
_STREAMS = {word: word for word in ("depth", "ir", "left", "right", "color")} | {"colour": "color", "rgb": "color"}
# Of a CameraInfo, and of the intrinsics of RealSense, ZED and Open3D.
_ATTRIBUTES = ["fx", "fy", "cx", "cy", "ppx", "ppy", "x_offset", "y_offset", "p", "P", "k", "K", "intrinsic_matrix"]
_ATTRIBUTES += ["projection_matrix", "camera_matrix", "cam_K", "height", "width", "binning_x", "binning_y", "roi"]
_ATTRIBUTES += ["img_height", "img_width", "image_height", "image_width", "intrinsic", "depth_scale"]

Place = tuple[str, ...]  # the names that lead to a group of entries
Groups = dict[Place, dict[str, Any]]


class Intrinsics(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    shape: tuple[int, int] | None = None  # the image's height and width, if stated
    depth_scale: float | None = None  # metres per step, if stated


def as_intrinsics(given: Any, shape: tuple[int, ...] | None = None, image: Path | None = None) -> Intrinsics:
    """From four numbers, a matrix, a CameraInfo or anything with such fields, or a file that holds one.

    Among several cameras, the depth image's `shape` and file name choose, unless the file is given as `FILE#NAME`.
    """
    is_file = isinstance(given, PathLike) or (isinstance(given, str) and not numbers_in(given))
    try:
        if given is None:
            raise ValueError("none were given")
        tree, wanted = _file_and_choice(str(given)) if is_file else (given, "")
        found = tree if isinstance(tree, Intrinsics) else _choose(_cameras(tree, shape, image), wanted, shape, image)
    except (ValueError, TypeError, OSError, RecursionError, OverflowError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ScanError(
            f"the intrinsics{f' in {given}' if is_file else ''} cannot be read ({cause}). {_FORMS}"
        ) from error
    if not (np.isfinite(found[:4]).all() and found.fx > 0 and found.fy != 0):
        raise ScanError(f"the focal lengths are {found.fx} and {found.fy}. Calibrate the camera. {_FORMS}")
    if max(found.fx, found.cx, found.cy) < 2:
        raise ScanError(f"the intrinsics are shares of the image, and not pixels. Multiply them by its sides. {_FORMS}")
    return found


def _file_and_choice(given: str) -> tuple[Any, str]:
    name, _, wanted = given.rpartition("#") if "#" in given and not Path(given).exists() else (given, "", "")
    return load_calibration(Path(name).expanduser()), wanted


def _cameras(tree: Any, shape: tuple[int, ...] | None, image: Path | None) -> dict[str, Intrinsics]:
    """Every camera that it describes, by name."""
    if not _has_entries(tree):
        return {"": _from_numbers(_numbers(tree))}
    # BOP has an entry for each frame, under its number.
    if isinstance(tree, Mapping) and image is not None and (digits := re.findall(r"\d+", image.stem)):
        tree = tree.get(str(int(digits[-1])), tree)
    groups: Groups = {}
    _gather(tree, (), groups)
    cameras, fault = {}, ValueError("there is no fx and no camera matrix")
    for place, entries in groups.items():
        try:
            if camera := _camera(entries):
                camera = camera._replace(shape=_size(groups, place), depth_scale=_depth_scale(groups, place))
                cameras[".".join(place)] = _binned_and_cropped(camera, entries, groups.get((*place, "roi"), {}), shape)
        except ValueError as error:
            if place in ((), ("depth",)):
                raise
            fault = error
    if not cameras:
        raise fault
    return cameras


def _choose(
    cameras: dict[str, Intrinsics], wanted: str, shape: tuple[int, ...] | None, image: Path | None
) -> Intrinsics:
    def narrow(keep: Callable[[str], bool]) -> None:
        nonlocal cameras
        cameras = {name: camera for name, camera in cameras.items() if keep(name)} or cameras

    def has(word: str) -> Callable[[str], bool]:
        return lambda name: word in re.split(r"\W+", name)

    if wanted:
        if not any(name == wanted or has(wanted)(name) for name in cameras):
            raise ValueError(f"its cameras are {_listed(cameras)}, and none is {wanted!r}")
        narrow(lambda name: name == wanted or has(wanted)(name))
    narrow(lambda name: cameras[name].shape in (shape, None))
    if image is not None and re.search("aligned|registered", f"{image.parent.name} {image.name}", re.IGNORECASE):
        narrow(has("color"))
    colours = [name for name in cameras if has("color")(name)]
    others = {cameras[name][:4] for name in colours}
    for stream in ("depth", "ir", "left"):
        narrow(has(stream))
    if len({(*camera[:4], camera.depth_scale) for camera in cameras.values()}) > 1:
        raise ValueError(f"it holds the cameras {_listed(cameras)}: add #NAME to the file's name to pick one")
    camera = next(iter(cameras.values()))
    if others - {camera[:4]}:
        warn(
            "camera-chosen",
            "the calibration has a depth camera and a colour camera of this size, and the depth camera is used. "
            f"If the depth was aligned to the colour, add #{colours[0]} to the file's name",
        )
    return camera


def _listed(cameras: dict[str, Intrinsics]) -> str:
    return ", ".join(list(cameras)[:8]) + (" and more" if len(cameras) > 8 else "")


def _has_entries(tree: Any) -> bool:
    if isinstance(tree, list | tuple):
        return bool(tree) and isinstance(tree[0], Mapping)
    if isinstance(tree, Mapping):
        return isinstance(tree.get("data", {}), Mapping)  # a list called data is how OpenCV and ROS write a matrix
    return any(hasattr(tree, name) for name in _ATTRIBUTES)


def _gather(tree: Any, place: Place, groups: Groups) -> None:
    if isinstance(tree, list | tuple):
        tree = dict(enumerate(tree))
    elif not isinstance(tree, Mapping):
        tree = {name: getattr(tree, name) for name in _ATTRIBUTES if hasattr(tree, name)}
    for key, value in tree.items():
        if _has_entries(value):
            words = re.findall(r"[^\W_]+", str(key).lower())
            _gather(value, (*place, "-".join(_STREAMS.get(word, word) for word in words)), groups)
        elif value is not None and not (isinstance(value, str) and value in ("", "~", "null")):
            camera, name = _split_key(str(key))
            groups.setdefault((*place, *camera), {}).setdefault(name, value)


@lru_cache(maxsize=1024)
def _split_key(key: str) -> tuple[Place, str]:
    """The camera that a flat name such as Camera.fx, fx_depth or P2 speaks of, and what it says of it."""
    *camera, last = key.split(".")
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", last.removeprefix("m_"))]
    if "".join(words) not in (*_METRES_PER_STEP, *_DEPTH_SCALES, "u0", "v0"):
        camera += [_STREAMS.get(word, f"camera{word}") for word in words if word in _STREAMS or word.isdecimal()]
        words = [word for word in words if word not in (*_STREAMS, "calibration") and not word.isdecimal()]
    return tuple(part.lower() for part in camera), "".join(words) or "matrix"


def _camera(entries: dict[str, Any]) -> Intrinsics | None:
    focal_lengths, centre = _pair(entries, _FOCAL_LENGTHS), _pair(entries, _CENTRES)
    if focal_lengths and centre:
        return Intrinsics(*focal_lengths, *centre)
    for name in _MATRICES:
        if name not in entries:
            continue
        values = _numbers(entries[name])
        if "intrinsics" in name and entries.get("cameramodel", "pinhole") not in ("pinhole", "PINHOLE"):
            raise ValueError(f"its camera is {entries['cameramodel']}, and not a pinhole")
        # Names such as k1 and p1 are also those of a lens's distortion.
        if values.any() and (len(values) >= 9 or "intrinsic" in name or "camera" in name):
            return _from_numbers(values)
    for name in _PERHAPS_MATRICES:
        with suppress(KeyError, ValueError, TypeError):
            if len(values := _numbers(entries[name])) == 9:
                return _from_numbers(values)
    return None


def _size(groups: Groups, place: Place) -> tuple[int, int] | None:
    for depth in range(len(place), -1, -1):
        entries = groups.get(place[:depth], {})
        sides = _pair(entries, _SIZES)
        if sides is None and isinstance(entries.get("resolution"), list | tuple) and len(entries["resolution"]) == 2:
            width, height = _numbers(entries["resolution"])  # Kalibr
            sides = height, width
        if sides and all(sides):
            return int(sides[0]), int(sides[1])
    return None


def _depth_scale(groups: Groups, place: Place) -> float | None:
    """Metres per step. One name is used for three units, whose values lie far apart."""
    nearest_first = [groups.get(place[:depth], {}) for depth in range(len(place), -1, -1)]
    for entries in (*nearest_first, *groups.values()):
        for name in (*_METRES_PER_STEP, *_DEPTH_SCALES):
            if name not in entries:
                continue
            if not 0 < (value := _number(entries[name])) < np.inf:
                raise ValueError(f"its depth scale is {value}")
            if name in _METRES_PER_STEP or value <= 0.01:  # as the RealSense SDK gives it
                return value
            if name.startswith("depthunit") and value >= 10:  # micrometres, as in a RealSense preset
                return value / 1e6
            return 1 / value if value >= 100 else value / 1000  # Open3D's steps per metre, or BOP's millimetres
    # Replica's name for it is too common to trust, unless the value can only be steps per metre.
    value = _number(nearest_first[0].get("scale", 0)) if "fx" in nearest_first[0] else 0
    return 1 / value if value >= 100 else None


def _binned_and_cropped(
    camera: Intrinsics, entries: dict[str, Any], roi: dict[str, Any], shape: tuple[int, ...] | None
) -> Intrinsics:
    """A CameraInfo describes the whole sensor, and says apart which of its pixels the image holds."""
    across, down = (max(int(_number(entries.get(name, 1))), 1) for name in ("binningx", "binningy"))
    left, top, width, height = (int(_number(roi.get(name, 0))) for name in ("xoffset", "yoffset", "width", "height"))
    # Some drivers fill these in, but describe the reduced image all the same.
    if camera.shape is None or camera.shape == shape:
        return camera
    if not (width and height):
        left, top, (height, width) = 0, 0, camera.shape
    return camera._replace(
        fx=camera.fx / across,
        fy=camera.fy / down,
        cx=(camera.cx - left) / across,
        cy=(camera.cy - top) / down,
        shape=(height // down, width // across),
    )


def _pair(entries: dict[str, Any], names: list[tuple[str, str]]) -> tuple[float, float] | None:
    return next(((_number(entries[a]), _number(entries[b])) for a, b in names if a in entries and b in entries), None)


def _number(value: Any) -> float:
    values = _numbers(value)
    if len(values) != 1:
        raise ValueError(f"{str(value)[:40]!r} should be one number")
    return float(values[0])


def _numbers(value: Any) -> np.ndarray:
    value = value["data"] if isinstance(value, Mapping) else value
    if isinstance(value, str):
        if (numbers := numbers_in(value)) is None:
            raise ValueError(f"{value[:40]!r} is not a number")
        return np.array(numbers)
    if value is None:
        raise ValueError("it is empty")
    return np.asarray(value if isinstance(value, list | tuple) else as_array(value), np.float64).ravel()


def _from_numbers(values: np.ndarray) -> Intrinsics:
    numbers = values.tolist()
    if len(numbers) == 4:
        return Intrinsics(*numbers)
    if len(numbers) not in (9, 12, 16):
        raise ValueError(f"there are {len(numbers)} numbers")
    matrix = values.reshape(-1, 3 if len(values) == 9 else 4)[:3, :3]
    if matrix[2, :2].any():  # Open3D and MATLAB store it by column
        matrix = matrix.T
    if matrix[1, 0] != 0 or matrix[2].tolist() != [0, 0, 1]:
        raise ValueError("the matrix is not a camera's")
    return Intrinsics(*matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())

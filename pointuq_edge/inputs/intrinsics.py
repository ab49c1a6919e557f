"""The one camera that took a depth image, from numbers, a message, an SDK's object or a calibration file."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.formats.calibration import load_calibration, numbers_in
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.remarks import warn

_FORMS = "Give fx,fy,cx,cy, a 3×3 camera matrix, or a JSON, YAML, XML or text file that holds either."

# Names are compared in lower case, without punctuation.
_PINHOLES = ["fx fy cx cy", "fx fy ppx ppy", "fx fy xoffset yoffset", "flx fly cx cy"]
_SIZES = ["height width", "imageheight imagewidth", "imgheight imgwidth", "h w", "resolutiony resolutionx"]
_RAW = ["k", "cameramatrix", "camk", "intrinsicmatrix", "intrinsics", "intrinsic", "cameraintrinsics", "mtx"]
_RECTIFIED = ["p", "projectionmatrix", "projection"]
_DISTORTION = ["d", "distortioncoefficients", "distortioncoeffs", "distcoeffs", "coeffs", "distortion", "dist"]
_MODELS = ["distortionmodel", "cameramodel", "model", "distortion"]
_METRES_PER_STEP = ["metresperstep", "metersperstep", "depthunitscalefactor"]
_DEPTH_SCALES = [*_METRES_PER_STEP, "depthscale", "depthunits", "depthunit", "depthshift", "depthfactor", "factordepth"]
_DEPTH_SCALES += ["depthmapfactor", "pngdepthscale", "depthscalefactor", "depthscalingfactor"]
# Of a CameraInfo, and of the intrinsics of RealSense, ZED and Open3D.
_ATTRIBUTES = ["fx", "fy", "cx", "cy", "ppx", "ppy", "intrinsic_matrix", "intrinsic", "height", "width", "roi"]
_ATTRIBUTES += [*"kKpPdDrR", "distortion_model", "coeffs", "model", "binning_x", "binning_y", "x_offset", "y_offset"]

Entries = dict[str, Any]
Shape = tuple[int, ...] | None


def as_intrinsics(given: Any, shape: Shape = None, image: Path | None = None, rectified: bool = False) -> Intrinsics:
    """Among several cameras, the depth image's `shape` and file name choose, unless the file is given as `FILE#NAME`.

    A `rectified` image has no distortion, and goes with the projection matrix where there is one.
    """
    is_file = isinstance(given, PathLike) or (isinstance(given, str) and not len(numbers_in(given)))
    try:
        if given is None:
            raise ValueError("none were given")
        tree, wanted = given, ""
        if is_file:
            has_choice = "#" in str(given) and not Path(given).exists()
            name, _, wanted = str(given).rpartition("#") if has_choice else (given, "", "")
            tree = load_calibration(Path(name).expanduser(), shape, image)
        if isinstance(tree, Intrinsics):
            camera = tree._replace(distortion=() if rectified else tuple(tree.distortion))
        elif _entries(tree):
            camera = _choose(dict(_cameras(tree, "", {}, shape, rectified)), wanted, shape, image)
        else:
            camera = _from_numbers(numbers_in(tree))
    except (ValueError, TypeError, LookupError, OSError, RecursionError, ArithmeticError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause
        where = f" in {given}" if is_file else ""
        raise ScanError(f"the intrinsics{where} cannot be read ({cause}). {_FORMS}") from error
    if not (np.isfinite(camera[:4] + camera.distortion).all() and camera.fx > 0 and camera.fy != 0):
        raise ScanError(f"the focal lengths are {camera.fx} and {camera.fy}. Calibrate the camera. {_FORMS}")
    if max(camera.fx, camera.cx, camera.cy) < 2:
        raise ScanError(f"the intrinsics are shares of the image, and not pixels. Multiply them by its sides. {_FORMS}")
    return camera


def _entries(tree: Any) -> Mapping[Any, Any]:
    """Empty for numbers. A list called data is how OpenCV and ROS write a matrix."""
    if isinstance(tree, list | tuple):
        return dict(enumerate(tree)) if tree and isinstance(tree[0], Mapping) else {}
    if isinstance(tree, Mapping):
        return tree if isinstance(tree.get("data", {}), Mapping) else {}
    if isinstance(tree, str | int | float | np.ndarray | None):
        return {}
    return {name: getattr(tree, name) for name in _ATTRIBUTES if hasattr(tree, name)}


@lru_cache(maxsize=1024)
def _plain(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())


def _cameras(tree: Any, name: str, above: Entries, shape: Shape, rectified: bool) -> Iterator[tuple[str, Intrinsics]]:
    """Each camera, named by the headings that lead to it. What it does not state, it takes from above."""
    own = {_plain(key): value for key, value in _entries(tree).items() if value is not None}
    groups = {key: group for key, value in _entries(tree).items() if (group := _entries(value))}
    # A file has one depth scale, and a camera one distortion, under whatever heading they stand.
    beneath = {
        _plain(key): value
        for heading, group in groups.items()
        for key, value in group.items()
        if _plain(key) in _DEPTH_SCALES or "dist" in _plain(heading)
    }
    known = above | beneath | own
    if camera := _camera(own, known, rectified):
        camera = camera._replace(shape=_size(own) or _size(known), depth_scale=_depth_scale(known))
        yield name, _binned_and_cropped(camera, own, shape)
    else:
        groups = {key: {"k": value} for key, value in _entries(tree).items() if "intrinsic" in _plain(key)} | groups
    for key, group in groups.items():
        heading = re.sub(r"[\W_]+", "-", re.sub("rgb|colour", "color", str(key).lower())).strip("-")
        yield from _cameras(group, f"{name}.{heading}".lstrip("."), known, shape, rectified)


def _choose(cameras: dict[str, Intrinsics], wanted: str, shape: Shape, image: Path | None) -> Intrinsics:
    def called(word: str, names: list[str]) -> list[str]:
        return [name for name in names if word in (name, *re.split(r"\W", name))]

    if not cameras:
        raise ValueError("there is no fx and no camera matrix")
    if not (names := called(wanted, list(cameras)) if wanted else list(cameras)):
        raise ValueError(f"its cameras are {', '.join(cameras):.200}, and none is {wanted!r}")
    names = [name for name in names if cameras[name].shape in (shape, None)] or names
    colours = called("color", names)
    if image is not None and re.search("aligned|registered", f"{image.parent.name} {image.name}", re.IGNORECASE):
        names = colours or names
    names = called("depth", names) or called("ir", names) or called("left", names) or names
    if len({cameras[name]._replace(shape=None) for name in names}) > 1:
        raise ValueError(f"it holds the cameras {', '.join(names):.200}: add #NAME to the file's name to pick one")
    if any(cameras[name][:4] != cameras[names[0]][:4] for name in colours):
        warn(
            "camera-chosen",
            "the calibration has a depth camera and a colour camera of this size, and the depth camera is used. "
            f"If the depth was aligned to the colour, add #{colours[0]} to the file's name",
        )
    return cameras[names[0]]


def _camera(entries: Entries, known: Entries, rectified: bool) -> Intrinsics | None:
    pinhole, raw, projection = _scalars(entries, _PINHOLES), _array(entries, _RAW), _array(entries, _RECTIFIED)
    if not (pinhole or len(raw) >= 4 or len(projection) >= 9):
        return None
    # Only a stereo pair is turned to be rectified, and its depth is made from the rectified images.
    turn = _array(entries, ["r", "rectificationmatrix", "rectification"])
    is_stereo = len(projection) >= 9 and len(turn) == 9 and np.trace(turn.reshape(3, 3)) < 3 - 1e-9
    distortion, fisheye = ((), False) if rectified or is_stereo else _distortion(known)
    if pinhole:
        return Intrinsics(pinhole[0], pinhole[1], pinhole[2], pinhole[3], distortion=distortion, fisheye=fisheye)
    if len(projection) >= 9 and not (distortion and len(raw)):
        return _from_numbers(projection)
    return _from_numbers(raw)._replace(distortion=distortion, fisheye=fisheye)


def _distortion(entries: Entries) -> tuple[tuple[float, ...], bool]:
    model = " ".join(str(entries[name]) for name in _MODELS if name in entries).lower()
    if other := re.search(r"\b(omni|ds|eucm|fov|f.?theta)\b", model):
        raise ValueError(f"its camera is {other[0]}, and not a pinhole or an equidistant fisheye")
    fisheye = bool(re.search("equi|fisheye|kannala", model))
    names = ["k1", "k2", "k3", "k4"] if fisheye else ["k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"]
    values = _array(entries, _DISTORTION).tolist() or [_scalar(entries, name, 0) for name in names]
    if any(values[len(names) :]):
        warn("distortion", f"only the first {len(names)} of the lens's {len(values)} coefficients are applied")
    values = (values + [0.0] * 8)[: len(names)]
    return (tuple(values) if fisheye or any(values) else ()), fisheye


def _size(entries: Entries) -> tuple[int, int] | None:
    sides = _scalars(entries, _SIZES) or _array(entries, ["resolution"])[::-1].tolist()  # the last is Kalibr's
    return (int(sides[0]), int(sides[1])) if len(sides) == 2 and all(sides) else None


def _depth_scale(entries: Entries) -> float | None:
    """Metres per step. One name is used for three units, whose values lie far apart."""
    name = next((name for name in _DEPTH_SCALES if name in entries), None)
    if name is None:  # Replica's name for it is too common to trust, unless the value can only be steps per metre
        return 1 / steps if (steps := _array(entries, ["scale"]).sum()) >= 100 else None
    if not 0 < (value := _scalar(entries, name)) < np.inf:
        raise ValueError(f"its depth scale is {value}")
    if name in _METRES_PER_STEP or value <= 0.01:  # as the RealSense SDK gives it
        return value
    if name.startswith("depthunit") and value >= 10:  # micrometres, as in a RealSense preset
        return value / 1e6
    return 1 / value if value >= 100 else value / 1000  # Open3D's steps per metre, or BOP's millimetres


def _binned_and_cropped(camera: Intrinsics, entries: Entries, shape: Shape) -> Intrinsics:
    """A CameraInfo describes the whole sensor, and says apart which of its pixels the image holds."""
    # Some drivers fill these in, but describe the reduced image all the same.
    if camera.shape is None or camera.shape == shape:
        return camera
    roi = _entries(entries.get("roi", {}))
    across, down = (max(int(_scalar(entries, name, 1)), 1) for name in ("binningx", "binningy"))
    left, top, width, height = (int(_scalar(roi, name, 0)) for name in ("x_offset", "y_offset", "width", "height"))
    if not (width and height):
        left, top, (height, width) = 0, 0, camera.shape
    return camera._replace(
        fx=camera.fx / across,
        fy=camera.fy / down,
        cx=(camera.cx - left) / across,
        cy=(camera.cy - top) / down,
        shape=(height // down, width // across),
    )


def _scalar(entries: Mapping[str, Any], name: str, default: float = np.nan) -> float:
    if len(values := numbers_in(entries.get(name, default))) != 1:
        raise ValueError(f"its {name} is {str(entries[name])[:40]!r}, and should be one number")
    return float(values[0])


def _scalars(entries: Entries, spellings: list[str]) -> list[float]:
    """By the first spelling whose names are all there."""
    names = next((names for names in map(str.split, spellings) if all(name in entries for name in names)), [])
    return [_scalar(entries, name) for name in names]


def _array(entries: Entries, names: list[str]) -> np.ndarray:
    """Under the first of these names that has one. ROS fills what it does not know with zeros."""
    arrays = (numbers_in(entries[name]) for name in names if name in entries and not _entries(entries[name]))
    return next((array for array in arrays if array.any()), np.empty(0))


def _from_numbers(values: np.ndarray) -> Intrinsics:
    if len(values) == 4:
        return Intrinsics(*values.tolist())
    if len(values) not in (9, 12, 16):
        raise ValueError(f"there are {len(values)} numbers")
    matrix = values.reshape(-1, 3 if len(values) == 9 else 4)[:3, :3]
    if matrix[2, :2].any():  # Open3D and MATLAB store it by column
        matrix = matrix.T
    if matrix[1, 0] != 0 or matrix[2].tolist() != [0, 0, 1]:
        raise ValueError("the matrix is not a camera's")
    return Intrinsics(*matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())

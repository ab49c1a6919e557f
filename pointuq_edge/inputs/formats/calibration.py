"""Calibration files. Each format that has names of its own is put into the plain ones that `as_intrinsics` reads."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pointuq_edge.errors import ScanError, needs_extra
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.formats.npy import map_npy

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_ONLY_NUMBERS = re.compile(rf"[\s,;()\[\]\"]*(?:{_NUMBER}(?:[\s,;()\[\]\"]+|$))+")
_ENTRY = re.compile(r"\"?([A-Za-z_][\w .()]*?)\"?\s*(?:[:=],?|[,;\t]| (?=[-+.\d]))\s*(.*)")
_HEADING = re.compile(r'\[([\w ]+)\]$|Intrinsic of "(.*?"\s*/?\s*\d+x\d+)')  # INI's, and rs-enumerate-devices'
_REALSENSE = re.compile(r"\[ *(\d+)x(\d+) +p\[(\S+) (\S+)\] +f\[(\S+) (\S+)\](?: +([\w -]+) \[(.*?)\])?")
_COLMAP = re.compile(r"^(\d+) ([A-Z_]+) (\d+) (\d+) (.*)", re.MULTILINE)
_STRAY_VIDEO = 1920  # pixels wide. Stray Scanner's matrix is that of its video
_MOST_BYTES = 2**26
# Each of these looks usable, and would give a cloud of the wrong size.
_NOT_OF_THE_DEPTH = {
    "CALIBRATION_CameraLocation": "it is an Azure Kinect's factory calibration, which depends on the depth mode. "
    "Give what the SDK's get_camera_matrix returns, or the driver's CameraInfo",
    "[LEFT_CAM_": "it is a ZED's factory calibration, of the images before they are rectified. "
    "Give the SDK's calibration_parameters.left_cam, or the driver's CameraInfo",
}


def load_calibration(path: Path, shape: tuple[int, ...] | None, image: Path | None) -> Any:
    """Numbers, or nested entries, for the depth `image` of this `shape`. Raises ValueError with the cause."""
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"it has over {_MOST_BYTES >> 20} MiB")
    if path.suffix.lower() == ".npy":
        try:
            return map_npy(path)
        except ScanError as error:
            raise ValueError(str(error).rstrip(".")) from error
    tree = _parsed(path.read_text("utf-8-sig", errors="replace"), path.suffix.lower())
    if not isinstance(tree, dict):
        if path.name == "camera_matrix.csv" and shape and len(matrix := numbers_in(tree)) == 9 and matrix[2] > shape[1]:
            return _resized(matrix, shape[1] / _STRAY_VIDEO)
        return tree
    if "cameraData" in tree and shape:
        return _oak(tree, shape)
    for key, reader in _FORMATS.items():
        if key in tree:
            return reader(tree)
    # BOP has an entry for each frame, under its number.
    if image is not None and (digits := re.findall(r"\d+", image.stem)):
        return tree.get(str(int(digits[-1])), tree)
    return tree


def numbers_in(value: Any) -> np.ndarray:
    """Flat. Empty for text that holds anything but numbers and their punctuation."""
    value = value["data"] if isinstance(value, Mapping) else value
    if isinstance(value, str):
        return np.array(re.findall(_NUMBER, value) if _ONLY_NUMBERS.fullmatch(value) else [], np.float64)
    return np.asarray(value if isinstance(value, list | tuple) else as_array(value), np.float64).ravel()


def _isaac_sim(tree: dict) -> dict:
    """Replicator's camera_params. Its pixels are square, and the vertical aperture that it states is not used."""
    if not str(tree.get("cameraModel", "pinhole")).endswith("pinhole"):
        raise ValueError(f"its camera is {tree['cameraModel']}, and not a pinhole")
    width, height = tree["renderProductResolution"]
    if "cameraProjection" in tree:
        fx, fy = numbers_in(tree["cameraProjection"])[[0, 5]] * (width / 2, height / 2)
    else:
        fx = fy = width * tree["cameraFocalLength"] / tree["cameraAperture"][0]
    return {"k": [fx, fy, (width - 1) / 2, (height - 1) / 2], "width": width, "height": height}


def _oak(tree: dict, shape: tuple[int, ...]) -> dict:
    """DepthAI's dump of the EEPROM. Depth is undistorted, seen as by the right or the colour camera, and cut to fit."""
    sensors = {name: each for socket, each in tree["cameraData"] if (name := {0: "color", 2: "right"}.get(socket))}
    uncut = {name: each for name, each in sensors.items() if each["width"] * shape[0] == each["height"] * shape[1]}
    cameras = {}
    for name, each in (uncut if list(uncut) == ["right"] else sensors).items():
        scale = max(shape[1] / each["width"], shape[0] / each["height"])
        margins = (scale * each["width"] - shape[1]) / 2, (scale * each["height"] - shape[0]) / 2
        cameras[name] = {"k": _resized(numbers_in(each["intrinsicMatrix"]), scale) - (0, 0, *margins)}
    return cameras


def _resized(matrix: np.ndarray, scale: float) -> np.ndarray:
    return matrix[[0, 4, 2, 5]] * scale


def _orb_slam(tree: dict) -> dict:
    own = {key.rpartition(".")[2]: tree[key] for key in tree if key.startswith(("Camera.", "Camera1.", "RGBD.", "Dep"))}
    return own | {"model": own.get("type", "")}


def _scannet(tree: dict) -> dict:
    return {
        stream: {"k": [tree[f"{name}_{stream}"] for name in ("fx", "fy", "mx", "my")]}
        | {side: tree.get(f"{stream}{side}") for side in ("Width", "Height")}
        for stream in ("depth", "color")
        if f"fx_{stream}" in tree
    }


def _3rscan(tree: dict) -> dict:
    return {"depth_shift": tree.get("m_depthShift")} | {
        stream: {"k": tree[f"m_calibration{stream.title()}Intrinsic"]}
        | {side: tree.get(f"m_{stream}{side}") for side in ("Width", "Height")}
        for stream in ("depth", "color")
    }


def _stereo_rig(tree: dict) -> dict:
    """KITTI, Middlebury and OpenCV number their cameras' matrices. Depth from stereo is rectified."""
    numbered = [key for key, value in tree.items() if not isinstance(value, dict) or "data" in value]
    for prefix in ("P_rect_", "P", "cam", "M"):
        matrices = {key.removeprefix(prefix): tree[key] for key in numbered if re.fullmatch(rf"{prefix}\d+", key)}
        if cameras := {f"camera{n}": {"k": each} for n, each in matrices.items() if len(numbers_in(each)) >= 9}:
            return cameras | {side: tree.get(side) for side in ("width", "height")}
    return tree


# Each format, by an entry that only it has.
_FORMATS = {
    "renderProductResolution": _isaac_sim,
    **dict.fromkeys(("Camera.fx", "Camera1.fx"), _orb_slam),
    "fx_depth": _scannet,
    "m_calibrationDepthIntrinsic": _3rscan,
    **dict.fromkeys(("P_rect_00", "P2", "cam0", "M1"), _stereo_rig),
}


@lru_cache(maxsize=4)  # every frame of a folder asks for the same file
def _parsed(text: str, extension: str) -> Any:
    if "\0" in text:
        raise ValueError("it is not UTF-8 text")
    for sign, cause in _NOT_OF_THE_DEPTH.items():
        if sign in text:
            raise ValueError(cause)
    if extension == ".json" or text.lstrip().startswith("{"):
        return json.loads(text)
    if extension == ".xml":
        try:
            return _xml(ElementTree.fromstring(text))
        except ElementTree.ParseError as error:
            raise ValueError(f"it is not XML: {error}") from error
    # What `ros2 topic echo` prints is YAML, whatever name it is saved under.
    if extension in (".yaml", ".yml") or text.startswith(("%YAML", "header:")):
        return _yaml(text)
    return _text(re.sub("#.*", "", text))


def _yaml(text: str) -> Any:
    with needs_extra("formats", "YAML"):
        import yaml
    # OpenCV writes a directive and tags of its own.
    text = re.sub(r"\A%YAML.*|!!opencv-\S+", "", text)
    try:
        # This loader builds nothing but strings, lists and dictionaries, whatever the tags ask for.
        return next((document for document in yaml.load_all(text, yaml.BaseLoader) if document), "")
    except yaml.YAMLError as error:
        raise ValueError(f"it is not YAML: {' '.join(str(error).split())[:120]}") from error


def _xml(element: ElementTree.Element) -> Any:
    return {child.tag: _xml(child) for child in element} if len(element) else element.text


def _text(text: str) -> Any:
    if len(numbers := numbers_in(text)):
        if re.search(r"\d,\d+[ \t;]+-?\d", text):
            raise ValueError("its commas may be decimal commas")
        return numbers
    if found := _REALSENSE.search(text):
        return dict(zip(("width", "height", "ppx", "ppy", "fx", "fy", "model", "coeffs"), found.groups(), strict=True))
    if cameras := _COLMAP.findall(text):
        return {f"camera {number}": _colmap(*rest) for number, *rest in cameras}
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t,;")]
    divider = next((mark for mark in ";,\t" if lines and mark in lines[-1]), None)
    cells = [[cell.strip(' "').replace(",", ".") for cell in line.lower().split(divider)] for line in lines[-2:]]
    if len(cells) == 2 and {"fx", "fy"} <= set(cells[0]):  # a row of values under a row of names
        return dict(zip(*cells, strict=True))
    return _sections(lines)


def _sections(lines: list[str]) -> dict[str, Any]:
    """Names and values under optional headings."""
    whole: dict[str, Any] = {}
    section, name = whole, ""
    for line in lines:
        if len(numbers_in(line)):  # a matrix goes on over several lines
            section[name] = f"{section.get(name, '')} {line}"
        elif heading := _HEADING.match(line):
            # ROS's calibrator gives the size a section of its own.
            section = whole if heading[1] == "image" else whole.setdefault(f"[{heading[1] or heading[2]}]", {})
        elif entry := _ENTRY.fullmatch(line):
            name = entry[1]
            section[name] = entry[2]
        else:
            name = line
    return whole


def _colmap(model: str, width: str, height: str, parameters: str) -> dict[str, Any]:
    values = parameters.split()
    if model == "THIN_PRISM_FISHEYE":
        raise ValueError(f"its camera is {model}, and not a pinhole or an equidistant fisheye")
    if "SIMPLE" in model or "RADIAL" in model:  # these have one focal length
        values.insert(0, values[0])
    return {"width": width, "height": height, "k": values[:4], "d": values[4:], "model": model}

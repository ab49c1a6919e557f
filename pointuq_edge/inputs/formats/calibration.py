"""A calibration file, in whatever syntax, becomes nested dictionaries. Which entries are a camera is decided later."""

import json
import re
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pointuq_edge.errors import ScanError, needs_extra
from pointuq_edge.inputs.formats.npy import load_npy

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ONLY_NUMBERS = re.compile(rf"[\s,;()\[\]\"]*(?:{_NUMBER}(?:[\s,;()\[\]\"]+|$))+")
_ENTRY = re.compile(r"\"?([A-Za-z_][\w .()]*?)\"?\s*(?:[:=],?|[,;\t]| (?=[-+.\d]))\s*(.*)")
_REALSENSE_HEADING = re.compile(r'Intrinsic of "(.*?)"\s*/?\s*(\d+x\d+)')
_REALSENSE_LINE = re.compile(r"\[ *(\d+)x(\d+) +p\[(\S+) (\S+)\] +f\[(\S+) (\S+)\]")
_COLMAP_LINE = re.compile(r"^(\d+) ([A-Z_]+) (\d+) (\d+) (.*)", re.MULTILINE)
# Each of these looks usable, and would give a cloud of the wrong size.
_NOT_OF_THE_DEPTH = {
    "CALIBRATION_CameraLocation": "it is an Azure Kinect's factory calibration, which depends on the depth mode. "
    "Give what the SDK's get_camera_matrix returns, or the driver's CameraInfo",
    "[LEFT_CAM_": "it is a ZED's factory calibration, of the images before they are rectified. "
    "Give the SDK's calibration_parameters.left_cam, or the driver's CameraInfo",
}


def load_calibration(path: Path) -> Any:
    """Raises ValueError with the cause."""
    if path.suffix.lower() == ".npy":
        try:
            return load_npy(path)
        except ScanError as error:
            raise ValueError(str(error).rstrip(".")) from error
    return _parsed(path.read_text("utf-8-sig", errors="replace"), path.suffix.lower())


def numbers_in(text: str) -> list[float] | None:
    """None unless it holds numbers and their punctuation alone."""
    return [float(word) for word in re.findall(_NUMBER, text)] if _ONLY_NUMBERS.fullmatch(text) else None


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
        return _xml(text)
    # What `ros2 topic echo` prints is YAML, whatever name it is saved under.
    if extension in (".yaml", ".yml") or text.startswith(("%YAML", "header:")):
        return _yaml(text)
    return _plain(re.sub("#.*", "", text))


def _yaml(text: str) -> Any:
    with needs_extra("formats", "YAML"):
        import yaml
    # OpenCV writes a directive and tags of its own.
    text = re.sub(r"\A%YAML.*|!!opencv-\S+", "", text)
    try:
        # This loader builds nothing but strings, lists and dictionaries, whatever the tags ask for.
        return next((document for document in yaml.load_all(text, yaml.BaseLoader) if document), None)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not YAML: {' '.join(str(error).split())[:120]}") from error


def _xml(text: str) -> Any:
    def tree(element: ElementTree.Element) -> Any:
        return {child.tag: tree(child) for child in element} if len(element) else element.text

    try:
        return tree(ElementTree.fromstring(text))
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not XML: {error}") from error


def _plain(text: str) -> Any:
    """Bare numbers, or lines of names and values under optional headings."""
    if numbers := numbers_in(text):
        if re.search(r"\d,\d+[ \t;]+-?\d", text):
            raise ValueError("its commas may be decimal commas")
        return numbers
    if found := _REALSENSE_LINE.search(text):
        return dict(zip(("width", "height", "ppx", "ppy", "fx", "fy"), found.groups(), strict=True))
    if cameras := _COLMAP_LINE.findall(text):
        return {f"camera {number}": _colmap(*rest) for number, *rest in cameras}
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t,;")]
    return _table(lines) or _entries(lines)


def _table(lines: list[str]) -> dict[str, str] | None:
    """A row of values under a row of names."""
    for above, below in pairwise(lines):
        divider = r"\s*;\s*" if ";" in above else r"\s*,\s*" if "," in above else r"\s+"
        names, values = (re.split(divider, line.replace('"', "")) for line in (above.lower(), below))
        if {"fx", "fy"} <= set(names) and not re.search(r"[:=]|\b\d", above):
            if len(names) != len(values) or below is not lines[-1]:
                raise ValueError("its table should have one row of values, with one for each name")
            return dict(zip(names, values, strict=True))
    return None


def _entries(lines: list[str]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    section, name = whole, ""
    for line in lines:
        if numbers_in(line):  # a matrix goes on over several lines
            section[name] = f"{section.get(name, '')} {line}"
        elif heading := _REALSENSE_HEADING.match(line) or re.fullmatch(r"\[([\w ]+)\]", line):
            section = whole.setdefault(" ".join(heading.groups()) + " ", {})
        elif entry := _ENTRY.fullmatch(line):
            name = entry[1]
            section[name] = entry[2]
        else:
            name = line
    # ROS's calibrator gives the size a section of its own.
    return whole | whole.pop("image ", {})


def _colmap(model: str, width: str, height: str, parameters: str) -> dict[str, Any]:
    values = parameters.split()
    if "FISHEYE" in model:
        raise ValueError(f"its camera is {model}, and not a pinhole")
    has_one_focal_length = "SIMPLE" in model or model == "RADIAL"
    return {
        "width": width,
        "height": height,
        "intrinsics": values[:1] + values[:3] if has_one_focal_length else values[:4],
    }

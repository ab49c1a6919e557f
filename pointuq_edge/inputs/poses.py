"""A camera's poses from a file, each found by its frame's name, time or place in the sequence."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pointuq_edge.errors import PointUQError, ScanError
from pointuq_edge.inputs.companions import SAME_MOMENT, frame_name
from pointuq_edge.inputs.formats.npy import load_npy
from pointuq_edge.inputs.formats.recordings import is_bag
from pointuq_edge.inputs.formats.text import Table, read_table
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import METRES_PER_UNIT
from pointuq_edge.remarks import warn

_FORMATS = (
    "Give JSON with a 4×4 matrix for each frame's name, an NPY or JSON list of them, "
    "TUM's lines (time x y z qx qy qz qw) or KITTI's (12 numbers)."
)
# What a header may call each column, in lower case and without its unit.
_COLUMNS = {
    r"q\1": re.compile(r"(?:.*orientation|rot(?:ation)?|quat(?:ernion)?|q(?:_[a-z]+)?)[ ._]?([wxyz])"),
    r"\1": re.compile(r"(?:.*position|pos|translation|t|p(?:_[a-z]+)*)?[ ._]?([xyz])(?:_[cm]?m)?"),
    "time": re.compile(r"%?(?:t|time|time_?stamp|stamp)(?:_[nm]?s)?"),
    "frame": re.compile(r"frame(?:_id)?|file(?:_?name)?|image|name"),
}
_Y_UP_TO_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


class Poses:
    """Each takes the camera's points to a fixed frame, in metres. `files` are the frames' files, in order."""

    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self.path = path
        self._names: dict[tuple[str, ...], int] | None = None
        self._times: np.ndarray | None = None
        try:
            self._poses = self._read()
        except OSError as error:
            raise PointUQError(f"{path}: it cannot be read ({error.strerror}). Check the path.") from error
        except (ValueError, TypeError, IndexError, ScanError) as error:
            raise PointUQError(f"{path}: it holds no poses ({str(error).rstrip('.')[:200]}). {_FORMATS}") from error
        self._places = {file: place for place, file in enumerate(files)}
        is_by_place = self._names is None and self._times is None
        if is_by_place and len(self._poses) != len(files) and not any(map(is_bag, files)):
            raise PointUQError(
                f"{path}: it lists {len(self._poses)} poses, and there are {len(files)} frames. "
                "Give one for each frame, or JSON with the frames' names."
            )

    def of(self, scan: Frame, file: Path) -> np.ndarray | None:
        """(4, 4), or None with a warning. The scan is one of `file`'s."""
        name, row = key_of(scan, file), None
        if self._names is not None:
            row = self._names.get(name)
        elif self._times is not None:
            gaps = np.abs(self._times - self._time_of(scan, name))
            row = int(gaps.argmin()) if gaps.min() <= SAME_MOMENT else None
        elif (place := self._places[file] if scan.source == str(file) else int(name[0])) < len(self._poses):
            row = place
        # ScanNet and others write infinities where their tracking was lost.
        if row is not None and np.isfinite(self._poses[row]).all():
            return self._poses[row]
        warn("pose-missing", f"{self.path} has no pose for it, so the camera's motion is estimated", scan.source)
        return None

    def _time_of(self, scan: Frame, name: tuple[str, ...]) -> float:
        try:
            return _in_seconds(np.array([float(name[-1])]))[0] if scan.stamp is None else scan.stamp
        except (ValueError, IndexError):
            raise PointUQError(
                f"{self.path}: its poses go by time, and {scan.source} has none. Name each frame by its time."
            ) from None

    def _read(self) -> np.ndarray:
        if self.path.suffix.lower() == ".npy":
            numbers = load_npy(self.path).astype(np.float64)
        elif self.path.suffix.lower() == ".json":
            if isinstance(listed := json.loads(self.path.read_bytes()), dict):
                self._names = {frame_name(name): row for row, name in enumerate(listed)}
                listed = list(listed.values())
            numbers = np.array(listed, np.float64)
        else:
            table = read_table(self.path)
            if not table.rows:
                raise ValueError("it has no rows of numbers")
            if names := next((names for names in reversed(table.headers) if "qw" in map(_meaning, names)), None):
                return self._by_header(table, names)
            if table.width == 8 and table.headers and table.delimiter and len(table.headers[-1]) == len(table.rows[0]):
                raise ValueError("its header does not name x, y, z, qx, qy, qz and qw")
            numbers = table.numbers(range(table.width))
        if numbers.shape[1:] == (8,):
            self._times = _in_seconds(numbers[:, 0])
            return _from_quaternions(numbers[:, 1:4], numbers[:, 4:])
        if numbers.shape[1:] not in ((4, 4), (3, 4), (16,), (12,)):
            raise ValueError(f"its numbers have shape {numbers.shape}")
        poses, rows = np.tile(np.eye(4), (len(numbers), 1, 1)), numbers.reshape(len(numbers), -1, 4)
        poses[:, : rows.shape[1]] = rows
        return poses

    def _by_header(self, table: Table, names: list[str]) -> np.ndarray:
        meanings = list(map(_meaning, names))
        if missing := [name for name in ("x", "y", "z", "qx", "qy", "qz") if name not in meanings]:
            raise ValueError(f"its header has no {', '.join(missing)}")
        unit = re.search(r"[\[(_](mm|cm|in)\b", names[meanings.index("x")])
        places = table.numbers(map(meanings.index, "xyz")) * METRES_PER_UNIT[unit[1] if unit else "m"]
        poses = _from_quaternions(places, table.numbers(map(meanings.index, ("qx", "qy", "qz", "qw"))))
        frames = [row[meanings.index("frame")].strip() for row in table.rows] if "frame" in meanings else []
        if len(set(frames)) == len(poses):  # in ROS's tables, every row names the same frame
            self._names = {frame_name(re.sub(r".*/|\.[a-zA-Z]+$", "", name)): row for row, name in enumerate(frames)}
        elif "time" in meanings:
            times = table.numbers([meanings.index("time")])[:, 0]
            self._times = _in_seconds(times)
        is_stray_scanner = self.path.name == "odometry.csv" and meanings[:3] == ["time", "frame", "x"]
        return _Y_UP_TO_Z_UP @ poses if is_stray_scanner else poses


def _in_seconds(times: np.ndarray) -> np.ndarray:
    """Since 1970, they may be counted in milliseconds, microseconds or nanoseconds."""
    return times / next(per for per in (1e9, 1e6, 1e3, 1) if per == 1 or times[0] > 1e8 * per)


def _meaning(column: str) -> str:
    name = re.sub(r"[\[(].*", "", column).strip().lower()
    return next((found.expand(each) for each, form in _COLUMNS.items() if (found := form.fullmatch(name))), "")


def key_of(scan: Frame, file: Path) -> tuple[str, ...]:
    """What a file of notes calls this frame: its file's name less words such as "depth", or its number in a bag."""
    return frame_name(file.stem if scan.source == str(file) else scan.source.rpartition("#")[2])


def _from_quaternions(places: np.ndarray, quaternions: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    if (np.abs(lengths - 1) > 0.02).any():
        raise ValueError("the last four numbers of a line are no unit quaternion")
    axis, w = np.hsplit(quaternions / lengths, [3])
    cross = np.cross(np.eye(3), axis[:, None])
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, :3, :3] += 2 * (w[:, None] * cross + cross @ cross)
    poses[:, :3, 3] = places
    return poses

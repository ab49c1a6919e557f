"""A camera's poses from a file, each found by its frame's name, time or place in the sequence."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.companions import SAME_MOMENT, frame_name
from pointuq_edge.inputs.formats.recordings import is_bag
from pointuq_edge.inputs.frame import Frame

_FORMATS = (
    "Give JSON with a 4×4 matrix for each frame's name, an NPY or JSON list of them, "
    "TUM's lines (time x y z qx qy qz qw) or KITTI's (12 numbers)."
)
_log = logging.getLogger(__name__)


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
        except (ValueError, TypeError, EOFError) as error:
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
        _log.warning("%s: %s has no pose for it, so the camera's motion is estimated", scan.source, self.path)
        return None

    def _time_of(self, scan: Frame, name: tuple[str, ...]) -> float:
        try:
            return float(name[-1]) if scan.stamp is None else scan.stamp
        except (ValueError, IndexError):
            raise PointUQError(
                f"{self.path}: its poses go by time, and {scan.source} has none. Name each frame by its time."
            ) from None

    def _read(self) -> np.ndarray:
        if self.path.suffix.lower() == ".npy":
            numbers = np.load(self.path).astype(np.float64)
        elif self.path.suffix.lower() == ".json":
            if isinstance(listed := json.loads(self.path.read_bytes()), dict):
                self._names = {frame_name(name): row for row, name in enumerate(listed)}
                listed = list(listed.values())
            numbers = np.array(listed, np.float64)
        else:
            lines = self.path.read_text("utf-8-sig").replace(",", " ").splitlines()
            numbers = np.array([row for line in lines if (row := line.partition("#")[0].split())], np.float64)
        if numbers.shape[1:] == (8,):
            self._times = numbers[:, 0]
            return _from_quaternions(numbers[:, 1:4], numbers[:, 4:])
        if numbers.shape[1:] not in ((4, 4), (3, 4), (16,), (12,)):
            raise ValueError(f"its numbers have shape {numbers.shape}")
        poses, rows = np.tile(np.eye(4), (len(numbers), 1, 1)), numbers.reshape(len(numbers), -1, 4)
        poses[:, : rows.shape[1]] = rows
        return poses


def key_of(scan: Frame, file: Path) -> tuple[str, ...]:
    """What a file of notes calls this frame: its file's name less words such as "depth", or its number in a bag."""
    return frame_name(file.stem if scan.source == str(file) else scan.source.rpartition("#")[2])


def _from_quaternions(places: np.ndarray, quaternions: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    if not np.allclose(lengths, 1, atol=0.02):
        raise ValueError("the last four numbers of a line are no unit quaternion")
    axis, w = np.hsplit(quaternions / lengths, [3])
    cross = np.cross(np.eye(3), axis[:, None])
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, :3, :3] += 2 * (w[:, None] * cross + cross @ cross)
    poses[:, :3, 3] = places
    return poses

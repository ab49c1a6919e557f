"""A folder of frames, or a bag."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.poses import Poses
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.remarks import warn
from pointuq_edge.web.sources.contract import Kind


class Recording:
    """`poses` is a file of the camera's poses. A file that cannot be read is passed over, unless all are."""

    kind: Kind = "recording"

    def __init__(self, path: Path, reading: Reading, poses: Path | None = None) -> None:
        self.name, self._reading, self._files = str(path.resolve()), reading, scan_files([path])
        self._poses = None if poses is None else Poses(poses, self._files)
        next(self.frames())  # so that a wrong path is an error at once, and not a blank page

    def frames(self) -> Generator[Cloud, None, None]:
        failures, has_played = [], False
        for file in self._files:
            try:
                for frame in self._frames_in(file):
                    has_played = True
                    yield frame
            except ScanError as error:
                failures.append(error)
            while has_played and failures:
                warn("frame-skipped", str(failures.pop()))
        if not has_played:
            raise failures[0] if failures else ScanError(f"{self.name}: it holds no frames. Check the path.")

    def _frames_in(self, file: Path) -> Iterator[Frame]:
        for frame in read_scans(file, self._reading):
            pose = None if self._poses is None else self._poses.of(frame, file)
            yield frame if pose is None else Frame.of(frame, replace(self._reading, pose=pose))

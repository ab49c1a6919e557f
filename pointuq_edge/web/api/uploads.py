"""Files that were sent with a request. They are read in a folder of their own, and can name nothing outside it."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from fastapi import UploadFile

from pointuq_edge.errors import PointUQError, ScanError
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.inputs.textures import confined
from pointuq_edge.remarks import Remark, collect_remarks

Units = Literal["m", "cm", "mm", "in"]
_LONGEST_NAME = 200  # bytes


@contextmanager
def received(files: Sequence[UploadFile]) -> Iterator[Path]:
    """A folder that holds them until the block ends. An error names them as the sender did."""
    with tempfile.TemporaryDirectory(prefix="pointuq-") as scratch:
        # Calibration and colour are also looked for in the two folders above a frame's.
        (folder := Path(scratch, "sent", "files")).mkdir(parents=True)
        for file in files:
            if (target := folder / _plain_name(file.filename or "")).exists():
                raise ScanError(f"{target.name}: two files have this name. Rename one.")
            with target.open("wb") as copy:
                shutil.copyfileobj(file.file, copy)
        try:
            with confined():
                yield folder
        except PointUQError as error:
            raise type(error)(_as_sent(str(error), folder)) from error


def read_sent(files: Sequence[UploadFile], reading: Reading) -> tuple[list[Frame], list[Remark]]:
    """The scans among them, with the others as their colour, calibration or textures."""
    with received(files) as folder, collect_remarks() as remarks:
        # A lone file is meant as a scan, so it is told why it is none.
        scans = list(folder.iterdir()) if len(files) == 1 else scan_files([folder])
        frames = [frame for scan in scans for frame in read_scans(scan, reading)]
    return (
        [replace(frame, source=_as_sent(frame.source, folder), remarks=()) for frame in frames],
        [replace(remark, message=_as_sent(remark.message, folder)) for remark in remarks],
    )


def _plain_name(name: str) -> str:
    is_plain = name.isprintable() and not {"/", "\\"} & set(name) and 0 < len(name.encode()) <= _LONGEST_NAME
    if not is_plain or name.startswith("."):
        raise ScanError(f"{name!r} is not a plain file name. Send each file under its own name, without a folder.")
    # A bag may unpack to any size, and its metadata lists paths.
    if name.lower().endswith((".bag", ".mcap", ".db3", ".zstd")) or name.lower() == "metadata.yaml":
        raise ScanError(f"{name}: a bag cannot be uploaded. Play it with `pointuq-edge serve BAG`.")
    return name


def _as_sent(message: str, folder: Path) -> str:
    return message.replace(f"{folder}{os.sep}", "").replace(str(folder), "the upload")

"""Where files go, and writes that a crash cannot leave half done."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from pointuq_edge.errors import PointUQError

_SCRATCH = ".pointuq-scratch-"


def cache_folder() -> Path:
    return Path(os.environ.get("POINTUQ_CACHE") or user_cache_path("pointuq-edge", appauthor=False))


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """A path to write, which replaces `target` if the block succeeds."""
    with _scratch_beside(target) as scratch:
        yield scratch / target.name
        put_in_place(scratch / target.name, target)


def put_in_place(staged: Path, target: Path) -> None:
    """After a power cut, `target` is the old file or all of the new one. Once this returns, it is the new one."""
    with _opened(staged) as file, _opened(target.parent) as folder:
        os.fsync(file)
        staged.replace(target)
        os.fsync(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Threads and processes take turns at this block. A lock on a file would not outlast the file's replacement."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough, once a child has been forked


@contextmanager
def staged_folder(target: Path, contents: frozenset[str]) -> Iterator[Path]:
    """An empty folder to fill with `contents`, which replaces `target` if the block succeeds."""
    check_replaceable(target, contents)
    target = target.resolve()
    with _scratch_beside(target) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield staged
        if target.exists():
            target.rename(scratch / "old")
        staged.rename(target)


def check_replaceable(folder: Path, contents: frozenset[str]) -> None:
    """Refuse a folder that holds anything but `contents`, since replacing it would destroy that."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise PointUQError(f"{folder}: this is a file. Name a new or empty folder to write to.")
    if others := sorted({entry.name for entry in folder.iterdir() if not _is_scratch(entry)} - contents):
        raise PointUQError(f"{folder}: it already holds {others[0]!r}. Name a new or empty folder to write to.")


def _is_scratch(entry: Path) -> bool:
    """A process that is killed while it writes leaves its scratch folder behind."""
    return entry.name.startswith(_SCRATCH)


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=target.parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)

"""Writes that a crash cannot leave half done."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pointuq_edge.errors import PointUQError

_SCRATCH = ".pointuq-scratch-"


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """A path to write, which replaces `target` if the block succeeds."""
    with _scratch_beside(target) as scratch:
        yield scratch / target.name
        (scratch / target.name).replace(target)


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

"""A store is changed as a draft beside it, which is then renamed over it.

So the file is whole at every moment, for whoever copies it or copies over it. The caller holds the folder's lock.
"""

import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pointuq_edge.config.storing import STORING
from pointuq_edge.files import put_in_place
from pointuq_edge.runtime.store.journal import connect, journal_of


def suits(target: Path, live: sqlite3.Connection) -> bool:
    """Or else it is changed in place, as it is large, would change its owner, or was given a write-ahead log."""
    status, journal = target.stat(), live.execute("PRAGMA journal_mode").fetchone()[0]
    return status.st_size <= STORING.small_bytes and os.geteuid() in (0, status.st_uid) and journal != "wal"


@contextmanager
def draft_of(target: Path) -> Iterator[sqlite3.Connection]:
    """An empty database with the permissions of `target`."""
    (file := _beside(target)).unlink(missing_ok=True)
    try:
        with connect(file, "mode=rwc") as draft:
            with suppress(FileNotFoundError, PermissionError):  # FAT has no owners
                shutil.copymode(target, file)
                os.chown(file, target.stat().st_uid, target.stat().st_gid)
            draft.execute("PRAGMA journal_mode = OFF")
            draft.execute("PRAGMA synchronous = OFF")  # it is synced once, when it is put in place
            yield draft
    finally:
        file.unlink(missing_ok=True)


def publish(draft: sqlite3.Connection, target: Path, live: sqlite3.Connection | None) -> None:
    """`live` is the open transaction on `target`, if that is a sound store."""
    journal_of(target).unlink(missing_ok=True)
    try:
        put_in_place(_beside(target), target)
    except OSError as error:
        if error.errno != errno.EBUSY:  # which means a single file that is mounted into a container
            raise
        if live is None:
            shutil.copyfile(_beside(target), target)
        else:
            live.rollback()
            draft.backup(live)


def _beside(target: Path) -> Path:
    """Always the same, so that crashes leave one at most."""
    return target.with_name(f".{target.name}.pointuq-draft")

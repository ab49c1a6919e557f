"""Reading a store without writing to it, even where a crash has left a journal.

SQLite applies a journal to whatever file has the store's name, which destroys a copy that has arrived since. So a
file that is whole without the journal is taken as it is. Otherwise the journal is tried on a private copy.
"""

import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from pointuq_edge.config.storing import STORING
from pointuq_edge.runtime.store import schema
from pointuq_edge.runtime.store.blobs import ChecksumError
from pointuq_edge.runtime.store.entries import select
from pointuq_edge.runtime.store.scans import BLOBS, check_blobs

DAMAGE = sqlite3.DatabaseError, UnicodeDecodeError, ChecksumError


def connect(file: Path, mode: str, wait: bool = True) -> "closing[sqlite3.Connection]":
    """Closing it rolls back."""
    timeout = STORING.wait_seconds if wait else 0
    connection = sqlite3.connect(f"{file.as_uri()}?{mode}", timeout=timeout, isolation_level=None, uri=True)
    connection.execute("PRAGMA temp_store = MEMORY")
    return closing(connection)


def journal_of(file: Path) -> Path:
    return Path(f"{file.resolve()}-journal")


def is_in_force(file: Path) -> bool:
    """SQLite leaves a journal's header blank until it is about to write the file."""
    with journal_of(file).open("rb") as journal:
        return any(journal.read(8))


@contextmanager
def read_only(file: Path, state: Hashable, wait: bool) -> Iterator[sqlite3.Connection]:
    """One consistent view. `state` differs whenever the file does."""
    with connect(file, "mode=ro", wait) as connection:
        if _begin(connection, file):
            yield connection
            return
    recovered = _recover(file, state)
    with connect(recovered.file, "immutable=1") as connection:
        yield connection


def drop_stray_journal(file: Path, state: Hashable) -> None:
    """For a writer, before SQLite sees it. One that the file needs stays, and SQLite applies it."""
    with connect(file, "mode=ro") as connection:
        if not _begin(connection, file) and _recover(file, state).file == file:
            journal_of(file).unlink()


def check_contents(connection: sqlite3.Connection) -> None:
    select(connection)
    for row in connection.execute(f"SELECT {BLOBS} FROM scans"):
        check_blobs(row)


class _Recovered:
    """Raises unless the file is whole, with its journal or without."""

    def __init__(self, file: Path, state: Hashable) -> None:
        try:
            self.file = _whole(file, "immutable=1")  # SQLite then ignores the journal
        except DAMAGE:
            scratch = tempfile.mkdtemp(prefix="pointuq-")
            weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
            copy = shutil.copyfile(file, Path(scratch, "store.db"))
            shutil.copyfile(journal_of(file), journal_of(copy))
            self.file = _whole(copy, "mode=rw")


_recover = lru_cache(maxsize=2)(_Recovered)  # for a store, and for another that is merged into it


def _begin(connection: sqlite3.Connection, file: Path) -> bool:
    """False if SQLite will not read the file without applying a journal."""
    try:
        connection.execute("BEGIN")
        connection.execute("SELECT 1 FROM sqlite_master")
    except sqlite3.OperationalError as error:
        if "readonly" in str(error) and journal_of(file).exists():
            return False
        raise
    return True


def _whole(file: Path, mode: str) -> Path:
    with connect(file, mode) as connection:
        schema.check_structure(connection)
        if found := schema.format_of(connection):
            schema.view_as_current(connection, found)
            check_contents(connection)
        if found == schema.FORMAT and connection.execute(f"SELECT tally != {schema.TALLY} FROM revision").fetchone()[0]:
            raise sqlite3.DatabaseError("it holds only part of a change")
    return file

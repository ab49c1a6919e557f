"""Arrays that can be computed again from the scans. They lie outside the store, so that answering never writes it."""

import io
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from pointuq_edge.config.storing import STORING
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.store.blobs import ChecksumError, sealed, unsealed

_TABLE = "CREATE TABLE IF NOT EXISTS arrays (maker TEXT, subject TEXT, array BLOB, PRIMARY KEY (maker, subject))"
_BYTES_IN_USE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_WAIT_SECONDS = 0.5


class Cache:
    """One file serves all of a user's stores. If it cannot be read or written, that costs time and nothing else.

    A `maker` names what computed an array, with its version. A `subject` is a hash of all that it was computed from:
    a scan's `content`, or for a class a hash of those of its scans. With no `file`, nothing is kept.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file and file.absolute()

    def read(self, maker: str, subjects: Iterable[str]) -> dict[str, np.ndarray]:
        """Those that it has, and that are sound."""
        found, query = {}, "SELECT CAST(array AS BLOB) FROM arrays WHERE maker = ? AND subject = ?"
        with self._forgiving(), self._transaction() as connection:
            for subject in subjects:
                if row := connection.execute(query, (maker, subject)).fetchone():
                    with suppress(ChecksumError, ValueError):
                        found[subject] = np.lib.format.read_array(io.BytesIO(unsealed(row[0])))
        return found

    def write(self, maker: str, arrays: Mapping[str, np.ndarray]) -> None:
        with self._forgiving(), self._transaction() as connection:
            rows = ((maker, subject, _packed(array)) for subject, array in arrays.items())
            connection.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?, ?)", rows)
            if connection.execute(_BYTES_IN_USE).fetchone()[0] > STORING.cache_bytes:
                connection.execute("DELETE FROM arrays WHERE rowid < (SELECT avg(rowid) FROM arrays)")

    def keep_only(self, subjects: Collection[str]) -> None:
        with self._forgiving(), self._transaction() as connection:
            held = connection.execute("SELECT rowid, subject FROM arrays").fetchall()
            connection.executemany("DELETE FROM arrays WHERE rowid = ?", [r[:1] for r in held if r[1] not in subjects])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if self._file:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._file or ":memory:", _WAIT_SECONDS)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute(_TABLE)
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if "locked" not in str(error):
                advice = "Each start is slower until POINTUQ_CACHE names a folder that may be written"
                warn("cache-unusable", f"{self._file}: the cache cannot be used ({error}). {advice}")
        except sqlite3.DatabaseError:  # it is damaged, so the next write begins a new one
            with suppress(OSError):
                if self._file:
                    self._file.unlink()


def _packed(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return sealed(file.getvalue())

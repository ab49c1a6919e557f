"""The store's SQLite file: transactions on it, and noticing that someone else has changed or replaced it.

Each transaction opens the file afresh. A connection that stayed open would go on reading a file that `mv` has
replaced, would take the new file's journal for its own, and after `cp` would trust pages that it had cached.
"""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from pointuq_edge.errors import StoreError
from pointuq_edge.runtime.store import schema
from pointuq_edge.runtime.store.blobs import ChecksumError

_WAIT_SECONDS = 30  # for another process's transaction
_CACHE_WAIT_SECONDS = 0.5  # the same, when only the cache is at stake
# The full check reads the whole file. Past this size, we rely on the checksums of what is read.
_LARGEST_CHECKED_BYTES = 32 * 2**20
# Two writes within one tick of the file system's clock leave the same times on the file. FAT's tick is 2 s.
_TICK_SECONDS, _COARSE_TICK_SECONDS = 0.05, 2.5
_RESCUE = "`pointuq-edge merge THIS.db --store NEW.db` makes a sound copy"
_log = logging.getLogger(__name__)


class StoreBusy(StoreError):
    """Another process is in the middle of writing the store."""


class StoreDamaged(StoreError):
    """The file is not a sound store, and will not be until someone changes it."""


class FileState(NamedTuple):
    inode: tuple[int, int]
    size: int
    times_ns: tuple[int, int]


class Revision(NamedTuple):
    """Differs after any change to the store. `token` is drawn anew by each write, and format 1 has none."""

    file: FileState | None
    token: int | None


def default_store() -> Path:
    return Path(os.environ.get("POINTUQ_STORE") or user_data_path("pointuq-edge", appauthor=False) / "store.db")


class Database:
    """A missing or empty file reads as an empty store, and only a change creates it. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self._file = self.path.absolute()  # the program may change its folder later
        self._memory = _empty_store() if str(path) == ":memory:" else None
        self._memory_lock = threading.RLock()
        self._sound: FileState | None = None  # when the integrity check last passed, or we last wrote
        self._readable: tuple[int, int] | None = None  # the inode whose scans were found sound
        self._seen: Revision | None = None
        self._seen_at, self._settled = 0.0, False

    @contextmanager
    def reading(self, wait: bool = True) -> Iterator[sqlite3.Connection]:
        """One consistent view, in the current format. Without `wait`, a busy store raises `StoreBusy` at once."""
        with self._reporting():
            if self._memory is not None or self._file_state() is not None:
                with self._transaction(_WAIT_SECONDS if wait else 0, writes=False) as connection:
                    if found := self._format(connection, writing=False):
                        schema.view_as_current(connection, found)
                        yield connection
                        return
            with closing(_empty_store()) as connection:
                yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes reach the disk, or none. An older store is upgraded with them."""
        with self._reporting():
            if self._memory is None:
                self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._transaction(_WAIT_SECONDS, writes=True, create=True) as connection:
                file, found = self._file_state(), self._format(connection, writing=True)
                before = Revision(file, _token(connection) if found == schema.FORMAT else None)
                schema.upgrade(connection, found)
                changes = connection.total_changes
                yield connection
                if connection.total_changes > changes:
                    connection.execute("UPDATE revision SET token = random()")
                token = _token(connection)
            self._wrote(before, token)

    @contextmanager
    def caching(self, wait: bool) -> Iterator[sqlite3.Connection]:
        """A write to the cache alone. It neither creates the store nor upgrades it."""
        with self._reporting():
            with self._transaction(_CACHE_WAIT_SECONDS if wait else 0, writes=True) as connection:
                if not (found := self._format(connection, writing=True)):
                    raise StoreBusy(f"{self.path}: the store is being replaced. Try again.")
                schema.view_as_current(connection, found)
                before = self.revision(connection)
                connection.execute(schema.CACHE_TABLE)
                yield connection
            self._wrote(before, before.token)

    def revision(self, connection: sqlite3.Connection) -> Revision:
        return Revision(self._file_state(), _token(connection))

    def acknowledge(self, revision: Revision | None) -> None:
        """The caller has taken in the store as it was at this revision."""
        self._seen, self._seen_at, self._settled = revision, time.monotonic(), False

    def changed_elsewhere(self, wait: bool) -> bool:
        """Since the last `acknowledge`, and not through this object. It mostly costs one `stat`."""
        if self._seen is None or self._memory is not None:
            return self._seen is None
        try:
            file = self._file_state()
        except OSError:
            return True
        if file != self._seen.file:
            # `cp` empties a file before it fills it.
            return file is None or file.size > 0 or abs(time.time() - file.times_ns[1] / 1e9) > _COARSE_TICK_SECONDS
        if self._settled or file is None:
            return False
        tick = _TICK_SECONDS if file.times_ns[0] % 10**9 else _COARSE_TICK_SECONDS
        settled = time.monotonic() > self._seen_at + tick
        with self.reading(wait) as connection:
            if self.revision(connection) != self._seen:
                return True
        self._settled = settled
        return False

    def was_replaced(self) -> bool:
        """Whether the path names another file than at the last `acknowledge`."""
        with self._reporting():
            old, new = self._seen and self._seen.file, self._file_state()
        return bool(old and new and old.inode != new.inode)

    def check_structure(self, connection: sqlite3.Connection) -> None:
        if (fault := _fault(connection)) is not None:
            raise self.damaged(fault)

    def damaged(self, cause: object) -> StoreDamaged:
        return StoreDamaged(
            f"{self.path}: the store is damaged, or is not a store ({cause}). "
            "Restore it from a copy, or name another with --store."
        )

    def close(self) -> None:
        if self._memory is not None:
            with self._memory_lock:
                self._memory.close()

    @contextmanager
    def _transaction(self, timeout: float, writes: bool, create: bool = False) -> Iterator[sqlite3.Connection]:
        if self._memory is not None:
            with self._memory_lock, self._memory as connection:
                connection.execute("BEGIN")
                yield connection
            return
        # With mode=rw, SQLite falls back to reading if the file is read-only.
        address = f"{self._file.as_uri()}?mode={'rwc' if create else 'rw'}"
        opened = sqlite3.connect(address, timeout=timeout, isolation_level=None, uri=True)
        with closing(opened) as connection:  # closing rolls back
            connection.execute("PRAGMA temp_store = MEMORY")
            if writes:
                connection.execute("PRAGMA synchronous = EXTRA")  # it syncs the folder too, against a power cut
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection
            if writes:
                connection.commit()

    def _format(self, connection: sqlite3.Connection, writing: bool) -> int:
        """0 for an empty file. Raises unless the store is ours and sound."""
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
            raise self.damaged("it is another program's database")
        if (found := connection.execute("PRAGMA user_version").fetchone()[0]) > schema.FORMAT:
            raise StoreDamaged(
                f"{self.path}: the store has format {found}, and this release reads up to {schema.FORMAT}. "
                "Upgrade pointuq-edge."
            )
        if (file := self._file_state()) is not None:
            self._require_sound(connection, file, writing)
        return max(found, 1)

    def _require_sound(self, connection: sqlite3.Connection, file: FileState, writing: bool) -> None:
        """A reader checks each file once. A writer also checks after anyone else wrote, as it could spread damage."""
        if file.size % connection.execute("PRAGMA page_size").fetchone()[0]:
            raise self.damaged("it is cut short")
        if file.size > _LARGEST_CHECKED_BYTES or (file == self._sound if writing else file.inode == self._readable):
            return
        if (fault := _fault(connection)) is None:
            self._sound = file
        elif any(_fault(connection, table) for table in schema.tables_beside_cache(connection)):
            raise self.damaged(fault)
        elif writing:
            raise StoreDamaged(f"{self.path}: the store's cache is damaged, so it takes no changes. {_RESCUE}")
        else:
            _log.warning("%s: the store's cache is damaged, though its scans are sound. %s", self.path, _RESCUE)
        self._readable = file.inode

    def _wrote(self, before: Revision, token: int | None) -> None:
        file = self._sound = self._file_state()
        if before.file is not None and (file is None or file.inode != before.file.inode):
            self._sound = None
            raise StoreError(f"{self.path}: the store was replaced or deleted during this change. Make it again.")
        if before == self._seen:
            self.acknowledge(Revision(file, token))

    def _file_state(self) -> FileState | None:
        if self._memory is not None:
            return None
        try:
            status = self._file.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return FileState((status.st_dev, status.st_ino), status.st_size, (status.st_mtime_ns, status.st_ctime_ns))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            # A table, a column, or their text.
            if str(error).startswith(("no such", "Could not decode", "user-defined function")):
                raise self.damaged(error) from error
            raise (StoreBusy if "locked" in str(error) else StoreError)(
                f"{self.path}: the store cannot be used ({error}). "
                "Check the path, its permissions and the free space, and that no other program holds it."
            ) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError, ChecksumError) as error:
            raise self.damaged(error) from error


def _empty_store() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    schema.upgrade(connection, 0)
    connection.execute("DELETE FROM revision")
    return connection


def _fault(connection: sqlite3.Connection, table: str | None = None) -> str | None:
    """What SQLite's integrity check finds wrong with one table, or with the whole file."""
    try:
        verdict = connection.execute(f"PRAGMA main.integrity_check({table or 1})").fetchone()[0]
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]


def _token(connection: sqlite3.Connection) -> int | None:
    return connection.execute("SELECT max(token) FROM revision").fetchone()[0]

"""The store's SQLite file: transactions on it, and noticing that someone else has changed or replaced it.

Each transaction opens the file afresh. A connection that stayed open would go on reading a file that `mv` has
replaced, and after `cp` would trust pages that it had cached.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from pointuq_edge.config.storing import STORING
from pointuq_edge.errors import StoreError
from pointuq_edge.files import locked
from pointuq_edge.runtime.store import drafts, journal, schema

IN_MEMORY = Path(":memory:")
# Two writes within one tick of the file system's clock leave the same times on the file. FAT's tick is 2 s.
_TICK_SECONDS, _COARSE_TICK_SECONDS = 0.05, 2.5


class StoreBusy(StoreError):
    """Another process is in the middle of writing the store."""


class StoreDamaged(StoreError):
    """The file is not a sound store, or is gone, and will stay so until someone changes it."""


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
    """A file that was never there reads as an empty store, and only a change creates it. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self.file = self.path.absolute()  # the program may change its folder later
        self._memory = _empty_store() if path == IN_MEMORY else None
        self._memory_lock = threading.RLock()
        self._sound: FileState | None = None  # when the file last passed its checks, or we last wrote it
        self._seen: Revision | None = None
        self._seen_at, self._settled = 0.0, False

    @contextmanager
    def reading(self, wait: bool = True) -> Iterator[sqlite3.Connection]:
        """One consistent view, in the current format. Without `wait`, a busy store raises `StoreBusy` at once."""
        with self._reporting(), ExitStack() as stack:
            if self._memory is not None:
                stack.enter_context(self._memory_lock)
                yield self._memory
                return
            if (file := self._file_state()) is not None:
                connection = stack.enter_context(journal.read_only(self.file, file, wait))
                if found := self._checked_format(connection, file):
                    schema.view_as_current(connection, found)
                    yield connection
                    return
            if self._sound is not None:
                raise StoreDamaged(
                    f"{self.path}: the store was deleted or emptied while in use. "
                    "Put it back, `restore` a backup, or start the program again to begin a new one."
                )
            yield stack.enter_context(closing(_empty_store()))

    @contextmanager
    def writing(self, compact: bool = False, afresh: bool = False) -> Iterator[sqlite3.Connection]:
        """All of the block's changes reach the disk, or none. An older store is upgraded with them.

        `compact` leaves no free space in the file. `afresh` starts from an empty store, whatever the file holds.
        """
        if self._memory is not None:
            with self._reporting(), self._memory_lock, self._memory as connection:
                connection.execute("BEGIN")
                yield connection
            return
        with self._reporting(), ExitStack() as stack:
            target = self.file.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(target.parent))
            live, before = (None, Revision(self._file_state(), None)) if afresh else self._hold(stack)
            if live is None or compact or drafts.suits(target, live):
                connection = stack.enter_context(drafts.draft_of(target))
                if live is not None:
                    with self.reading() as current:
                        current.backup(connection)
                connection.execute("BEGIN")
            else:
                connection = live
            schema.upgrade(connection)
            unchanged = connection.total_changes
            yield connection
            if connection.total_changes == unchanged and not afresh and not (compact and live):
                return

            connection.execute(f"UPDATE revision SET token = random(), tally = {schema.TALLY}")
            token = self.revision(connection).token
            if connection is not live:
                connection.commit()
            if compact:
                connection.execute("VACUUM")
            # `cp` heeds no lock. A change that outgrew SQLite's memory has touched the file itself.
            if self._file_state() != before.file and not (connection is live and journal.is_in_force(target)):
                raise StoreError(f"{self.path}: the store was replaced or deleted during this change. Make it again.")
            if connection is live:
                connection.commit()
            else:
                drafts.publish(connection, target, live)
            self._sound = self._file_state()
            if before == self._seen:
                self.acknowledge(Revision(self._sound, token))

    def check(self) -> None:
        """Read everything, and raise if any of it is damaged."""
        with self.reading() as connection:
            schema.check_structure(connection, schema.format_of(connection))
            journal.check_contents(connection)

    def revision(self, connection: sqlite3.Connection) -> Revision:
        return Revision(self._file_state(), connection.execute("SELECT max(token) FROM revision").fetchone()[0])

    def acknowledge(self, revision: Revision | None) -> None:
        """The caller has taken in the store as it was at this revision."""
        self._seen, self._seen_at, self._settled = revision, time.monotonic(), False

    def changed_elsewhere(self, wait: bool) -> bool:
        """Since the last `acknowledge`, and not through this object. It mostly costs one `stat`."""
        try:
            file = self._file_state()
        except OSError:
            return True
        if self._seen is None or file != self._seen.file:
            return True
        if self._settled or file is None:
            return False
        tick = _TICK_SECONDS if file.times_ns[0] % 10**9 else _COARSE_TICK_SECONDS
        settled = time.monotonic() > self._seen_at + tick
        with self.reading(wait) as connection:
            if self.revision(connection) != self._seen:
                return True
        self._settled = settled
        return False

    def damaged(self, cause: object) -> StoreDamaged:
        return StoreDamaged(
            f"{self.path}: the store is damaged, or is not a store ({cause}). "
            "`pointuq-edge restore BACKUP.db` replaces it, and --store names another."
        )

    def close(self) -> None:
        if self._memory is not None:
            with self._memory_lock:
                self._memory.close()

    def _checked_format(self, connection: sqlite3.Connection, file: FileState) -> int:
        """0 for an empty file. Raises unless the store is ours and sound."""
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
            raise self.damaged("it is another program's database")
        if (found := schema.format_of(connection)) > schema.FORMAT:
            raise StoreError(
                f"{self.path}: the store has format {found}, and this release reads up to {schema.FORMAT}. "
                "Upgrade pointuq-edge."
            )
        if file != self._sound:
            page = connection.execute("PRAGMA page_size").fetchone()[0]
            if file.size % page and not journal.journal_of(self.file).exists():
                raise sqlite3.DatabaseError("it is cut short")
            if file.size <= STORING.small_bytes:
                schema.check_structure(connection, found)
            self._sound = file
        return found

    def _hold(self, stack: ExitStack) -> tuple[sqlite3.Connection | None, Revision]:
        """A transaction on the file, if there is one, which keeps other programs from writing it."""
        live = None
        if (file := self._file_state()) is not None:
            journal.drop_stray_journal(self.file, file)
            live = stack.enter_context(journal.connect(self.file, "mode=rw"))
            live.execute("PRAGMA synchronous = EXTRA")  # it syncs the folder too, against a power cut
            live.execute("PRAGMA cache_spill = 65536")  # pages. Unless a change has more, only its commit writes
            live.execute("BEGIN IMMEDIATE")
            file = self._file_state()
        with self.reading() as current:
            return live, self.revision(current)._replace(file=file)

    def _file_state(self) -> FileState | None:
        """None if there is no file, or an empty one."""
        if self._memory is None:
            with suppress(FileNotFoundError, NotADirectoryError):
                if (status := self.file.stat()).st_size:
                    times = status.st_mtime_ns, status.st_ctime_ns
                    return FileState((status.st_dev, status.st_ino), status.st_size, times)
        return None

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
        except journal.DAMAGE as error:
            raise self.damaged(error) from error


def _empty_store() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    schema.upgrade(connection)
    return connection

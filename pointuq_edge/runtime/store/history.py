"""Every change keeps the entries that it replaced, and their scans stay in the file, so that it can be undone."""

import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone

from pointuq_edge.config.storing import STORING
from pointuq_edge.runtime.store.entries import NAME, SCAN, Entry, select

_ABSENT = -1  # as `changed_ns`: there was no such entry
_ROW = ", ".join("?" * len(Entry._fields))


@dataclass(frozen=True)
class Change:
    number: int
    time: datetime
    summary: str  # such as "forget 'mug'"


class Edit:
    """The writes of one change, within a transaction."""

    def __init__(self, connection: sqlite3.Connection, number: int | None = None) -> None:
        self.connection, self.now = connection, time.time_ns()
        self._number = number or connection.execute("SELECT coalesce(max(number), 0) + 1 FROM history").fetchone()[0]

    def put(self, entry: Entry) -> None:
        """With the time that it has."""
        if entry == (held := self._held(entry)):
            return
        self.connection.execute(f"INSERT OR IGNORE INTO replaced VALUES ({_ROW}, ?)", (*held, self._number))
        if entry.changed_ns == _ABSENT:
            self.connection.execute("DELETE FROM entries WHERE kind = ? AND id = ?", entry[:2])
        else:
            self.connection.execute(f"INSERT OR REPLACE INTO entries VALUES ({_ROW})", entry)

    def set(self, entry: Entry) -> None:
        """As of now. On a robot that woke up in 1970, a change still comes after the state that it changes."""
        held = self._held(entry)
        if entry._replace(changed_ns=held.changed_ns) != held:
            self.put(entry._replace(changed_ns=max(self.now, held.changed_ns + 1)))

    def forget(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.set(entry.forgotten())

    def go_back_to(self, entries: Iterable[Entry]) -> None:
        """What returns is newer than its removal, so it outlasts a merge. What leaves takes nothing from others."""
        for entry in entries:
            if entry.name is None or self._held(entry).changed_ns == _ABSENT:
                self.put(entry)
            else:
                self.set(entry)

    def record(self, summary: str) -> None:
        """If it changed anything. The oldest change then leaves the history, and so do those that were undone."""
        if self.connection.execute("SELECT 1 FROM replaced WHERE change = ?", [self._number]).fetchone():
            self.connection.execute("INSERT INTO history VALUES (?, ?, ?, 0)", (self._number, self.now, summary))
            latest = f"SELECT number FROM history WHERE NOT undone ORDER BY number DESC LIMIT {STORING.changes}"
            self.connection.execute(f"DELETE FROM history WHERE number NOT IN ({latest})")
            dropped = "FROM replaced WHERE change NOT IN (SELECT number FROM history)"
            contents = self.connection.execute(f"SELECT content {dropped}").fetchall()
            self.connection.execute(f"DELETE {dropped}")
            _drop_unused(self.connection, contents)

    def _held(self, entry: Entry) -> Entry:
        return next(iter(select(self.connection, "kind = ? AND id = ?", *entry[:2])), absent(entry))


def absent(entry: Entry) -> Entry:
    """To be put in its place, so that no trace of it stays."""
    return Entry(entry.kind, entry.id, None, _ABSENT)


def changes(connection: sqlite3.Connection, undone: bool = False) -> list[Change]:
    """The latest first."""
    query = "SELECT number, time_ns, summary FROM history WHERE undone = ? ORDER BY number DESC"
    return [
        Change(number, datetime.fromtimestamp(time_ns // 10**9, timezone.utc), summary)
        for number, time_ns, summary in connection.execute(query, [undone])
    ]


def reverse(connection: sqlite3.Connection, change: Change) -> None:
    """Undo it, or redo it if it was undone: its entries change places with those that it replaced."""
    rows = connection.execute("SELECT * FROM replaced WHERE change = ?", [change.number]).fetchall()
    connection.execute("DELETE FROM replaced WHERE change = ?", [change.number])
    Edit(connection, change.number).go_back_to(Entry._make(row[:-1]) for row in rows)
    connection.execute("UPDATE history SET undone = NOT undone WHERE number = ?", [change.number])


def erase(connection: sqlite3.Connection) -> None:
    """Drop the history, the scans that only it held, and what was kept under the names of classes that are gone."""
    connection.execute("DELETE FROM history")
    connection.execute("DELETE FROM replaced")
    _drop_unused(connection, connection.execute("SELECT content FROM scans").fetchall())
    enrolled = {entry.name for entry in select(connection, "kind IN (?, ?)", SCAN, NAME)}
    left = [each[:2] for each in select(connection, "kind NOT IN (?, ?)", SCAN, NAME) if each.owner not in enrolled]
    connection.executemany("DELETE FROM entries WHERE kind = ? AND id = ?", left)


def _drop_unused(connection: sqlite3.Connection, contents: list[tuple[str]]) -> None:
    users = "SELECT 1 FROM entries WHERE content = :key UNION ALL SELECT 1 FROM replaced WHERE content = :key"
    statement = f"DELETE FROM scans WHERE content = :key AND NOT EXISTS ({users})"
    connection.executemany(statement, ({"key": content} for (content,) in contents if content))

"""The enrolled scans, and a cache of what each model makes of them."""

import hashlib
import re
import sqlite3
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pointuq_edge.clouds.cloud import Cloud
from pointuq_edge.errors import StoreError
from pointuq_edge.geometry.cleaning import usable_rows
from pointuq_edge.runtime.database import Database

KEPT_POINTS = 4096
# A robot with no battery for its clock wakes up in 1970. A change still comes after the state that it changes.
_TICK = "changed_ns = max(:now, changed_ns + 1)"
_State = tuple[str | None, int]  # a scan's class, or None if it was forgotten, and when that was set


@dataclass(frozen=True)
class KeptScan:
    id: str
    source: str
    points: np.ndarray  # (≤ 4096, 3) float64, in metres, in the sensor's frame
    colours: np.ndarray | None

    @staticmethod
    def of(cloud: Cloud, source: str) -> "KeptScan":
        """The id covers all of the scan's usable points, and does not depend on their order."""
        rows = usable_rows(cloud.points)
        points = cloud.points[rows].astype("<f8")
        colours = None if cloud.colours is None else cloud.colours[rows[:KEPT_POINTS]]
        return KeptScan(hashlib.sha256(points.tobytes()).hexdigest(), source, points[:KEPT_POINTS].copy(), colours)


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = Database(path)

    def close(self) -> None:
        self._database.close()

    def outside_changes(self) -> object:
        """A value that differs after another process has written to the store."""
        return self._database.read("PRAGMA data_version")

    def scan_counts(self) -> dict[str, int]:
        query = "SELECT class, count(*) FROM scans WHERE class IS NOT NULL GROUP BY class ORDER BY class"
        return dict(self._database.read(query))

    def members(self) -> dict[str, str]:
        """Each class's scan ids, joined by commas: a cheap way to see which classes have changed."""
        return dict(
            self._database.read("SELECT class, group_concat(id) FROM scans WHERE class IS NOT NULL GROUP BY class")
        )

    def sources(self, name: str) -> dict[str, str]:
        """The class's scan ids, each with where it came from."""
        self._require(name)
        return dict(self._database.read("SELECT id, source FROM scans WHERE class = ? ORDER BY source, id", name))

    def find(self, name: str, scan: str) -> str:
        """The id of the class's one scan that has this source, or whose id starts so."""
        sources = self.sources(name)
        found = [
            id_
            for id_, source in sources.items()
            if source == str(Path(scan)) or (len(scan) >= 4 and id_.startswith(scan))
        ]
        if len(found) != 1:
            raise StoreError(
                f"{self.path}: {len(found)} scans of {name!r} match {scan!r}. "
                "Give an id from the list that `pointuq-edge classes NAME` prints."
            )
        return found[0]

    def vectors(self, name: str, model: str) -> dict[str, np.ndarray | None]:
        """The class's scan ids, each with its cached vector, or None if this model has not seen it."""
        rows = self._database.read(
            "SELECT id, vector FROM scans LEFT JOIN features ON scan = id AND model = ? WHERE class = ? ORDER BY id",
            model,
            name,
        )
        return {scan: None if vector is None else self._unpack(vector, "<f4") for scan, vector in rows}

    def points(self, scan: str) -> np.ndarray | None:
        """None if the scan has been forgotten since its id was read."""
        rows = self._database.read("SELECT points FROM scans WHERE id = ? AND class IS NOT NULL", scan)
        return self._unpack(rows[0][0], "<f8").reshape(-1, 3) if rows else None

    def add(self, scans: Sequence[tuple[str, KeptScan]], vectors: np.ndarray, model: str) -> list[bool]:
        """Keep every (class name, scan) with its vector, or none of them. Says which scans were new."""
        for name, _ in scans:
            _check_name(name)
        self._refuse_two_names(scans)
        with self._database.transaction() as connection:
            added = [self._insert(connection, name, scan) for name, scan in scans]
            _cache(connection, {scan.id: vector for (_, scan), vector in zip(scans, vectors, strict=True)}, model)
        return added

    def cache(self, vectors: Mapping[str, np.ndarray], model: str) -> None:
        with self._database.transaction() as connection:
            _cache(connection, vectors, model)

    def forget(self, name: str, scan: str | None = None) -> int:
        """Remove a class, or only its scan with this id, and say how many scans went."""
        self._require(name)
        chosen, values = (
            "class = :name AND id = coalesce(:scan, id)",
            {"name": name, "scan": scan, "now": time.time_ns()},
        )
        with self._database.transaction() as connection:
            connection.execute(f"DELETE FROM features WHERE scan IN (SELECT id FROM scans WHERE {chosen})", values)
            cleared = "class = NULL, source = NULL, points = NULL, colours = NULL"
            return connection.execute(f"UPDATE scans SET {cleared}, {_TICK} WHERE {chosen}", values).rowcount

    def rename(self, old: str, new: str) -> None:
        self._require(old)
        _check_name(new)
        with self._database.transaction() as connection:
            if new != old and self._has(new):
                raise StoreError(f"{self.path}: {new!r} is already enrolled. Forget it first, or pick another name.")
            values = {"old": old, "new": new, "now": time.time_ns()}
            connection.execute(f"UPDATE scans SET class = :new, {_TICK} WHERE class = :old", values)

    def merge(self, other: "Store") -> dict[str, int]:
        """Take each scan's latest state from either store. Counts the scans added, renamed and removed here.

        Keeping the later of two states is commutative and idempotent, so neither order nor repeats matter.
        """
        changes = {"added": 0, "renamed": 0, "removed": 0}
        theirs = other._states()
        with self._database.transaction() as connection:
            ours = self._states()
            for scan in sorted(
                scan for scan in theirs if scan not in ours or _order(theirs[scan]) > _order(ours[scan])
            ):
                row = other._whole_row(scan)
                connection.execute("INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?)", row)
                was, now = ours.get(scan, (None, 0))[0], row[1]
                if now is None:
                    connection.execute("DELETE FROM features WHERE scan = ?", [scan])
                if was != now:
                    changes["added" if was is None else "removed" if now is None else "renamed"] += 1
        return changes

    def check(self) -> None:
        """Read everything, and raise if any of it is damaged."""
        self._database.check_integrity()
        for scan in self._states():
            self._whole_row(scan)

    def _states(self) -> dict[str, _State]:
        return {row[0]: row[1:] for row in self._database.read("SELECT id, class, changed_ns FROM scans")}

    def _whole_row(self, scan: str) -> tuple:
        (row,) = self._database.read(
            "SELECT id, class, changed_ns, source, points, colours FROM scans WHERE id = ?", scan
        )
        for blob in (blob for blob in row[4:] if blob is not None):
            self._unpack(blob, "u1")
        return row

    def _has(self, name: str) -> bool:
        return _is_name(name) and bool(self._database.read("SELECT 1 FROM scans WHERE class = ? LIMIT 1", name))

    def _require(self, name: str) -> None:
        if not self._has(name):
            raise StoreError(f"{self.path}: {name!r} is not enrolled. `pointuq-edge classes` lists what is.")

    @staticmethod
    def _refuse_two_names(scans: Sequence[tuple[str, KeptScan]]) -> None:
        names: dict[str, str] = {}
        for name, scan in scans:
            if (first := names.setdefault(scan.id, name)) != name:
                raise StoreError(f"{scan.source}: this scan is given as both {first!r} and {name!r}. Remove one.")

    @staticmethod
    def _insert(connection: sqlite3.Connection, name: str, scan: KeptScan) -> bool:
        known = connection.execute("SELECT class, changed_ns FROM scans WHERE id = ?", [scan.id]).fetchone()
        holder, changed_ns = known or (None, 0)
        if holder == name:
            return False
        if holder is not None:
            raise StoreError(
                f"{scan.source}: this scan is already enrolled as {holder!r}. "
                f"To make it {name!r}, rename or forget {holder!r}."
            )
        colours = None if scan.colours is None else _pack(scan.colours, "u1")
        # A file's name need not be valid Unicode, but SQLite's text must.
        source = scan.source.encode(errors="backslashreplace").decode()
        connection.execute(
            "INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?)",
            [scan.id, name, max(time.time_ns(), changed_ns + 1), source, _pack(scan.points, "<f8"), colours],
        )
        return True

    def _unpack(self, blob: object, dtype: str) -> np.ndarray:
        if not isinstance(blob, bytes) or blob[:4] != _checksum(blob[4:]):
            raise self._database.damaged("a scan does not match its checksum")
        return np.frombuffer(blob[4:], dtype)


def _order(state: _State) -> tuple[int, str]:
    return state[1], state[0] or ""


def _is_name(name: object) -> bool:
    return isinstance(name, str) and bool(name.strip()) and not re.search("[\ud800-\udfff]", name)


def _check_name(name: object) -> None:
    if not _is_name(name):
        raise StoreError(f"{name!r} cannot name a class. Give Unicode text that is not blank.")


def _cache(connection: sqlite3.Connection, vectors: Mapping[str, np.ndarray], model: str) -> None:
    rows = [(scan, model, _pack(vector, "<f4")) for scan, vector in vectors.items()]
    connection.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", rows)


def _pack(array: np.ndarray, dtype: str) -> bytes:
    """SQLite checks its own structure but not our bytes, so each array carries a checksum."""
    data = array.astype(dtype).tobytes()
    return _checksum(data) + data


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")

"""The enrolled and the rejected scans, the classes that rest on a name, and a cache of the scans' cues."""

import logging
import shlex
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import StoreError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.names import StoredName
from pointuq_edge.runtime.store import cache
from pointuq_edge.runtime.store.blobs import pack, unpack
from pointuq_edge.runtime.store.cache import Tables
from pointuq_edge.runtime.store.database import Database, Revision
from pointuq_edge.runtime.store.merging import MergeReport, Offer
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan, erase, new_id, same_scan, with_shape

# A robot with no battery for its clock wakes up in 1970. A change still comes after the state that it changes.
_TICK = "changed_ns = max(:now, changed_ns + 1)"
_NAME_CLEARED = f"class = NULL, description = NULL, encoder = NULL, vector = NULL, {_TICK}"
SHOWN_ID = 12  # how many digits of a scan id people see
_EARLIEST_NS = 1_704_067_200 * 10**9  # 2024, before any store was written
_log = logging.getLogger(__name__)


class Listing(NamedTuple):
    """The store at one moment, without its bulk."""

    revision: Revision
    members: dict[str, dict[str, str]]  # by class, or REJECTED: its scans' ids in order, each with its content
    instances: dict[str, bool]  # True for an instance and False for a kind. It lacks a class of which nobody has said
    names: dict[str, StoredName]


class Added(NamedTuple):
    """What became of a scan that was given to `add`."""

    id: str
    name: str
    source: str
    was: str | None  # the class that held it until now, or REJECTED
    gained_colour: bool

    @property
    def is_new(self) -> bool:
        return self.was != self.name


class Store:
    """Names are as `class_name` spells them. Wherever a class's scans are meant, REJECTED may stand for the name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = Database(path)
        self._warned_of_clock = False

    def close(self) -> None:
        self.database.close()

    def listing(self, only: Collection[str] | None = None, wait: bool = True) -> Listing:
        """With `only`, the members of those classes alone are listed."""
        query, members = "SELECT class, id, content FROM scans WHERE class", defaultdict[str, dict[str, str]](dict)
        with self.database.reading(wait) as connection:
            revision = self.database.revision(connection)  # first, since `cp` heeds no lock
            if only is None:
                rows = connection.execute(f"{query} IS NOT NULL").fetchall()
            else:
                rows = [row for name in only for row in connection.execute(f"{query} = ?", [name])]
            for name, scan_id, content in sorted(rows):
                members[name][scan_id] = content
            return Listing(revision, dict(members), _instances(connection), _names(connection))

    def scan_counts(self) -> dict[str, int]:
        """By class, in order. One that rests on its name alone has 0."""
        rows = "SELECT class, 1 AS scans FROM scans UNION ALL SELECT class, 0 FROM names"
        query = f"SELECT class, sum(scans) FROM ({rows}) WHERE class != '' GROUP BY class ORDER BY class"
        with self.database.reading() as connection:
            return dict(connection.execute(query))

    def instances(self) -> list[str]:
        query = "SELECT name FROM classes WHERE instance > 0 AND name IN (SELECT class FROM scans) ORDER BY name"
        with self.database.reading() as connection:
            return [name for (name,) in connection.execute(query)]

    def sources(self, name: str) -> dict[str, str]:
        """The class's scan ids, each with where it came from."""
        with self.database.reading() as connection:
            return self._sources(connection, name)

    def observations(self, name: str) -> Iterator[tuple[str, Observation]]:
        """By id, in the order of `sources`. Each is read when it is asked for."""
        ids, contents = self.sources(name), self.listing([name]).members.get(name, {})
        found = ((scan_id, self.scans([contents[scan_id]])) for scan_id in ids if scan_id in contents)
        return ((scan_id, scan.observation()) for scan_id, scans in found for scan in scans.values())

    def scans(self, contents: Iterable[str], wait: bool = True) -> dict[str, StoredScan]:
        """By content. Any that have been forgotten meanwhile are left out."""
        with self.database.reading(wait) as connection:
            return {content: scan for content in contents if (scan := StoredScan.read(connection, content))}

    def cached(self, key: str, contents: Iterable[str], wait: bool = True) -> tuple[dict[str, np.ndarray], int]:
        """The tables that the cache has of these scans, and how many more are damaged."""
        with self.database.reading(wait) as connection:
            return cache.read(connection, key, contents)

    def cache(self, key: str, tables: Tables, wait: bool = True) -> None:
        with self.database.caching(wait) as connection:
            cache.write(connection, key, tables)

    def add(
        self, classes: Mapping[str, Sequence[StoredScan]], instance: bool | None, cues: Mapping[str, Tables]
    ) -> list[Added]:
        """Keep all of the scans, with their `cues` by cache key, or none. `instance` None leaves a class as it is."""
        added: list[Added] = []
        given: dict[str, str] = {}
        with self._changing() as (connection, now):
            for name, scans in classes.items():
                is_new = not _has_scans(connection, name)
                if is_new and not scans:
                    raise StoreError(f"{self.path}: {name!r} has no scans yet. Give at least one.")
                if name != REJECTED and (instance is not None or is_new):
                    _set_instance(connection, name, instance, now)
                added += [_place(connection, name, scan, given, now) for scan in scans]
            for key, tables in cues.items():
                cache.write(connection, key, tables)
        return added

    def add_name(self, name: str, kept: StoredName) -> None:
        """It replaces any that the class had."""
        vector = None if kept.vector is None else pack(kept.vector, "<f4")
        with self._changing() as (connection, now):
            connection.execute(f"UPDATE names SET {_NAME_CLEARED} WHERE class = :name", {"name": name, "now": now})
            known = connection.execute("SELECT class, changed_ns FROM names WHERE id = ?", [kept.id]).fetchone()
            holder, changed_ns = known or (None, 0)
            if holder is not None:
                raise StoreError(f"{self.path}: the name {kept.id!r} is already enrolled as {holder!r}. Rename that.")
            row = [kept.id, name, max(now, changed_ns + 1), kept.description, kept.encoder, vector]
            connection.execute("INSERT OR REPLACE INTO names VALUES (?, ?, ?, ?, ?, ?)", row)

    def forget(self, name: str, scan: str | None = None) -> int:
        """Remove a class, or only its scan with this source or this start of an id, and say how many scans went."""
        # Asked first, so that a mistake does not create the file.
        if not self.sources(name) and name == REJECTED and scan is None:
            return 0
        with self._changing() as (connection, now):
            sources = self._sources(connection, name)
            chosen = list(sources) if scan is None else [self._find(name, sources, scan)]
            if scan is None:
                connection.execute(f"UPDATE names SET {_NAME_CLEARED} WHERE class = :name", {"name": name, "now": now})
            for scan_id in chosen:
                (changed_ns,) = connection.execute("SELECT changed_ns FROM scans WHERE id = ?", [scan_id]).fetchone()
                erase(connection, scan_id, max(now, changed_ns + 1))
        return len(chosen)

    def rename(self, old: str, new: str) -> None:
        self.sources(old)  # so that a mistake does not create the file
        with self._changing() as (connection, now):
            self._require(connection, old)
            if new != old and _has(connection, new):
                raise StoreError(
                    f"{self.path}: {new!r} is already enrolled. Pick another name, or rename that class first."
                )
            _set_instance(connection, new, _instances(connection).get(old), now)
            values = {"old": old, "new": new, "now": now}
            for table in ("scans", "names"):
                connection.execute(f"UPDATE {table} SET class = :new, {_TICK} WHERE class = :old", values)

    def offer(self) -> Offer:
        """What this store has for a merge into another."""
        offer = Offer(self.database)
        if early := sum(state.changed_ns < _EARLIEST_NS for state in offer.scans):
            _log.warning(
                "%s: %d of its scans were changed while the clock was not set, as in 1970. Where both stores "
                "changed the same scan, such a change loses. Set that robot's clock",
                *(self.path, early),
            )
        return offer

    def wanted(self, offer: Offer) -> list[str]:
        with self.database.reading() as connection:
            return offer.wanted_by(connection)

    def merge(self, offer: Offer, cues: Mapping[str, Tables]) -> MergeReport:
        with self._changing() as (connection, _):
            report = offer.merge_into(connection)
            for key, tables in cues.items():
                cache.write(connection, key, tables)
        return report

    def check(self) -> None:
        """Read everything but the cache, and raise if any of it is damaged."""
        with self.database.reading() as connection:
            self.database.check_structure(connection)
            _names(connection)
            for (content,) in connection.execute("SELECT content FROM scans WHERE class IS NOT NULL").fetchall():
                StoredScan.read(connection, content)

    @contextmanager
    def _changing(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """A transaction, and the time in nanoseconds."""
        with self.database.writing() as connection:
            yield connection, (now := time.time_ns())
        if now < _EARLIEST_NS and not self._warned_of_clock:
            self._warned_of_clock = True
            _log.warning(
                "%s: this machine's clock says %d. The change is kept, but in a merge it loses to another robot's "
                "change to the same scan. Set the clock",
                *(self.path, time.gmtime(now // 10**9).tm_year),
            )

    def _sources(self, connection: sqlite3.Connection, name: str) -> dict[str, str]:
        self._require(connection, name)
        return dict(connection.execute("SELECT id, source FROM scans WHERE class = ? ORDER BY source, id", [name]))

    def _require(self, connection: sqlite3.Connection, name: str) -> None:
        if name != REJECTED and not _has(connection, name):
            raise StoreError(f"{self.path}: {name!r} is not enrolled. `pointuq-edge classes` lists what is.")

    def _find(self, name: str, sources: Mapping[str, str], scan: str) -> str:
        found = [
            scan_id
            for scan_id, source in sources.items()
            if source == str(Path(scan)) or (len(scan) >= 4 and scan_id.startswith(scan))
        ]
        if len(found) != 1:
            scans, listed = ("rejected scans", "--rejected") if name == REJECTED else (f"scans of {name!r}", "NAME")
            raise StoreError(
                f"{self.path}: {len(found)} {scans} match {scan!r}. "
                f"Give an id from the list that `pointuq-edge classes {listed}` prints."
            )
        return found[0]


def forget_command(name: str, scan_id: str) -> str:
    """What to type to remove one scan, and not its class."""
    scan = ["--scan", scan_id[:SHOWN_ID]]
    return shlex.join(["pointuq-edge", "forget", *([*scan, "--", name] if name.startswith("-") else [name, *scan])])


def _place(connection: sqlite3.Connection, name: str, scan: StoredScan, given: dict[str, str], now: int) -> Added:
    """`given` has the class of each scan that this transaction has placed so far, by id."""
    twins = with_shape(connection, scan.shape)
    held = same_scan([state for state in twins if state.name == name], scan.look) or same_scan(twins, scan.look)
    scan_id, was = (held.id, held.name) if held else (new_id(twins, scan.shape, scan.look), None)
    if (first := given.setdefault(scan_id, name)) != name:
        raise StoreError(f"{scan.source}: this scan is given as both {first!r} and {name!r}. Remove one.")
    if was and name and was != name:
        raise StoreError(
            f"{scan.source}: this scan is already enrolled as {was!r}. To make it {name!r}, first remove it there: "
            + forget_command(was, scan_id)
        )
    changed_ns = now if held is None else held.changed_ns if was == name else max(now, held.changed_ns + 1)
    gains = held is not None and was is not None and scan.detail > held.detail
    if was is None or gains:
        scan.write(connection, scan_id, name, changed_ns)
    elif was != name:
        connection.execute("UPDATE scans SET class = ?, changed_ns = ? WHERE id = ?", (name, changed_ns, scan_id))
    return Added(scan_id, name, scan.source, was, gains)


def _set_instance(connection: sqlite3.Connection, name: str, instance: bool | None, now: int) -> None:
    """None leaves no record, so in a merge it yields to a robot where someone chose."""
    held = connection.execute("SELECT instance, changed_ns FROM classes WHERE name = ?", [name]).fetchone()
    if instance is not None or (held and held[0]):
        row = name, {True: 1, None: 0, False: -1}[instance], max(now, held[1] + 1 if held else 0)
        connection.execute("INSERT OR REPLACE INTO classes VALUES (?, ?, ?)", row)


def _instances(connection: sqlite3.Connection) -> dict[str, bool]:
    return {name: said > 0 for name, said in connection.execute("SELECT name, instance FROM classes WHERE instance")}


def _names(connection: sqlite3.Connection) -> dict[str, StoredName]:
    """By class. Where a merge has left a class two, the later one counts."""
    query = "SELECT class, id, description, encoder, vector FROM names WHERE class IS NOT NULL ORDER BY changed_ns, id"
    return {
        name: StoredName(key, description, encoder, None if vector is None else unpack(vector, "<f4"))
        for name, key, description, encoder, vector in connection.execute(query)
    }


def _has_scans(connection: sqlite3.Connection, name: str) -> bool:
    return connection.execute("SELECT 1 FROM scans WHERE class = ?", [name]).fetchone() is not None


def _has(connection: sqlite3.Connection, name: str) -> bool:
    named = connection.execute("SELECT 1 FROM names WHERE class = ?", [name]).fetchone()
    return named is not None or _has_scans(connection, name)

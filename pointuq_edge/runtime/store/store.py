"""What a robot has been taught, and each way to change it."""

import shlex
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import StoreError
from pointuq_edge.files import cache_folder
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.names import StoredName, folded
from pointuq_edge.runtime.store import backups, history, merging
from pointuq_edge.runtime.store.cache import Cache
from pointuq_edge.runtime.store.database import IN_MEMORY, Database, Revision
from pointuq_edge.runtime.store.entries import (
    CHOICE,
    NAME,
    PICK,
    PLACEMENT,
    SCAN,
    Entry,
    Place,
    StoredClass,
    by_class,
    read_class,
    same_scan,
    select,
    with_free_id,
)
from pointuq_edge.runtime.store.history import Change, Edit
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan

SHOWN_ID = 12  # how many digits of a scan id people see
EARLIEST_NS = 1_704_067_200 * 10**9  # 2024, before any store was written
Placements = Mapping[str, Place]  # by a scan's `content`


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
        self.path, self.database = path, Database(path)
        self.cache = Cache(None if path == IN_MEMORY else cache_folder() / "scans" / "arrays.db")

    @staticmethod
    def existing(path: Path) -> "Store":
        if not (file := path.expanduser()).is_file() or not file.stat().st_size:
            raise StoreError(f"{path}: there is no store here. Check the path.")
        return Store(path)

    def close(self) -> None:
        self.database.close()

    def listing(
        self, only: Collection[str] | None = None, wait: bool = True
    ) -> tuple[Revision, dict[str, StoredClass]]:
        """The classes at one moment, or `only` those of them, without the bulk of their scans."""
        with self.database.reading(wait) as connection:
            revision = self.database.revision(connection)  # first, since `cp` heeds no lock
            if only is None:
                return revision, by_class(select(connection, "class IS NOT NULL"))
            return revision, {name: held for name in only if (held := read_class(connection, name))}

    def revision(self) -> str:
        with self.database.reading(wait=False) as connection:
            latest = connection.execute(
                "SELECT number, time_ns FROM history WHERE NOT undone ORDER BY 1 DESC"
            ).fetchone()
            return f"{zlib.crc32(repr((self.database.revision(connection), latest)).encode()):08x}"

    def entries(self) -> list[Entry]:
        with self.database.reading() as connection:
            return select(connection)

    def scan_counts(self) -> dict[str, int]:
        """By class, in order. One that rests on its name alone has 0."""
        query = "SELECT class, sum(kind = ?) FROM entries WHERE class != '' AND kind IN (?, ?) GROUP BY 1 ORDER BY 1"
        with self.database.reading() as connection:
            return dict(connection.execute(query, (SCAN, SCAN, NAME)))

    def instances(self) -> list[str]:
        return [name for name, held in self.listing()[1].items() if held.instance and held.scans]

    def held(self, name: str) -> StoredClass:
        """One class, with its scans, picks and placements. Raises if it is not enrolled."""
        with self.database.reading() as connection:
            return self._require(connection, name)

    def sources(self, name: str) -> dict[str, str]:
        """The class's scan ids in the order of their enrollment, each with where it came from."""
        return {scan.id: scan.value for scan in self.held(name).scans}

    def observations(self, name: str) -> Iterator[tuple[str, Observation]]:
        """By id, in the order of `sources`. Each is read when it is asked for."""
        return ((entry.id, scan.observation()) for entry in self.held(name).scans for scan in self.scans([entry]))

    def scans(self, entries: Iterable[Entry], wait: bool = True) -> list[StoredScan]:
        """Any that have left the file meanwhile are left out."""
        with self.database.reading(wait) as connection:
            return [scan for entry in entries if (scan := StoredScan.read(connection, entry))]

    def add(
        self,
        classes: Mapping[str, Sequence[StoredScan]],
        instance: bool | None,
        placements: Placements | None = None,
        move: bool = False,
    ) -> list[Added]:
        """Keep all of the scans, or none. `placements` may be of any scans of these classes, old or new."""
        added: list[Added] = []
        given: dict[str, str] = {}
        with self._changing(_summary_of_adding(classes, instance), classes) as edit:
            for name, scans in classes.items():
                held = read_class(edit.connection, name)
                if not held.scans:
                    if not scans:
                        raise StoreError(f"{self.path}: {name!r} has no scans yet. Give at least one.")
                    edit.forget(held.of_kind(PICK, PLACEMENT))  # their frame went with the scans that it once had
                if instance is not None:
                    edit.set(Entry.of_class(CHOICE, name, "", instance=bool(instance)))
                start = max([edit.now, *(scan.enrolled_ns + 1 for scan in held.scans)])
                added += [_add_scan(edit, scan, name, moment, given, move) for moment, scan in enumerate(scans, start)]
                _place(edit, name, placements)
        return added

    def add_name(self, name: str, kept: StoredName) -> None:
        """It replaces any that the class had."""
        with self._changing(f"enroll the name {name!r}", [name]) as edit:
            for holder in select(edit.connection, "kind = ? AND id = ? AND class != ?", NAME, kept.id, name):
                raise StoreError(
                    f"{self.path}: the name {kept.id!r} is already enrolled as {holder.name!r}. Rename that."
                )
            edit.forget(read_class(edit.connection, name).of_kind(NAME))
            edit.set(Entry(NAME, kept.id, name, 0, kept.to_json()))

    def add_pick(self, name: str, pick: str, pose: np.ndarray, placements: Placements | None = None) -> None:
        """A (4, 4) pose in the model's frame, which `placements` may fix. It replaces a pick of the same name."""
        with self._changing(f"add the pick {pick!r} to {name!r}") as edit:
            if not self._require(edit.connection, name).scans:
                raise StoreError(f"{self.path}: {name!r} has no scans, and so no model to pick. Enroll some first.")
            _place(edit, name, placements)
            frame = read_class(edit.connection, name).frame
            if any(place.frame != frame for place in (placements or {}).values()):
                raise StoreError(f"{self.path}: the model of {name!r} has changed meanwhile. Try again.")
            edit.set(Entry.of_class(PICK, name, pick, pose=pose.tolist(), frame=frame))

    def remove_pick(self, name: str, pick: str) -> None:
        with self._changing(f"remove the pick {pick!r} of {name!r}") as edit:
            if pick not in (held := self._require(edit.connection, name)).picks:
                raise StoreError(f"{self.path}: {name!r} has no pick {pick!r}. It has {list(held.picks) or 'none'}.")
            edit.forget(entry for entry in held.of_kind(PICK) if entry.key == pick)

    def forget(self, name: str, scan: str | None = None, placements: Placements | None = None) -> int:
        """Remove a class, or only its scan with this source or this start of an id, and say how many scans went.

        Whether it is an instance is remembered, for when it is taught again. `placements` hold the frame of the rest.
        """
        what = "the rejected scans" if name == REJECTED else repr(name)
        with self._changing(f"forget {what}" if scan is None else f"forget a scan of {what}") as edit:
            held = self._require(edit.connection, name)
            if scan is None:
                edit.forget(held.of_kind(SCAN, NAME, PICK, PLACEMENT))
                return len(held.scans)
            chosen = self._find(name, held, scan)
            edit.forget([chosen, *(entry for entry in held.of_kind(PLACEMENT) if entry.key == chosen.shape)])
            _place(edit, name, placements)
            return 1

    def rename(self, old: str, new: str) -> None:
        with self._changing(f"rename {old!r} to {new!r}", [new]) as edit:
            held = self._require(edit.connection, old)
            if new == old:
                return
            if left_over := read_class(edit.connection, new):
                raise StoreError(
                    f"{self.path}: {new!r} is already enrolled. Pick another name, or rename that class first."
                )
            edit.forget([*left_over.entries, *held.of_kind(CHOICE, PICK, PLACEMENT)])
            for entry in held.in_frame():
                edit.set(entry.moved(new))

    def merge(self, other: "Store", theirs: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        """`theirs` are the other store's entries. Returns ours as they were, and those that were taken."""
        with self._changing(f"merge {str(other.path)!r}") as edit:
            taken = merging.taken_from(theirs, ours := select(edit.connection))
            _copy_scans(other, taken, edit.connection)
            for entry in taken:
                edit.put(entry)
        return ours, taken

    def history(self) -> list[Change]:
        with self.database.reading() as connection:
            return history.changes(connection)

    def undo(self, redo: bool = False) -> Change:
        with self.database.writing() as connection:
            if not (changes := history.changes(connection, undone=redo)):
                advice = "`pointuq-edge history` lists what can be undone."
                raise StoreError(f"{self.path}: there is nothing to {'redo' if redo else 'undo'}. {advice}")
            history.reverse(connection, change := changes[-1 if redo else 0])
        return change

    def erase_history(self) -> None:
        with self.database.writing(compact=True) as connection:
            history.erase(connection)
            kept = {entry.content for entry in select(connection)}
        self.cache.keep_only(kept)

    def backup(self, target: Path) -> None:
        backups.write_backup(self.database, target)

    def restore(self, path: Path) -> None:
        """One change, after which the classes are those of the backup. It also replaces a damaged store."""
        backup = Store.existing(path)
        backup.database.check()
        theirs = {entry[:2]: entry for entry in backup.entries()}
        with self._changing(f"restore {str(path)!r}", afresh=backups.set_aside_if_damaged(self.database)) as edit:
            _copy_scans(backup, theirs.values(), edit.connection)
            later = [history.absent(entry) for entry in select(edit.connection) if entry[:2] not in theirs]
            edit.go_back_to([*later, *theirs.values()])

    @contextmanager
    def _changing(self, summary: str, names: Iterable[str] = (), afresh: bool = False) -> Iterator[Edit]:
        """A transaction that the history records. Those of `names` that it brings in have their spelling queried."""
        with self.database.writing(afresh=afresh) as connection:
            new = [name for name in names if name != REJECTED and not read_class(connection, name)]
            yield (edit := Edit(connection))
            edit.record(summary)
            query = "SELECT DISTINCT class FROM entries WHERE class != '' AND kind IN (?, ?)"
            enrolled = [name for (name,) in connection.execute(query, (SCAN, NAME))] if new else []
        query_spelling(new, enrolled)
        if edit.now < EARLIEST_NS:
            warn(
                "clock-unset",
                f"{self.path}: this machine's clock says {time.gmtime(edit.now // 10**9).tm_year}. The change is kept, "
                "but in a merge it loses to another robot's change to the same scan. Set the clock",
            )

    def _require(self, connection: sqlite3.Connection, name: str) -> StoredClass:
        if not (held := read_class(connection, name)) and name != REJECTED:
            raise StoreError(f"{self.path}: {name!r} is not enrolled. `pointuq-edge classes` lists what is.")
        return held

    def _find(self, name: str, held: StoredClass, scan: str) -> Entry:
        found = [
            each
            for each in held.scans
            if each.value == str(Path(scan)) or (len(scan) >= 4 and each.id.startswith(scan))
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


def query_spelling(new: Iterable[str], enrolled: Iterable[str]) -> None:
    spellings: dict[str, list[str]] = {}
    for name in enrolled:
        spellings.setdefault(folded(name), []).append(name)
    for name in new:
        for other in (each for each in spellings.get(folded(name), []) if each != name):
            warn(
                "similar-name",
                f"{name!r} is a new class beside {other!r}. If they are one thing, give them one name",
            )


def _add_scan(edit: Edit, scan: StoredScan, name: str, enrolled_ns: int, given: dict[str, str], move: bool) -> Added:
    """`given` has the class of each scan that this transaction has added so far, by id."""
    entry, twins = scan.entry(name, enrolled_ns), select(edit.connection, "shape = ?", scan.shape)
    held = same_scan([twin for twin in twins if twin.name == name], entry.look) or same_scan(twins, entry.look)
    entry, was = (entry._replace(id=held.id), held.name) if held else (with_free_id(entry, twins), None)
    if (first := given.setdefault(entry.id, name)) != name:
        raise StoreError(f"{scan.source}: this scan is given as both {first!r} and {name!r}. Remove one.")
    if was and name and was != name and not move:
        raise StoreError(
            f"{scan.source}: this scan is already enrolled as {was!r}. To make it {name!r}, first remove it there: "
            + forget_command(was, entry.id)
        )
    kept = entry if held is None or was is None else held.filled_from(entry)
    if kept.content == scan.content:
        scan.write(edit.connection)
    if was == name:
        edit.put(kept)  # more detail is no new word on its class, so its time stays
    else:
        edit.set(kept._replace(name=name, enrolled_ns=enrolled_ns))
    gained_colour = held is not None and was is not None and kept.detail[:2] != held.detail[:2]
    return Added(entry.id, name, scan.source, was, gained_colour)


def _place(edit: Edit, name: str, placements: Placements | None) -> None:
    if placements:
        held = read_class(edit.connection, name)
        for scan in (scan for scan in held.scans if scan.content in placements):
            edit.set(Entry.of_class(PLACEMENT, name, scan.shape, **placements[scan.content].to_json()))


def _copy_scans(other: Store, entries: Iterable[Entry], connection: sqlite3.Connection) -> None:
    """Those that we lack. A few are read at a time, as the other store's own robot may want to write it."""
    query = "SELECT 1 FROM scans WHERE content = ?"
    lacking = [each for each in entries if each.content and not connection.execute(query, [each.content]).fetchone()]
    for start in range(0, len(lacking), 64):
        if len(scans := other.scans(wanted := lacking[start : start + 64])) < len(wanted):
            raise StoreError(f"{other.path}: it changed while it was being read. Try again.")
        for scan in scans:
            scan.write(connection)


def _summary_of_adding(classes: Mapping[str, Sequence[StoredScan]], instance: bool | None) -> str:
    count = sum(map(len, classes.values()))
    scans = "a scan" if count == 1 else f"{count} scans"
    names = ", ".join(map(repr, classes)) if len(classes) <= 3 else f"{len(classes)} classes"
    if not count:
        return f"make {names} {'an instance' if instance else 'a kind'}"
    return f"reject {scans}" if REJECTED in classes else f"enroll {scans} of {names}"

"""All that a robot was taught is a set of entries, so that one rule each renames, forgets, merges and undoes them."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.runtime.names import StoredName

SCAN, NAME = "scan", "name"  # these keep their id, whatever class they are in
CHOICE, PICK, PLACEMENT = "choice", "pick", "placement"  # these belong to one class, which is part of their id
MAIN, SPARE = "", "spare"  # pieces of a model: the one that holds its frame, and the scans that are left out


class Place(NamedTuple):
    """Where a scan lies in its class's model."""

    pose: np.ndarray  # (4, 4) from the scan's frame to the model's
    piece: str  # scans of one piece are joined. For any piece but MAIN, the pose is only a guess
    frame: str  # names the model's frame

    @staticmethod
    def of(fields: dict[str, Any]) -> "Place":
        return Place(np.array(fields["pose"]), fields.get("piece", MAIN), fields["frame"])

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"pose": self.pose.tolist()}


class Entry(NamedTuple):
    kind: str
    id: str
    name: str | None  # its class. None if it was forgotten, which is remembered so that a merge does not bring it back
    changed_ns: int
    value: str = ""  # a scan's source, and for the other kinds JSON
    # Only a scan has the rest.
    shape: str = ""
    look: str = ""
    content: str = ""
    detail: str = ""  # a digit for each optional part. Of two copies of a scan, the one that sorts later is kept
    enrolled_ns: int = 0

    @staticmethod
    def of_class(kind: str, name: str, key: str, **fields: Any) -> "Entry":
        return Entry(kind, json.dumps([name, key]), name, 0, json.dumps(fields))

    @property
    def owner(self) -> str:
        """The class in its id, which a forgotten entry has too."""
        return json.loads(self.id)[0]

    @property
    def key(self) -> str:
        """Within its class: a pick's name, or the shape of the scan that is placed."""
        return json.loads(self.id)[1]

    @property
    def fields(self) -> dict[str, Any]:
        return json.loads(self.value)

    def forgotten(self) -> "Entry":
        return Entry(self.kind, self.id, None, self.changed_ns, shape=self.shape, look=self.look)

    def moved(self, name: str) -> "Entry":
        return self._replace(name=name, id=self.id if self.kind in (SCAN, NAME) else json.dumps([name, self.key]))

    def filled_from(self, other: "Entry") -> "Entry":
        """With the colours, crop, mesh and view of another copy of this scan, if that has more of them."""
        if other.detail <= self.detail:
            return self
        return self._replace(look=other.look, content=other.content, detail=other.detail)


@dataclass(frozen=True)
class StoredClass:
    """The entries of one class, or of the rejected scans. It is false unless it has scans or rests on a name."""

    entries: tuple[Entry, ...] = ()

    def __bool__(self) -> bool:
        return any(entry.kind in (SCAN, NAME) for entry in self.entries)

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind in kinds]

    @property
    def scans(self) -> list[Entry]:
        """In the order that they were enrolled."""
        return sorted(self.of_kind(SCAN), key=lambda scan: (scan.enrolled_ns, scan.id))

    @property
    def instance(self) -> bool | None:
        """True for an instance, False for a kind, and None if nobody has said."""
        return next((choice.fields["instance"] for choice in self.of_kind(CHOICE)), None)

    @property
    def named(self) -> StoredName | None:
        """Where a merge has left a class two, the later one counts."""
        if (latest := max(self.of_kind(NAME), key=lambda name: (name.changed_ns, name.id), default=None)) is None:
            return None
        description, encoder, vector = (latest.fields[field] for field in ("description", "encoder", "vector"))
        return StoredName(latest.id, description, encoder, None if vector is None else np.array(vector, np.float32))

    @property
    def frame(self) -> str:
        """Names the frame of the class's model, after the scans that began it.

        Two robots that taught one name apart have two frames, and a merge brings the poses of both. Only those
        of one frame count: that of the oldest pick, or else of the oldest placement.
        """
        posed = sorted(self.of_kind(PICK, PLACEMENT), key=lambda each: (each.kind != PICK, each.changed_ns, each.id))
        return posed[0].fields["frame"] if posed else next((scan.shape for scan in self.scans), "")

    @property
    def picks(self) -> dict[str, np.ndarray]:
        """By name: (4, 4) tool poses in the model's frame."""
        return {each.key: np.array(each.fields["pose"]) for each in self.in_frame() if each.kind == PICK}

    @cached_property
    def placements(self) -> dict[str, Place]:
        """By `content`, for the scans that have one."""
        places = {each.key: Place.of(each.fields) for each in self.in_frame() if each.kind == PLACEMENT}
        return {scan.content: places[scan.shape] for scan in self.scans if scan.shape in places}

    @cached_property
    def model_key(self) -> str:
        """A hash of all that the class's model depends on."""
        places = [place.to_json() for place in self.placements.values()]
        parts = [scan.content for scan in self.scans], [*self.placements], places, bool(self.picks)
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    def in_frame(self) -> list[Entry]:
        """All but the poses of other frames."""
        frame = self.frame
        return [each for each in self.entries if each.kind not in (PICK, PLACEMENT) or each.fields["frame"] == frame]


def select(connection: sqlite3.Connection, condition: str = "1", *values: object) -> list[Entry]:
    return list(map(Entry._make, connection.execute(f"SELECT * FROM entries WHERE {condition}", values)))


def read_class(connection: sqlite3.Connection, name: str) -> StoredClass:
    return StoredClass(tuple(sorted(select(connection, "class = ?", name))))


def by_class(entries: Sequence[Entry]) -> dict[str, StoredClass]:
    """The classes that have scans or rest on a name."""
    groups: dict[str, list[Entry]] = {}
    for entry in sorted(entries):
        if entry.name is not None:
            groups.setdefault(entry.name, []).append(entry)
    return {name: held for name in sorted(groups) if (held := StoredClass(tuple(groups[name])))}


def same_scan(twins: Sequence[Entry], look: str) -> Entry | None:
    """Among scans with the same points, the one with these colours. A scan without colours matches any."""
    matches = [twin for twin in twins if twin.look == look or not twin.look or not look]
    return min(matches, key=lambda twin: (twin.look != look, twin.id != twin.shape), default=None)


def with_free_id(scan: Entry, twins: Sequence[Entry]) -> Entry:
    """A scan's id is the hash of its points. Only if a twin has that id do its colours count too."""
    scan_id = scan.shape
    while any(twin.id == scan_id for twin in twins):
        scan_id = hashlib.sha256(f"{scan_id} {scan.look}".encode()).hexdigest()
    return scan._replace(id=scan_id)

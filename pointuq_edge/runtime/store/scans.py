"""What the store keeps of an observation. It never changes: which class it is in, an `Entry` says."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.config.storing import STORING
from pointuq_edge.geometry.cleaning import usable_rows
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.inputs.observation import Observation, Window
from pointuq_edge.runtime.store import blobs
from pointuq_edge.runtime.store.entries import SCAN, Entry

REJECTED = ""  # the class of rejected scans. No user's class can be blank
BLOBS = "points, colours, crop, mesh, view"
# The fields of an observation that say how it was seen, each with how it is made from its JSON.
_VIEW: dict[str, Callable[[Any], Any]] = {
    "camera": lambda values: Intrinsics._make(tuple(each) if isinstance(each, list) else each for each in values),
    "window": Window._make,
    "pose": np.array,
    "up": np.array,
}


class StoredScan(NamedTuple):
    source: str
    content: str  # differs whenever any of the blobs does. The cache is keyed by it
    shape: str  # a hash of all its usable points, whatever their order
    points: bytes
    colours: bytes | None
    crop: bytes | None
    mesh: bytes | None
    view: bytes | None

    @staticmethod
    def of(seen: Observation) -> "StoredScan":
        rows = usable_rows(seen.points)
        hashed = seen.points[rows] if seen.as_given is None else seen.as_given[usable_rows(seen.as_given)]
        shape, rows = hashlib.sha256(hashed.astype("<f8").tobytes()).hexdigest(), rows[: STORING.points]
        view = {field: value for field in _VIEW if (value := getattr(seen, field)) is not None}
        kept = (
            blobs.pack(seen.points[rows], "<f8"),
            None if seen.rgb is None else blobs.pack(seen.rgb[rows], "u1"),
            None if seen.crop is None else blobs.pack_crop(seen.crop),
            None if seen.mesh is None else blobs.pack_mesh(seen.mesh),
            blobs.sealed(json.dumps(view, default=lambda array: array.tolist()).encode()) if view else None,
        )
        content = hashlib.sha256(b"".join([shape.encode(), *(blob or b"-" for blob in kept)])).hexdigest()[:32]
        # A file's name need not be valid Unicode, but SQLite's text must.
        return StoredScan(seen.source.encode(errors="backslashreplace").decode(), content, shape, *kept)

    @staticmethod
    def read(connection: sqlite3.Connection, entry: Entry) -> "StoredScan | None":
        """None if it has left the file since the entry was read."""
        key = entry.content, entry.shape  # older formats can look up only the shape quickly
        if row := connection.execute(f"SELECT {BLOBS} FROM scans WHERE content = ? AND shape = ?", key).fetchone():
            check_blobs(row)
        return row and StoredScan(entry.value, *key, *row)

    def write(self, connection: sqlite3.Connection) -> None:
        connection.execute("INSERT OR IGNORE INTO scans VALUES (?, ?, ?, ?, ?, ?, ?)", self[1:])

    def entry(self, name: str, enrolled_ns: int) -> Entry:
        parts = self.colours, self.crop, self.mesh, self.view
        detail = "".join("0" if part is None else "1" for part in parts)
        look = look_of(self.colours)
        return Entry(SCAN, self.shape, name, 0, self.source, self.shape, look, self.content, detail, enrolled_ns)

    def observation(self, mesh: bool = True) -> Observation:
        """Cues come from this, and not from what was given, so that they are the same after a change of model."""
        view = {} if self.view is None else json.loads(blobs.unsealed(self.view))
        return Observation(
            blobs.unpack(self.points, "<f8").reshape(-1, 3),
            None if self.colours is None else blobs.unpack(self.colours, "u1").reshape(-1, 3),
            None if self.crop is None else blobs.unpack_crop(self.crop),
            mesh=blobs.unpack_mesh(self.mesh) if mesh and self.mesh else None,
            source=self.source,
            **{field: _VIEW[field](value) for field, value in view.items()},
        )


def check_blobs(row: tuple) -> None:
    for blob in (row[0], *(blob for blob in row[1:] if blob is not None)):
        blobs.unsealed(blob)


def look_of(colours: bytes | None) -> str:
    """A hash of the colours, which tells apart scans that have the same points."""
    return "" if colours is None else hashlib.sha256(colours).hexdigest()[:16]

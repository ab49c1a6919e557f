"""What the store keeps of an observation, and when two scans are the same scan."""

import hashlib
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.cleaning import usable_rows
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.runtime.store.blobs import pack, pack_crop, unpack, unpack_crop, unsealed

KEPT_POINTS = 4096  # eight times what the encoder samples
KEPT_PIXELS = 256  # along a crop's longer side; image models read 224
REJECTED = ""  # the class of rejected scans. No user's class can be blank
STATE_COLUMNS = "id, class, changed_ns, shape, look, content, typeof(crop) = 'blob'"


@dataclass(frozen=True)
class StoredScan:
    """A scan as the bytes of its row."""

    shape: str  # a hash of all its usable points, whatever their order
    source: str
    points: bytes
    colours: bytes | None
    crop: bytes | None

    @staticmethod
    def of(seen: Observation) -> "StoredScan":
        rows = usable_rows(seen.points)
        points = seen.points[rows]
        hashed = points if seen.as_given is None else seen.as_given[usable_rows(seen.as_given)]
        return StoredScan(
            hashlib.sha256(hashed.astype("<f8").tobytes()).hexdigest(),
            # A file's name need not be valid Unicode, but SQLite's text must.
            seen.source.encode(errors="backslashreplace").decode(),
            pack(points[:KEPT_POINTS], "<f8"),
            None if seen.rgb is None else pack(seen.rgb[rows[:KEPT_POINTS]], "u1"),
            None if seen.crop is None else pack_crop(_bounded(seen.crop)),
        )

    @staticmethod
    def read(connection: sqlite3.Connection, content: str) -> "StoredScan | None":
        """None if it has been forgotten since its `content` was read."""
        query = "SELECT shape, source, points, colours, crop FROM scans WHERE content = ? AND class IS NOT NULL"
        if (row := connection.execute(query, [content]).fetchone()) is None:
            return None
        for blob in (row[2], *(blob for blob in row[3:] if blob is not None)):
            unsealed(blob)
        return StoredScan(*row)

    @property
    def look(self) -> str:
        return look_of(self.colours)

    @property
    def content(self) -> str:
        """Differs whenever anything that cues are computed from does. The cache is keyed by it."""
        return hashlib.sha256(f"{self.shape} {self.look}".encode() + (self.crop or b"")).hexdigest()[:32]

    @property
    def detail(self) -> tuple[bool, bool]:
        return self.colours is not None, self.crop is not None

    def observation(self) -> Observation:
        """Cues come from this, and not from what was given, so that they are the same after a change of model."""
        return Observation(
            unpack(self.points, "<f8").reshape(-1, 3),
            None if self.colours is None else unpack(self.colours, "u1").reshape(-1, 3),
            None if self.crop is None else unpack_crop(self.crop),
            source=self.source,
        )

    def write(self, connection: sqlite3.Connection, scan_id: str, name: str, changed_ns: int) -> None:
        connection.execute("DELETE FROM features WHERE scan = (SELECT content FROM scans WHERE id = ?)", [scan_id])
        kept = self.source, self.points, self.colours, self.crop, self.shape, self.look, self.content
        connection.execute(
            "INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (scan_id, name, changed_ns, *kept)
        )


class ScanState(NamedTuple):
    """A row of `scans` without its bulk."""

    id: str
    name: str | None  # its class; REJECTED; or None if it was forgotten
    changed_ns: int
    shape: str
    look: str
    content: str | None
    has_crop: bool

    @property
    def detail(self) -> tuple[bool, bool]:
        """Of two copies of a scan, the one with more of this is kept."""
        return bool(self.look), bool(self.has_crop)


def look_of(colours: bytes | None) -> str:
    """A hash of the colours, which tells apart scans that have the same points."""
    return "" if colours is None else hashlib.sha256(colours).hexdigest()[:16]


def with_shape(connection: sqlite3.Connection, shape: str) -> list[ScanState]:
    rows = connection.execute(f"SELECT {STATE_COLUMNS} FROM scans WHERE shape = ?", [shape])
    return [ScanState(*row) for row in rows]


def same_scan(held: Sequence[ScanState], look: str) -> ScanState | None:
    """Among scans with the same points, the one with these colours. A scan without colours matches any."""
    matches = [state for state in held if state.look == look or not state.look or not look]
    return min(matches, key=lambda state: (state.look != look, state.id != state.shape), default=None)


def new_id(held: Sequence[ScanState], shape: str, look: str) -> str:
    """A scan's id is the hash of its points. Only if `held` has those in other colours do its own count too."""
    scan_id = shape
    while any(state.id == scan_id for state in held):
        scan_id = hashlib.sha256(f"{scan_id} {look}".encode()).hexdigest()
    return scan_id


def erase(connection: sqlite3.Connection, scan_id: str, changed_ns: int) -> None:
    """What identifies the scan stays behind with the time, so that a merge does not bring it back."""
    connection.execute("DELETE FROM features WHERE scan = (SELECT content FROM scans WHERE id = ?)", [scan_id])
    cleared = "class = NULL, source = NULL, points = NULL, colours = NULL, crop = NULL, content = NULL"
    connection.execute(f"UPDATE scans SET {cleared}, changed_ns = ? WHERE id = ?", [changed_ns, scan_id])


def _bounded(crop: ImageCrop) -> ImageCrop:
    if (scale := KEPT_PIXELS / max(crop.mask.shape)) >= 1:
        return crop
    from PIL import Image

    height, width = (max(round(scale * side), 1) for side in crop.mask.shape)
    pixels, cover = (
        np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX))
        for image in (crop.pixels, crop.mask.astype(np.float32))
    )
    # Measured against the fullest pixel, an object that is thinner than the new pixels keeps a mask.
    return ImageCrop(pixels, cover >= cover.max() / 2)

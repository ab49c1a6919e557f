"""Stored scans side by side with their ids, so that a wrong one stands out."""

import math
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from pointuq_edge.cli.writing import SHEET
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.picture.thumbnails import length_of, thumbnail
from pointuq_edge.runtime.store.store import SHOWN_ID
from pointuq_edge.runtime.stored_cues import batches

_SIDE, _CAPTION, _GAP = 160, 38, 8  # in pixels
_PER_SHEET, _LEAST_COLUMNS = 144, 6


def save_contact_sheet(scans: Iterable[tuple[str, Observation]], path: Path) -> None:
    """`scans` are (id, what is kept). If they need more sheets, those get -2, -3 and so on."""
    number = 0
    for number, tiles in enumerate(batches((_tile(*scan) for scan in scans), _PER_SHEET), 1):
        columns = min(len(tiles), max(_LEAST_COLUMNS, math.ceil(math.sqrt(len(tiles)))))
        width, height = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
        sheet = Image.new("RGB", (columns * width + _GAP, math.ceil(len(tiles) / columns) * height + _GAP), "#ddd")
        for place, tile in enumerate(tiles):
            sheet.paste(tile, (_GAP + place % columns * width, _GAP + place // columns * height))
        SHEET.write_picture(path, sheet, number)
    if not number:
        raise PointUQError(f"{path}: there are no scans to draw. `pointuq-edge classes` says which classes have some.")


def _tile(scan_id: str, seen: Observation) -> Image.Image:
    tile = Image.new("RGB", (_SIDE, _SIDE + _CAPTION), "white")
    tile.paste(ImageOps.pad(Image.fromarray(thumbnail(seen, _SIDE)), (_SIDE, _SIDE), color="white"))
    pen = ImageDraw.Draw(tile)
    pen.text((4, _SIDE + 2), scan_id[:SHOWN_ID], "black", ImageFont.load_default(16))
    pen.text((4, _SIDE + 22), f"{length_of(seen.points) * 100:.1f} cm long", "#555", ImageFont.load_default(12))
    return tile

"""Results go to stdout and all else to stderr. Names and paths are shown as text, whatever they hold."""

import codecs
import io
import json
import logging
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

_PLAIN_SIGNS = str.maketrans({"×": "x", "−": "-", "…": "...", "≥": ">=", "≤": "<="})


def spell_for_the_terminal() -> None:
    """One that lacks a character, as a serial console may, gets an escape for it, and an x for our own ×."""

    def respell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        return ascii(error.object[error.start : error.end].translate(_PLAIN_SIGNS))[1:-1], error.end

    codecs.register_error("pointuq-respell", respell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="pointuq-respell")


def show(line: str) -> None:
    print(_harmless(line))


def show_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def show_table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with each row on one line however wide, so that grep and pipes work."""
    cells = [[_harmless(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print("  ".join(padded).rstrip())


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def report_error(message: str) -> None:
    print(f"error: {_harmless(message)}", file=sys.stderr)


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        kind = "warning" if record.levelno >= logging.WARNING else "note"
        print(f"{kind}: {_harmless(record.getMessage())}", file=sys.stderr)


def _harmless(text: str) -> str:
    """Control characters are spelled out, so that a name cannot steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)

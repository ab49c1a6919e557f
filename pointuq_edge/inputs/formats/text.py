"""Tables of numbers: XYZ, PTS and CSV, as scanners, spreadsheets and people write them."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import check_point_count
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.colours import CHANNEL_NAMES, among_columns, eight_bit, unpack_colours
from pointuq_edge.remarks import warn

_NUMBER = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d*)?")
# A spreadsheet's #N/A or #DIV/0! is a damaged row, and not a comment.
_COMMENT = re.compile(r"\s*(//|#(?!N/A|[A-Z/0]+[!?]))")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# x, "X [m]", //X, pos_x and ParaView's Points:0 name a coordinate. normal_x and nx do not.
_AXIS = re.compile(r"\W*(?:(?:pos|position|point|points|coord)[ _.:]?)?([xyz]|(?<=:)[012])(?:[ _]*[\[(]?[a-z]*[\])]?)?")
# R, "Red [0-255]", color_r, CloudCompare's Rf and ParaView's RGB:0 name a channel.
_CHANNEL = re.compile(
    r"(?:(?:colou?rs?|rgba?|diffuse)[ _.:])?(red|green|blue|rgba?|[rgb]|(?<=:)[012])f?(?: *[\[(].*)?", re.I
)
_UNIT_APART = re.compile(r"\s+(?=[\[(])")

Line = tuple[int, str]  # its number, and its text


class Table(NamedTuple):
    headers: list[list[str]]  # the cells of each line above the data
    rows: list[list[str]]
    lines: list[Line]  # that the rows came from
    delimiter: str | None

    def numbers(self, columns: Iterable[int]) -> np.ndarray:
        """(N, columns), with NaN for an empty cell."""
        columns = list(columns)
        flat = [row[column].strip() for row in self.rows for column in columns]
        commas = [i for i, cell in enumerate(flat) if "," in cell]
        if commas and (any("." in cell for cell in flat) or all(_THOUSANDS.fullmatch(flat[i]) for i in commas)):
            raise ScanError(
                f"on line {self.lines[commas[0] // len(columns)][0]}, the comma in {flat[commas[0]][:30]!r} may mark "
                "decimals or thousands. Save the file with decimal points, and nothing between thousands."
            )
        values = np.empty(len(flat))
        for i, cell in enumerate(flat):
            try:
                values[i] = float(cell.replace(",", ".") or "nan")
            except ValueError:
                line = self.lines[i // len(columns)][0]
                raise ScanError(f"on line {line}, {cell[:30]!r} is not a number. Mend that line.") from None
        return values.reshape(-1, len(columns))

    @property
    def width(self) -> int:
        return _filled_width(self.rows[0])


def read_table(path: Path) -> Table:
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise ScanError("it is not UTF-8 text. Save it as UTF-8, or give it the extension of its format.")
    check_point_count(text.count("\n") - 1)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"\xa0')]
    if path.suffix.lower() == ".pts":
        lines = _without_counts(lines)
    first = next((i for i, (_, line) in enumerate(lines) if _is_data(line)), len(lines))
    data = [(number, line) for number, line in lines[first:] if not _COMMENT.match(line)]
    delimiter = _delimiter(data[0][1]) if data else None
    rows = _cells([line for _, line in data], delimiter)
    for (number, _), row in zip(data, rows, strict=True):
        if len(row) != len(rows[0]):
            raise ScanError(f"line {number} has {len(row)} values, and the first row {len(rows[0])}. Mend that line.")
    above = [_UNIT_APART.sub("", line.lstrip("#/ ")) for _, line in lines[:first]]
    return Table([_cells([line], _delimiter(line) or delimiter)[0] for line in above], rows, data, delimiter)


def read_text(path: Path) -> Cloud:
    table = read_table(path)
    names = next((names for names in reversed(table.headers) if _axes(names)), None)
    if not table.rows:
        if table.headers and names is None:
            raise ScanError("it has no rows of numbers. Save one point a line, with x, y and z.")
        return Cloud(np.empty((0, 3)))
    if names is not None:
        if max(columns := _axes(names)) >= len(table.rows[0]) or _filled_width(names) < table.width:
            raise ScanError(
                f"its header names {len(names)} columns, and its first row has {len(table.rows[0])}. "
                "Name every column, and do not use commas both between and within numbers."
            )
        return Cloud(table.numbers(columns), _named_colours(path, names, table))
    if table.width < 3:
        raise ScanError(f"its rows have {table.width} values. Save one point a line, with x, y and z.")
    if doubt := _reason_to_doubt_the_first_three(table):
        raise ScanError(f"{doubt}. Put a header above the data that names the columns x, y and z.")
    # In a PTS file, intensity comes before colour.
    extras, colours = range(3 + (path.suffix.lower() == ".pts" and table.width in (7, 10)), table.width), None
    with suppress(ScanError):  # they may be labels, or some such
        colours = among_columns(table.numbers(extras)) if len(extras) >= 3 else None
    return Cloud(table.numbers(range(3)), colours)


def _without_counts(lines: list[Line]) -> list[Line]:
    """In a PTS file, each scan starts with a line that counts its points."""
    counts = [int(line) for _, line in lines if re.fullmatch(r"\s*\d{1,30}\s*", line)]
    rest = [(number, line) for number, line in lines if not re.fullmatch(r"\s*\d{1,30}\s*", line)]
    check_point_count(sum(counts))
    if counts and sum(counts) != (found := sum(_is_data(line) for _, line in rest)):
        raise ScanError.wrong_length(sum(counts), found, "points")
    return rest


def _is_data(line: str) -> bool:
    """Mostly numbers. A damaged first row still counts, so that it is reported and not taken for a title."""
    cells = [cell for cell in _cells([line], _delimiter(line))[0] if cell.strip()]
    numbers = [bool(_NUMBER.fullmatch(cell.strip()) or _GROUPED.fullmatch(cell.strip())) for cell in cells]
    return not _COMMENT.match(line) and sum(numbers) >= 2 and (numbers[0] or numbers[1])


def _delimiter(line: str) -> str | None:
    """None is any run of white space."""
    if ";" in line:
        return ";"
    words = [word for word in line.split() if not word.endswith(",")]  # in "255, 0" the comma marks no decimals
    if "," in line and not (len(words) >= 3 and sum(bool(_NUMBER.fullmatch(word.strip('"'))) for word in words) >= 3):
        return ","
    return "\t" if "\t" in line and " " not in line.strip() else None


def _cells(lines: list[str], delimiter: str | None) -> list[list[str]]:
    if delimiter is None:
        return [line.replace('"', "").split() for line in lines]
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ScanError(f"it is malformed ({error}). Save it again as a plain table.") from error
    if len(rows) != len(lines):
        raise ScanError("a quotation mark is not closed on its line. Save it again as a plain table.")
    return rows


def _axes(names: list[str]) -> list[int]:
    """The columns that these names give to x, y and z, if they give one to each."""
    matches = [_AXIS.fullmatch(name.strip().lower()) for name in names]
    # A suffix is a unit only if something sets it apart: "x_mm" and "x [m]" are x, and "year" is not y.
    axes = [
        match[1].translate(str.maketrans("012", "xyz"))
        if match and not match.string[match.end(1) : match.end(1) + 1].isalpha()
        else None
        for match in matches
    ]
    return [axes.index(axis) for axis in "xyz"] if all(axes.count(axis) == 1 for axis in "xyz") else []


def _filled_width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def _reason_to_doubt_the_first_three(table: Table) -> str | None:
    headers, rows, width, delimiter = table.headers, table.rows, table.width, table.delimiter
    if width == 3:
        return None
    if headers and len(headers[-1]) == len(rows[0]) and delimiter is not None:
        return f"its columns are {', '.join(headers[-1])[:80]}"
    if len(rows) > 2 and [row[0].strip() for row in rows] in ([str(i + j) for i in range(len(rows))] for j in (0, 1)):
        return "its first column counts the rows"
    if delimiter == "," and width >= 6 and all(cell.strip().isdecimal() for row in rows for cell in row[1:6:2]):
        return "its commas may be decimal commas"
    return None


def _named_colours(path: Path, names: list[str], table: Table) -> np.ndarray | None:
    matches = [_CHANNEL.fullmatch(name.strip()) for name in names[: len(table.rows[0])]]
    channels = [match[1].lower() if match else "" for match in matches]
    try:
        for wanted in (*CHANNEL_NAMES, ("0", "1", "2")):
            if set(wanted) <= set(channels):
                if np.isnan(levels := table.numbers(map(channels.index, wanted))).all(axis=0).any():
                    raise ScanError("one of its columns is empty.")
                return eight_bit(levels)
        packed = [column for column, channel in enumerate(channels) if channel in ("rgb", "rgba")]
        return unpack_colours(np.nan_to_num(table.numbers(packed[:1])[:, 0])) if packed else None
    except ScanError as error:
        warn("colour-left-out", f"{path}: colour is left out: {str(error).rstrip('.')}")
        return None

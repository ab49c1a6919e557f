"""PCL's PCD format: ascii, binary and binary_compressed."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import lzf
import numpy as np

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.arrays import check_point_count, named_colours
from pointuq_edge.inputs.cloud import Cloud

_KEYWORDS = {"VERSION", "FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "VIEWPOINT", "POINTS", "DATA"}
# LZF's longest back-reference turns 3 bytes into 264.
_LZF_MAX_RATIO = 88


@dataclass(frozen=True)
class _Header:
    names: list[str]
    row: np.dtype  # its fields are numbered, since padding repeats the name "_"
    points: int
    shape: tuple[int, int] | None
    encoding: str


def read_pcd(path: Path) -> Cloud:
    header, columns = _read(path)
    fields = {name: column[:, 0] if column.shape[1] == 1 else column for name, column in columns.items()}
    points = np.stack([fields[axis] for axis in "xyz"], axis=1, dtype=np.float64)
    return Cloud(points, named_colours(fields), shape=header.shape)


def pcd_fields(path: Path) -> dict[str, np.ndarray]:
    """Each field as an (N, COUNT) array."""
    return _read(path)[1]


def _read(path: Path) -> tuple[_Header, dict[str, np.ndarray]]:
    with path.open("rb") as file:
        header = _read_header(file)
        check_point_count(header.points)
        body = file.read()
    decoders = {"ascii": _decode_ascii, "binary": _decode_binary, "binary_compressed": _decode_compressed}
    if header.encoding not in decoders:
        raise ScanError(f"its DATA is {header.encoding!r}. Save it as ascii, binary or binary_compressed.")
    if header.points == 0 and (header.encoding == "binary_compressed" or not body.strip()):
        return header, dict.fromkeys("xyz", np.empty((0, 1)))
    with library_errors():
        return header, dict(zip(header.names, decoders[header.encoding](header, body), strict=True))


def _read_header(file: BinaryIO) -> _Header:
    entries: dict[str, list[str]] = {}
    for line in file:
        words = line.decode("utf-8-sig", errors="replace").partition("#")[0].split()
        if not words:
            continue
        if words[0].upper() not in _KEYWORDS:
            raise ScanError(f"{words[0][:20]!r} does not belong in a PCD header. Check that it is a PCD file.")
        entries[words[0].upper()] = words[1:]
        if "DATA" in entries:
            break
    try:
        return _parse_header(entries)
    except KeyError as error:
        raise ScanError(f"its PCD header has no {error.args[0]} line. Copy or save the file again.") from error
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise ScanError(f"its PCD header is malformed ({error}). Copy or save the file again.") from error


def _parse_header(entries: dict[str, list[str]]) -> _Header:
    encoding = entries["DATA"][0].lower()
    names = [name.lower() for name in entries["FIELDS"]]
    counts = [int(count) for count in entries.get("COUNT", ["1"] * len(names))]
    if not len(names) == len(entries["SIZE"]) == len(entries["TYPE"]) == len(counts):
        raise ValueError("FIELDS, SIZE, TYPE and COUNT differ in length")
    if not set(entries["TYPE"]) <= {"F", "I", "U"} or min(counts) < 1:
        raise ValueError("each TYPE must be F, I or U, and each COUNT at least 1")
    if any(names.count(axis) != 1 or counts[names.index(axis)] != 1 for axis in "xyz"):
        raise ScanError(f"its fields are {' '.join(names)}. Save it with one each of x, y and z.")
    formats = [f"<{kind.lower()}{int(size)}" for kind, size in zip(entries["TYPE"], entries["SIZE"], strict=True)]
    row = np.dtype([(str(i), formats[i], (counts[i],)) for i in range(len(names))])

    claims = {int(entries["POINTS"][0])} if "POINTS" in entries else set()
    shape = None
    if "WIDTH" in entries or not claims:
        shape = int(entries.get("HEIGHT", ["1"])[0]), int(entries["WIDTH"][0])
        claims.add(shape[0] * shape[1])
    if len(claims) != 1 or min(claims) < 0:
        raise ValueError("POINTS must be WIDTH times HEIGHT, and not negative")
    return _Header(names, row, claims.pop(), shape, encoding)


def _decode_ascii(header: _Header, body: bytes) -> list[np.ndarray]:
    if not body.strip():
        raise ScanError.wrong_length(header.points, 0, "points")
    table = np.loadtxt(io.BytesIO(body), ndmin=2, comments=None)
    ends = np.cumsum([header.row[i].shape[0] for i in range(len(header.names))])
    if table.shape[1] != ends[-1]:
        raise ScanError.wrong_length(ends[-1], table.shape[1], "values a row")
    if len(table) != header.points:
        raise ScanError.wrong_length(header.points, len(table), "points")
    return np.split(table, ends[:-1], axis=1)


def _decode_binary(header: _Header, body: bytes) -> list[np.ndarray]:
    # PCL may pad the file with zeros after the last point.
    if len(body) < header.points * header.row.itemsize or body[header.points * header.row.itemsize :].strip(b"\0\r\n"):
        raise ScanError.wrong_length(header.points, len(body) // header.row.itemsize, "points")
    rows = np.frombuffer(body, header.row, header.points)
    return [rows[str(i)] for i in range(len(header.names))]


def _decode_compressed(header: _Header, body: bytes) -> list[np.ndarray]:
    if len(body) < 8:
        raise ScanError.wrong_length(header.points, 0, "points")
    packed, unpacked = struct.unpack_from("<II", body)
    if len(body) - 8 < packed:
        raise ScanError.wrong_length(packed, len(body) - 8, "compressed bytes")
    is_possible = unpacked == header.points * header.row.itemsize and unpacked <= _LZF_MAX_RATIO * packed
    data = lzf.decompress(body[8 : 8 + packed], unpacked) if is_possible else None
    if data is None or len(data) != unpacked:
        raise ScanError("its compressed data is damaged. Copy or save the file again.")
    # Compressed files hold one whole field after another.
    fields = (header.row.fields or {}).values()
    return [np.frombuffer(data, field[0], header.points, field[1] * header.points) for field in fields]

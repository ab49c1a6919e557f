"""The PLY format, ascii and binary.

trimesh refuses the binary files that PCL writes and accepts truncated ascii ones, and plyfile is GPL.
"""

import re
from array import array
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.arrays import check_point_count, named_colours
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.formats.meshes import fans
from pointuq_edge.inputs.textures import Texture, texture_image

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPES |= {np.dtype(code).name: code for code in _TYPES.values()}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_LONGEST_HEADER = 2**20  # bytes


class _List(NamedTuple):
    values: np.ndarray  # of all rows, end to end
    sizes: np.ndarray


_Columns = dict[str, Any]  # an array, or a _List


class _Property(NamedTuple):
    name: str
    declared: np.dtype
    stored: np.dtype
    length: np.dtype | None  # for a list


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_ply(path: Path, textured: bool = True) -> Cloud:
    with path.open("rb") as file, library_errors():
        end = re.search(rb"^end_header[ \t]*\r?\n", start := file.read(_LONGEST_HEADER), re.MULTILINE)
        if end is None:
            raise ScanError("it is truncated or not a PLY file: it has no end_header line. Copy or save it again.")
        header = start[: end.start()].decode("utf-8-sig", errors="replace")
        encoding, elements = _parse_header(header)
        check_point_count(sum(element.count for element in elements if element.name == "vertex"))
        file.seek(end.end())
        body = _as_doubles(elements, file.read()) if encoding == "ascii" else file.read()
        tables, at = {}, 0
        for element in elements:
            tables[element.name], at = _read_element(element, body, at)
        if body[at:].strip():
            raise ScanError("it is longer than its header says. Copy or save the file again.")

        vertices, faces = tables.get("vertex", {}), tables.get("face", {})
        if not set("xyz") <= set(vertices):
            raise ScanError("its vertices have no x, y and z. Save it with them.")
        points = np.stack([vertices[axis] for axis in "xyz"], axis=1, dtype=np.float64)
        cloud = Cloud(points, named_colours(vertices), shape=_grid_shape(tables.get("camera", {}), len(points)))
        if (polygons := faces.get("vertex_indices", faces.get("vertex_index"))) is None or not len(polygons.values):
            return cloud
        corners, owners = fans(polygons.sizes)
        mesh = replace(cloud, faces=polygons.values[corners].astype(np.int64))
        names = re.findall(r"(?mi)^comment[ \t]+TextureFile[ \t]+(.*\S)", header) if textured else []
        images = [image for name in names if (image := texture_image(path, name)) is not None]
        if images and len(images) == len(names) and (uv := _texture_places(mesh, vertices, faces, corners)) is not None:
            materials = faces.get("texnumber", np.zeros(len(polygons.sizes)))[owners]
            return replace(mesh, texture=Texture.of(uv, materials, images))
        colours = named_colours(faces) if textured and mesh.rgb is None else None
        return mesh if colours is None else replace(mesh, texture=Texture.of_faces(colours[owners]))


def _parse_header(header: str) -> tuple[str, list[_Element]]:
    encoding, elements = "", []

    def stored(name: str) -> np.dtype:
        return np.dtype(_BYTE_ORDERS[encoding] + ("f8" if encoding == "ascii" else _TYPES[name]))

    for line in header.lower().splitlines():
        match line.split():
            case ["format", encoding, _] if encoding in _BYTE_ORDERS:
                pass
            case ["element", name, count] if count.isdecimal() and encoding:
                elements.append(_Element(name, int(count)))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, np.dtype(_TYPES[kind]), stored(kind), None))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= set(_TYPES):
                elements[-1].properties.append(_Property(name, np.dtype(_TYPES[kind]), stored(kind), stored(length)))
            case [] | ["ply" | "comment" | "obj_info", *_]:
                pass
            case _:
                raise ValueError(f"its header has the line {line[:60]!r}")
    return encoding, elements


def _as_doubles(elements: list[_Element], text: bytes) -> bytes:
    """The rows of an ascii file in binary, so that one decoder serves all three encodings."""
    lines = [line for line in text.decode("latin-1").split("\n") if line.strip()]
    if (promised := sum(element.count for element in elements)) != len(lines):
        raise ScanError.wrong_length(promised, len(lines), "rows")
    values, rows = array("d"), iter(lines)
    for element in elements:
        for line in islice(rows, element.count):
            words, width = line.split(), 0
            for p in element.properties:
                width += 1 if p.length is None else 1 + int(words[width])
            # MeshLab ends the rows of faces with more values than it declares.
            if len(words) < width or (len(words) > width and element.name != "face"):
                raise ScanError.wrong_length(width, len(words), f"values in a {element.name} row")
            values.extend(map(float, words[:width]))
    return values.tobytes()


def _read_element(element: _Element, body: bytes, start: int) -> tuple[_Columns, int]:
    """The element's columns, and where the next one starts."""
    if element.count == 0 or not element.properties:
        return {p.name: _column(p, np.empty(0), []) for p in element.properties}, start
    # Nearly always each list is as long as in the first row, and the element is one block of records.
    first, end = _read_row(element, body, start, row=0)
    if (stop := start + element.count * (end - start)) <= len(body):
        layout: list[tuple] = []
        for p in element.properties:
            if p.length is None:
                layout.append((p.name, p.stored))
            else:
                layout += [(f"{p.name} length", p.length), (p.name, p.stored, first[p.name].shape)]
        records = np.frombuffer(body, np.dtype(layout), element.count, start)
        lists = [p.name for p in element.properties if p.length is not None]
        if all((records[f"{name} length"] == len(first[name])).all() for name in lists):
            sizes = {name: records[f"{name} length"] for name in lists}
            return {p.name: _column(p, records[p.name], sizes.get(p.name)) for p in element.properties}, stop
    elif all(p.length is None for p in element.properties):
        raise ScanError.wrong_length(element.count, (len(body) - start) // (end - start), f"{element.name} rows")

    rows = [first]
    while len(rows) < element.count:
        values, end = _read_row(element, body, end, len(rows))
        rows.append(values)
    return {
        p.name: _column(p, np.concatenate([row[p.name] for row in rows]), [len(row[p.name]) for row in rows])
        for p in element.properties
    }, end


def _read_row(element: _Element, body: bytes, at: int, row: int) -> tuple[dict[str, np.ndarray], int]:
    def take(dtype: np.dtype, count: int) -> np.ndarray:
        nonlocal at
        if not 0 <= count <= (len(body) - at) // dtype.itemsize:
            raise ScanError.wrong_length(element.count, row, f"{element.name} rows")
        at += count * dtype.itemsize
        return np.frombuffer(body, dtype, count, at - count * dtype.itemsize)

    values = {p.name: take(p.stored, 1 if p.length is None else int(take(p.length, 1)[0])) for p in element.properties}
    return values, at


def _column(of: _Property, values: np.ndarray, sizes: Any) -> np.ndarray | _List:
    if of.length is not None:
        return _List(values.ravel(), np.asarray(sizes))
    # An ascii file's values are all read as floats, which would make a dark colour of 0s and 1s a bright one.
    return values.clip(0, 255).astype(np.uint8) if of.declared == np.uint8 else values


def _grid_shape(camera: dict[str, np.ndarray], count: int) -> tuple[int, int] | None:
    """PCL saves an organised cloud's sides as its camera's viewport."""
    height, width = (camera.get(name, np.empty(0))[:1].sum() for name in ("viewporty", "viewportx"))
    return (int(height), int(width)) if count and height % 1 == width % 1 == 0 and height * width == count else None


def _texture_places(mesh: Cloud, vertices: _Columns, faces: _Columns, corners: np.ndarray) -> np.ndarray | None:
    """(T, 3, 2), which MeshLab writes with the faces, and BOP with the vertices."""
    if "texcoord" in faces:
        return faces["texcoord"].values.reshape(-1, 2)[corners]
    for u, v in (("texture_u", "texture_v"), ("s", "t"), ("u", "v")):
        if u in vertices and v in vertices:
            return np.stack([vertices[u], vertices[v]], axis=1)[mesh.faces]
    return None

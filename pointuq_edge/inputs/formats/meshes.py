"""OBJ, STL and OFF, through trimesh. It accepts many truncated files, so the counts are checked here."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.colours import eight_bit
from pointuq_edge.inputs.textures import Texture, material_images


def read_off(path: Path) -> Cloud:
    from trimesh.exchange.off import load_off

    # ModelNet glues the counts to the keyword, as in "OFF700 664 0".
    text = re.sub("#.*", "", _text(path))
    header = re.match(r"\s*C?N?OFF\s*(\d+)[ \t]+(\d+).*", text)
    if header is None:
        raise ScanError("it does not start with OFF and two counts. Check that it is an OFF file.")
    rows = [row for row in text[header.end() :].splitlines() if row.strip()]
    if (promised := int(header[1]) + int(header[2])) != len(rows):
        raise ScanError.wrong_length(promised, len(rows), "rows")
    mesh = _load(load_off, text.encode())
    return replace(mesh, rgb=_off_colours(rows[: int(header[1])]) if "C" in header[0].partition("OFF")[0] else None)


def read_obj(path: Path, textured: bool = True) -> Cloud:
    from trimesh.exchange.obj import load_obj

    # With its materials and texture coordinates, trimesh would split the mesh and repeat vertices.
    text = _text(path).replace("\\\n", " ")
    rows = re.findall(r"^[ \t]*(v|f|vt|usemtl|mtllib)[ \t]+([^#\n]*)", text, re.MULTILINE)
    lines, vertices = [], 0
    for kind, values in rows:
        vertices += kind == "v"
        if kind == "v":
            lines.append(f"v {_numbers(values.split())}")
        elif kind == "f":
            lines.append(f"f {_numbers([_obj_index(word, vertices) for word in values.split()])}")
    mesh = _load(load_obj, "\n".join(lines).encode(), maintain_order=True, skip_materials=True)
    if not textured or mesh.faces is None:
        return mesh
    return replace(mesh, texture=_obj_texture(path, rows, mesh))


def read_stl(path: Path) -> Cloud:
    from trimesh.exchange.stl import load_stl

    data = path.read_bytes()
    if len(data) != 84 + 50 * int.from_bytes(data[80:84], "little"):
        if b"endsolid" not in data.rstrip().rpartition(b"\n")[2].lower():
            raise ScanError("it is truncated or not an STL file. Copy or save it again.")
        text = _text(path)
        for vertex in re.findall(r"^\s*vertex\b(.*)", text, re.MULTILINE | re.IGNORECASE):
            _numbers(vertex.split())
        data = text.encode()
    return _load(load_stl, data)


def _off_colours(vertices: list[str]) -> np.ndarray | None:
    with library_errors():
        table = np.array([row.split() for row in vertices], float).reshape(len(vertices), -1)
    start = 6 if table.shape[1] >= 9 else 3  # normals come first
    return eight_bit(table[:, start : start + 3]) if table.shape[1] >= 6 else None


def _obj_texture(path: Path, rows: list[tuple[str, str]], mesh: Cloud) -> Texture | None:
    from trimesh.exchange.obj import load_obj

    used = list(dict.fromkeys(values.strip() for kind, values in rows if kind == "usemtl"))
    libraries = [values.strip() for kind, values in rows if kind == "mtllib"]
    images = material_images(path, libraries, used)
    if not images or (mesh.rgb is not None and all(image.size == 3 for image in images)):
        return None
    # A twin of the mesh, whose vertices are places in the images, is cut into triangles in the same order.
    places, twin, material, corners = ["0 0"], [], 0, 0
    with library_errors():
        for kind, values in rows:
            if kind == "usemtl":
                material = used.index(values.strip())
            elif kind == "vt":
                places.append(" ".join([*values.split(), "0"][:2]))
            elif kind == "f":
                indices = [int(f"{corner}/".split("/")[1] or 0) for corner in values.split()]
                if 0 in indices and images[material].size > 3:
                    return None
                twin += [f"v {places[index]} {material}" for index in indices]
                twin.append("f " + " ".join(str(corners + 1 + corner) for corner in range(len(indices))))
                corners += len(indices)
    loaded = _load(load_obj, "\n".join(twin).encode(), maintain_order=True, skip_materials=True)
    return Texture(loaded.points[loaded.faces], images)


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _numbers(words: list[str]) -> str:
    """On NumPy 1, trimesh stops quietly at the first word that is not a number."""
    row = " ".join(words)
    with suppress(ValueError):
        if len([float(word) for word in words]) >= 3:
            return row
    raise ScanError(f"it is malformed: {row[:60]!r} should be three numbers or more. Copy or save the file again.")


def _obj_index(corner: str, vertices_so_far: int) -> str:
    """A face corner's vertex. Negative numbers count back from the latest vertex."""
    index = corner.partition("/")[0]
    return str(vertices_so_far + 1 + int(index)) if re.fullmatch(r"-\d+", index) else index


def _load(loader: Any, data: bytes, **options: bool) -> Cloud:
    from trimesh.geometry import triangulate_quads

    with library_errors():
        loaded = loader(io.BytesIO(data), **options)
        parts = list(loaded["geometry"].values()) if "geometry" in loaded else [loaded]
        vertices = [np.asarray(part["vertices"], np.float64).reshape(len(part["vertices"]), 3) for part in parts]
        starts = np.cumsum([0, *map(len, vertices)])
        faces = [
            triangulate_quads(part["faces"]) + start
            for part, start in zip(parts, starts, strict=False)
            if len(part.get("faces", ()))
        ]
        colours = parts[0].get("vertex_colors") if len(parts) == 1 else None
        return Cloud(
            np.concatenate([np.empty((0, 3)), *vertices]),
            None if colours is None else eight_bit(np.asarray(colours)[:, :3]),
            faces=np.concatenate(faces) if faces else None,
        )

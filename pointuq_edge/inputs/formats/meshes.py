"""OBJ, STL and OFF, which trimesh would accept when truncated or malformed; and through it, glTF and STEP."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, library_errors, needs_extra
from pointuq_edge.inputs.arrays import check_point_count
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.colours import eight_bit
from pointuq_edge.inputs.textures import Texture, is_painted, material_images, named_file

_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_OBJ_UNITS = re.compile(r"(?m)^# File units = (inch|feet|millim|centim)")  # as SketchUp says it
_METRES = {"inch": 0.0254, "feet": 0.3048, "millim": 0.001, "centim": 0.01}


def fans(sizes: Any) -> tuple[np.ndarray, np.ndarray]:
    """Polygons of these sizes, laid end to end, as triangles: (T, 3) places among the corners, and (T,) polygons."""
    sizes = np.asarray(sizes, np.int64)
    counts = (sizes - 2).clip(0)
    polygons = np.repeat(np.arange(len(sizes)), counts)
    first, turn = (sizes.cumsum() - sizes)[polygons], np.arange(len(polygons)) - (counts.cumsum() - counts)[polygons]
    return np.stack([first, first + turn + 1, first + turn + 2], axis=1), polygons


def stated_unit(path: Path) -> float | None:
    """What the points that a reader gives must be multiplied by, if the file says what it was drawn in."""
    if path.suffix.lower() == ".obj":
        with path.open(errors="replace", encoding="utf-8") as file:
            return _METRES[found[1]] if (found := _OBJ_UNITS.search(file.read(500))) else None
    return 1.0 if path.suffix.lower() in (".step", ".stp") else None


def read_off(path: Path) -> Cloud:
    # ModelNet glues the counts to the keyword, as in "OFF700 664 0".
    header = re.match(r"\s*(C?)N?OFF\s*(\d+)[ \t]+(\d+).*", text := _text(path))
    if header is None:
        raise ScanError("it does not start with OFF and two counts. Check that it is an OFF file.")
    rows, count = [row for row in text[header.end() :].splitlines() if row.strip()], int(header[2])
    if (promised := count + int(header[3])) != len(rows):
        raise ScanError.wrong_length(promised, len(rows), "rows")
    with library_errors():
        table = _table(rows[:count], None if header[1] else 3)
        polygons = [[int(words[at + 1]) for at in range(int(words[0]))] for words in map(str.split, rows[count:])]
        corners = np.array([corner for polygon in polygons for corner in polygon], np.int64)
    start = 6 if table.shape[1] >= 9 else 3  # normals come first
    colours = eight_bit(table[:, start : start + 3]) if table.shape[1] >= 6 else None
    return Cloud(table[:, :3], colours, faces=corners[fans(list(map(len, polygons)))[0]] if polygons else None)


def read_stl(path: Path) -> Cloud:
    data = path.read_bytes()
    if len(data) == 84 + _STL_FACE.itemsize * int.from_bytes(data[80:84], "little"):
        corners = np.frombuffer(data, _STL_FACE, offset=84)["corners"].reshape(-1, 3)
    elif b"endsolid" in data.rstrip().rpartition(b"\n")[2].lower():
        with library_errors():
            corners = _table(re.findall(r"(?mi)^[ \t]*vertex\b(.*)", _text(path)), 3).reshape(-1, 9).reshape(-1, 3)
    else:
        raise ScanError("it is truncated or not an STL file. Copy or save it again.")
    return Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3))


def read_obj(path: Path, textured: bool = True) -> Cloud:
    rows: dict[str, list[str]] = {kind: [] for kind in ("v", "vt", "f", "usemtl", "mtllib")}
    earlier = []  # than each face: a negative index counts back from there, and the latest material is the face's
    for kind, values in re.findall(r"(?m)^[ \t]*(v|vt|f|usemtl|mtllib)[ \t]+(.*\S)", _text(path).replace("\\\n", " ")):
        rows[kind].append(values)
        if kind == "f":
            earlier.append((len(rows["v"]), len(rows["vt"]), len(rows["usemtl"])))
    with library_errors():
        table = _table(rows["v"], 6 if rows["v"] and all(len(row.split()) >= 6 for row in rows["v"]) else 3)
        colours = eight_bit(table[:, 3:]) if table.shape[1] == 6 else None
        if not rows["f"]:
            return Cloud(table[:, :3], colours)
        words = " ".join(rows["f"]).split()
        corners, polygons = fans([len(row.split()) for row in rows["f"]])
        counts = np.array(earlier)[polygons]
        faces = _obj_indices([word.partition("/")[0] for word in words], corners, counts[:, :1])
        names = list(dict.fromkeys(rows["usemtl"]))
        images = material_images(path, rows["mtllib"], names) if textured else []
        if not images or (colours is not None and all(image.size == 3 for image in images)):
            return Cloud(table[:, :3], colours, faces=faces)
        materials = np.array([names.index(name) for name in rows["usemtl"]])[(counts[:, 2] - 1).clip(0)]
        places = _obj_indices([f"{word}/".split("/")[1] or "0" for word in words], corners, counts[:, 1:2])
        if any(images[material].size > 3 for material in np.unique(materials[(places < 0).any(axis=1)])):
            return Cloud(table[:, :3], colours, faces=faces)
        uv = _table([f"{row} 0 0" for row in [*rows["vt"], "0"]], 3)[places, :2]
        return Cloud(table[:, :3], colours, faces=faces, texture=Texture.of(uv, materials, images))


def read_gltf(path: Path) -> Cloud:
    import trimesh

    class Beside(trimesh.resolvers.FilePathResolver):
        def get(self, name: str) -> bytes:
            return named_file(path.parent, name).read_bytes()

    with library_errors("Save it again without Draco or meshopt compression."):
        return from_trimesh(trimesh.load_scene(path, resolver=Beside(str(path)), process=False))


def read_step(path: Path) -> Cloud:
    """In metres, whatever it was drawn in."""
    with needs_extra("cad", f"{path}: STEP"):
        import cascadio
    import trimesh

    if b"END-ISO-10303-21" not in (data := path.read_bytes())[-1000:]:
        raise ScanError("it is truncated or not a STEP file. Copy or save it again.")
    with library_errors("Export it again as solids, or as STL."):
        if not (converted := cascadio.load(data, tol_linear=0.05, tol_angular=0.2, use_parallel=False)):
            raise ValueError("OpenCASCADE finds no shape in it")
        return from_trimesh(trimesh.load_scene(io.BytesIO(converted), "glb", process=False))


def from_trimesh(given: Any) -> Cloud:
    """A mesh, a cloud, or all the parts of a scene in their places."""
    parts = [part for part in (given.dump() if hasattr(given, "graph") else [given]) if hasattr(part, "vertices")]
    meshes = [part for part in parts if len(getattr(part, "faces", ()))]
    parts = meshes or [part for part in parts if hasattr(part, "colors")]
    points = np.concatenate([np.empty((0, 3)), *(part.vertices for part in parts)])
    painted = [part.visual.vertex_colors[:, :3] for part in parts if part.visual.kind == "vertex"]
    colours = np.concatenate(painted) if painted and sum(map(len, painted)) == len(points) else None
    if not meshes:
        return Cloud(points, colours)
    starts = np.cumsum([0, *(len(part.vertices) for part in meshes)])
    faces = np.concatenate([part.faces + start for part, start in zip(meshes, starts, strict=False)])
    uv, images = zip(*map(_material, meshes), strict=True)
    if colours is not None or not is_painted(images):
        return Cloud(points, colours, faces=faces)
    materials = np.repeat(np.arange(len(meshes)), [len(part.faces) for part in meshes])
    return Cloud(points, faces=faces, texture=Texture.of(np.concatenate(uv)[faces], materials, list(images)))


def _material(mesh: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's place in an image, and that image."""
    material = getattr(mesh.visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is not None and mesh.visual.uv is not None:
        check_point_count(image.width * image.height)
        return mesh.visual.uv, np.asarray(image.convert("RGB"))
    colour = np.full(3, 128) if material is None else material.main_color[:3]
    return np.zeros((len(mesh.vertices), 2)), np.array([[colour]], np.uint8)


def _text(path: Path) -> str:
    return re.sub("#.*", "", path.read_text("utf-8-sig", errors="replace"))


def _table(rows: list[str], width: int | None) -> np.ndarray:
    """The first `width` numbers of each row, or all of them."""
    check_point_count(len(rows))
    return np.loadtxt(rows, ndmin=2, usecols=range(width) if width else None) if rows else np.empty((0, 3))


def _obj_indices(words: list[str], corners: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    indices = np.array(list(map(int, words)), np.int64)[corners]
    return np.where(indices < 0, indices + earlier, indices - 1)

"""The colours of a mesh whose faces, and not its vertices, say what they are."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.colours import eight_bit
from pointuq_edge.inputs.formats.images import read_texture
from pointuq_edge.remarks import warn

_MTL_IMAGE = re.compile(r"(?mi)^[ \t]*map_Kd[ \t]+(?:-\w+(?:[ \t]+(?:[-+.\d]+|on|off)(?=\s))+[ \t]+)*(.*\S)")
_MTL_COLOUR = re.compile(r"(?m)^[ \t]*Kd" + r"[ \t]+(\d+\.?\d*|\.\d+)" * 3)
_is_confined = ContextVar("is_confined", default=False)


class Texture(NamedTuple):
    corners: np.ndarray  # (T, 3, 3): for each corner of each face, its u, its v, and the number of its image
    images: list[np.ndarray]  # (H, W, 3) uint8. A plain colour is an image of one pixel

    @staticmethod
    def of(uv: np.ndarray, materials: np.ndarray, images: list[np.ndarray]) -> "Texture":
        """From (T, 3, 2) places, and the (T,) numbers of the images that they lie in."""
        return Texture(np.dstack([uv, np.repeat(materials[:, None], 3, axis=1)]), images)

    @staticmethod
    def of_faces(colours: np.ndarray) -> "Texture":
        """From (T, 3) uint8, one plain colour for each face."""
        corners = np.zeros((len(colours), 3, 3))
        corners[..., 0] = (np.arange(len(colours))[:, None] + 0.5) / len(colours)
        return Texture(corners, [colours[None]])

    def colours_at(self, places: np.ndarray) -> np.ndarray:
        """(N, 3) uint8 at (N, 3) places between the corners. An image repeats, and v runs up from its bottom."""
        colours = np.zeros((len(places), 3), np.uint8)
        numbers, places = places[:, 2].round(), np.nan_to_num(places[:, :2], posinf=0, neginf=0)
        u, v = np.where((places >= 0) & (places <= 1), places, places % 1).T
        for number, image in enumerate(self.images):
            own, (height, width) = numbers == number, image.shape[:2]
            rows, columns = ((1 - v[own]) * height).astype(int), (u[own] * width).astype(int)
            colours[own] = image[rows.clip(0, height - 1), columns.clip(0, width - 1)]
        return colours


def texture_image(mesh: Path, name: str, folder: Path | None = None) -> np.ndarray | None:
    """The image that a mesh names. If that cannot be read, the mesh is still of use, so this only warns."""
    try:
        return read_texture(named_file(folder or mesh.parent, name))
    except (ScanError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        warn("colour-left-out", f"{mesh}: its texture {name} is left out, as it cannot be read ({cause})")
        return None


def material_images(mesh: Path, libraries: list[str], names: list[str]) -> list[np.ndarray]:
    """An image for each of an OBJ's materials. There are none unless all have one, and some are not plain grey."""
    found: dict[str, np.ndarray | None] = {}
    for library in (named_file(mesh.parent, name) for name in libraries if names):
        try:
            text = library.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            warn("colour-left-out", f"{mesh}: colour is left out, as {library.name} cannot be read ({error.strerror})")
            return []
        for block in re.split(r"(?m)^[ \t]*newmtl[ \t]+", text)[1:]:
            if (name := block.partition("\n")[0].strip()) not in names:
                continue
            if file := _MTL_IMAGE.search(block):
                found[name] = texture_image(mesh, file[1], library.parent)
            elif plain := _MTL_COLOUR.search(block):
                found[name] = eight_bit(np.array([[plain.groups()]], float).clip(0, 1))
    images = [image for name in names if (image := found.get(name)) is not None]
    return images if is_painted(images) and len(images) == len(names) else []


def is_painted(images: Iterable[np.ndarray]) -> bool:
    """Modellers give whatever nobody painted a grey material."""
    return any(image.size > 3 or np.ptp(image) for image in images)


@contextmanager
def confined() -> Iterator[None]:
    """For a stranger's mesh: within the block, the files that it names are looked for beside it and nowhere else."""
    token = _is_confined.set(True)
    try:
        yield
    finally:
        _is_confined.reset(token)


def named_file(folder: Path, name: str) -> Path:
    """Exporters leave the paths of the machine that they ran on."""
    named = Path(name.replace("\\", "/").replace("\0", ""))
    return folder / named if not _is_confined.get() and (folder / named).is_file() else folder / named.name

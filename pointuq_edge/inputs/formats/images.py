"""Depth, colour and mask images, from files or from a message's bytes, through Pillow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.arrays import check_point_count

DEPTH_EXTENSIONS = (".png", ".tif", ".tiff")
IMAGE_EXTENSIONS = (*DEPTH_EXTENSIONS, ".jpg", ".jpeg", ".bmp", ".webp", ".ppm")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
_DEPTH_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_COLOUR_MODES = ("RGB", "RGBA", "P", "CMYK", "YCbCr")
_MOST_MASK_COLOURS = 255


def read_depth(source: Path | bytes) -> np.ndarray:
    with _opened(source) as image:
        if image.mode not in _DEPTH_MODES:
            raise ScanError(f"it is not a 16-bit grey {image.format}. Save the raw depth, and not a picture of it.")
        return np.asarray(image)


def read_colour(source: Path | bytes, allow_grey: bool = False) -> np.ndarray:
    """(H, W, 3) uint8 RGB."""
    with _opened(source) as image:
        if image.mode not in _COLOUR_MODES and not allow_grey:
            raise ScanError("it is a grey image, and not a colour one. Give the colour camera's, or pass --no-rgb.")
        return np.asarray(image.convert("RGB"))


def read_labels(path: Path) -> np.ndarray:
    """(H, W) integers. A palette image gives its indices. In a colour image, each colour but black is one number."""
    with _opened(path) as image:
        if image.format == "JPEG":
            raise ScanError("it is a JPEG, which blurs the masks' numbers. Save masks as PNG or NPY.")
        if image.mode not in ("RGB", "RGBA", "LA"):
            return np.asarray(image).astype(np.int32)
        channels = np.asarray(image.convert("RGBA")).astype(np.int32)
    red, green, blue = np.moveaxis(channels[..., :3] * (channels[..., 3:] > 0), -1, 0)
    if np.array_equal(red, green) and np.array_equal(green, blue):
        return red if red.any() or channels[..., 3].all() else (channels[..., 3] > 0).astype(np.int32)
    colours, numbers = np.unique(red << 16 | green << 8 | blue, return_inverse=True)
    if len(colours) > _MOST_MASK_COLOURS:
        raise ScanError(f"it has {len(colours)} colours, so it is a picture. Give one flat colour or number a mask.")
    return numbers.reshape(red.shape) + int(colours[0] != 0)


def image_kind(path: Path) -> str | None:
    """One of "depth", "colour" and "grey", from its header alone. None if that cannot be read."""
    try:
        with _opened(path, verify=False) as image:
            return "depth" if image.mode in _DEPTH_MODES else "colour" if image.mode in _COLOUR_MODES else "grey"
    except (ScanError, OSError):
        return None


def resized(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    from PIL import Image

    return np.asarray(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BILINEAR))


@contextmanager
def _opened(source: Path | bytes, verify: bool = True) -> Iterator[Any]:
    from PIL import Image, UnidentifiedImageError

    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file, library_errors():
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            raise ScanError("it is truncated, or not an image that can be read. Save it as PNG.") from None
        except Image.DecompressionBombError as error:
            raise ScanError(f"it claims too many pixels ({error}). Crop it, or copy it again.") from error
        check_point_count(image.width * image.height)
        if verify and image.format == "PNG":  # decoding alone does not check the sums
            image.verify()
            image = Image.open(file, formats=_FORMATS)
        yield image

"""Depth, colour and mask images, from files or from a message's bytes. Sizes are checked before any decoding."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, library_errors, needs_extra
from pointuq_edge.inputs.arrays import check_point_count

DEPTH_EXTENSIONS = (".png", ".tif", ".tiff", ".pgm", ".pfm", ".exr")
IMAGE_EXTENSIONS = (*DEPTH_EXTENSIONS, ".jpg", ".jpeg", ".bmp", ".webp", ".ppm")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
_DEPTH_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_COLOUR_MODES = ("RGB", "RGBA", "P", "CMYK", "YCbCr")
_MOST_COLOUR_PIXELS = 256  # for each of the depth's. A phone's 12 megapixels over its 256×192 are 248


def read_depth(source: Path | bytes) -> np.ndarray:
    """(H, W), or the (H, W, 3) points of a TIFF or an EXR that holds x, y and z."""
    if isinstance(source, Path) and source.suffix.lower() == ".exr":
        return _one_channel_if_alike(_exr(source))
    if isinstance(source, Path) and source.suffix.lower() in (".tif", ".tiff") and image_kind(source) is None:
        return _one_channel_if_alike(_scientific_tiff(source))
    with _opened(source) as image:
        if image.mode not in _DEPTH_MODES:
            raise ScanError(f"it is not a 16-bit grey {image.format}. Save the raw depth, and not a picture of it.")
        codec, _, _, arguments = image.tile[0]
        if codec in ("ppm", "ppm_plain"):  # Pillow stretches a PGM's steps, until its stated maximum is 65535
            return np.rint(np.asarray(image) * (arguments[-1] / 65535)).astype(np.uint16)
        return np.asarray(image)


def read_colour(source: Path | bytes, shape: tuple[int, int] | None = None) -> list[np.ndarray]:
    """(H, W, 3) uint8 RGB for depth of this `shape`: upright, and also as it is stored if its EXIF turns it."""
    from PIL import ExifTags, ImageOps

    with _opened(source) as image:
        if image.mode not in _COLOUR_MODES:
            raise ScanError("it is a grey image, and not a colour one. Give the colour camera's, or pass --no-rgb.")
        if shape and image.width * image.height > _MOST_COLOUR_PIXELS * shape[0] * shape[1]:
            raise ScanError(f"it is {image.width}×{image.height}, far larger than the depth. Scale it down.")
        is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        return [np.asarray(each.convert("RGB")) for each in [ImageOps.exif_transpose(image), image][not is_turned :]]


def read_texture(path: Path) -> np.ndarray:
    with _opened(path) as image:
        return np.asarray(image.convert("RGB"))


def read_labels(path: Path, pixels: int) -> np.ndarray:
    """(H, W) numbers, a palette's indices among them, or (H, W, 4) colours. The frame has so many `pixels`."""
    with _opened(path) as image:
        if image.format == "JPEG":
            raise ScanError("it is a JPEG, which blurs the masks' numbers. Save masks as PNG or NPY.")
        if image.width * image.height != pixels:
            raise ScanError(
                f"it is {image.width}×{image.height}, and the frame has {pixels:,} pixels. Save it at the depth's size."
            )
        labels = np.asarray(image.convert("RGBA") if image.mode in ("RGB", "LA") else image)
        return labels != 0 if image.mode == "1" else labels


def image_kind(path: Path) -> str | None:
    """One of "depth", "colour" and "grey", from its header alone. None if Pillow cannot read that."""
    try:
        with _opened(path, verify=False) as image:
            return "depth" if image.mode in _DEPTH_MODES else "colour" if image.mode in _COLOUR_MODES else "grey"
    except (ScanError, OSError):
        return None


def resized(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    from PIL import Image

    return np.asarray(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BILINEAR))


def _exr(path: Path) -> np.ndarray:
    with needs_extra("formats", f"{path}: EXR"):
        import OpenEXR
    with library_errors():
        low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        check_point_count(int(np.prod(high.astype(np.int64) - low + 1)))
        channels = {
            name: each.pixels for name, each in OpenEXR.File(str(path), separate_channels=True).channels().items()
        }
    if {"X", "Y", "Z"} <= set(channels):
        return np.dstack([channels[axis] for axis in "XYZ"])
    # Renderers call it Z or depth, or else put it in red, alone or with copies in green and blue.
    named = [name for name in channels if name == "Z" or "depth" in name.lower()] or [n for n in channels if n != "A"]
    filled = [channels[name] for name in named if channels[name].any()] or [channels[named[0]]]
    if not all(np.array_equal(each, filled[0], equal_nan=True) for each in filled):
        raise ScanError(f"its channels {', '.join(named)} differ. Save the depth alone, or in a channel called Z.")
    return filled[0]


def _scientific_tiff(path: Path) -> np.ndarray:
    """Pillow reads neither floats of 16 or 64 bits, nor several channels of floats."""
    with needs_extra("formats", f"{path}: this kind of TIFF"):
        import tifffile
    with library_errors("Save it without compression, or as NPY."), tifffile.TiffFile(path) as file:
        page = file.pages.first
        check_point_count(page.imagewidth * page.imagelength * max(page.samplesperpixel // 4, 1))
        return page.asarray()


def _one_channel_if_alike(image: np.ndarray) -> np.ndarray:
    is_grey = image.ndim == 3 and image.shape[2] > 1 and np.array_equal(image[..., 0], image[..., 1], equal_nan=True)
    return image[..., 0] if is_grey else image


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

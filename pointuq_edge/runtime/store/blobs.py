"""Arrays and pictures as the store keeps them. SQLite checks its own structure but not these bytes, so we do."""

import io
import zlib

import numpy as np

from pointuq_edge.inputs.observation import ImageCrop


class ChecksumError(Exception):
    """A blob is not as it was written."""


def pack(array: np.ndarray, dtype: str) -> bytes:
    return _sealed(array.astype(dtype).tobytes())


def unpack(blob: object, dtype: str) -> np.ndarray:
    return np.frombuffer(unsealed(blob), dtype)


def pack_crop(crop: ImageCrop) -> bytes:
    """A PNG whose alpha channel is the mask. The colours round the object are kept under it."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(np.dstack([crop.pixels, crop.mask * np.uint8(255)])).save(file, "PNG", compress_level=2)
    return _sealed(file.getvalue())


def unpack_crop(blob: object) -> ImageCrop:
    from PIL import Image

    rgba = np.asarray(Image.open(io.BytesIO(unsealed(blob))))
    return ImageCrop(rgba[..., :3].copy(), rgba[..., 3] > 0)


def unsealed(blob: object) -> bytes:
    if not isinstance(blob, bytes) or blob[:4] != _checksum(data := blob[4:]):
        raise ChecksumError("an array does not match its checksum")
    return data


def _sealed(data: bytes) -> bytes:
    return _checksum(data) + data


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")

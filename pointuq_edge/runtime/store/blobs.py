"""Arrays, pictures and meshes as the store keeps them. SQLite does not check these bytes, so we do."""

import io
import zlib
from typing import Any

import numpy as np

from pointuq_edge.config.storing import STORING
from pointuq_edge.geometry.decimation import cluster_means, cluster_vertices
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.observation import ImageCrop
from pointuq_edge.inputs.textures import Texture


class ChecksumError(Exception):
    """A blob is not as it was written."""


def sealed(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little") + data


def unsealed(blob: object) -> bytes:
    if not isinstance(blob, bytes) or blob[:4] != zlib.crc32(data := blob[4:]).to_bytes(4, "little"):
        raise ChecksumError("an array does not match its checksum")
    return data


def pack(array: np.ndarray, dtype: str) -> bytes:
    return sealed(array.astype(dtype).tobytes())


def unpack(blob: object, dtype: str) -> np.ndarray:
    return np.frombuffer(unsealed(blob), dtype)


def pack_crop(crop: ImageCrop) -> bytes:
    """A PNG whose alpha channel is the mask. The colours round the object are kept under it."""
    from PIL import Image

    scale = STORING.crop_pixels / max(crop.mask.shape)
    cover = _shrunk(crop.mask.astype(np.float32), scale)
    # Measured against the fullest pixel, an object that is thinner than the new pixels keeps a mask.
    alpha = (cover > 0) * (cover >= cover.max() / 2) * np.uint8(255)
    Image.fromarray(np.dstack([_shrunk(crop.pixels, scale), alpha])).save(file := io.BytesIO(), "PNG", compress_level=2)
    return sealed(file.getvalue())


def unpack_crop(blob: object) -> ImageCrop:
    from PIL import Image

    rgba = np.asarray(Image.open(io.BytesIO(unsealed(blob))))
    return ImageCrop(rgba[..., :3].copy(), rgba[..., 3] > 0)


def pack_mesh(mesh: Cloud) -> bytes:
    """An NPZ, with no more faces and texels than the store keeps."""
    assert mesh.faces is not None
    finite = np.flatnonzero(np.isfinite(mesh.points).all(axis=1)[mesh.faces].all(axis=1))
    used, faces = np.unique(mesh.faces[finite], return_inverse=True)
    points, faces = mesh.points[used], faces.reshape(-1, 3)
    clusters, rows = cluster_vertices(points, faces, STORING.faces)
    arrays: dict[str, Any] = {"points": cluster_means(points, clusters).astype("<f4")}
    arrays["faces"] = clusters[faces[rows]].astype("<i4")
    if mesh.rgb is not None:
        arrays["rgb"] = cluster_means(mesh.rgb[used], clusters).round().astype(np.uint8)
    images: list[np.ndarray] = []
    if mesh.texture is not None:
        corners, images = _small_texture(mesh.texture, finite[rows])
        arrays["corners"] = corners.astype("<f4")
    np.savez_compressed(file := io.BytesIO(), *images, **arrays)
    return sealed(file.getvalue())


def unpack_mesh(blob: object) -> Cloud:
    with np.load(io.BytesIO(unsealed(blob))) as arrays:
        images = [arrays[f"arr_{number}"] for number in range(sum(key.startswith("arr_") for key in arrays))]
        texture = Texture(arrays["corners"].astype(float), images) if "corners" in arrays else None
        return Cloud(arrays["points"], arrays.get("rgb"), faces=arrays["faces"].astype(np.int64), texture=texture)


def _small_texture(texture: Texture, faces: np.ndarray) -> Texture:
    """For these faces alone. Plain colours are kept face by face, since shrinking would blend those of strangers."""
    corners = texture.corners[faces]
    if (corners == corners[:, :1]).all():
        return Texture.of_faces(texture.colours_at(corners[:, 0]))
    scale = (STORING.texels / sum(image.size // 3 for image in texture.images)) ** 0.5
    return Texture(corners, [_shrunk(image, scale) for image in texture.images])


def _shrunk(image: np.ndarray, scale: float) -> np.ndarray:
    from PIL import Image

    if scale >= 1:
        return image
    height, width = (max(round(scale * side), 1) for side in image.shape[:2])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX))

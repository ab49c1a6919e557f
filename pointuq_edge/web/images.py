"""Pictures as a browser takes them."""

import base64
import io

import numpy as np
from PIL import Image, ImageOps

from pointuq_edge.config.serving import SERVING
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.picture.thumbnails import thumbnail


def as_jpeg(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=SERVING.jpeg_quality)
    return file.getvalue()


def as_data_url(pixels: np.ndarray) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(pixels)).decode()}"


def tile(seen: Observation) -> np.ndarray:
    """(S, S, 3) uint8: the object on white."""
    side = SERVING.thumbnail_pixels
    return np.asarray(ImageOps.pad(Image.fromarray(thumbnail(seen, side, surroundings=0)), (side, side), color="white"))

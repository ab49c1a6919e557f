"""What users do today: DINOv2-small on an object's masked crop at 224 pixels, with the nearest scan and the mean."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from PIL import Image

from benchmarks.frames import load_frame
from benchmarks.picture_cache import remembering
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.maths import unit

DINOV2, _SIDE = "facebook/dinov2-small", 224
Mask = tuple[str, int]  # a frame's name, and the number of one of its masks
_frame = lru_cache(maxsize=64)(load_frame)


def anchor_scores(data_set: str, taught: Mapping[str, Sequence[Mask]], queries: Sequence[Mask]) -> np.ndarray:
    """(queries, classes) cosines, in the order of `taught`."""
    asked, columns = np.array([_embedding(data_set, *mask) for mask in queries]), []
    for masks in taught.values():
        shots = np.array([_embedding(data_set, *mask) for mask in masks])
        columns.append(((asked @ shots.T).max(axis=1) + asked @ unit(shots.mean(axis=0))) / 2)
    return np.column_stack(columns)


def masked_picture(crop: ImageCrop) -> np.ndarray:
    """The object alone, in the middle of a white square."""
    alone = Image.fromarray(np.where(crop.mask[..., None], crop.pixels, np.uint8(255)))
    width, height = (round(_SIDE * (length / max(alone.size))) for length in alone.size)
    square = Image.new("RGB", (_SIDE, _SIDE), "white")
    square.paste(alone.resize((width, height), Image.Resampling.BICUBIC), ((_SIDE - width) // 2, (_SIDE - height) // 2))
    return np.asarray(square)


@cache
def _embedding(data_set: str, name: str, number: int) -> np.ndarray:
    frame = _frame(data_set, name)
    picture = masked_picture(
        Observation.cut_from(Frame.of(frame.cloud(), Reading()), np.flatnonzero(frame.mask == number), None, None).crop
    )
    return remembering(f"{DINOV2} fp32", lambda shown: _towers().see(shown))([picture])[0]


@cache
def _towers():
    from pointuq_edge.training.towers import load_towers

    return load_towers(DINOV2, _SIDE)

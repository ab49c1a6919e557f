"""Masks, however a tool wrote them, become an (H, W) image of whole numbers or (M, H, W) booleans."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.formats.annotations import drawn_annotations

_VOID, _VOID_COLOUR = 255, 0xE0E0C0  # PASCAL VOC's outline, which many labelling tools draw too
_MANY_VALUES = 32
_NOT_MASKS = "Give one flat number or colour for each object, and 0 for none."


def as_masks(given: Any, frame: Cloud) -> np.ndarray:
    """From an array, a tensor, SAM's records, COCO's annotations, or Ultralytics' `Masks`."""
    if isinstance(given, Mapping) or (isinstance(given, list | tuple) and given and isinstance(given[0], Mapping)):
        with library_errors("Give SAM's records, or COCO's or LabelMe's annotations."):
            given = drawn_annotations(given, frame.shape)
    masks = as_array(given.data if hasattr(given, "xyn") else given)
    if masks.size == 0:
        return np.zeros((0, *(frame.shape or (1, len(frame.points)))), bool)
    masks = _on_the_grid(masks, frame)
    if masks.dtype.kind == "f":
        masks = _decided(masks)
    if masks.dtype == bool:
        return masks if masks.ndim == 3 else masks.view(np.uint8)
    if masks.min() < 0:
        raise ScanError("the masks hold negative numbers. Give 0 for no object, and number the objects from 1.")
    if masks.ndim == 2:
        return _labels(masks)
    if len(masks) == 1 and ((labels := _labels(masks[0])) % max(labels.max(), 1)).any():
        return labels  # a batch of one label image
    return masks > masks.max(axis=(1, 2), keepdims=True) // 2


def _on_the_grid(given: np.ndarray, frame: Cloud) -> np.ndarray:
    """As (H, W) or (M, H, W)."""

    def fits(sides: tuple[int, ...]) -> bool:
        return len(sides) == 2 and sides == (frame.shape or sides) and sides[0] * sides[1] == len(frame.points)

    masks = given.squeeze(1 if given.shape[1] == 1 else 0) if given.ndim == 4 and 1 in given.shape[:2] else given
    if masks.ndim == 3 and not fits(masks.shape[1:]) and fits(masks.shape[:2]):
        is_picture = masks.dtype == np.uint8 and masks.shape[2] in (3, 4)
        masks = _numbered_colours(masks) if is_picture else np.moveaxis(masks, 2, 0)
        masks = masks[0] if len(masks) == 1 else masks
    if masks.dtype.kind not in "biuf" or masks.ndim > 3 or not fits(masks.shape[-2:]):
        size = "{}×{} pixels".format(*frame.shape[::-1]) if frame.shape else f"{len(frame.points)} points and no grid"
        raise ScanError(
            f"the masks have shape {given.shape}, and the frame has {size}. Give an organised frame, with "
            "(H, W) integers or (M, H, W) booleans of its size."
        )
    return masks


def _numbered_colours(image: np.ndarray) -> np.ndarray:
    """Each colour but black is one number, from 1. A grey image keeps its levels, and a cut-out its alpha."""
    channels = image.astype(np.int32)
    alpha = channels[..., 3] if image.shape[2] == 4 else np.ones(image.shape[:2], np.int32)
    red, green, blue = np.moveaxis(channels[..., :3] * (alpha > 0)[..., None], 2, 0)
    if np.array_equal(red, green) and np.array_equal(green, blue):
        return alpha if np.ptp(alpha) and not (red % max(red.max(), 1)).any() else red
    codes = red << 16 | green << 8 | blue
    codes[codes == _VOID_COLOUR] = 0
    colours, numbers, is_thin, roughness = _regions(codes)
    if len(colours) > _MANY_VALUES and roughness > 0.2:
        raise ScanError(f"the masks have {len(colours)} colours, as a photo or a picture of depth has. {_NOT_MASKS}")
    is_kept = (colours > 0) & ~(is_thin & (is_thin.mean() > 0.5))  # what smoothing mixed at the edges is dropped
    return (np.cumsum(is_kept) * is_kept)[numbers]


def _decided(scores: np.ndarray) -> np.ndarray:
    """From whole numbers that are stored as floats, from probabilities, or from logits."""
    scores = np.nan_to_num(scores, posinf=0)
    if (scores == np.floor(scores)).all():
        return scores.astype(np.int64)
    if scores.min() < 0 < scores.max():
        return scores > 0
    is_sure = np.abs(scores - 0.5) > 0.4
    if 0.9 < scores.max() <= 1.001 and scores.min() >= 0 and is_sure.mean() > 0.7:
        return scores > 0.5
    raise ScanError(
        "the masks hold fractions, as a depth image does. Give whole numbers, or booleans such as `scores > 0.5`."
    )


def _labels(image: np.ndarray) -> np.ndarray:
    """Without the values that belong to no object: those of a soft edge, and an outline."""
    if (top := int(image.max())) <= _MANY_VALUES:
        return image
    changes = image[:, 1:] != image[:, :-1]
    is_crisp = 4 * np.count_nonzero(changes[:, 1:] & changes[:, :-1]) < np.count_nonzero(changes)
    if is_crisp and len(np.unique(image[:, 1:][changes])) <= _MANY_VALUES:
        return _without_outline(image, changes) if top == _VOID else image
    values, numbers, is_thin, roughness = _regions(image)
    is_shaded = is_thin.sum() >= 3 and is_thin.mean() > 0.5
    # A soft edge runs through many values too, but down to nothing, and on few pixels.
    is_between = is_thin & (values > 0.1 * top) & (values < 0.9 * top)
    fades = is_shaded and values[1] < 0.05 * top and is_between[numbers].mean() < 0.25
    if len(values) > _MANY_VALUES and (is_shaded or roughness > 0.2) and not fades:
        raise ScanError(f"the masks have {len(values)} values in gradients, as a depth image has. {_NOT_MASKS}")
    if is_shaded:
        solid = values[~is_thin]
        is_one_object = ((solid < 0.1 * top) | (solid > 0.9 * top)).all() and top > 127
        return np.where(image > top // 2, top, 0) if is_one_object else np.where(is_thin[numbers], 0, image)
    return _without_outline(image, changes) if top == _VOID else image


def _regions(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Its values; each pixel's place among them; which have hardly any inside; and the share of pixels at an edge."""
    around = np.pad(image, 1, "edge")
    is_edge = (image != around[:-2, 1:-1]) | (image != around[2:, 1:-1])
    is_edge |= (image != around[1:-1, :-2]) | (image != around[1:-1, 2:])
    values = np.union1d(image[is_edge], image[0, 0])
    numbers = values.searchsorted(image)
    is_thin = np.bincount(numbers[is_edge], minlength=len(values)) > 0.8 * np.bincount(numbers.ravel())
    return values, numbers, is_thin, float(is_edge.mean())


def _without_outline(image: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """255 is one if it lies along most of the other objects' edges, which an object of that number would not."""
    left, right = image[:, :-1][changes], image[:, 1:][changes]
    beyond = right[(left > 0) & (left < 128)]
    return np.where(image == _VOID, 0, image) if np.count_nonzero(beyond == _VOID) > len(beyond) / 2 else image

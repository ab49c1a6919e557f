"""A frame is given the colour image and the masks that were saved apart from it."""

from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, about_scan, unreadable_files
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.companions import colour_beside, colour_in, masks_in
from pointuq_edge.inputs.formats.images import read_colour, read_labels, resized
from pointuq_edge.inputs.formats.npy import load_npy
from pointuq_edge.inputs.registration import ALIGN_ADVICE, is_registered, warn_if_unregistered
from pointuq_edge.remarks import note, warn

_SAME_PROPORTIONS = 0.01  # ScanNet's 1296×968 and 640×480 differ by less


def in_colour(frame: Cloud, image: np.ndarray, name: str = "the colour image", is_same_lens: bool = False) -> Cloud:
    """An (H, W, 3) image of another size is scaled to fit, if the calibration or the outlines show that it does."""
    shape = frame.shape or image.shape[:2]
    if shape[0] * shape[1] != len(frame.points):
        raise ScanError(f"it is not organised, so {name} cannot be laid over it. Give a depth image or a whole frame.")
    depth = frame.points[:, 2].reshape(shape)
    if image.shape[:2] != shape and abs(image.shape[0] / shape[0] * shape[1] / image.shape[1] - 1) <= _SAME_PROPORTIONS:
        fitted = resized(image, shape)
        if is_same_lens or is_registered(depth, fitted):
            note("image-scaled", f"{name} is scaled from {_size(image.shape)} to the depth's {_size(shape)}")
            image = fitted
    if image.shape[:2] != shape:
        raise ScanError(
            f"{name} is not registered to the depth: it is {_size(image.shape)}, and the depth {_size(shape)}. "
            f"{ALIGN_ADVICE}."
        )
    # A cloud in some other frame has no depth to compare.
    if frame.camera is not None or not (depth[::8, ::8] < 0).any():
        warn_if_unregistered(depth, image, name)
    return replace(frame, rgb=image)


def with_colour_beside(frame: Cloud, path: Path) -> Cloud:
    """Nobody asked for this image, so one that will not do is left out, with a warning."""
    files = colour_beside(path)
    try:
        return _in_colour_of(frame, files) if files else frame
    except ScanError as error:
        warn("colour-left-out", f"{path.parent}: colour is left out: {str(error).rstrip('.')}")
        return frame


def with_given_colour(frame: Cloud, rgb: Any, path: Path | None, name: str) -> Cloud:
    """`rgb` is an array, an image file, or a folder that has one for the frame of this `name`."""
    if not isinstance(rgb, str | PathLike):
        return replace(frame, rgb=rgb)
    given = Path(rgb).expanduser()
    files = colour_in(_for_named_frames(given, path), name) if given.is_dir() else [given]
    if not given.is_dir():
        _warn_if_shared(given, path, name, "colours")
    if not files:
        raise ScanError(f"{given} has no colour image named after {name}. Name it so, or give its own path.")
    return _in_colour_of(frame, files)


def with_masks(frame: Cloud, masks: Any, path: Path | None, name: str) -> Cloud:
    """`masks` is an array, a file, or a folder that has those of the frame of this `name`."""
    if not isinstance(masks, str | PathLike):
        return replace(frame, masks=as_masks(masks))
    given = Path(masks).expanduser()
    if not given.is_dir():
        _warn_if_shared(given, path, name, "masks")
        return replace(frame, masks=read_masks(given))
    is_beside = path is not None and _for_named_frames(given, path).samefile(path.parent)
    files = masks_in(_for_named_frames(given, path), name, is_beside)
    if not files:
        raise ScanError(f"{given} has no masks named after {name}. Name them so, as in {name}-mask.png.")
    if len(files) == 1:
        return replace(frame, masks=read_masks(files[0]))
    each = [read_masks(file) for file in files]
    if any(mask.ndim != 2 or mask.shape != each[0].shape for mask in each):
        raise ScanError(f"its masks in {given} differ in size. Save each at the size of the depth image.")
    return replace(frame, masks=np.stack(each) > 0)


def read_masks(path: Path) -> np.ndarray:
    with about_scan(path), unreadable_files():
        return as_masks(load_npy(path) if path.suffix.lower() == ".npy" else read_labels(path))


def as_masks(given: Any) -> np.ndarray:
    """(H, W) integers or (M, H, W) booleans, from those or from what SAM and YOLO return."""
    masks = as_array(given)
    if masks.ndim == 4 and 1 in masks.shape[:2]:
        masks = masks[:, 0] if masks.shape[1] == 1 else masks[0]
    elif masks.ndim == 3 and masks.shape[2] == 1:
        masks = masks[..., 0]
    if masks.dtype.kind != "f":
        return masks
    if not (masks == np.floor(masks)).all():
        raise ScanError("the masks hold fractions. Give whole numbers, or booleans such as `scores > 0.5`.")
    return masks > 0 if masks.ndim == 3 else masks.astype(np.int32)


def _in_colour_of(frame: Cloud, files: list[Path]) -> Cloud:
    if len({file.with_suffix("") for file in files}) > 1:
        raise ScanError(f"any of {', '.join(map(str, files))} may be its colour. Pass --rgb with the right one.")
    with about_scan(files[0]), unreadable_files():
        image = load_npy(files[0]) if files[0].suffix.lower() == ".npy" else read_colour(files[0])
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
            raise ScanError(f"it has shape {image.shape} and type {image.dtype}. Save (H, W, 3) uint8 RGB.")
    return in_colour(frame, image, f"the colour in {files[0].parent}")


def _warn_if_shared(file: Path, path: Path | None, name: str, what: str) -> None:
    """It is right for a fixed camera and a still scene, and more often a mistake."""
    if path is not None and _first_frames(file.absolute()).setdefault(what, (path, name)) != (path, name):
        warn("shared-file", f"{file} gives several frames the same {what}. For each its own, name their folder")


@lru_cache(maxsize=16)
def _first_frames(file: Path) -> dict[str, tuple[Path, str]]:
    """Where `_warn_if_shared` notes the first frame that this file served."""
    return {}


def _for_named_frames(folder: Path, path: Path | None) -> Path:
    if path is None:
        raise ScanError(f"{folder} is a folder, and a frame in memory has no name to look for there. Give one file.")
    return folder


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"

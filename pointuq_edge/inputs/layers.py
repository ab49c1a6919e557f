"""A cloud becomes a frame once it has its colour and its masks, which may have been saved apart from it."""

from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.errors import ScanError, about_scan, unreadable_files
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.companions import colour_beside, colour_in, masks_in
from pointuq_edge.inputs.formats.annotations import read_annotations, read_yolo
from pointuq_edge.inputs.formats.images import read_colour, read_labels
from pointuq_edge.inputs.formats.npy import map_npy
from pointuq_edge.inputs.formats.recordings import is_bag
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.masks import as_masks
from pointuq_edge.inputs.messages import is_image_message, with_colour
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.registration import fitted_colour
from pointuq_edge.remarks import Remark, warn


class Origin(NamedTuple):
    path: Path
    name: str  # that the frame's other files share: its own file's, or its number in a bag


def as_frame(cloud: Cloud, reading: Reading, source: str, remarks: list[Remark], origin: Origin | None = None) -> Frame:
    """`remarks` is the list that is being collected. A cloud in memory has no `origin`."""
    cloud = _coloured(cloud, reading.rgb, origin)
    masks = {} if reading.masks is None else {"masks": _masks(cloud, reading.masks, origin)}
    return Frame.of(cloud, reading, source=source, remarks=tuple(remarks), **masks)


def _coloured(cloud: Cloud, rgb: Any, origin: Origin | None) -> Cloud:
    if rgb is False:
        return cloud if cloud.mesh is None else replace(cloud, mesh=replace(cloud.mesh, rgb=None, texture=None))
    if rgb is None:
        if origin is None or cloud.rgb is not None or cloud.shape is None or is_bag(origin.path):
            return cloud
        try:
            return _in_colour_of(cloud, files) if (files := colour_beside(origin.path)) else cloud
        except ScanError as error:  # nobody asked for this image
            warn("colour-left-out", f"{origin.path.parent}: colour is left out: {str(error).rstrip('.')}")
            return cloud
    if not isinstance(rgb, str | PathLike):
        return with_colour(cloud, rgb) if is_image_message(rgb) else replace(cloud, rgb=rgb)
    return _in_colour_of(cloud, _own_files(rgb, origin, "colour image"))


def _masks(cloud: Cloud, given: Any, origin: Origin | None) -> np.ndarray:
    if not isinstance(given, str | PathLike):
        return as_masks(given, cloud)
    each = []
    for file in _own_files(given, origin, "masks"):
        with about_scan(file), unreadable_files():
            if file.suffix.lower() == ".json":
                content = read_annotations(file, origin.name if origin else "")
            elif file.suffix.lower() == ".txt":
                content = read_yolo(file, cloud.shape)
            else:
                content = map_npy(file) if file.suffix.lower() == ".npy" else read_labels(file, len(cloud.points))
            each.append(np.array(as_masks(content, cloud)))
    if len(each) > 1 and any(masks.shape != each[0].shape[-2:] for masks in each):
        raise ScanError(f"its masks in {given} differ in shape. Save each as one image, at the size of the depth.")
    return each[0] if len(each) == 1 else np.stack(each) > 0


def _own_files(given: str | PathLike, origin: Origin | None, what: str) -> list[Path]:
    """The file that was named, or those of a folder that have the frame's name."""
    if not (path := Path(given).expanduser()).is_dir():
        # One file is right for a fixed camera and a still scene, and more often a mistake.
        if origin and path.suffix != ".json" and _first_frames(path.absolute()).setdefault(what, origin) != origin:
            warn("shared-file", f"{path} gives several frames the same {what}. For each its own, name their folder")
        return [path]
    if origin is None:
        if what == "masks" and (path / "metadata.csv").is_file():
            return masks_in(path, "", False)
        raise ScanError(f"{path} is a folder, and a frame in memory has no name to look for there. Give one file.")
    is_beside = path.samefile(origin.path.parent)
    if not (files := masks_in(path, origin.name, is_beside) if what == "masks" else colour_in(path, origin.name)):
        raise ScanError(f"{path} has no {what} named after {origin.name}. Use that name, or give the file's own path.")
    return files


@lru_cache(maxsize=16)
def _first_frames(file: Path) -> dict[str, Origin]:
    """The first frame that this file served, by what it served as."""
    return {}


def _in_colour_of(cloud: Cloud, files: list[Path]) -> Cloud:
    if len({file.with_suffix("") for file in files}) > 1:
        raise ScanError(f"any of {', '.join(map(str, files))} may be its colour. Pass --rgb with the right one.")
    with about_scan(files[0]), unreadable_files():
        images = [map_npy(files[0])] if files[0].suffix.lower() == ".npy" else read_colour(files[0], cloud.shape)
        if images[0].ndim != 3 or images[0].shape[2] != 3 or images[0].dtype != np.uint8:
            raise ScanError(f"it has shape {images[0].shape} and type {images[0].dtype}. Save (H, W, 3) uint8 RGB.")
    return replace(cloud, rgb=np.array(fitted_colour(cloud, images, f"the colour in {files[0].parent}")))

"""Masks that are written as run lengths or polygons: COCO's, SAM's, LabelMe's and YOLO's."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.companions import frame_name

Shape = tuple[int, int]
_ONLY_BOXES = "one of the annotations has no segmentation. Export masks or polygons, and not only boxes."


def read_annotations(path: Path, frame: str) -> Any:
    """Of a COCO file, those of the image that has the frame's name."""
    with library_errors("Save it as COCO's or LabelMe's JSON."):
        tree = _loaded(path, path.stat().st_mtime_ns)
        if not isinstance(tree, dict) or len(images := tree.get("images", ())) < 2:
            return tree
        own = [each for each in images if frame_name(Path(each["file_name"]).stem) == frame_name(frame)]
        if len(own) != 1:
            raise ScanError(f"{len(own)} of its images are named after {frame or 'the frame'}. Give its own masks.")
        return {
            "images": own,
            "annotations": [each for each in tree["annotations"] if each["image_id"] == own[0]["id"]],
        }


def read_yolo(path: Path, shape: Shape | None) -> dict:
    """Each line has a class, and a polygon's corners as shares of the image. A confidence may follow."""
    with library_errors("Save a class and a polygon on each line."):
        rows = [line.split()[1:] for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        if any(len(row) < 6 for row in rows):
            raise ScanError(_ONLY_BOXES)
        polygons = [np.array(row[: len(row) // 2 * 2], np.float64).reshape(-1, 2) for row in rows]
    return {"annotations": [[corners * (shape or (1, 1))[::-1]] for corners in polygons]}


def drawn_annotations(given: Any, shape: Shape | None) -> list[np.ndarray]:
    """An (H, W) mask for each annotation, in their order."""
    if shape is None:
        raise ScanError("it is not organised, so masks cannot be laid over it. Give a depth image or a whole frame.")
    if not isinstance(given, Mapping):
        return [_drawn(each, shape) for each in given]
    if len(images := given.get("images", [given.get("image", {})])) > 1:
        raise ScanError(f"the annotations are those of {len(images)} images. Give this frame's own.")
    for image in images:
        _check_size(given.get("imageHeight", image.get("height")), given.get("imageWidth", image.get("width")), shape)
    return [_drawn(each, shape) for each in given.get("annotations", given.get("shapes", given.get("masks", [given])))]


@lru_cache(maxsize=1)  # one file may serve every frame of a folder
def _loaded(path: Path, _changed: int) -> Any:
    return json.loads(path.read_bytes())


def _drawn(record: Any, shape: Shape) -> np.ndarray:
    if isinstance(record, Mapping) and "points" in record and "label" in record:
        if (kind := record.get("shape_type") or "polygon") != "polygon":
            raise ScanError(f"one of the masks is a {kind}. Draw each object as a polygon.")
        return _filled([record["points"]], shape)
    mask = record.get("segmentation", record.get("mask", record)) if isinstance(record, Mapping) else record
    if mask is record and isinstance(mask, Mapping) and "counts" not in mask:
        raise ScanError(_ONLY_BOXES)
    if isinstance(mask, Mapping):
        _check_size(mask["size"][0], mask["size"][1], shape)
        counts = mask["counts"] if isinstance(mask["counts"], list) else _unpacked_counts(mask["counts"])
        if sum(counts) != shape[0] * shape[1]:
            raise ScanError.wrong_length(shape[0] * shape[1], sum(counts), "pixels of a mask")
        return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape, order="F")
    is_polygons = isinstance(mask, list) and not (len(mask) == shape[0] and len(mask[0]) == shape[1])
    return _filled(mask, shape) if is_polygons else as_array(mask)


def _check_size(height: int | None, width: int | None, shape: Shape) -> None:
    if height and (height, width) != shape:
        raise ScanError(
            f"the masks are for {width}×{height} pixels, and the frame has {shape[1]}×{shape[0]}. "
            "Draw them on an image that is registered to the depth, at its size."
        )


def _unpacked_counts(text: str | bytes) -> list[int]:
    """COCO's letters hold five bits of a signed number each, lowest first. From the fourth on, runs are differences."""
    counts: list[int] = []
    value = bits = 0
    for letter in text.encode() if isinstance(text, str) else text:
        has_more, digit = divmod(letter - ord("0"), 32)
        value, bits = value + (digit << bits), bits + 5
        if not has_more:
            signed = value - (1 << bits) if digit >= 16 else value
            counts.append(signed + counts[-2] if len(counts) > 2 else signed)
            value = bits = 0
    return counts


def _filled(polygons: list, shape: Shape) -> np.ndarray:
    from PIL import Image, ImageDraw

    canvas = Image.new("1", shape[::-1])
    for corners in polygons:
        ImageDraw.Draw(canvas).polygon(np.asarray_chkfinite(corners, np.float64).ravel().tolist(), fill=1)
    return np.asarray(canvas) != 0

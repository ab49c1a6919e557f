"""Predictions and detections, as JSON and as a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pointuq_edge.cli.output import counted, show, show_table
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.names import shown_label
from pointuq_edge.runtime.scoring.scorer import Prediction

_PREDICTION_FIELDS = ("label", "ranking", "novelty", "entropy", "alpha", "confidence", "consulted", "like")


def scan_fields(scan: Frame, prediction: Prediction) -> dict[str, Any]:
    header = {} if scan.stamp is None else {"stamp": scan.stamp, "frame_id": scan.frame_id}
    return {"source": scan.source, **_prediction_fields(prediction), **header}


def frame_fields(scan: Frame, found: Detections, with_masks: bool) -> dict[str, Any]:
    objects = [
        _object_fields(number, each) | ({"mask": run_lengths(each.indices, scan)} if with_masks else {})
        for number, each in enumerate(found, 1)
    ]
    header = {"source": scan.source, "stamp": scan.stamp, "frame_id": scan.frame_id}
    supports = [_support_fields(each) for each in found.supports]
    remarks = [{"code": each.code, "message": each.message} for each in found.remarks]
    return {**header, "objects": objects, "supports": supports, "remarks": remarks}


def run_lengths(rows: np.ndarray, frame: Cloud) -> dict[str, list[int]]:
    """COCO's uncompressed RLE: runs of outside and inside by turns, down each column. No grid counts as one column."""
    height, width = frame.shape or (len(frame.points), 1)
    inside = np.zeros(height * width, bool)
    inside[rows] = True
    changes = np.flatnonzero(np.diff(inside.reshape(height, width).T.ravel(), prepend=False))
    return {"size": [height, width], "counts": np.diff([0, *changes, height * width]).tolist()}


def show_predictions(answers: Iterable[tuple[str, Prediction]]) -> None:
    sources, predictions = zip(*answers, strict=True)
    _show_columns({"SCAN": sources, **_name_columns(predictions)})


def show_detections(source: str, found: Detections) -> None:
    """Objects are numbered as `enroll --object` takes them."""
    on = f" on {counted(len(found.supports), 'support')}" if found.supports else ""
    show(f"{source}: {counted(len(found), 'object')}{on}")
    columns: dict[str, Sequence[Any]] = {
        "OBJECT": range(1, len(found) + 1),
        "TRACK": [each.track_id and f"#{each.track_id}" for each in found],
        "MASK": [each.mask_id for each in found],
        **_name_columns([each.prediction for each in found]),
        "CENTRE (m)": [" ".join(f"{value:6.3f}" for value in each.centre) for each in found],
        "SIZE (cm)": [" × ".join(f"{100 * side:.1f}" for side in each.extents) for each in found],
    }
    _show_columns(columns)


def _name_columns(predictions: Sequence[Prediction]) -> dict[str, Sequence[Any]]:
    names = [shown_label(each.label) + (f" like {each.like}" if each.like else "") for each in predictions]
    return {"LABEL": names, "CONFIDENCE": [f"{each.confidence:.0%}" for each in predictions]}


def _show_columns(columns: dict[str, Sequence[Any]]) -> None:
    """One with nothing in it is left out."""
    show_table(zip(*([title, *cells] for title, cells in columns.items() if any(cells)), strict=True))


def _prediction_fields(prediction: Prediction) -> dict[str, Any]:
    return {name: getattr(prediction, name) for name in _PREDICTION_FIELDS}


def _object_fields(number: int, detection: Detection) -> dict[str, Any]:
    box = {name: getattr(detection, name).tolist() for name in ("centre", "extents", "rotation", "quaternion")}
    ids = {"number": number, "mask_id": detection.mask_id, "track_id": detection.track_id}
    return {**_prediction_fields(detection.prediction), **box, "points": len(detection.indices), **ids}


def _support_fields(support: Support) -> dict[str, Any]:
    arrays = {name: getattr(support, name).tolist() for name in ("centre", "normal", "outline")}
    return {**arrays, "area": float(support.area)}

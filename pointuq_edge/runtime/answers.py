"""Predictions and detections as JSON, the same for the command line and for the HTTP API."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.remarks import Remark
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.scoring.scorer import Prediction

_PREDICTION_FIELDS = ("label", "ranking", "novelty", "entropy", "alpha", "confidence", "consulted", "like")


def scan_fields(scan: Frame, prediction: Prediction) -> dict[str, Any]:
    header = {} if scan.stamp is None else {"stamp": scan.stamp, "frame_id": scan.frame_id}
    return {"source": scan.source, **prediction_fields(prediction), **header}


def frame_fields(scan: Frame, found: Detections, with_masks: bool = False) -> dict[str, Any]:
    objects = [
        object_fields(number, each) | ({"mask": run_lengths(each.indices, scan)} if with_masks else {})
        for number, each in enumerate(found, 1)
    ]
    header = {"source": scan.source, "stamp": scan.stamp, "frame_id": scan.frame_id}
    supports = [_support_fields(each) for each in found.supports]
    return {**header, "objects": objects, "supports": supports, "remarks": remark_fields(found.remarks)}


def object_fields(number: int, detection: Detection) -> dict[str, Any]:
    """Where the camera's pose is known, `in_fixed_frame` repeats all that depends on the frame."""
    ids = {"number": number, "mask_id": detection.mask_id, "track_id": detection.track_id}
    return {
        **prediction_fields(detection.prediction),
        **_place_fields(detection),
        "fit": float(detection.fit),
        "ambiguous": bool(detection.ambiguous),
        "covered": detection.covered,
        "points": len(detection.indices),
        **ids,
        "in_fixed_frame": None if detection.observation.pose is None else _place_fields(detection.in_fixed_frame()),
    }


def prediction_fields(prediction: Prediction) -> dict[str, Any]:
    return {name: getattr(prediction, name) for name in _PREDICTION_FIELDS}


def remark_fields(remarks: Iterable[Remark]) -> list[dict[str, str]]:
    return [{"code": each.code, "message": each.message} for each in remarks]


def run_lengths(rows: np.ndarray, frame: Cloud) -> dict[str, list[int]]:
    """COCO's uncompressed RLE: runs of outside and inside by turns, down each column. No grid counts as one column."""
    height, width = frame.shape or (len(frame.points), 1)
    inside = np.zeros(height * width, bool)
    inside[rows] = True
    changes = np.flatnonzero(np.diff(inside.reshape(height, width).T.ravel(), prepend=False))
    return {"size": [height, width], "counts": np.diff([0, *changes, height * width]).tolist()}


def _place_fields(detection: Detection) -> dict[str, Any]:
    box = {name: getattr(detection, name).tolist() for name in ("centre", "extents", "rotation", "quaternion")}
    picks = [{"name": each.name, "pose": each.pose.tolist(), "score": each.score} for each in detection.picks]
    return {**box, "pose": None if detection.pose is None else detection.pose.tolist(), "picks": picks}


def _support_fields(support: Support) -> dict[str, Any]:
    arrays = {name: getattr(support, name).tolist() for name in ("centre", "normal", "outline")}
    return {**arrays, "area": float(support.area)}

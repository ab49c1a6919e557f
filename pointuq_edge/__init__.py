"""Teach a robot a new object from a few 3D scans, on the device, with no training."""

import os
from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

# ONNX Runtime's own builds report usage over the network unless told otherwise before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Python started in a clone imports this source folder, while the compiled kernels lie in the installed copy.
__path__ = extend_path(__path__, __name__)

from pointuq_edge.errors import PointUQError
from pointuq_edge.remarks import Remark, collect_remarks

if TYPE_CHECKING:
    from pointuq_edge.inputs.cloud import Cloud
    from pointuq_edge.inputs.reading import read_cloud
    from pointuq_edge.runtime.detection import Detection
    from pointuq_edge.runtime.picking.picks import Pick
    from pointuq_edge.runtime.pose.sides import Sides
    from pointuq_edge.runtime.recognizer import Recognizer
    from pointuq_edge.runtime.scoring.scorer import Prediction
    from pointuq_edge.runtime.tracker import Tracker

__all__ = [
    "Cloud",
    "Detection",
    "Pick",
    "PointUQError",
    "Prediction",
    "Recognizer",
    "Remark",
    "Sides",
    "Tracker",
    "collect_remarks",
    "read_cloud",
]
# Each is imported on first use, so that a command pays only for what it needs.
_MODULES = {
    "Cloud": "inputs.cloud",
    "read_cloud": "inputs.reading",
    "Detection": "runtime.detection",
    "Pick": "runtime.picking.picks",
    "Recognizer": "runtime.recognizer",
    "Prediction": "runtime.scoring.scorer",
    "Sides": "runtime.pose.sides",
    "Tracker": "runtime.tracker",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

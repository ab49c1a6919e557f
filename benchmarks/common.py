"""The data sets, and the record that each benchmark leaves."""

import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pointuq_edge.runtime.bundle import Bundle
from pointuq_edge.runtime.model_folder import DEFAULT_BUNDLE

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("POINTUQ_DATA", ROOT.parent / "shared" / "data"))


def load_objects(file: str, label: str) -> tuple[list[np.ndarray], np.ndarray]:
    with np.load(DATA / "objects" / file) as arrays:
        return np.split(arrays["points"].astype(np.float64), arrays["offsets"][1:-1]), arrays[label]


def record(name: str, results: dict) -> None:
    """Print the results, and keep them in results/NAME.json with what they were measured on."""
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    setting = {
        "model": Bundle.load(DEFAULT_BUNDLE).fingerprint,
        "processor": f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        **{package: version(package) for package in ("numpy", "onnxruntime")},
    }
    text = json.dumps({"measured_on": setting, **results}, indent=2)
    print(text)
    (ROOT / "benchmarks" / "results" / f"{name}.json").write_text(text + "\n")


def percent(shares: object) -> float:
    return round(100 * float(np.mean(shares)), 1)

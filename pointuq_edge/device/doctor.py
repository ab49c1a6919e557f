"""What is installed, whether it works, and how to mend what does not.

Each backend is tried in a child process, so that a library's crash is a finding like any other.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from pointuq_edge.device.machine import describe_machine
from pointuq_edge.errors import PointUQError
from pointuq_edge.runtime.model.backends import cuda, onnx_runtime, open_backend
from pointuq_edge.runtime.model.backends.cuda_runtime import describe_gpu
from pointuq_edge.runtime.model.backends.engine_builder import tensorrt
from pointuq_edge.runtime.model.backends.engine_cache import cached_engine
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.store.store import Store

_EXTRAS = {
    "formats": ("laspy", "lazrs", "mcap", "rosbags", "yaml"),
    "web": ("fastapi", "python_multipart", "uvicorn"),
    "train": ("torch", "onnx", "sklearn", "h5py"),
}

_PATIENCE = 120  # seconds for a backend to start: loading CUDA from an SD card is slow
_TENSORRT_ADVICE = "Install TensorRT again: on a Jetson, with export/setup_jetson.sh."


class Finding(NamedTuple):
    check: str
    status: str  # ok; unavailable, for an optional part; or broken
    detail: str


def examine(model: Path, store: Path) -> list[Finding]:
    findings = [
        Finding("machine", "ok", ", ".join(f"{name} {value}" for name, value in describe_machine().items())),
        _try("onnxruntime", _one_onnxruntime),
        _try("store", partial(_store, store)),
        _try("model", partial(_model, model)),
    ]
    if findings[-1].status == "ok":
        findings += [_in_child(backend, model) for backend in ("cpu", "cuda", "tensorrt")]
    return findings + [_try(f"{extra} extra", partial(_extra, extra), "unavailable") for extra in _EXTRAS]


def _try(check: str, probe: Callable[[], str], failure: str = "broken") -> Finding:
    try:
        return Finding(check, "ok", probe())
    except PointUQError as error:
        return Finding(check, failure, str(error))


def _in_child(backend: str, model: Path) -> Finding:
    # With this process's search path, the child imports the very libraries that this one would.
    script = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as doctor; doctor._probe(*sys.argv[1:])"
    command = [sys.executable, "-c", script, backend, str(model)]
    advice = _TENSORRT_ADVICE if backend == "tensorrt" else onnx_runtime.reinstall_advice()
    try:
        child = subprocess.run(command, capture_output=True, errors="replace", timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        return Finding(backend, "broken", f"it hangs: there was no answer in {_PATIENCE} s. {advice}")
    if child.returncode == 0:
        return Finding(*json.loads(child.stdout.splitlines()[-1]))
    ending = signal.strsignal(-child.returncode) if child.returncode < 0 else f"exit code {child.returncode}"
    last_words = "".join(f": {line[-200:]}" for line in child.stderr.strip().splitlines()[-1:])
    return Finding(backend, "broken", f"it crashes ({ending}{last_words}). {advice}")


def _probe(backend: str, model: str) -> None:
    """The child's work. Its finding gets a line of its own, whatever a library has printed."""
    bundle = Bundle.load(Path(model))
    probe = partial(_tensorrt, bundle) if backend == "tensorrt" else partial(_backend, bundle, backend)
    print("\n" + json.dumps(_try(backend, probe, "broken" if backend == "cpu" else "unavailable")))


def _one_onnxruntime() -> str:
    names = {(each.metadata["Name"] or "").replace("_", "-") for each in distributions()}
    if {"onnxruntime", "onnxruntime-gpu"} <= names:
        raise PointUQError(f"both onnxruntime and onnxruntime-gpu are installed. {cuda.SWAP_ADVICE}")
    if (version := onnx_runtime.installed_version()) is None:
        raise PointUQError(f"it is not installed. {onnx_runtime.reinstall_advice()}")
    return f"{version}, the {'GPU' if onnx_runtime.is_gpu_build() else 'CPU'} build"


def _store(path: Path) -> str:
    with closing(Store(path)) as store:
        store.database.check()
        counts = store.scan_counts()
    path = path.expanduser().absolute()
    for place in (path, path.parent):  # a change is written beside the file first
        if not os.access(nearest := next(each for each in (place, *place.parents) if each.exists()), os.W_OK):
            raise PointUQError(f"{nearest}: it is read-only, so nothing can be enrolled. Name another --store.")
    return f"{path}: {len(counts)} classes, {sum(counts.values())} scans" if path.exists() else f"{path}: not made yet"


def _model(folder: Path) -> str:
    bundle = Bundle.load(folder)
    more = "".join(f", with {part.model}" for part in (bundle.knowledge.image, bundle.sam) if part is not None)
    return f"{folder}: {bundle.precisions} for {bundle.target}, {len(bundle.knowledge.classes)} base classes{more}"


def _backend(bundle: Bundle, name: str) -> str:
    for model in bundle.models:
        open_backend(model, name, threads=1).close()
    return "passes the model's self-check"


def _tensorrt(bundle: Bundle) -> str:
    setting = f"TensorRT {tensorrt().__version__} on {describe_gpu()}"
    for model in bundle.models:
        cached_engine(model, may_build=False)
    return f"{setting} {_backend(bundle, 'tensorrt')}"


def _extra(extra: str) -> str:
    if missing := [module for module in _EXTRAS[extra] if find_spec(module) is None]:
        raise PointUQError(f'{", ".join(missing)} missing. In your clone, run: pip install ".[{extra}]"')
    return "installed"

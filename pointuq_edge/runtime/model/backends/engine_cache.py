"""Built engines. A file's name covers all that the engine depends on, and its first bytes are its checksum."""

import hashlib
from pathlib import Path

from pointuq_edge.errors import BackendError
from pointuq_edge.files import cache_folder, staged_file
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.backends.cuda_runtime import describe_gpu
from pointuq_edge.runtime.model.backends.engine_builder import build_engine, tensorrt
from pointuq_edge.runtime.model.bundle import ExportedModel
from pointuq_edge.runtime.model.folder import file_digest

_BUILD_OPTIONS = f"strongly typed, no TF32, batches {ExportedModel.batch_sizes}"
_ADVICE = "Set POINTUQ_CACHE to a folder that this user may read and write."


def has_engines(graph: Path) -> bool:
    """Whether one was ever built for this graph, with any TensorRT."""
    try:
        engines = [path.name for path in _folder().iterdir() if path.suffix == ".engine"]
    except FileNotFoundError:
        return False
    except OSError as error:
        warn("engine_cache", f"the TensorRT engines cannot be listed ({error}). {_ADVICE}")
        return False
    digest = file_digest(graph)[:24] if engines else ""
    return any(name.startswith(digest) for name in engines)


def engine_path(graph: Path) -> Path:
    trt = tensorrt()
    gpu = "any RTX" if trt.__name__ == "tensorrt_rtx" else describe_gpu()
    setting = hashlib.sha256(repr((trt.__name__, trt.__version__, gpu, _BUILD_OPTIONS)).encode()).hexdigest()
    return _folder() / f"{file_digest(graph)[:24]}-{setting[:24]}.engine"


def cached_engine(model: ExportedModel, may_build: bool, must_keep: bool = False) -> bytes:
    """An engine that cannot be written to the cache still runs, unless `must_keep`."""
    if (model.device, model.precision) == ("cpu", "int8"):
        raise BackendError(f"{model.folder}: it is quantised for the CPU. For TensorRT, export jetson-orin-int8.")
    path = engine_path(model.graph)
    if (engine := _read(path)) is not None:
        return engine
    if not may_build:
        raise BackendError("there is no engine for this bundle, TensorRT and GPU. Run `pointuq-edge build-engine`.")
    engine = build_engine(model)
    try:
        with staged_file(path) as staged:
            staged.write_bytes(hashlib.sha256(engine).digest() + engine)
    except OSError as error:
        message = f"the TensorRT engine cannot be kept ({error}), so each start would build it. {_ADVICE}"
        if must_keep:
            raise BackendError(message) from error
        warn("engine_cache", message)
    return engine


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        warn("engine_cache", f"the TensorRT engine cannot be read ({error}). {_ADVICE}")
        return None
    if hashlib.sha256(engine := content[32:]).digest() == content[:32]:
        return engine
    warn("engine_damaged", f"{path}: this engine is damaged")
    return None


def _folder() -> Path:
    return cache_folder() / "engines"

"""What runs a bundle's graph."""

from typing import Protocol

import numpy as np

from pointuq_edge.errors import BackendError, PointUQError
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.bundle import CpuEncoder, ExportedModel

BACKENDS = ("tensorrt", "cuda", "cpu")


class Backend(Protocol):
    name: str
    batch: int  # the most scans that one run takes

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        """The graph's outputs, in the order of its model's `outputs`. Threads may call it at once."""

    def close(self) -> None: ...


def open_backend(model: ExportedModel, name: str, threads: int) -> Backend:
    """The named backend, once it has reproduced the bundle's self-check."""
    if name not in ("auto", *BACKENDS):
        raise PointUQError(f"{name!r} is not a backend. Use auto, {', '.join(BACKENDS)}.")
    if name not in ("auto", "cpu"):
        return _checked(_create(model, name, threads, may_build=True), model)
    for ready in gpu_backends_at_hand(model) if name == "auto" else ():
        try:
            return _checked(_create(model, ready, threads, may_build=False), model)
        except PointUQError as error:
            warn("backend_skipped", f"not using the {ready} backend: {error}")
    if name == "auto" and model.device == "gpu":
        warn("on_the_cpu", f"this bundle is for {model.target}, but runs on the CPU. `pointuq-edge doctor` says why")
    return _checked(_create(model.for_cpu, "cpu", threads, may_build=False), model.for_cpu)


def gpu_backends_at_hand(model: ExportedModel) -> list[str]:
    """Those worth trying, best first, judged without loading any of their libraries."""
    from pointuq_edge.runtime.model.backends import engine_cache, onnx_runtime

    if (model.device, model.precision) == ("cpu", "int8"):
        return []
    at_hand = {"tensorrt": engine_cache.has_engines(model.graph), "cuda": onnx_runtime.is_gpu_build()}
    return [name for name, found in at_hand.items() if found]


def relative_error(outputs: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """The largest distance of an output row from its expected row, as a share of that one's length. NaN if any is."""
    rows = (pair for each in zip(outputs, expected, strict=True) for pair in zip(*each, strict=True))
    return float(np.max([np.linalg.norm(found - wanted) / np.linalg.norm(wanted) for found, wanted in rows]))


def _create(model: ExportedModel, name: str, threads: int, may_build: bool) -> Backend:
    if name == "tensorrt":
        from pointuq_edge.runtime.model.backends.tensorrt import TensorRTBackend

        return TensorRTBackend(model, may_build)
    if name == "cuda":
        from pointuq_edge.runtime.model.backends.cuda import CudaBackend

        return CudaBackend(model)
    if isinstance(model, CpuEncoder):
        from pointuq_edge.runtime.model.backends.native import NativeBackend

        return NativeBackend(model.graph, threads)
    from pointuq_edge.runtime.model.backends.cpu import CpuBackend

    return CpuBackend(model.graph, threads)


def _checked(backend: Backend, model: ExportedModel) -> Backend:
    inputs, expected = model.self_check()
    # A GPU backend has separate buffers for each padded size, so each size is tried.
    sizes = (len(expected[0]),) if backend.name == "cpu" else model.batch_sizes
    try:
        for rows in (np.arange(size) % len(expected[0]) for size in sizes):
            error = relative_error(backend.run({k: v[rows] for k, v in inputs.items()}), [v[rows] for v in expected])
            if not error <= model.tolerance:
                raise BackendError(
                    f"{model.graph}: on the {backend.name} backend it misses the bundle's self-check by {error:.2g}, "
                    f"over the limit of {model.tolerance:.2g}. Run `pointuq-edge doctor`, or export another target."
                )
    except BaseException:
        backend.close()
        raise
    return backend

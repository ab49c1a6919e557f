"""What runs a bundle's graph."""

from typing import Protocol

import numpy as np

from pointuq_edge.errors import ModelError, PointUQError
from pointuq_edge.runtime.bundle import GRAPH, Bundle


class Backend(Protocol):
    name: str

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        """The graph's outputs, in the order of `bundle.OUTPUTS`, for a batch of any size."""


def open_backend(bundle: Bundle, name: str, threads: int) -> Backend:
    """The named backend, once it has reproduced the bundle's self-check."""
    if name in ("cuda", "tensorrt"):
        raise PointUQError(f"this release has no {name} backend. Use cpu or auto.")
    if name not in ("auto", "cpu"):
        raise PointUQError(f"{name!r} is not a backend. Use cpu or auto.")
    from pointuq_edge.runtime.backends.cpu import CpuBackend

    backend = CpuBackend(bundle.folder / GRAPH, threads)
    error = output_error(backend, *bundle.self_check())
    if not error <= bundle.tolerance:
        raise ModelError(
            f"{bundle.folder / GRAPH}: on the {backend.name} backend it misses the bundle's self-check by "
            f"{error:.2g}, over the limit of {bundle.tolerance:.2g}. Reinstall onnxruntime, or export again."
        )
    return backend


def output_error(backend: Backend, inputs: dict[str, np.ndarray], expected: list[np.ndarray]) -> float:
    """The largest distance between an output row and its expected row. NaN if any output is."""
    pairs = zip(backend.run(inputs), expected, strict=True)
    return float(np.max([np.linalg.norm(found - wanted, axis=1) for found, wanted in pairs]))

"""GPU backends keep fixed buffers for a few batch sizes, and pad each batch up to the next."""

import threading
from collections.abc import Callable, Mapping

import numpy as np

from pointuq_edge.errors import BackendError

Runner = Callable[[dict[str, np.ndarray]], list[np.ndarray]]


def padded(arrays: Mapping[str, np.ndarray], size: int) -> dict[str, np.ndarray]:
    """Rows repeat to fill the batch. Zeros or stale rows would do, but these are known to be valid indices."""
    return {
        name: array if len(array) == size else array[np.arange(size) % len(array)] for name, array in arrays.items()
    }


class PaddedBackend:
    def __init__(self, runners: dict[int, Runner]) -> None:
        self._runners, self._lock, self.batch = runners, threading.Lock(), max(runners)

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        count = len(next(iter(inputs.values())))
        with self._lock:
            if not self._runners:
                raise BackendError("this Recognizer is closed. Make a new one.")
            size = min(size for size in self._runners if size >= count)
            return [output[:count].copy() for output in self._runners[size](padded(inputs, size))]

    def close(self) -> None:
        with self._lock:
            self._runners = {}

"""The segmenter's two small networks. `python -m pointuq_edge.training.segmenter` rebuilds them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "models" / "segmenter.npz"


class Network(NamedTuple):
    layers: list[np.ndarray]  # each (inputs + 1, outputs) float32, with the biases in the last row

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(N, outputs) probabilities."""
        for layer in self.layers:
            features = features @ layer[:-1]
            features += layer[-1]
            np.maximum(features, -30 if layer is self.layers[-1] else 0, out=features)
        return 1 / (1 + np.exp(-features))


class Networks(NamedTuple):
    affinity: Network  # whether two regions are one thing
    objectness: Network  # whether a region is of an object, and whether it is most of one

    def save(self, path: Path) -> None:
        named = {f"{name}.{i}": layer for name, each in self._asdict().items() for i, layer in enumerate(each.layers)}
        np.savez(path, **named)

    @staticmethod
    def load(path: Path = SHIPPED_WEIGHTS) -> "Networks":
        with np.load(path) as arrays:
            keys = sorted(arrays.files)
            return Networks(*(Network([arrays[k] for k in keys if k.startswith(name)]) for name in Networks._fields))

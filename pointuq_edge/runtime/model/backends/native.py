"""The encoder on the CPU in int8, by our own kernels. It needs no ONNX Runtime."""

from pathlib import Path

import numpy as np

from pointuq_edge import _native
from pointuq_edge.geometry.kernels import INSTRUCTION_SETS


class NativeBackend:
    name = "cpu"
    batch = 16

    def __init__(self, layers: Path, threads: int, instructions: str = INSTRUCTION_SETS[0]) -> None:
        self._setting = threads, instructions
        with np.load(layers) as arrays:
            self._network = _native.PatchNet(int(arrays["heads"]))
            for layer in (name.removesuffix(".weights") for name in arrays if name.endswith(".weights")):
                parts = (f"{layer}.{part}" for part in ("weights", "bias", "scales"))
                self._network.add_layer(layer, *(arrays[part] for part in parts if part in arrays.files))

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        centres, patches, *neighbours = inputs.values()
        return list(self._network.run(centres, patches, neighbours, *self._setting))

    def close(self) -> None:
        """The network holds nothing but memory."""

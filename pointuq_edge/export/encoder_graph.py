"""The encoder as a graph at a target's precision, measured against PyTorch."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.export.drift import Drift, measure_drift, probe_scans
from pointuq_edge.export.folding import folded
from pointuq_edge.export.graph import write_graph
from pointuq_edge.export.half import in_half_precision
from pointuq_edge.export.int8 import quantise
from pointuq_edge.export.native import runs_natively, write_layers
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.model.backends.cpu import CpuBackend
from pointuq_edge.runtime.model.backends.native import NativeBackend
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.training.inference import Run, batches, embed, in_pytorch
from pointuq_edge.training.network import Network


class EncoderWriter:
    """Scans from `data`, or simulated ones, calibrate and check each graph."""

    def __init__(
        self, network: Network, preprocessing: Preprocessing, knowledge: BaseKnowledge, data: Path | None, units: str
    ) -> None:
        self._network, self._how, self._knowledge, self._source = network, preprocessing, knowledge, (data, units)
        groups = probe_scans(preprocessing, data, units, seed=0)
        self._probes, self._group_sizes = list(chain(*groups)), list(map(len, groups))
        self._exact = embed(in_pytorch(network), self._probes, preprocessing)

    def write(self, recipe: Recipe, path: Path) -> Drift:
        deployed = folded(self._network)
        if recipe.precision == "fp16":
            deployed = in_half_precision(deployed)
        write_graph(deployed, self._how.group([probe.points[::-1] for probe in self._probes[:3]]), path)
        if recipe.precision == "int8":
            calibration = list(chain(*probe_scans(self._how, *self._source, seed=1)))
            quantise(path, batches(calibration, self._how), recipe.device)

        runs: list[Run] = [CpuBackend(path, threads=1).run]
        if recipe.precision == "fp16":  # on a CPU, ONNX Runtime widens float16, which hides its rounding
            runs.append(in_pytorch(deployed))
        return self._drift(runs)

    def write_native(self, path: Path) -> Drift | None:
        """None for a network that the kernels do not run."""
        if not runs_natively(deployed := folded(self._network)):
            return None
        write_layers(deployed, path)
        return self._drift([NativeBackend(path, threads=1).run])

    def write_self_check(self, path: Path) -> None:
        rows = np.array([0, len(self._probes) - 1])
        inputs: dict[str, Any] = self._how.group([self._probes[row].points for row in rows])
        np.savez_compressed(
            path, **inputs, features=self._exact.features[rows], descriptors=self._exact.descriptors[rows]
        )

    def _drift(self, runs: list[Run]) -> Drift:
        found = (embed(run, self._probes, self._how) for run in runs)
        drifts = np.array([measure_drift(each, self._exact, self._group_sizes, self._knowledge) for each in found])
        return Drift(float(drifts[:, 0].max()), float(drifts[:, 1].min()))

"""The network as an ONNX graph."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from pointuq_edge.runtime.bundle import OUTPUTS
from pointuq_edge.training.network import Network

OPSET = 17


@torch.no_grad()
def write_graph(network: Network, example: dict[str, np.ndarray], path: Path) -> None:
    """Trace the network on `example`. The batch is the graph's only free dimension."""
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and writes source paths into the graph.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, example.values())),
            str(path),
            input_names=list(example),
            output_names=list(OUTPUTS),
            dynamic_axes={name: {0: "batch"} for name in (*example, *OUTPUTS)},
            opset_version=OPSET,
            dynamo=False,
        )
    onnx.checker.check_model(str(path), full_check=True)

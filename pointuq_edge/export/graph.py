"""The network as an ONNX graph."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from pointuq_edge.runtime.model.bundle import OUTPUTS

OPSET = 17


@torch.no_grad()
def write_graph(
    network: nn.Module,
    example: dict[str, np.ndarray],
    path: Path,
    outputs: Sequence[str] = OUTPUTS,
    batched: bool = True,
) -> None:
    """Trace the network on `example`. The batch is the graph's only free dimension, and only if `batched`."""
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and writes source paths into the graph.
        warnings.simplefilter("ignore", DeprecationWarning)
        # The encoder freezes its sizes on purpose. Whatever else is frozen fails the check that follows.
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, example.values())),
            str(path),
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*example, *outputs) if batched},
            opset_version=OPSET,
            dynamo=False,
        )
    onnx.checker.check_model(str(path), full_check=True)

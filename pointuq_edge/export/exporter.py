"""Writes a bundle, and keeps it only if it answers as PyTorch does."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pointuq_edge.errors import ModelError
from pointuq_edge.export.graph import write_graph
from pointuq_edge.files import staged_folder
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.backends import output_error
from pointuq_edge.runtime.backends.cpu import CpuBackend
from pointuq_edge.runtime.bundle import BUNDLE_FILES, BUNDLE_FORMAT, GRAPH, OUTPUTS, SELF_CHECK
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.scanner import Scanner
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.network import Network

TOLERANCE = 1e-3
CHECKED_BATCHES = (1, 29, 2)


def export_bundle(source: Path, out: Path) -> float:
    """Export the checkpoint in `source`. Returns the largest distance between the two's unit outputs."""
    checkpoint = Checkpoint.load(source)
    network, head = checkpoint.model, checkpoint.head
    if not isinstance(network, Network) or head is None:
        raise ModelError(f"{source}: it holds an encoder alone. Run `pointuq-edge train --encoder {source}` first.")
    rng = np.random.default_rng(0)
    with staged_folder(out, BUNDLE_FILES) as staged:
        write_graph(network, _simulated_inputs(3, checkpoint.preprocessing, rng), staged / GRAPH)
        backend = CpuBackend(staged / GRAPH, threads=1)
        errors = []
        # Other clouds and other batch sizes than the traced ones expose whatever the trace froze.
        for size in CHECKED_BATCHES:
            inputs = _simulated_inputs(size, checkpoint.preprocessing, rng)
            with torch.no_grad():
                expected = [output.numpy() for output in network(*map(torch.from_numpy, inputs.values()))]
            errors.append(output_error(backend, inputs, expected))
        if not (error := float(np.max(errors))) <= TOLERANCE:
            raise ModelError(
                f"{source}: its graph differs from PyTorch by {error:.2g}, over the limit of {TOLERANCE}, so no "
                "bundle was written. Train it again, or use the versions in constraints.txt."
            )
        example: dict[str, Any] = inputs | dict(zip(OUTPUTS, expected, strict=True))
        np.savez_compressed(staged / SELF_CHECK, **example)
        head.save(staged)
        manifest = {
            "fingerprint": checkpoint.fingerprint(),
            "target": "cpu",
            "preprocessing": asdict(checkpoint.preprocessing),
            "tolerance": TOLERANCE,
        }
        BUNDLE_FORMAT.seal(staged, manifest)
    return error


def _simulated_inputs(count: int, preprocessing: Preprocessing, rng: np.random.Generator) -> dict[str, np.ndarray]:
    scans = [Scanner(random_shape(rng)).random_scan(rng) for _ in range(count)]
    return preprocessing.group([preprocessing.sample(scan).points for scan in scans])

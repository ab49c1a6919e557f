"""A PatchNet's layers in int8, for the kernels in runtime/encoder. Those need no calibration."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from pointuq_edge.export.folding import FoldedLevel
from pointuq_edge.training.encoders.patchnet import PatchNet
from pointuq_edge.training.fusions import AdaptiveEnhancement
from pointuq_edge.training.network import Network

_TILE = 16  # as in loops.hpp
# Layers that read coordinates need more than 8 bits, and so does the whitening.
_EXACT = ("patches_0", "position", "centre", "descriptor")


def runs_natively(folded: Network) -> bool:
    encoder = folded.backbone.encoder
    return (
        isinstance(encoder, PatchNet)
        and isinstance(folded.aae, AdaptiveEnhancement)
        and all(isinstance(level, FoldedLevel) for level in encoder.groups)
        and all(_matrix(layer).shape[1] % _TILE == 0 for _, layer in _layers(folded))
    )


def write_layers(folded: Network, path: Path) -> None:
    """Each has (inputs, outputs) `weights` and a `bias`, and in int8 `scales`, one for each output."""
    arrays: dict[str, Any] = {"heads": folded.backbone.architecture.heads}
    for name, layer in _layers(folded):
        weights, bias = _matrix(layer), getattr(layer, "bias", None)
        arrays[f"{name}.bias"] = np.zeros_like(weights[0]) if bias is None else bias.detach().numpy()
        if not name.endswith(_EXACT):
            scales = arrays[f"{name}.scales"] = np.abs(weights).max(axis=0) / 127 + 1e-12
            weights = np.rint(weights / scales).astype(np.int8)
        arrays[f"{name}.weights"] = weights
    np.savez(path, **arrays)


def _layers(folded: Any) -> Iterator[tuple[str, nn.Module]]:
    def linear(name: str, layers: nn.Module) -> Iterator[tuple[str, nn.Module]]:
        found = (layer for layer in layers.modules() if isinstance(layer, nn.Linear))
        return ((f"{name}_{number}", layer) for number, layer in enumerate(found))

    encoder = folded.backbone.encoder
    yield from linear("patches", encoder.patches)
    for depth, level in enumerate(encoder.groups, start=1):
        for part in ("position", "centre", "feature", "own"):
            yield f"level_{depth}_{part}", getattr(level, part)
        yield from linear(f"level_{depth}_refine", level.refine)
    yield from linear("main", encoder.main)
    yield from linear("token", folded.aae.to_tokens)
    yield from ((part, getattr(folded.aae, part)) for part in ("query", "key", "value", "out"))
    yield "descriptor", folded.backbone.descriptor


def _matrix(layer: Any) -> np.ndarray:
    return (layer.weight.T if isinstance(layer, nn.Linear) else layer.matrix).detach().contiguous().numpy()

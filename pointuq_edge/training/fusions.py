"""AAE's rivals in the paper's ablation: fixed rules for fusing the encoder's levels.

The paper names them without formulas, so these are the plainest readings of the names.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pointuq_edge.training.aae import AdaptiveEnhancement
from pointuq_edge.training.encoders.layers import Encoding


class NoFusion(nn.Module):
    def forward(self, encoding: Encoding) -> Tensor:
        return encoding.main


class FixedFusion(nn.Module):
    """Adds to the main feature a mean over groups of levels, each group joined by one layer."""

    def __init__(self, groups: Sequence[tuple[int, ...]], level_widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.groups = groups
        self.joins = nn.ModuleList(nn.Linear(sum(level_widths[level] for level in group), width) for group in groups)
        self.residual = nn.Linear(width, width, bias=False)

    def forward(self, encoding: Encoding) -> Tensor:
        inputs = (torch.cat([encoding.levels[level] for level in group], dim=1) for group in self.groups)
        joined = [join(levels).relu() for join, levels in zip(self.joins, inputs, strict=True)]
        return encoding.main + self.residual(torch.stack(joined).mean(dim=0))


def make_fusion(name: str, level_widths: Sequence[int], width: int, heads: int) -> nn.Module:
    if name == "attention":
        return AdaptiveEnhancement(level_widths, width, heads)
    if name == "none":
        return NoFusion()
    last = len(level_widths) - 1
    groups: dict[str, list[tuple[int, ...]]] = {
        "deep": [(last,)],
        "layerwise": [(level, last) for level in range(last)],
        "symmetric": [(level, last - level) for level in range(last // 2 + 1)],
    }
    return FixedFusion(groups[name], level_widths, width)

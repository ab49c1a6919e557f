"""PatchNet, our own encoder: three nested levels of local features, each pooled into one vector.

Sampling and grouping happen outside, so the network holds only static operators that any backend runs.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pointuq_edge.training.encoders.layers import (
    Encoder,
    Encoding,
    dense,
    fixed,
    grouped,
    max_over_neighbours,
    mlp,
    per_point,
    pooled,
    rows,
)

_PATCH_WIDTH = 32


class GroupLevel(nn.Module):
    """Each centre takes the maximum over its neighbours' features and relative positions.

    The linear layer comes before the gather, so it runs once per point and not once per neighbour.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.feature = nn.Linear(inputs, width, bias=False)
        self.position = nn.Linear(3, width, bias=False)
        self.own = nn.Linear(inputs + 3, width, bias=False)
        self.norm = nn.BatchNorm1d(width)
        self.refine = nn.Sequential(dense(width, width), nn.Linear(width, width, bias=False), nn.BatchNorm1d(width))

    def forward(self, features: Tensor, points: Tensor, neighbours: Tensor) -> Tensor:
        """(B, N, C) features at (B, N, 3) points, and (B, M, K) rows of them, give (B, M, width)."""
        count = fixed(neighbours, 1)
        offered = self.feature(features) + self.position(points)
        centres = points[:, :count]
        own = self.own(torch.cat([features[:, :count], centres.to(features.dtype)], dim=2)) - self.position(centres)
        joined = self.norm(max_over_neighbours(offered, neighbours) + rows(own)).relu()
        return grouped((joined + self.refine(joined)).relu(), count)


class PatchNet(Encoder):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.patches = mlp(_PATCH_WIDTH, widths[0], widths[0])
        self.groups = nn.ModuleList(GroupLevel(*pair) for pair in pairwise(widths))
        self.level_widths = [2 * level for level in widths]
        self.main = mlp(sum(self.level_widths), 2 * width, width)

    def forward(self, centres: Tensor, patches: Tensor, *neighbours: Tensor) -> Encoding:
        levels = [per_point(self.patches, patches)]
        for group, nearby in zip(self.groups, neighbours, strict=True):
            levels.append(group(levels[-1], centres[:, : fixed(levels[-1], 1)], nearby))
        levels = [pooled(level) for level in levels]
        return Encoding(self.main(torch.cat(levels, dim=1)), levels)

"""DGCNN (Wang et al., 2019): edge convolutions, on a graph that each layer draws anew among its input features."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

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
    squared_distances,
)

_NEIGHBOURS = 20


class EdgeConvolution(nn.Module):
    """max_j θ·(x_j − x_i) + φ·x_i, as max_j θ·x_j + (φ − θ)·x_i, which multiplies once per point and not per edge."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.theirs, self.own = nn.Linear(inputs, width, bias=False), nn.Linear(inputs, width, bias=False)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, features: Tensor) -> Tensor:
        nearest = squared_distances(features.detach().float()).topk(_NEIGHBOURS, largest=False).indices.int()
        edges = max_over_neighbours(self.theirs(features), nearest) + rows(self.own(features))
        return grouped(functional.leaky_relu(self.norm(edges), 0.2), fixed(features, 1))


class Dgcnn(Encoder):
    finds_neighbours = True

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        *local, last = widths
        self.convolutions = nn.ModuleList(EdgeConvolution(*pair) for pair in pairwise([3, *local]))
        self.last = dense(sum(local), last)
        self.level_widths = [2 * level for level in widths]
        self.main = mlp(2 * last, 2 * width, width)

    def forward(self, points: Tensor) -> Encoding:
        features = [points]
        for convolution in self.convolutions:
            features.append(convolution(features[-1]))
        levels = [*map(pooled, features[1:]), pooled(per_point(self.last, torch.cat(features[1:], dim=2)))]
        return Encoding(self.main(levels[-1]), levels)

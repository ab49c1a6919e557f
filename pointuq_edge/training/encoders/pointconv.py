"""PointConv (Wu et al., 2019): convolutions whose weights are a learned function of position, corrected for density."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pointuq_edge.training.encoders.layers import (
    Encoder,
    Encoding,
    dense,
    fixed,
    gather,
    grouped,
    mlp,
    per_point,
    pooled,
    rows,
    squared_distances,
)

_KERNELS = 16
# The paper's 0.1, 0.2 and 0.4 of the outer radius, in our unit of the RMS radius.
_BANDWIDTHS = (0.17, 0.34, 0.68)


class PointConvolution(nn.Module):
    def __init__(self, inputs: int, width: int, bandwidth: float) -> None:
        super().__init__()
        self.bandwidth = bandwidth
        self.features, self.kernels = mlp(inputs + 3, width // 4, width // 2, width), mlp(3, 8, 8, _KERNELS)
        self.density = nn.Sequential(mlp(1, 16, 8), nn.Linear(8, 1), nn.Sigmoid())
        self.mix = dense(width * _KERNELS, width)

    def forward(self, features: Tensor, points: Tensor, neighbours: Tensor | None) -> Tensor:
        """(B, N, C) features at (B, N, 3) points give (B·M, width) for (B, M, K) rows, or (B, width) for None."""
        closeness = (squared_distances(points) / (-2 * self.bandwidth**2)).exp()
        sparseness = 1 / closeness.sum(dim=2, keepdim=True)
        if neighbours is not None:
            centres = rows(points[:, : fixed(neighbours, 1)])[:, None]
            features, points, sparseness = (gather(each, neighbours) for each in (features, points, sparseness))
            points = points - centres
        weights = per_point(self.density, sparseness / sparseness.amax(dim=1, keepdim=True))
        values = per_point(self.features, torch.cat([features, points.to(features.dtype)], dim=2))
        return self.mix((values.transpose(1, 2) @ (weights * per_point(self.kernels, points))).flatten(1))


class PointConv(Encoder):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(map(PointConvolution, [3, *widths], widths, _BANDWIDTHS))
        self.level_widths = [2 * widths[0], 2 * widths[1], widths[2]]
        self.main = mlp(widths[2], 2 * width, width)

    def forward(self, points: Tensor, *neighbours: Tensor) -> Encoding:
        features, levels = points, []
        for convolution, nearby in zip(self.convolutions, neighbours, strict=False):
            features = grouped(convolution(features, points, nearby), fixed(nearby, 1))
            points = points[:, : fixed(nearby, 1)]
            levels.append(pooled(features))
        whole = self.convolutions[-1](features, points, None)
        return Encoding(self.main(whole), [*levels, whole])

"""PointNet (Qi et al., 2017): one MLP for every point, two learned alignments, and a maximum over the points."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pointuq_edge.training.encoders.layers import Encoder, Encoding, mlp, per_point, pooled


class GlobalMaximum(nn.Module):
    """A wide layer on every point, and the maximum of each unit.

    The norm follows the maximum, so the backward pass meets one point per unit and not all of them.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width)

    def forward(self, features: Tensor) -> Tensor:
        if not features.requires_grad:
            return self.norm(self.linear(features).amax(dim=1)).relu()
        with torch.no_grad():
            winners = (self.linear.weight @ features.transpose(1, 2)).argmax(dim=2)
        winning = features.gather(1, winners[:, :, None].expand(-1, -1, features.shape[2]))
        return self.norm((winning * self.linear.weight).sum(dim=2)).relu()


class Alignment(nn.Module):
    """A T-Net: it multiplies each cloud by a matrix of its own choosing, which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.local = width, mlp(width, 64, 128)
        self.summary = nn.Sequential(GlobalMaximum(128, 1024), mlp(1024, 512, 256))
        self.change = nn.Linear(256, width * width, bias=False)
        nn.init.zeros_(self.change.weight)

    def forward(self, features: Tensor) -> Tensor:
        change = self.change(self.summary(per_point(self.local, features))).reshape(-1, self.width, self.width)
        # Scaled by the width, the matrix stays near a rotation without the paper's penalty.
        return features + features @ change / self.width


class PointNet(Encoder):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        first, second, last = widths
        self.align_points, self.align_features = Alignment(3), Alignment(first)
        self.first, self.second = mlp(3, first, first), mlp(first, first, second)
        self.last = GlobalMaximum(second, last)
        self.level_widths = [2 * first, 2 * second, last]
        self.main = mlp(last, 2 * width, width)

    def forward(self, points: Tensor) -> Encoding:
        first = per_point(self.first, self.align_points(points))
        second = per_point(self.second, self.align_features(first))
        last = self.last(second)
        return Encoding(self.main(last), [pooled(first), pooled(second), last])

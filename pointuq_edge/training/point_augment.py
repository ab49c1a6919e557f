"""PointAugment (Li et al., 2020): a second network learns to make each scan harder, but not too hard."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pointuq_edge.training.encoders.layers import mlp, per_point

_NOISE = 64
_HARDNESS_WEIGHT, _FEATURE_WEIGHT = 1.0, 10.0  # the paper's λ and γ
_LARGEST_SHIFT = 0.1


class Verdict(NamedTuple):
    loss: Tensor
    features: Tensor
    cross_entropy: Tensor  # (B,)


class Augmentor(nn.Module):
    """A linear map for the whole shape and a shift for each point. Both start at nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.local = mlp(3, 64, 128)
        self.matrix = nn.Sequential(mlp(128 + _NOISE, 128), nn.Linear(128, 9, bias=False))
        self.shift = nn.Sequential(mlp(256 + _NOISE, 64), nn.Linear(64, 3, bias=False))
        for last in (self.matrix[1], self.shift[1]):
            nn.init.zeros_(next(last.parameters()))

    def forward(self, points: Tensor, rng: np.random.Generator) -> Tensor:
        local = per_point(self.local, points)
        noise = torch.from_numpy(rng.standard_normal((len(points), _NOISE), np.float32)).to(points.device)
        whole = torch.cat([local.amax(dim=1), noise], dim=1)
        shift = per_point(self.shift, torch.cat([local, whole[:, None].expand(-1, points.shape[1], -1)], dim=2))
        return points + points @ self.matrix(whole).reshape(-1, 3, 3).tanh() / 3 + _LARGEST_SHIFT * shift.tanh()


def augmentor_loss(plain: Tensor, deformed: Tensor) -> Tensor:
    """From each scan's cross-entropy before and after. It should rise by a factor ρ that grows with confidence."""
    rho = (-plain).exp().exp()
    return (deformed + _HARDNESS_WEIGHT * (1 - (deformed - rho * plain).clamp(max=4).exp()).abs()).mean()


def point_augment_loss(points: Tensor, deformed: Tensor, judge: Callable[[Tensor], Verdict]) -> Tensor:
    """The classifier's loss on both versions. Its gradient also trains the augmentor, on the augmentor's own loss."""
    shown = deformed.detach().requires_grad_()
    before, after = judge(points), judge(shown)
    wish = augmentor_loss(before.cross_entropy.detach(), after.cross_entropy)
    push = (deformed * torch.autograd.grad(wish, shown, retain_graph=True)[0]).sum()
    alike = _FEATURE_WEIGHT * functional.mse_loss(before.features, after.features, reduction="sum") / len(points)
    return before.loss + after.loss + alike + (push - push.detach())

"""The same function with fewer steps: whatever is linear and adjacent becomes one layer."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from pointuq_edge.training.encoders.layers import fixed, grouped, max_over_neighbours, rows
from pointuq_edge.training.encoders.patchnet import GroupLevel, PatchNet
from pointuq_edge.training.fusions import AdaptiveEnhancement
from pointuq_edge.training.network import Network


@torch.no_grad()
def folded(network: Network) -> Network:
    """A copy for export. It can no longer be trained."""
    network = copy.deepcopy(network).eval()
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for at, (linear, norm) in enumerate(pairwise(list(layers))):
            if isinstance(linear, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
                layers[at], layers[at + 1] = fuse_linear_bn_eval(linear, norm), nn.Identity()
    if isinstance(encoder := network.backbone.encoder, PatchNet):
        for at, level in enumerate(encoder.groups):
            # A negative gain would turn the maximum over the neighbours into a minimum.
            if isinstance(level, GroupLevel) and (level.norm.weight >= 0).all():
                encoder.groups[at] = FoldedLevel(level)
    if isinstance(aae := network.aae, AdaptiveEnhancement):
        aae.out = _linear(aae.residual.weight @ aae.out.weight, aae.residual(aae.out.bias))
        aae.add_module("residual", nn.Identity())
    return network.eval()


class FoldedLevel(nn.Module):
    """A `GroupLevel` with its norm inside its products, each of which adds itself to the sum so far."""

    def __init__(self, level: GroupLevel) -> None:
        super().__init__()
        own = fuse_linear_bn_eval(level.own, level.norm)
        position = fuse_linear_bn_eval(level.position, level.norm)
        self.feature = _AddedProduct(fuse_linear_bn_eval(level.feature, level.norm).weight)
        self.position = _AddedProduct(position.weight)
        self.own = _AddedProduct(own.weight[:, :-3])
        self.centre = _linear(own.weight[:, -3:] - position.weight, own.bias)
        self.refine = level.refine

    def forward(self, features: Tensor, points: Tensor, neighbours: Tensor) -> Tensor:
        count = fixed(neighbours, 1)
        offered = grouped(self.feature(rows(features), self.position(rows(points))), fixed(features, 1))
        own = self.own(rows(features[:, :count]), self.centre(rows(points[:, :count])))
        joined = (max_over_neighbours(offered, neighbours) + own).relu()
        return grouped((joined + self.refine(joined)).relu(), count)


class _AddedProduct(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.matrix = nn.Parameter(weight.T.contiguous())

    def forward(self, inputs: Tensor, total: Tensor | None = None) -> Tensor:
        return inputs @ self.matrix if total is None else torch.addmm(total, inputs, self.matrix)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer

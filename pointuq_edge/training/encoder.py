"""The point encoder: three nested levels of local features, each pooled into one vector.

Sampling and grouping happen outside, so the network holds only static operators that any backend runs.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_PATCH_WIDTH = 32


class Encoding(NamedTuple):
    main: Tensor  # (B, width): the paper's F_pc
    levels: list[Tensor]  # (B, level_widths[l]) each, shallow to deep: the paper's F_l


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))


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
        """(B, N, C) features at (B, N, 3) points, and (B, M, K) rows of them, give (B·M, width)."""
        count = _fixed(neighbours, 1)
        offered = self.feature(features) + self.position(points)
        centres = points[:, :count]
        own = self.own(torch.cat([features[:, :count], centres.to(features.dtype)], dim=2)) - self.position(centres)
        grouped = self.norm(_max_over_neighbours(offered, neighbours) + _rows(own)).relu()
        return (grouped + self.refine(grouped)).relu()


class Encoder(nn.Module):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.patches = nn.Sequential(dense(_PATCH_WIDTH, widths[0]), dense(widths[0], widths[0]))
        self.groups = nn.ModuleList(GroupLevel(*pair) for pair in pairwise(widths))
        self.level_widths = [2 * level for level in widths]
        self.main = nn.Sequential(dense(sum(self.level_widths), 2 * width), dense(2 * width, width))

    def forward(self, centres: Tensor, patches: Tensor, *neighbours: Tensor) -> Encoding:
        """Takes the arrays of `Preprocessing.group`, in their order."""
        count = _fixed(centres, 1)
        rows = self.patches(_rows(patches))
        levels = [rows.reshape(-1, count, _fixed(rows, 1))]
        for group, nearby in zip(self.groups, neighbours, strict=True):
            rows = group(levels[-1], centres[:, :count], nearby)
            count = _fixed(nearby, 1)
            levels.append(rows.reshape(-1, count, _fixed(rows, 1)))
        pooled = [torch.cat([level.amax(dim=1), level.mean(dim=1)], dim=1) for level in levels]
        return Encoding(self.main(torch.cat(pooled, dim=1)), pooled)


def _fixed(tensor: Tensor, axis: int) -> int:
    """As a plain number, which an exported graph holds as a constant and does not work out on every run."""
    return int(tensor.shape[axis])


def _rows(tensor: Tensor) -> Tensor:
    """(B, N, C) becomes (B·N, C)."""
    return tensor.reshape(-1, _fixed(tensor, 2))


def _flat_rows(values: Tensor, neighbours: Tensor) -> Tensor:
    starts = torch.arange(values.shape[0], device=values.device, dtype=torch.int32) * _fixed(values, 1)
    return _rows(neighbours + starts.reshape(-1, 1, 1).int())


def _gather(values: Tensor, neighbours: Tensor) -> Tensor:
    """(B, N, C) values at (B, M, K) rows give (B·M, K, C)."""
    return functional.embedding(_flat_rows(values, neighbours), _rows(values))


def _max_over_neighbours(values: Tensor, neighbours: Tensor) -> Tensor:
    """(B, N, C) values give (B·M, C) maxima over the (B, M, K) rows."""
    if not values.requires_grad:
        return _gather(values, neighbours).amax(dim=1)
    # The same maxima, but only the winning rows enter the backward pass, which halves a training step.
    gathered = _gather(values.detach(), neighbours)[:, None].permute(0, 3, 1, 2)
    _, winners = functional.max_pool2d(gathered, (1, neighbours.shape[2]), return_indices=True)
    rows = _flat_rows(values, neighbours).long().gather(1, winners.flatten(1))
    return values.flatten(0, 1).gather(0, rows)

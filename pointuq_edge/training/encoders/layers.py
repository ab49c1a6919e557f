"""What every encoder returns, and the layers that they share."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Encoding(NamedTuple):
    main: Tensor  # (B, width): the paper's F_pc
    levels: list[Tensor]  # (B, level_widths[l]) each, shallow to deep: the paper's F_l


class Encoder(nn.Module):
    """Takes the arrays of `Preprocessing.group`, in their order, and gives an `Encoding`."""

    level_widths: list[int]
    finds_neighbours = False  # inside its graph


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))


def mlp(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(dense(*pair) for pair in pairwise(widths)))


def fixed(tensor: Tensor, axis: int) -> int:
    """As a plain number, which an exported graph holds as a constant and does not work out on every run."""
    return int(tensor.shape[axis])


def rows(tensor: Tensor) -> Tensor:
    """(B, N, C) becomes (B·N, C)."""
    return tensor.reshape(-1, fixed(tensor, 2))


def grouped(flat: Tensor, count: int) -> Tensor:
    """(B·N, C) becomes (B, N, C)."""
    return flat.reshape(-1, count, fixed(flat, 1))


def per_point(layers: nn.Module, tensor: Tensor) -> Tensor:
    """(B, N, C) through layers that take rows."""
    return grouped(layers(rows(tensor)), fixed(tensor, 1))


def pooled(level: Tensor) -> Tensor:
    """(B, N, C) gives the (B, 2C) maxima and means."""
    return torch.cat([level.amax(dim=1), level.mean(dim=1)], dim=1)


def squared_distances(points: Tensor) -> Tensor:
    """(B, N, C) gives (B, N, N)."""
    points = points - points.mean(dim=1, keepdim=True)  # or rounding swamps the differences
    lengths = (points * points).sum(dim=2, keepdim=True)
    return lengths + lengths.transpose(1, 2) - 2 * points @ points.transpose(1, 2)


def gather(values: Tensor, neighbours: Tensor) -> Tensor:
    """(B, N, C) values at (B, M, K) rows give (B·M, K, C)."""
    return functional.embedding(_flat_rows(values, neighbours), rows(values))


def max_over_neighbours(values: Tensor, neighbours: Tensor) -> Tensor:
    """(B, N, C) values give (B·M, C) maxima over the (B, M, K) rows."""
    if not values.requires_grad:
        return gather(values, neighbours).amax(dim=1)
    # The same maxima, but only the winning rows enter the backward pass, which halves a training step.
    gathered = gather(values.detach(), neighbours)[:, None].permute(0, 3, 1, 2)
    _, winners = functional.max_pool2d(gathered, (1, neighbours.shape[2]), return_indices=True)
    winning_rows = _flat_rows(values, neighbours).long().gather(1, winners.flatten(1))
    return values.flatten(0, 1).gather(0, winning_rows)


def _flat_rows(values: Tensor, neighbours: Tensor) -> Tensor:
    starts = torch.arange(values.shape[0], device=values.device, dtype=torch.int32) * fixed(values, 1)
    return rows(neighbours + starts.reshape(-1, 1, 1).int())

"""Trains the projection between semantic vectors and descriptors: on the seen classes, then on unlabelled scans."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pointuq_edge.runtime.maths import unit
from pointuq_edge.training.zero_shot.losses import f2s_loss, hubness_loss, s2f_loss, triplet_loss, unbiased_loss
from pointuq_edge.training.zero_shot.options import Method

_BATCH = 64
_WEIGHTS = {"triplet": 0.001, "hubness": 0.2, "unbiased": 0.001}
# The paper's losses take softmaxes of raw distances, so unit vectors are scaled to entries of about this size.
_ENTRY_SIZE = 0.5


class _Recipe(NamedTuple):
    hidden: tuple[int, ...]
    ridge: float  # the weight of the squared weights, beside the squared error summed over the classes
    steps: int
    learning_rate: float


_RECIPES = {"linear": _Recipe((), 2.0, 300, 2e-3), "mlp": _Recipe((512,), 0.0, 500, 1e-4)}


class Projection:
    """Made inductively from (N, E) unit descriptors, their labels, and the (S, W) semantic vectors of those labels."""

    def __init__(
        self, descriptors: np.ndarray, labels: np.ndarray, words: np.ndarray, method: Method, seed: int
    ) -> None:
        self.centre, self._method, self._recipe = words.mean(axis=0), method, _RECIPES[method.projection]
        self._features, self._labels, self._words = _scaled(descriptors), labels, self._semantic(words)
        self._rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        widths = [words.shape[1], *self._recipe.hidden, descriptors.shape[1]]
        self._linears = [nn.Linear(*pair) for pair in pairwise(widths if method.direction == "s2f" else widths[::-1])]
        self._network = nn.Sequential(*(layer for linear in self._linears for layer in (linear, nn.ReLU())))[:-1]
        self._minimise(lambda: self._supervised(_BATCH))

    def adapt(self, unseen_words: np.ndarray, unlabelled: np.ndarray, generalised: bool) -> None:
        """The paper's transductive training. If `generalised`, the scans may be of seen classes too."""
        seen, words = len(self._words), torch.cat([self._words, self._semantic(unseen_words)])
        pool = _scaled(unlabelled)
        losses: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
            "triplet": lambda features, vectors: triplet_loss(features, vectors, seen, generalised),
            "hubness": lambda features, vectors: hubness_loss(features, vectors if generalised else vectors[seen:]),
            "unbiased": lambda features, vectors: unbiased_loss(features, vectors, seen),
        }
        chosen = [name for name in losses if name in self._method.losses]

        def total() -> Tensor:
            features, vectors = pool[self._rng.integers(len(pool), size=_BATCH // 2)], self._network(words)
            return self._supervised(_BATCH // 2) + sum(_WEIGHTS[n] * losses[n](features, vectors) for n in chosen)

        if chosen:
            self._minimise(total)

    @torch.no_grad()
    def layers(self) -> list[np.ndarray]:
        """As `TextProjection` takes them, for unit inputs."""
        layers = [torch.cat([linear.weight.T, linear.bias[None]]).numpy() for linear in self._linears]
        layers[0][:-1] *= _ENTRY_SIZE * self._linears[0].in_features ** 0.5
        return layers

    def _semantic(self, words: np.ndarray) -> Tensor:
        return _scaled(unit(words - self.centre))

    def _supervised(self, count: int) -> Tensor:
        rows = self._rng.integers(len(self._labels), size=count)
        error = s2f_loss if self._method.direction == "s2f" else f2s_loss
        loss = error(self._network, self._features[rows], self._words[self._labels[rows]])
        if not self._recipe.ridge:
            return loss
        squares = sum(linear.weight.square().mean() for linear in self._linears)
        return (
            loss + self._recipe.ridge / len(self._words) * _ENTRY_SIZE**2 * self._linears[0].in_features ** 2 * squares
        )

    def _minimise(self, loss: Callable[[], Tensor]) -> None:
        optimiser = torch.optim.Adam(self._network.parameters(), self._recipe.learning_rate)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, self._recipe.steps)
        for _ in range(self._recipe.steps):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()
            schedule.step()


def _scaled(vectors: np.ndarray) -> Tensor:
    return torch.from_numpy(vectors).float() * _ENTRY_SIZE * vectors.shape[1] ** 0.5

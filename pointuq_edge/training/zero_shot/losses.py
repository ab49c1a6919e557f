"""The paper's losses.

Those on unlabelled scans take (B, E) features and (C, E) projected class vectors, the `seen` classes first.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

_MARGIN, _SHARPNESS = 1.1, 10.0


def s2f_loss(project: Callable[[Tensor], Tensor], features: Tensor, words: Tensor) -> Tensor:
    """Each scan's semantic vector, projected, should be its feature."""
    return functional.mse_loss(project(words), features)


def f2s_loss(project: Callable[[Tensor], Tensor], features: Tensor, words: Tensor) -> Tensor:
    """Each scan's feature, projected, should be its semantic vector."""
    return functional.mse_loss(project(features), words)


def triplet_loss(features: Tensor, vectors: Tensor, seen: int, generalised: bool) -> Tensor:
    """Each scan draws its nearest unseen class, and repels its nearest seen one.

    If `generalised`, the scans may be of seen classes too, and those nearest to a seen class are left out.
    """
    distances = torch.cdist(functional.normalize(features), functional.normalize(vectors))
    positive, negative = distances[:, seen:].amin(dim=1), distances[:, :seen].amin(dim=1)
    kept = positive < negative if generalised else torch.ones_like(positive, dtype=torch.bool)
    return ((positive - negative + _MARGIN).relu() * kept).sum() / kept.sum().clamp(min=1)


def hubness_loss(features: Tensor, vectors: Tensor) -> Tensor:
    """The skew of how often each class is the answer, weighted by how unsure the answers are."""
    distances = torch.cdist(features, vectors)
    counts = (-_SHARPNESS * distances).softmax(dim=1).sum(dim=0)
    deviations = counts - counts.mean()
    skew = deviations.pow(3).mean() / (deviations.square().mean() + 1e-8) ** 1.5
    return skew * -(-distances).log_softmax(dim=1).amax(dim=1).mean()


def unbiased_loss(features: Tensor, vectors: Tensor, seen: int) -> Tensor:
    """The negative log probability that a scan is of any unseen class."""
    return -(-torch.cdist(features, vectors)).log_softmax(dim=1)[:, seen:].logsumexp(dim=1).mean()

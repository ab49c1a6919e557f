"""The losses of pre-training and of base-class training."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(features: Tensor, scale: float) -> Tensor:
    """Rows 2i and 2i + 1 of (2B, D) features are two views of one shape. Each must pick out the other."""
    features = functional.normalize(features.float(), dim=1)
    rows = torch.arange(len(features), device=features.device)
    logits = (scale * features @ features.T).masked_fill(rows[:, None] == rows, -torch.inf)
    return functional.cross_entropy(logits, rows ^ 1)


def cosine_loss(features: Tensor, targets: Tensor) -> Tensor:
    """One minus the mean cosine between matching rows."""
    return 1 - functional.cosine_similarity(features, targets).mean()


def point_uq_loss(logits: Tensor, features: Tensor, prototypes: Tensor, labels: Tensor, beta: float) -> Tensor:
    """β·CE + the cosine loss between each feature and the prototype of its class."""
    return beta * functional.cross_entropy(logits, labels) + cosine_loss(features, prototypes[labels])

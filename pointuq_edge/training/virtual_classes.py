"""Extra classes for fine-tuning on upright data: each base class upturned, on its side, or out of proportion.

On the base classes alone, the encoder soon forgets all that does not tell them apart, and new classes need that.
"""

import numpy as np
import torch
from torch import nn

# The first leaves a scan as it is.
VARIANTS = np.array(
    [np.eye(3), np.diag([1, 1, -1]), np.eye(3)[[0, 2, 1]], *map(np.diag, [(1, 1, 0.3), (1, 1, 3), (1, 0.25, 1)])],
    np.float32,
)
_SHARE = 0.6


class VirtualClasses(nn.Module):
    """Their rows of the classifier and their running means. Neither outlives the training."""

    prototypes: torch.Tensor

    def __init__(self, base_classes: int, width: int) -> None:
        super().__init__()
        count = base_classes * (len(VARIANTS) - 1)
        self.directions = nn.Parameter(torch.randn(count, width) / width**0.5)
        self.register_buffer("prototypes", torch.zeros(count, width))


def draw_variants(count: int, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(count) < _SHARE) * rng.integers(1, len(VARIANTS), count)

"""AAE, Point-UQ's attention-driven adaptive enhancement."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pointuq_edge.training.encoders.layers import Encoding


class AdaptiveEnhancement(nn.Module):
    """F_final = F_pc + W_res · Attention([F_pc, F_1, …, F_L])[0].

    The paper runs self-attention over all tokens and keeps the first row, so only that query is computed.
    """

    def __init__(self, level_widths: Sequence[int], width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.to_tokens = nn.ModuleList(nn.Linear(level_width, width) for level_width in level_widths)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.residual = nn.Linear(width, width, bias=False)

    def tokens(self, encoding: Encoding) -> Tensor:
        """(B, L + 1, width): the paper's F_joint."""
        levels = [project(level) for project, level in zip(self.to_tokens, encoding.levels, strict=True)]
        return torch.stack([encoding.main, *levels], dim=1)

    def forward(self, encoding: Encoding) -> Tensor:
        tokens = self.tokens(encoding)
        by_head = (-1, len(encoding.levels) + 1, self.heads, self.head_width)
        query = self.query(encoding.main).reshape(-1, 1, self.heads, self.head_width)
        scores = (query * self.key(tokens).reshape(by_head)).sum(dim=3, keepdim=True) / self.head_width**0.5
        fused = (scores.softmax(dim=1) * self.value(tokens).reshape(by_head)).sum(dim=1)
        return encoding.main + self.residual(self.out(fused.flatten(1)))

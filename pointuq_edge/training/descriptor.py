"""The descriptor that prototypes are made of.

The final feature keeps little but what the base classes need, so the descriptor draws on every level.
It is scaled down along the directions in which scans of one thing differ, and cut to those that remain.
"""

import numpy as np
import torch

from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.training.network import Backbone, all_levels
from pointuq_edge.training.samples import SampleSet


@torch.no_grad()
def fit_descriptor(
    backbone: Backbone,
    samples: SampleSet,
    rows: np.ndarray,
    groups: np.ndarray,
    preprocessing: Preprocessing,
    shrinkage: float,
) -> None:
    """Fit on the samples at `rows`. Those that share a number in `groups` should end up alike."""
    backbone.eval()
    batches = samples.batches(rows, preprocessing, backbone.descriptor.weight.device)
    levels = torch.cat([all_levels(backbone.encoder(*inputs)).cpu() for inputs in batches]).double()
    mean, spread = levels.mean(dim=0), levels.std(dim=0)
    # Scaled up in full, a unit that seldom fires would get a weight that int8 cannot hold.
    spread = spread.clamp(min=0.25 * spread.median() + 1e-6)
    levels = (levels - mean) / spread

    _, group, members = torch.from_numpy(groups).unique(return_inverse=True, return_counts=True)
    sums = levels.new_zeros(len(members), levels.shape[1]).index_add_(0, group, levels)
    within = torch.cov((levels - (sums / members[:, None])[group]).T)
    variances, axes = torch.linalg.eigh(within)
    whitening = axes / (variances + shrinkage * variances.mean() + 1e-6).sqrt()
    _, axes = torch.linalg.eigh(whitening.T @ torch.cov(levels.T) @ whitening)

    projection = whitening @ axes[:, -backbone.descriptor.out_features :] / spread[:, None]
    backbone.descriptor.weight.copy_(projection.T)
    backbone.descriptor.bias.copy_(-mean @ projection)

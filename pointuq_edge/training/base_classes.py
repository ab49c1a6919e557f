"""A trained network's knowledge of its base classes, in the form that the robot uses."""

import numpy as np
import torch
from sklearn.cluster import KMeans

from pointuq_edge.config.scoring import Settings
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.training.network import Network
from pointuq_edge.training.samples import SampleSet

_EXAMPLES_PER_CLASS = 16


@torch.no_grad()
def embed(network: Network, samples: SampleSet, rows: np.ndarray, preprocessing: Preprocessing) -> Cues:
    batches = samples.batches(rows, preprocessing, network.prototypes.device)
    features, descriptors = zip(*(network(*inputs) for inputs in batches), strict=True)
    return Cues(torch.cat(features).cpu().numpy(), torch.cat(descriptors).cpu().numpy(), samples.sizes[rows])


def build_knowledge(
    classifier: np.ndarray,
    classes: list[str],
    scans: Cues,
    labels: np.ndarray,
    settings: Settings,
    seed: int,
) -> BaseKnowledge:
    examples = [_cluster_centres(scans[labels == label], seed) for label in range(len(classes))]
    example_labels = np.repeat(np.arange(len(classes)), [len(centres) for centres in examples])
    return BaseKnowledge(classes, classifier, Cues.join(examples), example_labels, {}, settings)


def _cluster_centres(scans: Cues, seed: int) -> Cues:
    """A class spans many shapes and views, which one mean would blur."""
    if len(scans) <= _EXAMPLES_PER_CLASS:
        return scans
    clusters = KMeans(_EXAMPLES_PER_CLASS, n_init=3, random_state=seed).fit_predict(scans.descriptors)
    members = (np.unique(clusters)[:, None] == clusters).astype(np.float32)
    return scans.blended(members / members.sum(axis=1, keepdims=True))

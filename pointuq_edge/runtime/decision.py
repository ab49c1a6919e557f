"""From embeddings to answers: the geometric and semantic branches, the gate between them, and "unknown"."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.runtime.embeddings import Embeddings
from pointuq_edge.runtime.gallery import Gallery
from pointuq_edge.runtime.gate import blend, calibrated_alpha, paper_alpha
from pointuq_edge.runtime.head import Head
from pointuq_edge.runtime.maths import entropy, softmax

GATES = ("calibrated", "paper")


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None for unknown
    ranking: list[tuple[str, float]]  # every competing class with its probability, best first
    novelty: float  # higher is less like any competing class; above the threshold, the label is None
    entropy: float  # of the base classifier, in nats
    alpha: float  # the geometric branch's share of the decision


class Scores(NamedTuple):
    logits: np.ndarray  # (B, classes), in the order of `Gallery.names`
    novelty: np.ndarray  # (B,)
    entropy: np.ndarray  # (B,)
    alpha: np.ndarray  # (B,)


class Decider:
    """Scores scans against a gallery. An option left as None takes the model's own value."""

    def __init__(
        self, head: Head, threshold: float | None = None, use_size: bool | None = None, gate: str = "calibrated"
    ) -> None:
        if gate not in GATES:
            raise PointUQError(f"{gate!r} is not a gate. Use {' or '.join(GATES)}.")
        if threshold is not None and not threshold >= 0:
            raise PointUQError(f"the threshold is {threshold}. Give a novelty of 0 or more; inf turns unknown off.")
        self._head, self._gate = head, gate
        self.use_size = head.settings.use_size if use_size is None else use_size
        own_threshold = head.settings.threshold if self.use_size else head.settings.threshold_without_size
        self.threshold = own_threshold if threshold is None else threshold

    def decide(self, scans: Embeddings, gallery: Gallery) -> list[Prediction]:
        scores = self.score(scans, gallery)
        predictions = []
        for logits, novelty, uncertainty, alpha in zip(*scores, strict=True):
            order = np.argsort(-logits, kind="stable").tolist()
            probabilities = softmax(logits.astype(np.float64)).tolist()
            ranking = [(gallery.names[i], probabilities[i]) for i in order]
            label = None if novelty > self.threshold else ranking[0][0]
            predictions.append(Prediction(label, ranking, float(novelty), float(uncertainty), float(alpha)))
        return predictions

    def score(self, scans: Embeddings, gallery: Gallery) -> Scores:
        settings = self._head.settings
        kinds = self._head.class_probabilities(scans.features)
        uncertainty = entropy(kinds)
        nearest = gallery.best_per_entry(self._similarity(scans, gallery.examples, gallery.example_enrolled))
        # One mean blurs views that differ, and one scan may be a fluke, so both have a say.
        geometric = (nearest + self._similarity(scans, gallery.prototypes, gallery.enrolled)) / 2
        novelty = np.maximum(1 - geometric.max(axis=1), 0)

        if self._gate == "paper":
            alpha = paper_alpha(uncertainty, settings)
            cosines = scans.features @ gallery.prototypes.features.T
            logits = blend(alpha, cosines, scans.features @ gallery.logit_weights.T)
        else:
            alpha = calibrated_alpha(uncertainty, settings)
            geometric += settings.enrolled_bonus * gallery.enrolled
            # A cereal box shares in the classifier's vote for "box", and geometry settles between the two.
            logits = blend(alpha, geometric, kinds @ gallery.kinds.T) / settings.temperature
        return Scores(gallery.best_per_class(logits), novelty, uncertainty, alpha)

    def _similarity(self, scans: Embeddings, known: Embeddings, enrolled: np.ndarray) -> np.ndarray:
        """(B, R) cosines between descriptors, less a penalty for a difference in size."""
        settings = self._head.settings
        cosines = scans.descriptors @ known.descriptors.T
        if not self.use_size:
            return cosines
        size_gaps = np.linalg.norm(scans.sizes[:, None] - known.sizes, axis=2)
        return cosines - np.where(enrolled, settings.size_weight * size_gaps, settings.base_handicap)

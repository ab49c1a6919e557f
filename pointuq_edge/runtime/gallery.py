"""The classes that compete for a scan, laid out for scoring."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pointuq_edge.runtime.embeddings import Embeddings
from pointuq_edge.runtime.head import Head
from pointuq_edge.runtime.prototypes import prototype_weights


@dataclass(frozen=True)
class Entry:
    """One source of knowledge about a class: its training, or its enrolled scans."""

    name: str
    enrolled: bool
    examples: Embeddings
    prototype: Embeddings  # one row
    kinds: np.ndarray  # (base classes,) how well each describes this class, 1 for the best
    logit_weights: np.ndarray  # (D,) for the paper's semantic branch


def base_entries(head: Head) -> list[Entry]:
    entries = []
    for label, name in enumerate(head.classes):
        examples = head.examples[head.example_labels == label]
        # The examples are cluster centres with no outliers among them, so all belong to the core.
        prototype = _prototype(examples, head.text_vector(name), core=len(examples))
        kinds = (np.arange(len(head.classes)) == label).astype(np.float32)
        entries.append(Entry(name, False, examples, prototype, kinds, head.classifier[label]))
    return entries


def enrolled_entry(name: str, scans: Embeddings, head: Head) -> Entry:
    text = head.text_vector(name)
    prototype = _prototype(scans, text, head.settings.core_scans)
    kinds = head.class_probabilities(scans.features).mean(axis=0)
    # The classifier has no row for a new class. As in the authors' code, its name's vector stands in.
    logit_scale = np.linalg.norm(head.classifier, axis=1).mean()
    logit_weights = np.zeros_like(head.classifier[0]) if text is None else logit_scale * text
    return Entry(name, True, scans, prototype, kinds / kinds.max(), logit_weights)


def _prototype(examples: Embeddings, text: np.ndarray | None, core: int) -> Embeddings:
    return examples.blended(prototype_weights(examples.features, text, core)[None])


class Gallery:
    """Entries stacked into arrays. A base class that was also enrolled has two, and its better one counts."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        entries = sorted(entries, key=lambda entry: entry.name)
        names = [entry.name for entry in entries]
        counts = [len(entry.examples) for entry in entries]
        self._class_starts = [i for i, name in enumerate(names) if i == 0 or name != names[i - 1]]
        self._example_starts = np.cumsum([0, *counts[:-1]])
        self.names = [names[i] for i in self._class_starts]
        self.enrolled = np.array([entry.enrolled for entry in entries])
        self.examples = Embeddings.join([entry.examples for entry in entries])
        self.example_enrolled = np.repeat(self.enrolled, counts)
        self.prototypes = Embeddings.join([entry.prototype for entry in entries])
        self.kinds = np.stack([entry.kinds for entry in entries])
        self.logit_weights = np.stack([entry.logit_weights for entry in entries])

    def best_per_entry(self, scores: np.ndarray) -> np.ndarray:
        """(B, examples) scores give (B, entries)."""
        return np.maximum.reduceat(scores, self._example_starts, axis=1)

    def best_per_class(self, scores: np.ndarray) -> np.ndarray:
        """(B, entries) scores give (B, classes)."""
        return np.maximum.reduceat(scores, self._class_starts, axis=1)

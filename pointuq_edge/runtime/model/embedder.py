"""Scans go through a bundle's preprocessing and graph."""

import math
from collections.abc import Sequence

import numpy as np

from pointuq_edge.errors import ModelError
from pointuq_edge.geometry.preprocessing import Sample
from pointuq_edge.geometry.views import VERSION as VIEWS_VERSION
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model import colour
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.preparation import Prepared, prepare


class Embedder:
    def __init__(self, bundle: Bundle, backend: str, threads: int) -> None:
        self.bundle, self.threads = bundle, threads
        self.backend = open_backend(bundle, backend, threads)

    @property
    def cache_key(self) -> str:
        """Differs whenever the table of a scan's cues would."""
        return f"{self.bundle.fingerprint}+colour{colour.VERSION}+views{VIEWS_VERSION}"

    def cues(self, observations: Sequence[Observation]) -> Cues:
        """A row for each. It always holds every appearance cue, so that every table has the same width."""
        return self.encode(self.prepare(observations))

    def prepare(self, observations: Sequence[Observation]) -> Prepared:
        return prepare(observations, self.bundle.preprocessing, self.threads)

    def encode(self, prepared: Prepared) -> Cues:
        """The graph's part, in as many runs as the backend needs."""
        size, inputs = self.backend.batch, prepared.inputs
        runs = [
            self.backend.run({name: rows[start : start + size] for name, rows in inputs.items()})
            for start in range(0, len(prepared.sizes), size)
        ]
        features, descriptors = runs[0] if len(runs) == 1 else map(np.concatenate, zip(*runs, strict=True))
        if not math.isfinite(features.sum() + descriptors.sum()):
            raise ModelError(f"{self.bundle.folder}: the model's output is not finite. Export it again.")
        return Cues(features, descriptors, prepared.sizes, prepared.appearance)

    def from_table(self, table: np.ndarray) -> Cues:
        return Cues.from_table(table, self.bundle.knowledge.classifier.shape[1], colour.WIDTHS)

    def sample(self, points: np.ndarray) -> Sample:
        return self.bundle.preprocessing.sample(points)

    def embed(self, samples: Sequence[Sample]) -> Cues:
        """The cues of shape and size alone."""
        size, parts = self.backend.batch, []
        for batch in (samples[start : start + size] for start in range(0, len(samples), size)):
            inputs = self.bundle.preprocessing.group([sample.points for sample in batch])
            parts.append(self.encode(Prepared(inputs, np.array([sample.size for sample in batch]), {})))
        return Cues.join(parts)

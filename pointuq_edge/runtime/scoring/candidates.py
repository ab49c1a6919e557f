"""The classes that compete for a scan, stacked into arrays."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.scoring.matching import geometry_of, size_terms
from pointuq_edge.runtime.scoring.prototypes import ClassModel
from pointuq_edge.runtime.scoring.whitening import WhitenedCue

_MOST_ASKED = 256  # scans, to count twins
_DISTINCT = 25  # scans with no twin that are imagined beside those, as a few say little
_FEWEST_TWINS = 0.03  # shape alone never rules one out, and must not give a surer name than shape and colour do


class Looks(NamedTuple):
    """One appearance cue, of only the models that have it."""

    models: np.ndarray  # their rows
    vectors: np.ndarray  # (W, N): their prototypes, and then their examples
    starts: np.ndarray  # of each one's examples
    prototype_shares: np.ndarray


class Candidates:
    """Each class has a `ClassModel`. A base class that was also enrolled has two, and its better one counts.

    `rejected` are the scans of which the user has said that they are none of the classes. All classes compete,
    but with `reported`, only those can be the answer.
    """

    def __init__(
        self, models: Sequence[ClassModel], rejected: Cues | None = None, reported: Collection[str] | None = None
    ) -> None:
        self.models = models = sorted(models, key=lambda model: model.name)
        self.rejected = rejected if rejected is not None and len(rejected) else None
        names = [model.name for model in models]
        self._class_starts = np.array([i for i, name in enumerate(names) if i == 0 or name != names[i - 1]])
        self.names = [names[i] for i in self._class_starts.tolist()]
        self._names = np.array(self.names, object)
        self.reported = np.array([reported is None or name in reported for name in self.names])
        self._reports_all = reported is None

        # These have a row for each model.
        self.class_of = np.searchsorted(self._class_starts, np.arange(len(models)), "right") - 1
        self.reportable = self.reported[self.class_of]
        self.trained = np.array([model.trained and model.meaning is None for model in models])
        self.mesh_coloured = np.array([model.mesh_coloured for model in models])
        self.wholes = np.array([model.whole for model in models])
        self.enrolled = np.array([model.enrolled for model in models])
        self.instances = np.array([model.instance for model in models])
        with_scans = {model.name for model in models if model.enrolled}
        self.name_has_scans = np.array([name in with_scans for name in names])
        self.name_bonuses = np.array([model.name_bonus for model in models], np.float32)
        self.leniencies = np.array([model.leniency for model in models], np.float32)
        self.prototype_shares = np.array([model.prototype_share for model in models], np.float32)
        self.kinships = np.array([model.kinship for model in models])
        self.adapted = np.array([model.adapted for model in models])
        self.has_meaning = np.array([model.meaning is not None for model in models])
        self.example_counts = np.array([len(model.examples) for model in models])
        self.example_starts = np.cumsum(self.example_counts) - self.example_counts
        self.prototypes = Cues.join([model.prototype for model in models])
        self.examples = Cues.join([model.examples for model in models])

        weights = np.array([model.size_weights for model in models])
        least = np.array([model.least_size_loss for model in models])
        # The prototypes and then the examples, so that one product compares a scan with them all.
        owners = np.concatenate([np.arange(len(models)), np.arange(len(models)).repeat(self.example_counts)])
        sizes = np.concatenate([self.prototypes.sizes, self.examples.sizes])
        self.descriptors = np.asfortranarray(np.concatenate([self.prototypes.descriptors, self.examples.descriptors]))
        self.size_terms = size_terms(sizes, weights[owners], least[owners])
        # By appearance cue that any model has: which ones do.
        found = {name: vectors.any(axis=1) for name, vectors in self.prototypes.appearance.items()}
        self.has_cue = {name: has for name, has in found.items() if has.any()}
        self.has_instances_in_colour = bool(np.any(self.has_cue.get("colour", False) & self.instances))
        self._looks: dict[str, Looks] = {}
        self._whitened: dict[tuple[str, float], WhitenedCue] = {}

    @cached_property
    def taught(self) -> np.ndarray:
        """(classes,) booleans: those that are more than a base class."""
        return np.logical_or.reduceat(~self.trained, self._class_starts)

    @cached_property
    def instance_columns(self) -> dict[str, int]:
        """By name, the row of each instance among the models."""
        return {model.name: column for column, model in enumerate(self.models) if model.instance}

    @cached_property
    def twins(self) -> float:
        """For each instance, about how many others have its shape. As many untaught things are taken to have it.

        It is the odds that a taught scan's nearest by shape is another instance's.
        """
        owners = np.arange(len(self.models)).repeat(self.example_counts)
        rows = np.flatnonzero((self.instances & (self.example_counts > 1))[owners])
        asked, columns = rows[:: len(rows) // _MOST_ASKED + 1], len(self.models) + rows
        if not len(asked):
            return _FEWEST_TWINS
        geometry = geometry_of(self.examples[asked], self.descriptors[columns], self.size_terms[:, columns])
        geometry[asked[:, None] == rows] = -np.inf
        confused = int(np.count_nonzero(owners[rows[geometry.argmax(axis=1)]] != owners[asked]))
        return max(confused / (len(asked) - confused + _DISTINCT), _FEWEST_TWINS)

    def looks(self, cue: str) -> Looks:
        if cue not in self._looks:
            rows, starts = self.examples_of(models := np.flatnonzero(self.has_cue[cue]))
            vectors = np.concatenate([self.prototypes.appearance[cue][models], self.examples.appearance[cue][rows]])
            self._looks[cue] = Looks(models, np.ascontiguousarray(vectors.T), starts, self.prototype_shares[models])
        return self._looks[cue]

    def whitened(self, cue: str, shrinkage: float) -> WhitenedCue:
        """Fitted when the image model is first consulted about these candidates."""
        if (cue, shrinkage) not in self._whitened:
            self._whitened[cue, shrinkage] = WhitenedCue(self.examples.appearance[cue], self.example_counts, shrinkage)
        return self._whitened[cue, shrinkage]

    @cached_property
    def meanings(self) -> np.ndarray:
        """A row for each model that has one."""
        return np.array([model.meaning for model in self.models if model.meaning is not None])

    @cached_property
    def text_features(self) -> np.ndarray:
        return np.array([model.text_feature for model in self.models])

    @cached_property
    def enrolled_log_radii(self) -> tuple[float, float] | None:
        """The smallest and the largest of the enrolled scans."""
        radii = self.examples.sizes[self.enrolled.repeat(self.example_counts), 0]
        return (float(radii.min()), float(radii.max())) if len(radii) else None

    def examples_of(self, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these models' examples, and where each model's start among them."""
        counts = self.example_counts[models]
        starts = counts.cumsum() - counts
        return np.arange(starts[-1] + counts[-1]) + (self.example_starts[models] - starts).repeat(counts), starts

    def ranked(self, order: np.ndarray, shares: np.ndarray) -> list[tuple[str, float]]:
        """Each reported class's name and share, in this order."""
        order = order if self._reports_all else order[self.reported.take(order)]
        return list(zip(self._names.take(order).tolist(), shares.take(order).tolist(), strict=True))

    def best_per_class(self, scores: np.ndarray) -> np.ndarray:
        """(B, models) scores give (B, classes)."""
        if len(self.names) == len(self.models):
            return scores
        return np.maximum.reduceat(scores, self._class_starts, axis=1)

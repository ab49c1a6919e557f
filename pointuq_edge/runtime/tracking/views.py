"""A track's evidence: a bounded set of different views of its object."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES, was_shown
from pointuq_edge.runtime.tracking.sighting import Sighting, unlikenesses


class View(NamedTuple):
    observation: Observation  # in the camera's frame
    sighting: Sighting  # in the fixed frame
    cues: Cues  # one row


class Views:
    """A track's evidence. It never changes, so another thread may read it."""

    def __init__(self, kept: tuple[View, ...], ages: np.ndarray, sameness: np.ndarray) -> None:
        """`ages` count the views that came after each. `sameness` is (N, N), from 0 for distinct to 1."""
        self.kept, self._ages, self._sameness = kept, ages, sameness
        self.config = kept[0].sighting.config
        areas = np.array([view.sighting.area for view in kept])
        # A view of a part says less. The median stands for the whole, since the largest may include a neighbour.
        fullness = np.minimum(areas / np.sort(areas)[len(areas) // 2], 1) ** 2
        self._worth = fullness * 0.5 ** (ages / self.config.view_half_life)
        # Copies of one view share one vote.
        self.weights = self._worth / sameness.sum(axis=1)

    @staticmethod
    def of(view: View) -> "Views":
        return Views((_own_copy(view),), np.zeros(1), np.ones((1, 1)))

    def with_view(self, view: View) -> "Views":
        """When there are too many, the older view that adds least goes."""
        sameness = np.ones((len(self.kept) + 1,) * 2)
        sameness[:-1, :-1] = self._sameness
        changes = view.sighting.changes_from([old.sighting for old in self.kept])
        sameness[-1, :-1] = sameness[:-1, -1] = np.clip(2 - changes, 0, 1)
        views = Views((*self.kept, _own_copy(view)), np.append(self._ages + 1, 0), sameness)
        if len(views.kept) <= self.config.kept_views:
            return views
        rows = np.delete(np.arange(len(views.kept)), views.weights[:-1].argmin())
        return Views(tuple(views.kept[row] for row in rows), views._ages[rows], sameness[np.ix_(rows, rows)])

    def with_latest_cues(self, cues: Cues) -> "Views":
        return Views((*self.kept[:-1], self.kept[-1]._replace(cues=cues)), self._ages, self._sameness)

    def without_findings(self) -> "Views":
        kept = tuple(view._replace(cues=replace(view.cues, findings=None)) for view in self.kept)
        return Views(kept, self._ages, self._sameness)

    def cues(self) -> Cues:
        return Cues.join([view.cues for view in self.kept])

    def latest_cues(self) -> Cues:
        """With the image model's cues of an earlier view that is the same, so that it is asked once about a view."""
        cues = self.kept[-1].cues
        for old, sameness in zip(self.kept, self._sameness[-1], strict=True):
            if sameness == 1 and was_shown(old.cues).any():
                return replace(cues, appearance={**cues.appearance, **{c: old.cues.appearance[c] for c in IMAGE_CUES}})
        return cues

    def distinct(self, is_wanted: Callable[[View], bool] = lambda view: True) -> list[Observation]:
        """The few that are best to teach from: full views, and no two the same."""
        chosen: list[int] = []
        left = self._worth * (self._worth > self._worth.max() / 3) * list(map(is_wanted, self.kept))
        while left.any() and len(chosen) < self.config.taught_views:
            chosen.append(int(left.argmax()))
            left = left * (1 - self._sameness[chosen[-1]])
        return [_own_copy(self.kept[row]).observation for row in sorted(chosen)]


def unlikenesses_of_views(rows: Sequence[View], columns: Sequence[View]) -> np.ndarray:
    """For each pair. Above 1, their shapes, sizes or colours are those of two objects."""
    ours, theirs = (np.array([view.cues.descriptors[0] for view in views]) for views in (rows, columns))
    looks = unlikenesses([view.sighting for view in rows], [view.sighting for view in columns])
    return np.maximum((1 - ours @ theirs.T) / rows[0].sighting.config.other_shape, looks)


def _own_copy(view: View) -> View:
    """The caller has the same points in a Detection, and may move them in place."""
    return view._replace(observation=replace(view.observation, points=view.observation.points.copy(), indices=None))

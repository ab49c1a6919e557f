"""One object over time: where it was last seen, and a bounded set of different views of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES, was_shown
from pointuq_edge.runtime.pose.fitter import Matches
from pointuq_edge.runtime.pose.search import Location, settle
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Prediction
from pointuq_edge.runtime.tracking.free_space import FreeSpace
from pointuq_edge.runtime.tracking.lock import Lock
from pointuq_edge.runtime.tracking.sighting import Sighting, unlikenesses


class View(NamedTuple):
    observation: Observation  # in the camera's frame
    sighting: Sighting  # in the fixed frame
    cues: Cues  # one row

    @property
    def is_consulted(self) -> bool:
        return bool(was_shown(self.cues).any())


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

    def moved(self, change: np.ndarray) -> "Views":
        kept = tuple(view._replace(sighting=view.sighting.moved(change)) for view in self.kept)
        return Views(kept, self._ages, self._sameness)

    def with_latest_cues(self, cues: Cues) -> "Views":
        return Views((*self.kept[:-1], self.kept[-1]._replace(cues=cues)), self._ages, self._sameness)

    def without_findings(self) -> "Views":
        kept = tuple(view._replace(cues=replace(view.cues, findings=None)) for view in self.kept)
        return Views(kept, self._ages, self._sameness)

    def cues(self) -> Cues:
        return Cues.join([view.cues for view in self.kept])

    def recalled(self, view: View) -> View:
        """The view with the image model's cues of a kept one that is the same, if there is one."""
        for old in reversed(self.kept):
            if old.is_consulted and view.sighting.changes_from([old.sighting])[0] < 1:
                seen = {cue: old.cues.appearance[cue] for cue in IMAGE_CUES}
                return view._replace(cues=replace(view.cues, appearance={**view.cues.appearance, **seen}))
        return view

    def distinct(self) -> list[Observation]:
        """The few that are best to teach from: full views, and no two the same."""
        chosen: list[int] = []
        left = self._worth * (self._worth > self._worth.max() / 3)
        while left.any() and len(chosen) < self.config.taught_views:
            chosen.append(int(left.argmax()))
            left = left * (1 - self._sameness[chosen[-1]])
        return [_own_copy(self.kept[row]).observation for row in sorted(chosen)]


def unlikenesses_of_views(rows: Sequence[View], columns: Sequence[View]) -> np.ndarray:
    """For each pair. Above 1, their shapes, sizes or colours are those of two objects."""
    ours, theirs = (np.array([view.cues.descriptors[0] for view in views]) for views in (rows, columns))
    looks = unlikenesses([view.sighting for view in rows], [view.sighting for view in columns])
    return np.maximum((1 - ours @ theirs.T) / rows[0].sighting.config.other_shape, looks)


class Track:
    """All of its sightings are in the fixed frame."""

    def __init__(self, number: int, view: View) -> None:
        self.id, self.config = number, view.sighting.config
        self.views = Views.of(view)
        self.latest = self.fullest = view.sighting
        self.velocity = np.zeros(3)  # in metres a frame
        self.sightings, self.unseen, self.removed = 1, 0, 0  # counts of frames
        self.answer: tuple[Candidates, Prediction] | None = None  # good until the views or the candidates change
        self.lock: Lock | None = None
        self.awaits_fit = True  # whether models should be searched for when there is time
        self.fitted_at = 0  # its place in the order of the searches so far
        self.step = np.zeros(3)  # of its centroid, since it was last seen
        self._full_area, self._glimpses = view.sighting.area, 0
        # Tracks that start together are rechecked in different frames, which keeps every frame's time even.
        self._unchecked = 7 * number % self.config.recheck_frames

    @property
    def patience(self) -> int:
        """How many more frames it may go unseen. What was seen once or twice may have been a fault of segmentation."""
        hidden = min(self.config.hidden_frames, self.config.removed_frames * self.sightings) - self.unseen
        return min(hidden, self.config.removed_frames - self.removed) if self.removed else hidden

    def needs_embedding(self, sighting: Sighting) -> bool:
        is_due = self.unseen > 0 or self.awaits_fit or self._unchecked >= self.config.recheck_frames
        return is_due or bool(sighting.changes_from([self.views.kept[-1].sighting])[0] >= 1)

    def accepts(self, view: View, space: FreeSpace) -> bool:
        """Whether what is now at its place is this object: it looks so, or is more or less of the same surface."""
        now, kept = view.sighting, self.views.kept
        unlike = unlikenesses_of_views([view], kept)[0]
        if unlike.min() < 1:
            return True
        turns = np.minimum(now.angles_from([old.sighting for old in kept]) / self.config.other_side, 1)
        if (unlike < 1 + turns.min()).any() and not space.is_vacated(self.fullest, self.config.pose_slack):
            return True
        return any(
            (now.is_part_of(earlier) or earlier.is_part_of(now))
            and not space.is_vacated(earlier, self.config.pose_slack)
            for earlier in dict.fromkeys((self.fullest, self.latest))
        )

    def may_be(self, sighting: Sighting, space: FreeSpace) -> bool:
        """Whether this could be the little that shows of it, past something that is in the way."""
        is_smaller = sighting.area < (1 - self.config.covered) * self.fullest.area
        if self._glimpses >= self.config.glimpsed_frames or self.removed or not is_smaller:
            return False
        return sighting.has_colours_of(self.fullest) and space.is_covered(self.fullest)

    def glimpse(self) -> None:
        """It is in view, and nothing is learned: the object may have been swapped behind what covers it."""
        self.unseen, self._glimpses, self._unchecked = 0, self._glimpses + 1, self.config.recheck_frames

    def see(self, sighting: Sighting, view: View | None) -> None:
        """`view` is None if the sighting was not embedded."""
        self.step = step = sighting.centre - self.latest.centre
        has_jumped = np.linalg.norm(sighting.centre - self.fullest.centre) > self.fullest.reach
        self.velocity = np.zeros(3) if self.unseen else step if has_jumped else (self.velocity + step) / 2
        self._full_area *= self.config.fullest_fade
        if has_jumped or sighting.area >= 0.9 * self._full_area:
            self.fullest, self._full_area = sighting, max(sighting.area, self._full_area)
        self.latest, self.sightings, self.unseen, self.removed = sighting, self.sightings + 1, 0, 0
        self._unchecked, self._glimpses = self._unchecked + 1, 0
        if view is not None:
            self.views, self.answer, self._unchecked = self.views.with_view(view), None, 0

    def locate(
        self, label: str | None, matches: Matches, around: Surroundings, seen: Observation, camera: np.ndarray
    ) -> Location | None:
        """Its pose in the frame of the camera, whose own pose is given. `matches` are what a search has just found."""
        lock = self.lock and self.lock.moved(np.linalg.inv(camera))
        match = matches.get(label or "")
        targets = [match.target] if match else around.targets(seen) if lock else []
        if not targets:
            return None
        lock = lock and lock.followed(targets[0], self.step @ camera[:3, :3])
        if label and match and (found := settle(match)):
            lock = lock.corrected(label, found, match.target) if lock else Lock(label, found, self.config)
        if lock is None:
            return None
        self.awaits_fit |= lock.is_lost and not (self.lock and self.lock.is_lost)
        self.lock = lock.moved(camera)
        return lock.location if lock.name == label and not lock.is_lost else None

    def miss(self, space: FreeSpace) -> None:
        self.unseen, self.lock = self.unseen + 1, self.lock and replace(self.lock, is_undisturbed=False)
        # Looking costs time, so it is done now and then, and not for what will soon end anyway.
        looks = self.sightings > 2 and (self.unseen == 1 or (self.unseen + self.id) % 8 == 0)
        if self.removed or (looks and space.is_vacated(self.fullest)):
            self.removed += 1

    def rebase(self, change: np.ndarray) -> None:
        """`change` takes the old fixed frame to the new one."""
        self.latest, self.fullest = self.latest.moved(change), self.fullest.moved(change)
        self.views, self.velocity = self.views.moved(change), change[:3, :3] @ self.velocity
        self.lock = self.lock and self.lock.moved(change)


def _own_copy(view: View) -> View:
    """The caller has the same points in a Detection, and may move them in place."""
    return view._replace(observation=replace(view.observation, points=view.observation.points.copy(), indices=None))

"""One object over time: where it is, what has been seen of it, and its pose."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.pose.fitter import Matches
from pointuq_edge.runtime.pose.search import Location, settle
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Prediction
from pointuq_edge.runtime.tracking.free_space import FreeSpace
from pointuq_edge.runtime.tracking.history import Thing
from pointuq_edge.runtime.tracking.lock import Lock
from pointuq_edge.runtime.tracking.sighting import Sighting
from pointuq_edge.runtime.tracking.views import View, Views, unlikenesses_of_views


class Proof(NamedTuple):
    """The views that named a track most surely. They answer for it while it shows sides that were never taught."""

    views: Views
    prediction: Prediction
    among: Candidates
    line: np.ndarray  # (3,) the line of sight of the last of them, which turns with the object


class Track:
    """All of its sightings are in the fixed frame."""

    def __init__(self, number: int, view: View) -> None:
        self.id, self.config = number, view.sighting.config
        self.views = Views.of(view)
        self.latest = self.fullest = view.sighting
        self.velocity = np.zeros(3)  # in metres a frame
        self.sightings, self.unseen, self.removed = 1, 0, 0  # counts of frames
        self.answer: tuple[Candidates, Prediction] | None = None  # good until the views or the candidates change
        self.proof: Proof | None = None
        self.lock: Lock | None = None
        self.awaits_fit = True  # whether models should be searched for when there is time
        self.fitted_at = 0  # its count of sightings when they last were
        self._step = np.zeros(3)  # of its centroid, since it was last seen
        self._axes = np.eye(3)  # of its last pose
        self._full_area, self.glimpses = view.sighting.area, 0
        # Tracks that start together are rechecked in different frames, which keeps every frame's time even.
        self._unchecked = 7 * number % self.config.recheck_frames

    @property
    def patience(self) -> int:
        """How many more frames it may go unseen. What was seen once or twice may have been a fault of segmentation."""
        hidden = min(self.config.hidden_frames, self.config.removed_frames * self.sightings) - self.unseen
        return min(hidden, self.config.removed_frames - self.removed) if self.removed else hidden

    @property
    def name(self) -> str | None:
        """Its label, if that is a class that was taught."""
        if self.answer is None or (label := self.answer[1].label) is None:
            return None
        return label if self.answer[0].taught[self.answer[0].names.index(label)] else None

    @property
    def _is_in_doubt(self) -> bool:
        """Whether another look, even from the same place, may well give it a name or take one away."""
        return self.answer is not None and self.answer[1].confidence < self.config.sure_confidence

    def urgency(self, eye: np.ndarray) -> float:
        """From 1 up, an object that has not changed is due for a new look from a camera at this place."""
        last, config = self.views.kept[-1].sighting, self.config
        turn = last.angle_to(last.centre - eye)
        if self._is_in_doubt and len(self.views.kept) < config.kept_views:
            return max(turn / config.view_angle, self._unchecked / config.doubt_frames)
        due = max(turn / (2 * config.view_angle), self._unchecked / config.recheck_frames)
        return due / 2 if self.lock and not self._is_in_doubt else due  # its pose's checks watch over it

    def needs_embedding(self, sighting: Sighting) -> bool:
        is_due = self.unseen > 0 or self._unchecked >= self.config.recheck_frames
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
        if self.glimpses >= self.config.glimpsed_frames or self.removed or not is_smaller:
            return False
        return sighting.has_colours_of(self.fullest) and space.is_covered(self.fullest)

    def glimpse(self) -> None:
        """It is in view, and nothing is learned: the object may have been swapped behind what covers it."""
        self.unseen, self.glimpses, self._unchecked = 0, self.glimpses + 1, self.config.recheck_frames

    def see(self, sighting: Sighting | None, view: View | None) -> None:
        """Without a sighting, it is as it was. `view` is None unless the sighting was embedded."""
        sighting = sighting or self.latest
        self._step = step = sighting.centre - self.latest.centre
        has_jumped = np.linalg.norm(sighting.centre - self.fullest.centre) > self.fullest.reach
        self.velocity = np.zeros(3) if self.unseen else step if has_jumped else (self.velocity + step) / 2
        self._full_area *= self.config.fullest_fade
        if has_jumped or sighting.area >= 0.9 * self._full_area:
            self.fullest, self._full_area = sighting, max(sighting.area, self._full_area)
        self.latest, self.sightings, self.unseen, self.removed = sighting, self.sightings + 1, 0, 0
        self._unchecked, self.glimpses = self._unchecked + 1, 0
        if view is not None:
            self.views, self.answer, self._unchecked = self.views.with_view(view), None, 0
            self.awaits_fit = True

    def examined(self, cues: Cues) -> None:
        """Its latest view now has these, with what fitting and the image model have added."""
        self.views, self.answer = self.views.with_latest_cues(cues), None
        self.awaits_fit, self.fitted_at = False, self.sightings

    def locate(
        self, label: str | None, matches: Matches, around: Surroundings, thing: Thing, camera: np.ndarray
    ) -> Location | None:
        """Its pose in the frame of the camera, whose own pose is given. `matches` are what a search has just found."""
        lock, match, seen = self.lock, matches.get(label or ""), thing.seen
        if lock and self.glimpses:
            return lock.location if lock.name == label and not lock.is_lost else None  # a sliver tells nothing
        if lock and thing.track_id != self.id:
            if not (targets := [match.target] if match else around.targets(seen)):
                return None
            lock.refine(targets[0], self._step @ camera[:3, :3])
            lock.note(seen)

        is_held = lock is not None
        if label and match:
            if lock and lock.is_for(label, match):
                lock.correct(label, match, thing.track_id == self.id)
            elif found := settle(match):
                self.lock = lock = Lock(label, match, found, self.config, self.id % 2 == 1)
        if lock is None:
            return None
        if self.fitted_at == self.sightings:
            lock.note(seen, is_searched=True)
        self.awaits_fit |= lock.is_in_doubt
        before, self._axes = self._axes, camera[:3, :3] @ lock.location.pose[:3, :3]
        if self.proof and is_held:
            self.proof = self.proof._replace(line=self._axes @ (self.proof.line @ before))
        return lock.location if lock.name == label and not lock.is_lost else None

    def miss(self, space: FreeSpace) -> None:
        self.unseen += 1
        if self.lock:
            self.lock.confirmations = 0
        # Looking costs time, so it is done now and then, and not for what will soon end anyway.
        looks = self.sightings > 2 and (self.unseen == 1 or (self.unseen + self.id) % 8 == 0)
        if self.removed or (looks and space.is_vacated(self.fullest)):
            self.removed += 1


def keep_up(tracks: list[Track], things: list[Thing], is_late: bool) -> None:
    """Check the poses of the objects that seem unchanged. One refinement makes the frame late."""
    for track, thing in zip(tracks, things, strict=True):
        if track.lock and thing.track_id == track.id:
            is_late |= track.lock.keep_up(thing.seen, is_late)

"""Gives each of a frame's objects to a track, and decides which of them need a new look."""

import itertools

import numpy as np

from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.tracking.free_space import FreeSpace
from pointuq_edge.runtime.tracking.history import Thing, largest_first
from pointuq_edge.runtime.tracking.matching import match_by_looks, match_by_place
from pointuq_edge.runtime.tracking.motion import Odometry
from pointuq_edge.runtime.tracking.sighting import Sighting
from pointuq_edge.runtime.tracking.stream import Cut
from pointuq_edge.runtime.tracking.track import Track
from pointuq_edge.runtime.tracking.views import View, Views


class Follower:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._config, self._ids = pipeline, pipeline.config.tracking, itertools.count(1)
        self.reset()

    def reset(self) -> None:
        self.tracks: dict[int, Track] = {}  # replaced and never changed, so that another thread may read it
        self._odometry = Odometry()
        self.is_behind = False  # whether a look was overdue in the last frame, and had to wait

    @property
    def names(self) -> dict[int, str]:
        """By their ids, the taught names of the tracks in view."""
        return {number: name for number, track in self.tracks.items() if not track.unseen and (name := track.name)}

    def catch_up(self) -> bool:
        """Finish what the last frame had no time for, and say whether there was anything."""
        return sum(track.lock.catch_up() for track in self.tracks.values() if track.lock) > 0

    def claimed(self, frame: Frame, cut: Cut) -> Cut:
        """Segments that lie on one track's model, in the pose that it had, are the parts of one object."""
        if cut.motion is None or not cut.is_new:
            return cut
        things, motion = cut.things, np.linalg.inv(cut.motion)
        for track in self.tracks.values():  # the largest first
            if track.lock is None or track.unseen or not track.name:
                continue
            if len(parts := track.lock.explained([thing.seen for thing in things], motion)) > 1:
                rows = np.sort(np.concatenate([part.indices for part in parts]))
                whole = Thing(Observation.cut_from(frame, rows, None, parts[0].up), likely_id=track.id)
                things = [whole, *(thing for thing in things if thing.seen not in parts)]
        return cut._replace(things=largest_first(things))

    def follow(self, frame: Frame, cut: Cut, is_fresh: bool) -> tuple[list[Track], np.ndarray]:
        """Each thing's track, and the camera's pose.

        `is_fresh` says that the classes have changed, so that their models must be fitted again.
        """
        things, named = cut.things, self.names
        if is_fresh:
            for track in self.tracks.values():
                track.views, track.awaits_fit = track.views.without_findings(), True
        known = {row: self.tracks[thing.track_id] for row, thing in enumerate(things) if thing.track_id in self.tracks}
        others = {row: Sighting.of(thing.seen, self._config) for row, thing in enumerate(things) if row not in known}
        up = cut.supports[0].normal if frame.up is None and cut.supports else frame.up
        landmarks = [track.fullest for track in self.tracks.values() if not track.removed]
        before = self._odometry.pose
        camera = self._odometry.advance(cut.motion, frame.pose, list(others.values()), landmarks, up)
        motion = np.linalg.solve(camera, before)
        for lock in filter(None, (track.lock for track in self.tracks.values())):
            lock.move(motion)

        due = self._most_due(known, camera[:3, 3], cut.is_busy)
        sightings = others | {row: Sighting.of(things[row].seen, self._config) for row in due}
        sightings = {row: sighting.moved(camera) for row, sighting in sightings.items()}
        tracks = [track for track in self.tracks.values() if track not in known.values()]
        likely = {things[row].likely_id: row for row in reversed(others)}
        placed = {likely[track.id]: track for track in tracks if track.id in likely}
        loose = {row: sightings[row] for row in others if row not in placed}
        placed |= match_by_place(loose, [track for track in tracks if track not in placed.values()])
        steady = [row for row, track in placed.items() if not track.needs_embedding(sightings[row])]
        views = self._embed({row: sighting for row, sighting in sightings.items() if row not in steady}, things)

        # Something else may stand at a track's place, and a track's object may stand elsewhere.
        space = FreeSpace(frame.points, camera)
        sure = [*steady, *(row for row, t in placed.items() if things[row].is_proven and things[row].likely_id == t.id)]
        matched = known | {row: t for row, t in placed.items() if row in sure or t.accepts(views[row], space)}
        strangers = {row: view for row, view in views.items() if row not in matched}
        matched |= match_by_looks(strangers, [track for track in tracks if track not in matched.values()], space)
        left = {row: track for row, track in placed.items() if row not in matched and track not in matched.values()}
        glimpsed = {row: track for row, track in left.items() if track.may_be(sightings[row], space)}

        for row, track in matched.items():
            track.see(sightings.get(row), views.get(row))
            if things[row].is_recut and row in views and track.id not in named:
                track.views = Views.of(views[row])  # the others are of a wrong cut
        for track in glimpsed.values():
            track.glimpse()
        matched |= glimpsed
        unseen = [track for track in tracks if track not in matched.values()]
        for track in unseen:
            track.miss(space)
        in_view = [matched.get(row) or Track(next(self._ids), views[row]) for row in range(len(things))]
        remembered = sorted((track for track in unseen if track.patience >= 0), key=lambda track: -track.patience)
        self.tracks = {track.id: track for track in in_view + remembered[: self._config.most_unseen]}
        return in_view, camera

    def _most_due(self, known: dict[int, Track], eye: np.ndarray, is_busy: bool) -> list[int]:
        """Of the objects that have not changed, those that get a new look in this frame."""
        urgencies = {row: track.urgency(eye) for row, track in known.items()}
        late = sum(urgency >= self._config.overdue for urgency in urgencies.values())
        due = sorted((row for row in known if urgencies[row] >= 1), key=lambda row: -urgencies[row])
        self.is_behind = is_busy and late > 0
        return [] if is_busy else due[: min(max(late // 2, 1), self._config.fits_per_frame)]

    def _embed(self, sightings: dict[int, Sighting], things: list[Thing]) -> dict[int, View]:
        cues = {row: known for row in sightings if (known := things[row].cues)}
        if rows := [row for row in sightings if row not in cues]:
            batch = self._pipeline.describe([things[row].seen for row in rows])
            # Indexing by a list copies, so that a kept view does not hold on to its whole batch.
            cues |= {row: batch[np.array([at])] for at, row in enumerate(rows)}
        return {row: View(things[row].seen, sighting, cues[row]) for row, sighting in sightings.items()}

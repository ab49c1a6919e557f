"""Follows objects through a camera's frames, and names each from all of its views."""

import itertools
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.intake import Scan, read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import reads_input
from pointuq_edge.remarks import collect_remarks, warn
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import was_shown
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.pose.fitter import Matches
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Prediction
from pointuq_edge.runtime.snapshot import Among
from pointuq_edge.runtime.tracking.free_space import FreeSpace
from pointuq_edge.runtime.tracking.matching import match_by_looks, match_by_place
from pointuq_edge.runtime.tracking.motion import Odometry
from pointuq_edge.runtime.tracking.sighting import Sighting
from pointuq_edge.runtime.tracking.track import Track, View


class Tracker:
    """`detect` for one camera's frames in order: each object keeps an id, and its prediction is fused over its views.

    Args:
        robot: Finds and names the objects. What is enrolled in it or forgotten applies from the next frame.
        among: The classes that may be reported, as for `Recognizer.classify`. One that is forgotten is left out.
    """

    def __init__(self, robot: Recognizer, among: Among = "all") -> None:
        self._robot, self._pipeline = robot, robot.pipeline
        self._among = among if isinstance(among, str) else list(among)
        self._config = robot.pipeline.config.tracking
        self._once_known = set(robot.classes())  # so that a forgotten name is told from a mistyped one
        self._ids, self._fits = itertools.count(1), itertools.count(1)
        self._updating = threading.Lock()
        self.reset()

    @reads_input
    def update(self, frame: Scan, pose: Any = None, *, among: Among | None = None, **keywords: Any) -> Detections:
        """The objects in the next frame, as `detect` gives them, each with its `track_id` and its fused prediction.

        `pose` is 4×4, from the camera to a fixed frame with Z up, and so gives `up` too. Without it, the camera's
        motion is estimated. Boxes stay in the camera's frame. A frame that is refused changes no track.
        """
        scene = read_scene(frame, self._robot.reading(pose=pose, **keywords))
        with collect_remarks(scene.remarks) as remarks:
            candidates = self._candidates(self._among if among is None else among)
            objects, supports = self._pipeline.segment(scene)
            sightings = [Sighting.of(seen, self._config) for seen in objects]
            with self._updating:
                up = supports[0].normal if scene.up is None and supports else scene.up
                pose = self._locate_camera(scene.pose, sightings, up)
                sightings = [sighting.moved(pose) for sighting in sightings]
                is_fresh = self._take_up(candidates)
                tracks, views = self._follow(objects, sightings, FreeSpace(scene.points, pose))
                matches = self._examine(tracks, views, candidates, is_fresh, scene, supports)
                predictions = self._predictions(tracks, candidates)
                around = Surroundings(self._pipeline.config.fitting, scene, supports)
                locations = [
                    track.locate(prediction.label, matches.get(row, {}), around, objects[row], pose)
                    for row, (track, prediction) in enumerate(zip(tracks, predictions, strict=True))
                ]
        placed = list(map(Detection.of, predictions, objects, locations))
        found = zip(self._pipeline.offer_picks(placed, candidates, scene, supports), tracks, strict=True)
        return Detections((replace(each, track_id=track.id) for each, track in found), supports, remarks)

    def views(self, track_id: int) -> list[Observation]:
        """Up to five different views of a track, for `enroll` or `reject`. Another thread may be in `update`."""
        tracks = self._tracks
        if track_id not in tracks:
            listed = ", ".join(str(number) for number, track in tracks.items() if not track.unseen) or "none"
            raise PointUQError(f"there is no track {track_id!r}, or it has ended. The ids in view are: {listed}.")
        return tracks[track_id].views.distinct()

    def reset(self) -> None:
        """Forget all tracks, as when the robot is carried to another room. No id is ever used again."""
        with self._updating:
            self._tracks: dict[int, Track] = {}  # replaced and never changed, so that `views` needs no lock
            self._odometry, self._has_pose = Odometry(), False
            self._judged_among: Candidates | None = None

    def _candidates(self, among: Among) -> Candidates | None:
        """None while there is no class to report. Tracking goes on, or no object could be taught by its id."""
        gallery = self._pipeline.gallery
        try:
            candidates = gallery.candidates(among)
        except PointUQError:
            present = {*self._robot.classes(), *map(canonical, self._robot.base_classes)}
            if among == "enrolled" and not self._robot.classes():
                warn("nothing-enrolled", "nothing is enrolled yet, so every track is unknown")
                return None
            gone = [name for name in among if isinstance(name, str) and canonical(name) not in present]
            if isinstance(among, str) or not gone or not self._once_known.issuperset(map(canonical, gone)):
                raise
            warn("class-forgotten", f"{', '.join(map(repr, gone))} is no longer enrolled, so no track gets that name")
            left = [name for name in among if name not in gone]
            return gallery.candidates(left) if left else None
        if not isinstance(among, str):
            self._once_known.update(map(canonical, among))
        return candidates

    def _locate_camera(self, given: np.ndarray | None, sightings: list[Sighting], up: np.ndarray | None) -> np.ndarray:
        if given is None or not self._has_pose:
            landmarks = [track.fullest for track in self._tracks.values() if not track.removed]
            pose = self._odometry.estimate(sightings, landmarks, up)
        if given is not None:
            if not self._has_pose:  # the tracks so far are in a fixed frame of our own making
                change = given @ np.linalg.inv(pose)
                self._odometry.rebase(change)
                for track in self._tracks.values():
                    track.rebase(change)
            pose, self._has_pose = given, True
        self._odometry.advance(pose, up)
        return pose

    def _take_up(self, candidates: Candidates | None) -> bool:
        """Whether the classes are new to the tracks. What was found of the old ones' models then counts no more."""
        if candidates is self._judged_among:
            return False
        self._judged_among = candidates
        for track in self._tracks.values():
            track.views, track.awaits_fit = track.views.without_findings(), True
        return True

    def _follow(
        self, objects: list[Observation], sightings: list[Sighting], space: FreeSpace
    ) -> tuple[list[Track], dict[int, View]]:
        """The track of each sighting, and by row, the new views that they have taken."""
        tracks, rows = list(self._tracks.values()), range(len(sightings))
        placed = match_by_place(sightings, tracks)
        changed = [row for row in rows if row not in placed or placed[row].needs_embedding(sightings[row])]
        views = self._embed(changed, objects, sightings)

        # Something else may stand at a track's place, and a track's object may stand elsewhere.
        matched = {row: t for row, t in placed.items() if row not in views or t.accepts(views[row], space)}
        strangers = {row: view for row, view in views.items() if row not in matched}
        matched |= match_by_looks(strangers, [track for track in tracks if track not in matched.values()], space)
        left = {row: track for row, track in placed.items() if row not in matched and track not in matched.values()}
        glimpsed = {row: track for row, track in left.items() if track.may_be(sightings[row], space)}

        for row, track in matched.items():
            track.see(sightings[row], views.get(row))
        for track in glimpsed.values():
            track.glimpse()
        matched |= glimpsed
        unseen = [track for track in tracks if track not in matched.values()]
        for track in unseen:
            track.miss(space)
        in_view = [matched.get(row) or Track(next(self._ids), views[row]) for row in rows]
        remembered = sorted((track for track in unseen if track.patience >= 0), key=lambda track: -track.patience)
        self._tracks = {track.id: track for track in in_view + remembered[: self._config.most_unseen]}
        return in_view, {row: view for row, view in views.items() if row not in glimpsed}

    def _embed(self, rows: list[int], objects: list[Observation], sightings: list[Sighting]) -> dict[int, View]:
        if not rows:
            return {}
        cues = self._pipeline.describe([objects[row] for row in rows])
        # Indexing by a list copies, so that a kept view does not hold on to its whole batch.
        return {row: View(objects[row], sightings[row], cues[np.array([at])]) for at, row in enumerate(rows)}

    def _examine(
        self,
        tracks: list[Track],
        views: dict[int, View],
        candidates: Candidates | None,
        is_fresh: bool,
        frame: Frame,
        supports: list[Support],
    ) -> dict[int, Matches]:
        """Fit models to a few of the new views, and ask the image model about them. Gives the fits, by row."""
        rows = sorted(views, key=lambda row: tracks[row].fitted_at)[: None if is_fresh else self._config.fits_per_frame]
        for row in views:
            tracks[row].awaits_fit = candidates is not None and row not in rows
        if candidates is None or not rows:
            return {}
        recalled = Cues.join([tracks[row].views.recalled(views[row]).cues for row in rows])
        objects = [views[row].observation for row in rows]
        cues, matches = self._pipeline.fit(objects, recalled, candidates, frame, supports)
        for at, row in enumerate(rows):
            own = cues[np.array([at])]
            if not was_shown(own).any():
                own = self._pipeline.consult([objects[at]], own, candidates)
            tracks[row].views, tracks[row].fitted_at = tracks[row].views.with_latest_cues(own), next(self._fits)
        return dict(zip(rows, matches, strict=True))

    def _predictions(self, tracks: list[Track], candidates: Candidates | None) -> list[Prediction]:
        if candidates is None:
            return [Prediction(None, [], novelty=1.0, entropy=0.0, alpha=1.0) for _ in tracks]
        scorer = self._pipeline.scorer
        answers = {track: track.answer[1] for track in tracks if track.answer and track.answer[0] is candidates}
        # With one view there is nothing to fuse, and a batch is much quicker.
        if new := [track for track in tracks if track not in answers and len(track.views.kept) == 1]:
            answers |= zip(new, scorer.decide(Cues.join([t.views.cues() for t in new]), candidates), strict=True)
        for track in tracks:
            if track not in answers:
                answers[track] = scorer.fuse(track.views.cues(), candidates, track.views.weights)
            track.answer = candidates, answers[track]
        return [replace(answers[track], ranking=list(answers[track].ranking)) for track in tracks]

"""Follows objects through a camera's frames, and names each from all of its views."""

import threading
from dataclasses import replace
from typing import Any

from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.intake import Scan, read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import reads_input
from pointuq_edge.remarks import collect_remarks, warn
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.snapshot import Among
from pointuq_edge.runtime.tracking.following import Follower
from pointuq_edge.runtime.tracking.naming import examine, is_sure, predictions_of, shows_new_side
from pointuq_edge.runtime.tracking.stream import Stream
from pointuq_edge.runtime.tracking.track import Track, keep_up


class Tracker:
    """`detect` for one camera's frames in order: each object keeps an id, and its prediction is fused over its views.

    Args:
        robot: Finds and names the objects. What is enrolled in it or forgotten applies from the next frame.
        among: The classes that may be reported, as for `Recognizer.classify`. One that is forgotten is left out.
    """

    def __init__(self, robot: Recognizer, among: Among = "all") -> None:
        self._robot, self._pipeline = robot, robot.pipeline
        self._among = among if isinstance(among, str) else list(among)
        self._once_known = set(robot.classes())  # so that a forgotten name is told from a mistyped one
        self._follower = Follower(robot.pipeline)
        self._judged_among: Candidates | None = None  # the classes of the last frame
        self._updating = threading.Lock()
        self.reset()

    @reads_input
    def update(self, frame: Scan, pose: Any = None, *, among: Among | None = None, **keywords: Any) -> Detections:
        """The objects in the next frame, as `detect` gives them, each with its `track_id` and its fused prediction.

        `pose` is 4×4, from the camera to a fixed frame with Z up, and so gives `up` too. Without it, the camera's
        motion is estimated. Boxes and poses stay in the camera's frame.
        A frame that is refused changes no track.
        """
        scene, pipeline = read_scene(frame, self._robot.reading(pose=pose, **keywords)), self._pipeline
        with collect_remarks(scene.remarks) as remarks, self._updating:
            candidates = self._candidates(self._among if among is None else among)
            is_late = self._follower.catch_up()
            cut = self._stream.cut(scene, self._follower.names, candidates, is_late or self._follower.is_behind)
            cut = self._follower.claimed(scene, cut._replace(is_busy=cut.is_busy or is_late))
            is_fresh, self._judged_among = candidates is not self._judged_among, candidates
            tracks, camera = self._follower.follow(scene, cut, is_fresh)
            self._stream.remember(scene, cut, [track.id for track in tracks])

            matches = examine(tracks, candidates, pipeline, scene, cut, is_fresh)
            predictions = predictions_of(tracks, candidates, pipeline.scorer)
            keep_up(tracks, cut.things, is_late or bool(matches))
            around, found = Surroundings(pipeline.config.fitting, scene, cut.supports), []
            for track, prediction, thing in zip(tracks, predictions, cut.things, strict=True):
                location = track.locate(prediction.label, matches.get(track, {}), around, thing, camera)
                found.append(replace(Detection.of(prediction, thing.seen, location), track_id=track.id))
            found = pipeline.offer_picks(found, candidates, scene, cut.supports)
        return Detections(found, cut.supports, remarks)

    def views(self, track_id: int) -> list[Observation]:
        """Up to five different views of a track, for `enroll` or `reject`. Another thread may be in `update`."""
        return self._track(track_id).views.distinct()

    def learn(self, track_id: int) -> int:
        """Give a surely named track's new sides to its class, and return how many views were added.

        It is one change, which `Recognizer.undo` takes back. Another thread may be in `update`.
        """
        track, pipeline = self._track(track_id), self._pipeline
        candidates = pipeline.gallery.candidates("all")
        if (answer := track.answer) is None or not is_sure(answer[1], candidates, track.config):
            raise PointUQError(
                f"track {track_id} is not surely one of the taught instances. Show the camera a side that was taught "
                "first, or enroll the track's views under a name of your choice."
            )
        name = str(answer[1].label)
        new = track.views.distinct(lambda view: shows_new_side(view, name, candidates, pipeline))
        # Unlike sides of one object must not turn its class into a kind.
        return self._robot.enroll(name, new, instance=True) if new else 0

    def reset(self) -> None:
        """Forget all tracks, as when the robot is carried to another room. No id is ever used again."""
        with self._updating:
            self._follower.reset()
            self._stream = Stream(self._pipeline)
            self._judged_among = None

    def _track(self, number: int) -> Track:
        if number not in (tracks := self._follower.tracks):
            listed = ", ".join(str(number) for number, track in tracks.items() if not track.unseen) or "none"
            raise PointUQError(f"there is no track {number!r}, or it has ended. The ids in view are: {listed}.")
        return tracks[number]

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

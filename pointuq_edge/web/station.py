"""One camera's frames through the tracker, under the operator's preferences, with the latest kept for whoever asks.

The thread that brings frames only ever replaces `latest`. It draws nothing and waits for no browser.
"""

import itertools
import time
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError, StoreError
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.picture.backdrop import is_picture
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.snapshot import Among
from pointuq_edge.runtime.tracker import Tracker
from pointuq_edge.web.preferences import KeptPreferences, Preferences


class Answer(NamedTuple):
    number: int
    frame: Frame
    found: Detections
    time: float  # when it was ready, on the monotonic clock


class NoFrames(PointUQError):
    """The camera has stopped or not yet started, so nothing can be said of what is in view."""


class Station:
    """`source` names the camera or the recording. The slider starts from the threshold that the robot has now."""

    def __init__(self, robot: Recognizer, tracker: Tracker, source: str) -> None:
        self.robot, self.tracker, self.source = robot, tracker, source
        self.latest: Answer | None = None
        self.trouble: str | None = None  # why no frame has been answered since the latest
        self._numbers, self._is_answering = itertools.count(1), False
        self._revision, self._revision_time = "", -np.inf
        self._usual_threshold = robot.threshold
        self._kept = KeptPreferences(robot.store_file, source)
        self._apply_caution()

    @property
    def preferences(self) -> Preferences:
        return self._kept.current

    def prefer(self, wanted: Preferences) -> None:
        self._kept.change(wanted)
        self._apply_caution()

    def answer(self, cloud: Cloud, pose: Any = None, *, among: Among | None = None, **keywords: Any) -> Detections:
        """As `Tracker.update`, for the objects in the working region."""
        self._is_answering = True
        try:
            frame = read_frame(cloud, self.robot.reading(pose=pose, **keywords), self.source)
            found = self.tracker.update(frame, among=among)
            found[:] = [each for each in found if self._is_in_region(each, frame)]
            self.latest, self.trouble = Answer(next(self._numbers), frame, found, time.monotonic()), None
        finally:
            self._is_answering = False
        return found

    @property
    def is_live(self) -> bool:
        """A frame that takes long is no sign of a stopped camera."""
        if (latest := self.latest) is None:
            return False
        return time.monotonic() - latest.time < SERVING.quiet_seconds or (self._is_answering and not self.trouble)

    def current(self) -> Answer:
        """The latest answer, unless it is too old to act on."""
        if self.latest is None or not self.is_live:
            raise NoFrames(f"no frames are coming from {self.source}. {self.trouble or 'Check the camera.'}")
        return self.latest

    def in_view(self, track_id: int) -> Detection:
        for each in self.current().found:
            if each.track_id == track_id:
                return each
        raise PointUQError(f"the object with track_id {track_id} is not in view. Point at it again.")

    @property
    def revision(self) -> str:
        """The store's, a moment ago. While that is busy or unreadable, it is the last that was seen."""
        if (now := time.monotonic()) - self._revision_time > SERVING.revision_seconds:
            self._revision_time = now
            with suppress(StoreError):
                self._revision = self.robot.revision
        return self._revision

    def _apply_caution(self) -> None:
        self.robot.threshold = max(0.0, self._usual_threshold - SERVING.caution_novelty * self.preferences.caution)

    def _is_in_region(self, detection: Detection, frame: Frame) -> bool:
        """Cutting the frame instead would cut the objects at the region's edge, and a part gets a wrong name."""
        if self.preferences.region is None or frame.shape is None or not is_picture(frame):
            return True
        height, width = frame.shape
        rows, columns = np.divmod(detection.indices[::7], width)
        return self.preferences.holds(columns.mean() / width, rows.mean() / height)

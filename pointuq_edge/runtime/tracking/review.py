"""Now and then a frame is segmented in case something was missed. That takes a step in each of the next few frames."""

from dataclasses import replace

import numpy as np

from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.tracking.cutting import Past, cut_in_steps
from pointuq_edge.runtime.tracking.history import Thing
from pointuq_edge.runtime.tracking.keyframe import Comparison, Keyframe
from pointuq_edge.segment.contract import Steps

_Result = tuple[Keyframe | None, list[Thing]]


class Review:
    """For one unbroken run of registered frames."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._config = pipeline, pipeline.config.tracking
        self._steps: Steps[_Result] | None = None
        self._result: _Result = None, []
        self._copy: Frame | None = None  # the caller may write the next frame into the same arrays
        self._to_copy = np.eye(4)  # from the last frame
        self._frames = self._age = self._rest = 0  # in all, since segmenting last began, and since it ended
        self._need = 0.0  # from 1 up, a review should not wait for its turn

    def is_due(self, is_suspect: bool, revealed: float) -> bool:
        """Asked in each frame that is not segmented at once. `revealed` is the share of it that is newly in view."""
        self._frames, self._age, self._rest = self._frames + 1, self._age + 1, self._rest + 1
        self._need += is_suspect + revealed / self._config.review_revealed
        gap = min(self._frames // 2 + 1, self._config.review_gap)  # a first cut's faults should not last long
        is_rested = self._steps is None and self._rest >= min(self._config.least_rest, gap)
        return is_rested and (self._need >= 1 or self._age >= gap)

    def begin(self, frame: Frame, past: Past, vote: int, candidates: Candidates | None) -> None:
        def steps(copy: Frame) -> Steps[_Result]:
            things, supports = yield from cut_in_steps(copy, past, vote, self._pipeline, candidates)
            return Keyframe.of(copy, [thing.seen for thing in things], supports, self._config), things

        self._copy = _copied(frame, self._copy)
        self._steps, self._to_copy, self._age, self._need = steps(self._copy), np.eye(4), 0, 0.0

    def advance(self, frame: Frame) -> bool:
        """Does this frame's share of the work, and says whether there was any."""
        steps, self._steps = self._steps, None  # so that a review that raises is dropped
        if steps is None:
            return False
        try:
            for _ in range(max(self._config.step_pixels // len(frame.points), 1)):
                next(steps)
            self._steps = steps
        except StopIteration as end:
            self._result, self._rest = end.value, 0
        return True

    def result(self, frame: Frame, motion: np.ndarray) -> tuple[Keyframe, Comparison, list[Thing]] | None:
        """Once it has ended: its cut, registered to this frame. `motion` leads from that to the last one."""
        (key, things), self._result, self._to_copy = self._result, (None, []), self._to_copy @ motion
        if key is None or (comparison := key.compare(frame, self._to_copy)) is None:
            return None
        # What has come since, the frames between have shown more surely.
        return key, comparison._replace(is_disturbed=False), things

    def forestall(self) -> bool:
        """This frame is segmented at once. Returns whether the last one was not."""
        was_aged, self._frames = self._age > 0, self._frames + 1
        self._steps, self._result, self._age, self._rest, self._need = None, (None, []), 0, 0, 0.0
        return was_aged


def _copied(frame: Frame, spare: Frame | None) -> Frame:
    """Into the arrays of the `spare` where they fit, since fresh memory takes several times as long."""

    def copy(array: np.ndarray, old: np.ndarray | None) -> np.ndarray:
        if old is None or old.shape != array.shape:
            return array.copy()
        old[:] = array
        return old

    rgb = None if frame.rgb is None else copy(frame.rgb, spare.rgb if spare else None)
    return replace(frame, points=copy(frame.points, spare.points if spare else None), rgb=rgb)

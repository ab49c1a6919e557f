"""Cuts a camera's frames. Most take over the objects of a keyframe, and only a clear change is segmented at once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.tracking.cutting import Past, cut_at_once
from pointuq_edge.runtime.tracking.history import Thing, largest_first
from pointuq_edge.runtime.tracking.keyframe import Comparison, Keyframe
from pointuq_edge.runtime.tracking.review import Review


class Cut(NamedTuple):
    things: list[Thing]  # largest first
    supports: list[Support]
    motion: np.ndarray | None  # (4, 4) from this frame to the last one, if the two could be registered
    is_new: bool  # whether it is the first to show what the segmenter found
    is_keyframe: bool
    is_busy: bool  # whether its spare time is spent, so that routine looks wait


class Stream:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._config = pipeline, pipeline.config.tracking
        self._key: Keyframe | None = None
        self._things: list[Thing] = []  # the keyframe's
        self._review = Review(pipeline)
        self._since_vote = 0  # in frames
        self._to_key, self._step = np.eye(4), np.eye(4)  # from the last frame, to the keyframe and to the one before
        self._given: np.ndarray | None = None  # the last frame's pose

    def cut(self, frame: Frame, names: Mapping[int, str], candidates: Candidates | None, is_late: bool) -> Cut:
        """`names` are the taught names by track id. With `is_late`, a review waits. `remember` must follow."""
        pipeline, review = self._pipeline, self._review
        if (key := self._key) is None or (comparison := self._compare(key, frame)) is None:
            self._review = Review(pipeline)
            return Cut(*cut_at_once(frame, None, 0, pipeline, candidates), None, True, True, False)
        motion, self._to_key = np.linalg.solve(self._to_key, comparison.motion), comparison.motion
        is_urgent = (
            comparison.is_disturbed or comparison.revealed > self._config.urgent_revealed or not comparison.supports
        )
        fresh = None if is_urgent else review.result(frame, motion)
        past = Past.of(frame, *fresh or (key, comparison, self._things), names)
        if is_urgent or any(now.has_left and old.track_id for old, now in zip(past.things, past.carried, strict=True)):
            is_sudden = review.forestall()
            return Cut(*cut_at_once(frame, past, self._vote(), pipeline, candidates), motion, True, True, is_sudden)

        changed = [
            Thing(now.seen, likely_id=old.track_id or old.likely_id)
            for old, now in zip(past.things, past.carried, strict=True)
            if now.seen and not now.is_unchanged
        ]
        is_keyframe = bool(fresh or changed or comparison.revealed > self._config.keyframe_revealed)
        is_suspect = comparison.intrusions > 0 or any(now.is_missed for now in past.carried)
        if review.is_due(is_suspect, comparison.revealed * is_keyframe):
            review.begin(frame, past, self._vote(), candidates)
        is_busy = bool(fresh) or (not is_late and review.advance(frame))
        things = largest_first([*past.unchanged.values(), *changed])
        return Cut(things, past.comparison.supports, motion, bool(fresh), is_keyframe, is_busy)

    def remember(self, frame: Frame, cut: Cut, ids: Sequence[int]) -> None:
        """`ids` are those of the tracks that its things were given to."""
        self._step, self._given = np.eye(4) if cut.motion is None else cut.motion, frame.pose
        self._since_vote += 1
        if cut.is_keyframe:
            self._things = [thing.given_to(number) for thing, number in zip(cut.things, ids, strict=True)]
            self._key = Keyframe.of(frame, [thing.seen for thing in cut.things], cut.supports, self._config)
            self._to_key = np.eye(4)

    def _vote(self) -> int:
        """While a hand moves, every frame is segmented, and each says much the same."""
        vote = int(self._since_vote >= self._config.vote_gap)
        self._since_vote *= 1 - vote
        return vote

    def _compare(self, key: Keyframe, frame: Frame) -> Comparison | None:
        """The caller's poses are only the first guess, so a bad one does no harm."""
        steps = [self._step]
        if frame.pose is not None and self._given is not None:
            steps.insert(0, np.linalg.solve(self._given, frame.pose))
        return next(filter(None, (key.compare(frame, self._to_key @ step) for step in steps)), None)

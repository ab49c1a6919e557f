"""Cuts a camera's frames into objects. The segmenter runs on a few, and the objects' history may overrule it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge._native import BACKGROUND, REVEALED
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.tracking.history import Thing, reconciled
from pointuq_edge.runtime.tracking.keyframe import Carried, Comparison, Keyframe
from pointuq_edge.segment.contract import Scene


class Cut(NamedTuple):
    things: list[Thing]  # largest first
    supports: list[Support]
    motion: np.ndarray | None  # (4, 4) from this frame to the last one, if the two could be registered
    is_segmented: bool
    is_hurried: bool = False  # whether segmenting has made it slower than the last frame, so that other work waits


class Stream:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._config = pipeline, pipeline.config.tracking
        self._key: Keyframe | None = None
        self._things: list[Thing] = []  # the keyframe's
        self._age = self._since_vote = 0  # in frames
        self._unbroken = 0  # frames that have been registered in a row. A first cut's faults should not last long
        self._to_key, self._step = np.eye(4), np.eye(4)  # from the last frame, to the keyframe and to the one before
        self._given: np.ndarray | None = None  # the last frame's pose

    def cut(self, frame: Frame, names: Mapping[int, str], candidates: Candidates | None) -> Cut:
        """`names` are the tracks' taught names, by their ids. `remember` must follow."""
        key, comparison = self._key, self._compare(frame)
        if key is None or comparison is None:
            scene = self._pipeline.segment(frame)
            things = _things_of(scene)
            return Cut(self._recut(frame, scene, things, things, candidates), scene.supports, None, True)
        config, carried = self._config, key.carry(frame, comparison)
        motion, self._to_key = np.linalg.solve(self._to_key, comparison.motion), comparison.motion
        unchanged = {
            number: old._replace(seen=now.seen, name=names.get(old.track_id or 0), is_recut=False)
            for number, (old, now) in enumerate(zip(self._things, carried, strict=True))
            if now.seen and now.is_unchanged
        }
        has_gone = any(not each.is_there and each.lost > config.noticed_pixels for each in carried)
        gap = min(self._unbroken // 2 + 1, config.keyframe_gap)
        is_stale = self._age >= gap or comparison.revealed > config.most_revealed
        if not (comparison.is_disturbed or has_gone or is_stale) and comparison.supports:
            changed = [
                Thing(now.seen, likely_id=old.track_id)
                for old, now in zip(self._things, carried, strict=True)
                if now.seen and not now.is_unchanged
            ]
            return Cut(largest_first([*unchanged.values(), *changed]), comparison.supports, motion, False)

        settled = None if self._pipeline.sam is None else key.settled(frame, comparison, unchanged)
        scene = self._pipeline.segment(frame, settled)
        origins = key.origins(scene.objects, comparison)
        things = self._with_history(frame, _things_of(scene), origins, carried, unchanged)
        # Other new things wait for their turn to be fitted.
        offered = {seen for each in scene.alternatives for seen in each.replaces}
        loose = [thing for thing in largest_first(things) if thing.track_id is None]
        doubted = loose[:1] + [thing for thing in loose[1:] if thing.is_recut or thing.seen in offered]
        return Cut(self._recut(frame, scene, things, doubted, candidates), scene.supports, motion, True, self._age > 1)

    def remember(self, frame: Frame, cut: Cut, ids: Sequence[int]) -> None:
        """`ids` are those of the tracks that its things were given to."""
        self._step, self._given = np.eye(4) if cut.motion is None else cut.motion, frame.pose
        self._age, self._since_vote = self._age + 1, self._since_vote + 1
        self._unbroken = 1 if cut.motion is None else self._unbroken + 1
        if cut.is_segmented:
            objects, self._key = [thing.seen for thing in cut.things], None
            if Keyframe.can_be(frame) and len(objects) < BACKGROUND:
                self._key = Keyframe(frame, objects, cut.supports, self._config)
            self._things = [
                thing._replace(track_id=number, examined=None) for thing, number in zip(cut.things, ids, strict=True)
            ]
            self._age, self._to_key = 1, np.eye(4)

    def _with_history(
        self,
        frame: Frame,
        segments: list[Thing],
        origins: np.ndarray,
        carried: list[Carried],
        unchanged: dict[int, Thing],
    ) -> list[Thing]:
        for old, now, parts in zip(self._things, carried, origins.T, strict=False):
            if segments and parts[row := parts.argmax()] > origins[row, :REVEALED].sum() / 2:
                segments[row] = segments[row]._replace(likely_id=old.track_id, is_proven=now.is_there)
        # While a hand moves, every frame is segmented, and each says much the same.
        vote = int(self._since_vote >= self._config.vote_gap)
        self._since_vote *= 1 - vote
        return reconciled(frame, segments, origins, unchanged, vote, self._config)

    def _recut(
        self, frame: Frame, scene: Scene, things: list[Thing], doubted: list[Thing], candidates: Candidates | None
    ) -> list[Thing]:
        """Names and fits mend the cut of the `doubted` things, as they do in `detect`."""
        if candidates is None or not doubted or frame.masks is not None:
            return largest_first(things)
        before = {thing.seen: thing for thing in doubted}
        kept, is_taken = [thing for thing in things if thing.seen not in before], np.zeros(len(frame.points), bool)
        for thing in kept:
            is_taken[thing.seen.indices] = True
        alternatives = [
            each
            for each in scene.alternatives
            if before.keys() >= set(each.replaces) and not any(is_taken[rows].any() for rows in each.rows)
        ]
        part = scene._replace(objects=list(before), alternatives=alternatives)
        objects, cues, matches = self._pipeline.recut(frame, part, candidates)
        for row, seen in enumerate(objects):
            thing = before.get(seen) or Thing(seen)
            kept.append(thing._replace(examined=(cues[np.array([row])], matches[row])))
        return largest_first(kept)

    def _compare(self, frame: Frame) -> Comparison | None:
        """The caller's poses are only the first guess, so a bad one does no harm."""
        if self._key is None:
            return None
        steps = [self._step]
        if frame.pose is not None and self._given is not None:
            steps.insert(0, np.linalg.solve(self._given, frame.pose))
        return next(filter(None, (self._key.compare(frame, self._to_key @ step) for step in steps)), None)


def _things_of(scene: Scene) -> list[Thing]:
    return [Thing(seen, is_final=seen in scene.confirmed) for seen in scene.objects]


def largest_first(things: list[Thing]) -> list[Thing]:
    return sorted(things, key=lambda thing: -len(thing.seen.points))

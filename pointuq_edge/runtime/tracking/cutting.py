"""Cuts one frame of a stream afresh: the segmenter proposes, and the objects' history, names and fits mend its cut."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge._native import REVEALED
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.tracking.history import Thing, largest_first, reconciled
from pointuq_edge.runtime.tracking.keyframe import Carried, Comparison, Keyframe
from pointuq_edge.segment.contract import Scene, Steps


class Past(NamedTuple):
    """What the last keyframe says of a frame."""

    key: Keyframe
    comparison: Comparison
    things: list[Thing]  # the keyframe's
    carried: list[Carried]  # and what is left of each
    unchanged: dict[int, Thing]  # by their numbers in the keyframe, as they are now

    @staticmethod
    def of(
        frame: Frame, key: Keyframe, comparison: Comparison, things: list[Thing], names: Mapping[int, str]
    ) -> "Past":
        carried = key.carry(frame, comparison)
        unchanged = {
            number: old._replace(seen=now.seen, name=names.get(old.track_id or 0))
            for number, (old, now) in enumerate(zip(things, carried, strict=True))
            if now.seen and now.is_unchanged
        }
        return Past(key, comparison, things, carried, unchanged)


def cut_at_once(
    frame: Frame, past: Past | None, vote: int, pipeline: Pipeline, candidates: Candidates | None
) -> tuple[list[Thing], list[Support]]:
    """`vote` is what the frame counts for against an object's history."""
    scene = pipeline.segment(frame, _settled(frame, past, pipeline))
    things = _things_of(frame, scene, past, vote, pipeline)
    doubted = things if past is None else _doubted(things, scene)
    return _recut(frame, scene, things, doubted, pipeline, candidates), scene.supports


def cut_in_steps(
    frame: Frame, past: Past, vote: int, pipeline: Pipeline, candidates: Candidates | None
) -> Steps[tuple[list[Thing], list[Support]]]:
    """Its things keep their cues and not their fits, since the camera and the classes may change meanwhile."""
    scene = yield from pipeline.segmenter.steps(frame)
    if pipeline.sam is not None:
        scene = pipeline.sam.refine(frame, scene, _settled(frame, past, pipeline))
    things = _things_of(frame, scene, past, vote, pipeline)
    scene = scene._replace(alternatives=[each for each in scene.alternatives if each.replaces])
    for group in _rivals(_doubted(things, scene), scene):
        yield
        things = _recut(frame, scene, things, group, pipeline, candidates)
    things = [thing._replace(cues=thing.cues and replace(thing.cues, findings=None), matches=None) for thing in things]
    return things, scene.supports


def _settled(frame: Frame, past: Past | None, pipeline: Pipeline) -> np.ndarray | None:
    return None if past is None or pipeline.sam is None else past.key.settled(frame, past.comparison, past.unchanged)


def _things_of(frame: Frame, scene: Scene, past: Past | None, vote: int, pipeline: Pipeline) -> list[Thing]:
    segments = [Thing(seen, is_final=seen in scene.confirmed) for seen in scene.objects]
    if past is None:
        return segments
    origins = past.key.origins(scene.objects, past.comparison)
    for old, now, parts in zip(past.things, past.carried, origins.T, strict=False):
        if segments and parts[row := parts.argmax()] > origins[row, :REVEALED].sum() / 2:
            segments[row] = segments[row]._replace(likely_id=old.track_id, is_proven=now.is_there)
    return largest_first(reconciled(frame, segments, origins, past.unchanged, vote, pipeline.config.tracking))


def _doubted(things: list[Thing], scene: Scene) -> list[Thing]:
    """Other new things wait for their turn to be fitted."""
    offered = {seen for each in scene.alternatives for seen in each.replaces}
    loose = [thing for thing in things if thing.track_id is None]
    return loose[:1] + [thing for thing in loose[1:] if thing.is_recut or thing.seen in offered]


def _rivals(doubted: list[Thing], scene: Scene) -> list[list[Thing]]:
    """In groups, so that those that nearly merged are recut together."""
    groups = {thing.seen: number for number, thing in enumerate(doubted)}
    for each in scene.alternatives:
        if groups.keys() >= set(each.replaces):
            joined = {groups[seen] for seen in each.replaces}
            groups = {seen: min(joined) if number in joined else number for seen, number in groups.items()}
    return [[thing for thing in doubted if groups[thing.seen] == number] for number in sorted(set(groups.values()))]


def _recut(
    frame: Frame,
    scene: Scene,
    things: list[Thing],
    doubted: list[Thing],
    pipeline: Pipeline,
    candidates: Candidates | None,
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
    objects, cues, matches = pipeline.recut(frame, part, candidates)
    for row, seen in enumerate(objects):
        kept.append((before.get(seen) or Thing(seen))._replace(cues=cues[np.array([row])], matches=matches[row]))
    return largest_first(kept)

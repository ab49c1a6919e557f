"""An unchanged object that the segmenter now splits, merges or misses stays as it was, until it is outvoted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge._native import ARRIVED, REVEALED
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.pose.fitter import Matches


class Thing(NamedTuple):
    """An object of a frame, with its history."""

    seen: Observation
    track_id: int | None = None  # if it is known to be that track's object, unchanged
    likely_id: int | None = None  # or else the track whose surface it shares most
    is_proven: bool = False  # whether that is so much of it that it is that object, however it looks now
    votes: int = 0  # how much more often the segmenter has cut it so than otherwise
    came_later: bool = False  # whether it was put against an object that was already there
    name: str | None = None  # its track's, if that was taught
    is_recut: bool = False  # whether it is cut otherwise than before, although nothing has changed
    is_final: bool = False  # whether SAM has confirmed it, and so is not asked again while it is unchanged
    cues: Cues | None = None  # one row, if choosing its cut took them
    matches: Matches | None = None  # and its fits, if that was in this frame

    def given_to(self, track_id: int) -> "Thing":
        return self._replace(track_id=track_id, is_recut=False, cues=None, matches=None)

    @property
    def is_firm(self) -> bool:
        return self.votes >= (0 if self.name or self.came_later else 2)

    def is_apart_from(self, other: "Thing") -> bool:
        """Things that have different names, or that came at different times, are two however long they touch."""
        return self.came_later or other.came_later or (None not in (self.name, other.name) and self.name != other.name)


def largest_first(things: list[Thing]) -> list[Thing]:
    return sorted(things, key=lambda thing: -len(thing.seen.points))


def reconciled(
    frame: Frame,
    segments: Sequence[Thing],
    origins: np.ndarray,
    unchanged: dict[int, Thing],
    vote: int,
    config: Tracking,
) -> list[Thing]:
    """The frame's objects, from its segments and from what the last keyframe has carried into it.

    `origins` is (segments, 256): how many of each one's pixels come from each of that keyframe's objects, whose numbers
    are the keys of `unchanged`, and how many have arrived or been revealed. `vote` is what this frame counts for.
    """
    homes = {
        number: int(origins[:, number].argmax())
        for number, thing in unchanged.items()
        if origins[:, number].max(initial=0) > len(thing.seen.points) / 2
    }
    is_recut = origins[:, list(unchanged)].sum(axis=1) > origins.sum(axis=1) / 2
    things, held = [thing._replace(is_recut=each) for thing, each in zip(segments, is_recut.tolist(), strict=True)], []
    for number, thing in unchanged.items():
        row, parts, size = homes.get(number), origins[:, number], len(thing.seen.points)
        arrived = 0 if row is None else origins[row, ARRIVED] / size
        if config.left_share < arrived < config.least_newcomer:
            continue  # a handle has come round from behind, so it has moved
        beside = [n for n, home in homes.items() if home == row and n != number and unchanged[n].is_firm]
        if row is not None and parts[row] > config.same_cut * (parts.sum() + origins[row, [*beside, ARRIVED]].sum()):
            # It is neither split nor merged. If it has grown or shrunk, it must be matched and looked at anew.
            if parts[row] > config.same_cut * max(size, origins[row].sum() - origins[row, REVEALED]):
                things[row] = thing._replace(seen=segments[row].seen, votes=min(thing.votes + vote, config.most_votes))
            elif thing.is_final:
                held.append(thing)
        elif thing.is_final:
            held.append(thing)
        elif thing.is_firm and (thing.name or parts.sum() > size / 2):
            is_sure = any(thing.is_apart_from(unchanged[other]) for other in beside)
            held.append(thing if is_sure else thing._replace(votes=thing.votes - vote))
    if not held:
        return things

    is_taken = np.zeros(len(frame.points), bool)
    is_taken[np.concatenate([thing.seen.indices for thing in held])] = True
    for thing, arrived in zip(things, origins[:, ARRIVED].tolist(), strict=True):
        rows = np.asarray(thing.seen.indices)
        is_free = ~is_taken[rows]
        if is_free.all():
            held.append(thing)
        elif is_free.mean() > 1 - config.same_cut and has_enough_points(thing.seen.points[is_free]):  # not a fringe
            rest = Observation.cut_from(frame, rows[is_free], None, thing.seen.up)
            held.append(
                thing._replace(seen=rest, likely_id=None, came_later=thing.came_later or arrived > len(rest.points) / 2)
            )
    return held

"""A track's pose. It stays where it was until the depth says otherwise, so it neither flips nor creeps round."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.fitting import Stage
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.geometry.rigid import angle_between, moved, shift_between, shift_by
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.piece import Measures, Piece, Placement
from pointuq_edge.runtime.pose.search import Location, Match, refine, settle
from pointuq_edge.runtime.pose.target import NO_SUPPORT, ORIGIN, Target

_CHECK = Stage(points=96, steps=0, probes=1, reach=0, pull=0, colour=0, keep=0)


@dataclass(frozen=True, eq=False)
class Lock:
    name: str  # the class whose model it is
    location: Location
    piece: Piece  # of that model, which is followed
    config: Tracking
    confirmations: int = 0  # searches in a row that found this pose and no rival, while it was in view and at rest
    contradiction: float = 0.0  # the share of it and of the object that the depth contradicts
    tolerance: float = 0.0  # in metres, of its last refinement
    misfit: float = -np.inf  # that a quick check found just after that

    @staticmethod
    def of(name: str, match: Match, config: Tracking) -> "Lock | None":
        if (found := settle(match)) is None:
            return None
        is_sure = not (found.is_guess or len(found.rivals))
        return Lock(name, found, match.piece if found.is_guess else found.model.main, config, int(is_sure))

    @property
    def is_lost(self) -> bool:
        """It is then no more than a guess for the next frame."""
        return self.contradiction > self.config.lost_share

    @property
    def is_in_doubt(self) -> bool:
        return self.contradiction > self.config.doubted_share

    def is_near(self, seen: Observation) -> bool:
        piece = self.piece
        return (
            math.dist(seen.points[len(seen.points) // 2], moved(piece.centre, self.location.pose))
            < 0.6 * piece.diameter
        )

    def explains(self, seen: Observation) -> bool:
        return self._glance(seen, self.tolerance).measures.explained > self.config.claimed_share

    def holds(self, seen: Observation) -> bool:
        """Whether a few of the object's points fit it as well as they did. Then it needs no refinement."""
        return self._quick_misfit(seen, self.tolerance) < self.misfit + self.config.slip_margin

    def checked(self, seen: Observation, target: Target) -> "Lock":
        """With what later checks are compared to."""
        return replace(self, tolerance=target.tolerance, misfit=self._quick_misfit(seen, target.tolerance))

    def moved(self, pose: np.ndarray) -> "Lock":
        return replace(self, location=self.location.moved(pose))

    def followed(self, target: Target, step: np.ndarray) -> "Lock":
        """In a new frame, in which the object's centroid has moved by the (3,) `step`."""
        location, config = self.location, self.config
        piece, held = self.piece, location.pose
        found = refine(piece, target, np.array([held, shift_by(step) @ held]))
        best = location.model.symmetries.nearest(found[0].pose, held) if found else held
        shifted = shift_by((best - held)[:3] @ np.append(piece.centre, 1)) @ held
        options = self._measured(target, [held, shifted, best])
        misfits = self._misfits(options)
        # A slip towards the camera hides behind the model as if it were a new side, so here that is no excuse.
        gain = misfits[0] - misfits[1] + options[0].measures.unseen - options[1].measures.unseen
        choice = int(gain > config.shift_margin and misfits[1] < misfits[0] + config.shift_margin)
        choice = 2 if misfits[2] < misfits[choice] - config.turn_margin else choice
        chosen = options[choice]
        rivals = chosen.pose @ np.linalg.inv(held) @ location.rivals if choice else location.rivals
        return replace(
            self,
            location=replace(location, pose=chosen.pose, fit=chosen.fit, rivals=rivals),
            confirmations=0 if self._differs(chosen.pose) else self.confirmations,
            contradiction=_contradiction(chosen.measures),
        )

    def corrected(self, name: str, match: Match) -> "Lock":
        """By a search, which knows nothing of the past. Its pose is taken only if that is clearly the better."""
        is_same_model = match.model is self.location.model
        if is_same_model and self.confirmations >= self.config.confirmations and not self.is_in_doubt:
            return replace(self, name=name)  # a handle that has gone out of sight is still where it was
        found = Lock.of(name, match, self.config)
        # A class that has been renamed, or has gained scans, keeps its frame.
        if found is None or not (is_same_model or name == self.name):
            return found or self
        held, nearest = self.location.pose, match.model.symmetries.nearest
        poses = np.array([nearest(pose, held) for pose in (found.location.pose, *found.location.rivals)])
        own, other = found._misfits(found._measured(match.target, [held, poses[0]]))
        if self.is_lost or other < own - self.config.jump_margin or (self.location.is_guess and found.confirmations):
            return replace(found, location=replace(found.location, pose=poses[0]))
        if found.location.is_guess and is_same_model and self.confirmations:
            return replace(self, name=name)  # it shows a side that the model lacks, and has not moved
        location = replace(found.location, pose=held, fit=self.location.fit, rivals=poses[self._differs(poses)])
        confirmations = 0 if location.is_guess or len(location.rivals) else self.confirmations + 1
        return replace(self, name=name, location=location, piece=found.piece, confirmations=confirmations)

    def _quick_misfit(self, seen: Observation, tolerance: float) -> float:
        """At half the tolerance, so that a slip of a millimetre or two shows."""
        found = self._glance(seen, tolerance / 2)
        return self._misfits([found])[0] + found.measures.unseen

    def _glance(self, seen: Observation, tolerance: float) -> Placement:
        few, piece = slice(None, None, len(seen.points) // (4 * _CHECK.points) + 1), self.piece
        rgb = None if seen.rgb is None else seen.rgb[few].copy()
        samples = _native.Target(seen.points[few].copy(), rgb, None, ORIGIN, _CHECK.points)
        target = Target(samples, None, NO_SUPPORT, tolerance, len(seen.points), rgb is not None)
        return piece.fit(target, [_CHECK], self.location.pose[None])[0]

    def _measured(self, target: Target, poses: list[np.ndarray]) -> list[Placement]:
        piece = self.piece
        return piece.fit(target, [replace(piece.settings.scoring, keep=0)], np.array(poses))

    def _misfits(self, options: list[Placement]) -> np.ndarray:
        """Colours count as far as all the options can be compared by them."""
        measures = [each.measures for each in options]
        by_colour = self.config.pattern_weight * min(each.explained for each in measures)
        return np.array([_contradiction(each) - by_colour * each.pattern for each in measures])

    def _differs(self, poses: np.ndarray) -> np.ndarray:
        piece, own = self.piece, self.location.pose
        is_turned = angle_between(poses, own) > piece.settings.different_angle
        return is_turned | (shift_between(poses, own, piece.centre) > piece.settings.different_shift * piece.diameter)


def _contradiction(found: Measures) -> float:
    """A side that the model has not seen costs nothing, or a bowl's taught side would follow the camera round."""
    return 1 - found.explained - found.unseen + found.floating + found.sunk

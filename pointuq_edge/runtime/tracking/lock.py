"""A track's pose. It stays where it was until the depth says otherwise, so it neither flips nor creeps round."""

from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge.config.tracking import Tracking
from pointuq_edge.geometry.rigid import angle_between, shift_between, shift_by
from pointuq_edge.runtime.pose.piece import Measures, Placement
from pointuq_edge.runtime.pose.search import Location, refine
from pointuq_edge.runtime.pose.target import Target


@dataclass(frozen=True, eq=False)
class Lock:
    name: str  # the class whose model it is
    location: Location
    config: Tracking
    is_undisturbed: bool = True  # whether it has been in view and at rest since its last search
    is_lost: bool = False  # whether the depth contradicts it. It is then no more than a guess for the next frame

    def moved(self, pose: np.ndarray) -> "Lock":
        return replace(self, location=self.location.moved(pose))

    def followed(self, target: Target, step: np.ndarray) -> "Lock":
        """In a new frame, in which the object's centroid has moved by the (3,) `step`."""
        location, config = self.location, self.config
        piece, held = location.model.main, location.pose
        found = refine(piece, target, np.array([held, shift_by(step) @ held]))
        best = location.model.symmetries.nearest(found[0].pose, held) if found else held
        shifted = shift_by((best - held)[:3] @ np.append(piece.centre, 1)) @ held
        options = self._measured(target, [held, shifted, best])
        misfits = self._misfits(options)
        choice = int((misfits + np.array([0, config.shift_margin, config.turn_margin])).argmin())
        chosen = options[choice]
        rivals = chosen.pose @ np.linalg.inv(held) @ location.rivals if choice else location.rivals
        return replace(
            self,
            location=replace(location, pose=chosen.pose, fit=chosen.fit, rivals=rivals),
            is_undisturbed=self.is_undisturbed and not self._differs(chosen.pose),
            is_lost=_contradiction(chosen.measures) > config.lost_share,
        )

    def corrected(self, name: str, found: Location, target: Target) -> "Lock":
        """By a search, which knows nothing of the past. Its pose is taken only if that fits clearly better."""
        if name != self.name and found.model is not self.location.model:
            return Lock(name, found, self.config)
        # A class that has been renamed, or has gained scans, keeps its frame.
        self = replace(self, name=name, location=replace(self.location, model=found.model))
        found = replace(found, pose=found.model.symmetries.nearest(found.pose, self.location.pose))
        own, other = self._misfits(self._measured(target, [self.location.pose, found.pose]))
        if self.is_lost or other < own - self.config.jump_margin:
            return Lock(name, found, self.config)
        if self.is_undisturbed and not len(self.location.rivals):
            return self  # a handle that has gone out of sight is still where it was
        poses = np.concatenate([found.pose[None], found.rivals])
        return Lock(name, replace(self.location, rivals=poses[self._differs(poses)]), self.config)

    def _measured(self, target: Target, poses: list[np.ndarray]) -> list[Placement]:
        piece = self.location.model.main
        return piece.fit(target, [replace(piece.settings.scoring, keep=0)], np.array(poses))

    def _misfits(self, options: list[Placement]) -> np.ndarray:
        """Colours count as far as all the options can be compared by them."""
        measures = [each.measures for each in options]
        by_colour = self.config.pattern_weight * min(each.explained for each in measures)
        return np.array([_contradiction(each) - by_colour * each.pattern for each in measures])

    def _differs(self, poses: np.ndarray) -> np.ndarray:
        piece, own = self.location.model.main, self.location.pose
        is_turned = angle_between(poses, own) > piece.settings.different_angle
        return is_turned | (shift_between(poses, own, piece.centre) > piece.settings.different_shift * piece.diameter)


def _contradiction(found: Measures) -> float:
    """A side that the model has not seen costs nothing, or a bowl's taught side would follow the camera round."""
    return 1 - found.explained - found.unseen + found.floating + found.sunk

"""A track's pose. It stays where it was until the depth says otherwise, so it neither flips nor creeps round."""

import math
from copy import deepcopy
from dataclasses import replace

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.fitting import Stage
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.geometry.rigid import angle_between, moved, shift_between, shift_by
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.pose.piece import Measures, Piece, Placement
from pointuq_edge.runtime.pose.search import Location, Match, refine, settle
from pointuq_edge.runtime.pose.symmetry import Symmetries, likeliest_axis
from pointuq_edge.runtime.pose.target import NO_SUPPORT, ORIGIN, Target

_CHECK = Stage(points=96, steps=0, probes=1, reach=0, pull=0, colour=0, keep=0)


class Lock:
    """Its `location` is in the frame of the camera, whose every move it must be told."""

    def __init__(self, name: str, match: Match, found: Location, config: Tracking, is_odd: bool) -> None:
        """`is_odd` staggers the checks of poses that begin together."""
        self.name, self.location, self._config = name, found, config
        # Searches in a row that found this pose and no other, while the object was in view and at rest.
        self.confirmations = int(_is_sure(found))
        self.is_lost = False  # the depth contradicts it, so it is no more than a guess for the next frame
        self._explained = 0.0  # the most of the object that a search has found this pose to explain
        self._follow(match.piece if found.is_guess else found.model.main, match)
        self._settled_bearing = self._bearing()  # when a search's pose was last compared with it
        self._challenger: np.ndarray | None = None  # in its own frame: the other pose that the last search was sure of
        self._waiting: Match | None = None
        self._pause = int(is_odd)  # frames until its next check
        self._is_rough = False  # whether the camera has moved since it was refined from a still one
        self._sways = 0.0, 0.0  # the camera's last two steps, as the angles that they span from the object
        self._slip = self._searched_slip = 0.0  # just after the last refinement, and the last search

    def move(self, motion: np.ndarray) -> None:
        self.location = self.location.moved(motion)
        distance = math.hypot(*moved(self._piece.centre, self.location.pose))
        self._sways = self._sways[1], math.atan2(math.hypot(*motion[:3, 3]), distance)

    @property
    def is_in_doubt(self) -> bool:
        """Whether refinement has left it much worse than its last search did."""
        return self._slip > self._searched_slip + self._config.doubt_margin

    def explained(self, segments: list[Observation], motion: np.ndarray) -> list[Observation]:
        """Those that lie on the model after this motion, if there are several to choose from."""
        pose = motion @ self.location.pose
        middle, reach = moved(self._piece.centre, pose), 0.6 * self._piece.diameter
        near = [seen for seen in segments if math.dist(seen.points[len(seen.points) // 2], middle) < reach]
        shares = [self._glance(seen, self._tolerance, pose).explained for seen in near] if len(near) > 1 else []
        return [seen for seen, share in zip(near, shares, strict=False) if share > self._config.claimed_share]

    def keep_up(self, seen: Observation, is_late: bool) -> bool:
        """With an object that seems unchanged. It is refined only if a few of its points fit worse than they did.

        The camera's motion has been applied already, so a pose that passed skips a frame, or two while that moves.
        Returns whether it was refined. With `is_late`, the frame has no time for what is probably only drift.
        """
        if self._pause:
            self._pause -= 1
            return False
        # A model's faults and a sensor's warp change with the view. While that moves, the camera's motion is the surer.
        config = self._config
        caution = min(max(min(self._sways) / config.sway_angle, 1), config.most_caution)
        if is_late and caution > 1:
            return False
        change = (self._slip_of(seen) - self._slip) / (caution * config.slip_margin)
        # A much better fit shows that the last one was of a poor frame.
        has_slipped, self._is_rough = self.is_lost or not -3 < change < 1, self._is_rough or caution > 1
        is_due = has_slipped or (self._is_rough and caution == 1)
        self._pause = (caution > 1) + (not is_due)
        if not is_due or (is_late and not has_slipped):
            return False
        self._is_rough, samples = caution > 1, self._piece.settings.samples // (2 if caution > 1 else 1)
        self.refine(_target_of(seen, samples, self._tolerance), np.zeros(3), caution)
        self.note(seen)
        return True

    def note(self, seen: Observation, is_searched: bool = False) -> None:
        """How well it fits now, for later frames to be compared with."""
        self._slip = self._slip_of(seen)
        self._searched_slip = self._slip if is_searched else self._searched_slip

    def refine(self, target: Target, step: np.ndarray, caution: float = 1) -> None:
        """It makes the least change that fits about as well as any. The object's centroid has moved by `step`.

        With `caution` above 1, it goes only a part of the way, and is slower to turn.
        """
        location, config, held = self.location, self._config, self.location.pose
        found = refine(self._piece, target, np.array([start := self._shown(held), shift_by(step) @ start]))
        turned = location.model.symmetries.nearest(found[0].pose, held) if found else held
        centre = np.append(self._piece.centre, 1)
        turned = shift_by((caution - 1) / (caution + 1) * (held - turned)[:3] @ centre) @ turned
        tilted = self._spins.nearest(turned, held)
        shifted = shift_by((tilted - held)[:3] @ centre) @ held
        options = self._measured(self._piece, target, [held, shifted, tilted, turned])
        misfits, choice = self._misfits(options), 0
        for row, margin in ((1, config.shift_margin), (2, caution * config.tilt_margin)):
            # A slip towards the camera hides behind the model as if it were a new side, so here that is no excuse.
            gain, shown = misfits[choice] - misfits[row], options[choice].measures.unseen - options[row].measures.unseen
            is_harmless = gain + config.unseen_weight * max(shown, 0) > -config.shift_margin
            choice = row if gain + shown > margin and is_harmless else choice
        spin = min(config.spin_margin * angle_between(turned, tilted), config.jump_margin)
        margin = caution * (config.shift_margin + spin)
        chosen = options[3 if misfits[3] < misfits[choice] - margin else choice]

        self.confirmations *= not self._differs(chosen.pose)
        self.is_lost, self._tolerance = _contradiction(chosen.measures) > config.lost_share, target.tolerance
        rivals = chosen.pose @ np.linalg.inv(held) @ location.rivals
        self.location = replace(location, pose=chosen.pose, fit=chosen.fit, rivals=rivals)
        if chosen is options[3]:
            self._first_bearing = self._bearing()

    def is_for(self, name: str, match: Match) -> bool:
        """A class that has been renamed, or has gained scans, keeps its frame."""
        return name == self.name or match.model is self.location.model

    def correct(self, name: str, match: Match, is_unchanged: bool) -> None:
        """By a search, if that may tell more. For an unchanged object it can wait for `catch_up`."""
        self.name, is_pressing = name, self.is_lost or match.model is not self.location.model
        is_new_view = self._bearing() @ self._settled_bearing <= math.cos(self._config.settling_angle)
        if not (is_pressing or is_new_view or self.is_in_doubt or self._challenger is not None):
            return
        if is_pressing or not is_unchanged or match.target.source is None:
            self._weigh(match)
        else:  # the caller may change its arrays meanwhile
            self._waiting = match._replace(target=replace(match.target, source=deepcopy(match.target.source)))

    def catch_up(self) -> bool:
        """Before the camera's next move. Returns whether a search was waiting."""
        match, self._waiting = self._waiting, None
        if match and match.target.source:
            self._weigh(match)
            self.note(Observation(*match.target.source[:2]), is_searched=True)
        return match is not None

    def _weigh(self, match: Match) -> None:
        """A search knows nothing of the past, so its pose is taken only if that is clearly the better."""
        config, held, nearest = self._config, self.location.pose, match.model.symmetries.nearest
        is_same_model, self._settled_bearing = match.model is self.location.model, self._bearing()
        is_confirmed = is_same_model and self.confirmations >= config.confirmations and not self.is_lost
        if (found := settle(match)) is None:
            return
        piece = match.piece if found.is_guess else found.model.main
        if not is_same_model:
            self._follow(found.model.main, match)
        poses = np.array([nearest(pose, held) for pose in (found.pose, *found.rivals)])
        options = self._measured(self._piece, match.target, [held]) + self._measured(piece, match.target, [poses[0]])
        own, other = self._misfits(options)
        challenger, self._challenger = self._challenger, None
        is_seconded = challenger is not None and not self._differs(poses[0] @ np.linalg.inv(challenger))
        is_better = _is_sure(found) and (self.location.is_guess or (is_seconded and other < own - config.tilt_margin))
        # On a side that was never taught every pose fits poorly, and one that fitted well elsewhere is the likelier.
        self._explained = max(self._explained, options[0].measures.explained)
        is_credible = not is_confirmed and options[1].measures.explained > self._explained - config.jump_margin
        if self.is_lost or is_better or (other < own - config.jump_margin and (_is_sure(found) or is_credible)):
            self.location, self.confirmations, self.is_lost = replace(found, pose=poses[0]), int(_is_sure(found)), False
            self._follow(piece, match)
        # A handle that has gone out of sight is still where it was, and so is a side that the model lacks.
        elif _is_sure(found) or not (is_confirmed or (found.is_guess and is_same_model and self.confirmations)):
            self.location = replace(found, pose=held, fit=self.location.fit, rivals=poses[self._differs(poses)])
            self.confirmations = self.confirmations + 1 if _is_sure(self.location) else 0
            if _is_sure(found) and self._differs(poses[0]):
                self._challenger = np.linalg.solve(held, poses[0])

    def _follow(self, piece: Piece, match: Match) -> None:
        self._piece, self._tolerance, self._facing = piece, match.target.tolerance, match.placements[0].pose
        self._explained = match.placements[0].measures.explained
        # What depth fixes least.
        self._spins: Symmetries = Symmetries(axis=likeliest_axis(*piece.surfels(), piece.centre))
        self._first_bearing = self._bearing()  # since the object last turned

    def _shown(self, pose: np.ndarray) -> np.ndarray:
        """The equivalent pose in which a model that lacks some sides turns those that it has to the camera."""
        symmetries = self.location.model.symmetries
        return pose if self._piece.is_whole or symmetries.is_trivial else symmetries.nearest(pose, self._facing)

    def _measured(self, piece: Piece, target: Target, poses: list[np.ndarray]) -> list[Placement]:
        found = piece.fit(target, [replace(piece.settings.scoring, keep=0)], np.array([*map(self._shown, poses)]))
        return [each._replace(pose=pose) for each, pose in zip(found, poses, strict=True)]

    def _slip_of(self, seen: Observation) -> float:
        """A misfit at half the tolerance, so that a millimetre or two shows."""
        found = self._glance(seen, self._tolerance / 2, self.location.pose)
        return 1 - found.explained * (1 + self._config.pattern_weight * found.pattern)

    def _glance(self, seen: Observation, tolerance: float, pose: np.ndarray) -> Measures:
        target = _target_of(seen, _CHECK.points, tolerance)
        return self._piece.fit(target, [_CHECK], self._shown(pose)[None])[0].measures

    def _misfits(self, options: list[Placement]) -> list[float]:
        """Colours count as far as all the options can be compared by them, and as the camera has stayed put.

        Shading and glare go round with a camera, and would take the pose of a plain bowl's scans along.
        """
        measures = [each.measures for each in options]
        stayed = max(1 - math.acos(min(self._bearing() @ self._first_bearing, 1)) / self._config.shading_angle, 0)
        stayed = 1 if self._piece.is_whole else stayed
        by_colour = stayed * self._config.pattern_weight * min(each.explained for each in measures)
        return [_contradiction(each) - by_colour * each.pattern for each in measures]

    def _bearing(self) -> np.ndarray:
        """The direction of the camera, in the model's frame."""
        pose = self.location.pose
        return unit(moved(self._piece.centre, pose) @ pose[:3, :3])

    def _differs(self, poses: np.ndarray) -> np.ndarray:
        piece, own = self._piece, self.location.pose
        is_turned = angle_between(poses, own) > piece.settings.different_angle
        return is_turned | (shift_between(poses, own, piece.centre) > piece.settings.different_shift * piece.diameter)


def _is_sure(found: Location) -> bool:
    return not (found.is_guess or len(found.rivals))


def _contradiction(found: Measures) -> float:
    """A side that the model has not seen costs nothing, or a bowl's taught side would follow the camera round."""
    return 1 - found.explained - found.unseen + found.floating + found.sunk


def _target_of(seen: Observation, samples: int, tolerance: float) -> Target:
    """Of an object in a depth image, without what lies round it, which would cost several times as much."""
    few = slice(None, None, len(seen.points) // (4 * samples) + 1)
    rgb = None if seen.rgb is None else seen.rgb[few].copy()
    drawn = _native.Target(seen.points[few].copy(), rgb, None, ORIGIN, samples)
    return Target(drawn, None, NO_SUPPORT, tolerance, len(seen.points), rgb is not None)

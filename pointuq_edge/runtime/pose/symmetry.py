"""The turns that bring a whole model onto itself. They are found by fitting it to its own surface."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.fitting import Stage
from pointuq_edge.geometry.rigid import angle_between, cross_matrix, shift_by, turns_about
from pointuq_edge.runtime.pose.piece import Measures, Piece
from pointuq_edge.runtime.pose.target import NO_SUPPORT, Target

_BY_SHAPE = {"explained": 1.0}
_SEARCH = (
    Stage(points=16, steps=2, probes=0, reach=0.3, pull=0.1, colour=0, keep=256),
    Stage(points=48, steps=3, probes=0, reach=0.1, pull=0.02, colour=0, keep=96, lag=0.35),
    Stage(points=128, steps=3, probes=0, reach=0, pull=0.01, colour=0, keep=60, lag=0.35),
)
_SAMPLES = 768  # that check a turn, so that a feature of a few percent is missed by none
_CHECK = (Stage(points=_SAMPLES, steps=0, probes=1, reach=0, pull=0, colour=0, keep=0),)
_TOLERANCE = 0.02  # of the diameter. A scanned can is not quite round
_SAME_TURN = 12.0  # degrees
_PLAINNESS = 0.05  # as in the kernel's correlation


class Axis(NamedTuple):
    direction: np.ndarray  # (3,) unit
    through: np.ndarray  # (3,)

    def spins(self, count: int) -> np.ndarray:
        return turns_about(self.direction, self.through, np.arange(count) * (2 * np.pi / count))


@dataclass(frozen=True, eq=False)
class Symmetries:
    """Turns in the model's frame. For each turn T, the poses P and P @ T show the same shape and colours."""

    turns: np.ndarray = field(default_factory=lambda: np.eye(4)[None])  # (S, 4, 4), the identity first
    axis: Axis | None = None  # any spin about it may follow one of the `turns`
    is_ball: bool = False  # any turn at all about the axis's point is one

    @property
    def is_trivial(self) -> bool:
        return self.axis is None and len(self.turns) == 1

    def sampled(self, spins: int = 36) -> np.ndarray:
        """(N, 4, 4), the identity first: all of them, with this many spins about the axis."""
        return self.turns if self.axis is None else (self.turns[:, None] @ self.axis.spins(spins)).reshape(-1, 4, 4)

    def nearest(self, pose: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Of the poses that are equivalent to `pose`, the one that is turned least from `reference`."""
        poses = pose @ self.turns
        if self.axis is not None and self.is_ball:
            turn = np.eye(4)
            turn[:3, :3] = pose[:3, :3].T @ reference[:3, :3]
            return pose @ shift_by(self.axis.through) @ turn @ shift_by(-self.axis.through)
        if self.axis is not None:
            direction, wanted = self.axis.direction, poses[:, :3, :3].swapaxes(1, 2) @ reference[:3, :3]
            sines = (wanted * cross_matrix(direction)).sum(axis=(1, 2))
            cosines = np.trace(wanted, axis1=1, axis2=2) - wanted @ direction @ direction
            poses = poses @ turns_about(*self.axis, np.arctan2(sines, cosines))
        return poses[angle_between(poses, reference).argmin()]


class SelfLikeness(NamedTuple):
    exact: Symmetries  # of shape and colour
    variants: np.ndarray  # (V, 4, 4) turns after which most of the shape is as it was: a mug's spins, a bottle's flip


def self_likeness(piece: Piece) -> SelfLikeness:
    """A piece that has unseen sides has no symmetry that can be known."""
    if not piece.is_whole:
        return SelfLikeness(Symmetries(), np.eye(4)[None])
    settings, surface = piece.settings, piece.surface
    samples = _native.Target(surface.points, surface.rgb, surface.normals, None, _SAMPLES)
    itself = Target(
        samples, None, NO_SUPPORT, _TOLERANCE * piece.diameter, len(surface.points), surface.rgb is not None
    )

    def check(turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each turn, whether it nearly keeps the shape, and whether it keeps both shape and colours."""
        same, *moved = (each.measures for each in piece.fit(itself, _CHECK, np.concatenate([[np.eye(4)], turns])))
        shares = np.array([each.explained for each in moved]) / max(same.explained, 1e-6)
        changes = np.array([_colour_change(each) for each in moved]) - _colour_change(same)
        return shares > settings.near_symmetry, (shares > settings.symmetry) & (changes < settings.same_colours**2)

    found = piece.fit(itself, _SEARCH, weights=_BY_SHAPE)
    turns = np.array([np.eye(4), *(each.pose for each in found)])
    axis = likeliest_axis(*piece.surfels(), piece.centre)
    nearly_round, is_round = (each.all() for each in check(axis.spins(7)[1:]))
    turns = _distinct(turns, Symmetries(axis=axis if is_round else None))
    near, exact = check(turns)
    near[0] = exact[0] = True

    variants = turns[near]
    if nearly_round:
        variants = Symmetries(_distinct(variants, Symmetries(axis=axis))[:4], axis).sampled(settings.spins)
    is_ball = bool(is_round and exact.sum() > 2)
    return SelfLikeness(Symmetries(turns[exact], axis if is_round else None, is_ball), variants)


def _colour_change(measures: Measures) -> float:
    """Half the mean squared difference between the colours of the points that were brought together."""
    return measures.contrast**2 - measures.pattern * (measures.contrast**2 + _PLAINNESS**2)


def _distinct(turns: np.ndarray, up_to: Symmetries) -> np.ndarray:
    """The first of each group. With an axis, turns that take it to the same place are one."""
    if up_to.axis is None:
        is_same = angle_between(turns[:, None], turns) < _SAME_TURN
    else:
        directions = turns[:, :3, :3] @ up_to.axis.direction
        is_same = directions @ directions.T > np.cos(np.radians(2 * _SAME_TURN))
    kept: list[int] = []
    for row in range(len(turns)):
        if not is_same[row, kept].any():
            kept.append(row)
    return turns[kept]


def likeliest_axis(points: np.ndarray, normals: np.ndarray, centre: np.ndarray, up: np.ndarray | None = None) -> Axis:
    """The line about which a spin moves the surface least along its normals. A handle or a spout counts for little.

    It runs along `up` if that does nearly as well, since one noisy side of a bowl leaves its direction open.
    """
    points, normals = points[::4] - centre, normals[::4]
    rates, weights = np.hstack([np.cross(points, normals), normals]), np.ones(len(points))
    for _ in range(6):
        moments = (rates.T * weights) @ rates
        shifts = -np.linalg.solve(moments[3:, 3:] + 1e-6 * weights.sum() * np.eye(3), moments[3:, :3])
        costs = moments[:3, :3] + moments[:3, 3:] @ shifts
        direction = np.linalg.eigh(costs)[1][:, 0]
        if up is not None and up @ costs @ up < 2 * direction @ costs @ direction:
            direction = up
        errors = (rates @ np.concatenate([direction, shifts @ direction])) ** 2
        weights = 1 / (errors + 4 * np.median(errors) + 1e-18)
    return Axis(direction, centre + np.cross(direction, shifts @ direction))

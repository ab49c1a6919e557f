"""Where a model lies: a search with no guess, a refinement of one, and whether the answer is the only one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.fitting import Stage
from pointuq_edge.geometry.rigid import angle_between, shift_between, shift_by, turns_about
from pointuq_edge.runtime.pose.among_scans import settle_among_scans, view_for
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.piece import Contender, Piece, Placement, race
from pointuq_edge.runtime.pose.target import Target

_WORTH_VARIANTS = 0.4  # the share of an object that a model must explain, for its other spins and flips to be tried
_SETTLED = 4  # of a search's best poses, that are refined beside the twelve nudges


class Match(NamedTuple):
    """What a search found."""

    model: ObjectModel
    piece: Piece  # the one that fits best
    target: Target
    placements: Sequence[Placement]  # distinct, best first. There is at least one


@dataclass(frozen=True, eq=False)
class Location:
    """A model in a scene."""

    model: ObjectModel
    pose: np.ndarray  # (4, 4) from the model's frame to the scene's
    fit: float  # from 0 to 1
    rivals: np.ndarray  # (R, 4, 4) clearly different poses that fit as well. There may be more between them
    is_guess: bool = False  # the object shows a side that the model lacks, or has only as a piece that did not join

    @property
    def ambiguous(self) -> bool:
        return self.is_guess or len(self.rivals) > 0 or not self.model.symmetries.is_trivial

    def moved(self, pose: np.ndarray) -> "Location":
        """In the frame that `pose` leads to."""
        return replace(self, pose=pose @ self.pose, rivals=pose @ self.rivals)


class _Standing(NamedTuple):
    """How one piece has done so far, for one of the ways in which an object may have been seen."""

    score: float
    explained: float
    contender: Contender  # with the poses that it has left


def search(model: ObjectModel, targets: Sequence[Target]) -> Match | None:
    """The best pose of any of the model's pieces, for any of the ways in which one object may have been seen."""
    return search_among({"": model}, targets).get("")


def search_among(models: Mapping[str, ObjectModel], targets: Sequence[Target]) -> dict[str, Match]:
    """As `search`, but a model that falls behind the others is dropped, unless it is the first."""
    teams = list(models.values())
    settings = teams[0].main.settings
    everyone = [
        Contender(piece, each, team) for team, model in enumerate(teams) for piece in model.pieces for each in targets
    ]
    rough, finalists = _standings(everyone, settings.search[: settings.rough_stages]), []
    for team in range(len(teams)):
        own = [each for each in rough if each.contender.team == team][: settings.finalists]
        finalists += [
            each.contender for each in own if each.score > (rough if team else own)[0].score - settings.rough_lag
        ]
    best = {
        each.contender.team: each for each in reversed(_standings(finalists, settings.search[settings.rough_stages :]))
    }
    found = {name: _finish(teams[team], best[team]) for team, name in enumerate(models) if team in best}
    return {name: match for name, match in found.items() if match.placements}


def _standings(contenders: Sequence[Contender], stages: Sequence[Stage]) -> list[_Standing]:
    """Of those that have a pose left after these stages, best first."""
    standings = [
        _Standing(figures.item(0), figures.item(1), Contender(piece, target, team, poses))
        for (piece, target, team, _), (poses, figures) in zip(contenders, race(contenders, stages), strict=True)
        if len(poses)
    ]
    return sorted(standings, key=lambda each: -each.score)


def _finish(model: ObjectModel, standing: _Standing) -> Match:
    """A whole model is tried in its other spins and flips too. Then all the poses are measured afresh."""
    (piece, target, _, poses), settings = standing.contender, model.main.settings
    assert poses is not None
    if piece.is_whole and standing.explained > _WORTH_VARIANTS:
        variants = model.likenesses[model.pieces.index(piece)].variants[1:]
        poses = np.concatenate([poses, piece.advance(target, settings.variants, poses[0] @ variants)[0]])
    return Match(model, piece, target, piece.fit(target, [settings.scoring], poses))


def refine(piece: Piece, target: Target, poses: np.ndarray) -> list[Placement]:
    """From (N, 4, 4) guesses that are within some 20° and a fifth of the object's size. Up to eight cost as one."""
    return piece.fit(target, piece.settings.refinement, poses)


def register(moving: Piece, fixed: Piece) -> list[Placement]:
    """Poses from the frame of `moving` to that of `fixed`, best first."""
    return refine(moving, fixed.as_target, moving.advance(fixed.as_target, moving.settings.search)[0])


def settle(match: Match) -> Location | None:
    """The pose as exactly as it can be had, with its rivals. None if the model fits too badly."""
    model, piece, target, placements = match
    if view := view_for(model, target):
        settled = settle_among_scans(model, piece, target, placements, view)
        return settled and Location(model, *settled)
    settings, kept = piece.settings, [each.pose for each in placements[:_SETTLED]]
    found = refine(piece, target, np.concatenate([kept, _nudged(kept[0], piece, target)]))
    if not found or (best := found[0]).fit < settings.least_fit:
        return None
    close = np.array([each.pose for each in found if each.score > best.score - settings.rival_margin])
    is_turned = angle_between(close, best.pose) > settings.different_angle
    is_shifted = shift_between(close, best.pose, piece.centre) > settings.different_shift * piece.diameter
    # Of equivalent poses, noise should not choose.
    pose = model.symmetries.nearest(best.pose, np.eye(4))
    return Location(model, pose, best.fit, close[is_turned | is_shifted], model.is_adrift or piece is not model.main)


def _nudged(pose: np.ndarray, piece: Piece, target: Target) -> np.ndarray:
    """(12, 4, 4): turned about each of the model's axes, and shifted along each, both ways. A firm fit undoes that."""
    settings, pivot = piece.settings, shift_by((target.samples.centre - pose[:3, 3]) @ pose[:3, :3])
    nudges = _nudges(1.5 * settings.different_angle, 1.5 * settings.different_shift).copy()
    nudges[:, :3, 3] *= piece.diameter
    return pose @ pivot @ nudges @ shift_by(-pivot[:3, 3])


@cache
def _nudges(degrees: float, shift: float) -> np.ndarray:
    turns = [turns_about(axis, np.zeros(3), np.radians([degrees, -degrees])) for axis in np.eye(3)]
    return np.concatenate([*turns, *([shift_by(shift * axis), shift_by(-shift * axis)] for axis in np.eye(3))])

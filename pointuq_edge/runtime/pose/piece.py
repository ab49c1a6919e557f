"""One rigid surface, ready to be fitted: a mesh, a whole scan, or scans that have been joined."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.fitting import Fitting, Stage
from pointuq_edge.runtime.pose.surfaces import Surface
from pointuq_edge.runtime.pose.target import NO_SUPPORT, Target


class Measures(NamedTuple):
    """What is measured of a model in a pose. Shares run from 0 to 1, and colours are opponent colours."""

    explained: float = 0.0  # the share of the object's points that lie on the model
    unseen: float = 0.0  # their share that lies where a partial model has not looked
    confirmed: float = 0.0  # the share of the model's near side that lies at the measured depth
    floating: float = 0.0  # its share in front of the measured depth, where the camera saw empty space
    sunk: float = 0.0  # the model's share under the support
    pattern: float = 0.0  # the correlation of the two sets of colours, from -1 to 1. Plain things have 0
    detail: float = 0.0  # the same for the differences between neighbours, which chance and shading seldom give
    contrast: float = 0.0  # the deviation of the colours, in the set in which they vary more
    tint: float = 0.0  # the distance between the two mean hues, from 0 to 1


class Placement(NamedTuple):
    pose: np.ndarray  # (4, 4) from the piece's frame to the target's
    score: float  # higher is better. It compares poses and pieces for one target
    measures: Measures

    @property
    def fit(self) -> float:
        """From 0 to 1: the share of the object that the model explains, less twice what the camera contradicts.

        Where the model has not looked is left out, up to half of the object.
        """
        found = self.measures
        share = found.explained / max(1 - found.unseen, 0.5)
        return min(max(share - 2 * (found.floating + found.sunk), 0.0), 1.0)


class Piece:
    def __init__(self, surface: Surface, settings: Fitting) -> None:
        self.surface, self.settings, self.is_whole = surface, settings, not surface.sightings
        sightings = [_native.RangeImage(points, tuple(eye)) for points, eye in surface.sightings]
        cells = settings.whole_cells if self.is_whole else settings.scan_cells
        self.native = _native.Model(surface.points, surface.normals, surface.rgb, cells, settings.viewpoints, sightings)
        self.centre, self.diameter = np.array(self.native.centre), self.native.diameter

    @property
    def nbytes(self) -> int:
        return self.native.nbytes + (40 if self.is_whole else 64) * len(self.surface.points)

    def surfels(self) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) points about a cell apart, and their (N, 3) normals."""
        table = self.native.surfels()
        return table[:, :3], table[:, 3:]

    def rows_on(self, points: np.ndarray, pose: np.ndarray, eye: Sequence[float], reach: float) -> np.ndarray:
        """Those of the (N, 3) points that lie within `reach` of the side that it turns to the `eye`, in this pose."""
        return self.native.rows_on(np.ascontiguousarray(points, np.float64), np.ascontiguousarray(pose), eye, reach)

    def inspect(self, target: Target, pose: np.ndarray) -> tuple[float, ...]:
        """What tells its own object from a stranger, in this pose: the fields of `Inspection`, in pose.hpp."""
        return _native.inspect(self.native, target.samples, np.ascontiguousarray(pose), target.tolerance)

    @cached_property
    def as_target(self) -> Target:
        """Its own surface, for fitting itself or another piece to it. Of a single scan, the empty space counts too."""
        surface, settings = self.surface, self.settings
        lone = surface.sightings[0] if len(surface.sightings) == 1 else None
        eye = tuple(surface.sightings[0].eye) if lone else None
        samples = _native.Target(surface.points, surface.rgb, None if lone else surface.normals, eye, settings.samples)
        tolerance = settings.tolerance_by_size * samples.radius
        return Target(
            samples,
            _native.RangeImage(surface.points, eye) if eye else None,
            NO_SUPPORT,
            tolerance,
            len(surface.points),
            surface.rgb is not None,
        )

    def fit(
        self,
        target: Target,
        stages: Sequence[Stage],
        starts: np.ndarray | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> list[Placement]:
        """The distinct poses that the stages leave, best first. They start at (N, 4, 4) `starts`, or all round."""
        poses, figures = self.advance(target, stages, starts, weights)
        return [Placement(pose, row[0], Measures(*row[1:])) for pose, row in zip(poses, figures.tolist(), strict=True)]

    def advance(
        self,
        target: Target,
        stages: Sequence[Stage],
        starts: np.ndarray | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `fit`, in arrays: the (M, 4, 4) poses, and a row of each one's score and measures."""
        starts = None if starts is None else np.ascontiguousarray(starts, np.float64)
        return race([Contender(self, target, 0, starts)], stages, weights)[0]


class Contender(NamedTuple):
    piece: Piece
    target: Target
    team: int  # counted from 0, which is the favourite. The pieces of one model share each stage's places
    starts: np.ndarray | None = None  # (N, 4, 4), or None for all round


def race(
    contenders: Sequence[Contender], stages: Sequence[Stage], weights: Mapping[str, float] | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """As `Piece.advance` for each, but one that falls behind the others is left with no pose."""
    if not contenders:
        return []
    settings = contenders[0].piece.settings
    entries = [
        (piece.native, team, starts, target.samples, target.depth, target.support, target.tolerance)
        for piece, target, team, starts in contenders
    ]
    stages_given = [tuple(vars(stage).values()) for stage in stages]
    return _native.race(entries, settings.turns, stages_given, Measures(**weights or settings.weights))

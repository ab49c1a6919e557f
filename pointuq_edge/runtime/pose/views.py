"""One camera's view of an object, as a small image that is aligned with other views by depth and colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.joining import Joining, Round
from pointuq_edge.geometry.rigid import angle_between, moved
from pointuq_edge.runtime.pose.surfaces import Sighting, Surface
from pointuq_edge.runtime.pose.symmetry import Axis
from pointuq_edge.runtime.pose.target import NO_SUPPORT, Target

_SAMPLES = 64  # for a rough search


class Agreement(NamedTuple):
    """How a view agrees with others. Each is (N,), for N poses, and shares run from 0 to 1."""

    overlap: np.ndarray  # the share of it that lies on one of the others
    floating: np.ndarray  # the share of it, or of them, that lies in front of what another camera measured
    beyond: np.ndarray  # its share outside their outlines
    short_of: np.ndarray  # their share outside its outline
    detail: np.ndarray  # the correlation of their fine colours where they overlap. Plain things have 0
    print: np.ndarray  # the same, as far as they were seen from different sides. A highlight stays with the lamp
    clash: np.ndarray  # the share of the overlap whose colours differ


@dataclass(frozen=True, eq=False)
class View:
    image: _native.View
    camera: np.ndarray  # (4, 4) to the scan's frame, from that of a camera that looks at the object's middle
    tolerance: float  # in metres: how far noise moves a point
    in_colour: bool

    @staticmethod
    def of(points: np.ndarray, rgb: np.ndarray | None, eye: Sequence[float], settings: Joining) -> "View | None":
        """None if the points are too few or too scattered to form a surface."""
        if not (image := _native.View(points, rgb, eye, settings.pixels)).radius:
            return None
        by_size = settings.tolerance_by_size * image.radius
        tolerance = math.hypot(by_size, min(settings.tolerance_by_range * image.centre[2], 4 * by_size))
        return View(image, image.camera(), tolerance, rgb is not None)

    @property
    def nbytes(self) -> int:
        return self.image.nbytes + 40 * len(self.surface.points)

    @property
    def centre(self) -> np.ndarray:
        """(3,) of the surface."""
        return moved(np.array(self.image.centre), self.camera)

    @cached_property
    def surface(self) -> Surface:
        """In the scan's frame: a point for each pixel, smoothed, and without strays."""
        table, camera = self.image.surface(), self.camera
        places, normals = moved(table[:, :3], camera), (table[:, 3:6] @ camera[:3, :3].T).astype(np.float32)
        colours = table[:, 6:].round().astype(np.uint8) if self.in_colour else None
        return Surface(places, normals, colours, (Sighting(places, camera[:3, 3]),))

    @cached_property
    def as_target(self) -> Target:
        points, rgb, eye = self.surface.points, self.surface.rgb, tuple(self.camera[:3, 3])
        samples, depth = (
            _native.Target(points, rgb, self.surface.normals, eye, _SAMPLES),
            _native.RangeImage(points, eye),
        )
        return Target(samples, depth, NO_SUPPORT, self.tolerance, len(points), rgb is not None)


class PlacedView(NamedTuple):
    view: View
    pose: np.ndarray  # (4, 4) from its scan's frame to one that it shares with others, whose origin is near the object


class Alignments(NamedTuple):
    """Distinct poses of one view among others, best first."""

    poses: np.ndarray  # (N, 4, 4) from its scan's frame to theirs
    scores: np.ndarray  # (N,)
    losses: np.ndarray  # (N,) what conflicts and clashes took from them
    differences: np.ndarray  # (N,) degrees from the best. A shift counts as the turn that moves its points as far
    agreement: Agreement

    @staticmethod
    def of(poses: np.ndarray, figures: np.ndarray) -> "Alignments":
        scores, losses, differences, *agreement = figures.T
        return Alignments(poses, scores, losses, differences, Agreement(*agreement))

    def is_evident(self, settings: Joining) -> bool:
        """Whether enough speaks for the best pose."""
        if self.scores[0] > settings.strong_score:
            return True
        is_good = self.scores[0] > settings.least_score or self.losses[0] < settings.harmless_loss
        return bool(is_good and self.agreement.overlap[0] > settings.least_overlap)

    def is_harmless(self, settings: Joining) -> bool:
        """Whether it shows mostly what is known, and nothing speaks against it. A plain thing can do no better."""
        return bool(self.losses[0] < settings.harmless_loss and self.agreement.overlap[0] > settings.harmless_overlap)

    def rivals(self, lead: float, settings: Joining) -> np.ndarray:
        """(N,): whether each is one of the clearly different poses that the best leads by less than this."""
        differs = self.differences > settings.rival_angle
        # To show a side that has been seen is no sign of being right, and what matches from that side alone is glare.
        found, weights = self.agreement, settings.weights
        scores = self.scores - weights["overlap"] * np.maximum(found.overlap, settings.rival_overlap)
        scores -= weights["detail"] * (found.detail - found.print)
        return differs & (found.overlap > settings.rival_overlap) & (scores > scores[0] - lead)


class Aligner:
    """Places a view among others. Its starts are (N, 4, 4) guesses at the view's pose."""

    def __init__(
        self,
        view: View,
        others: Sequence[PlacedView],
        settings: Joining,
        in_scene: bool = False,
        ups: tuple[np.ndarray, np.ndarray] | None = None,
        still: np.ndarray | None = None,
    ) -> None:
        """`in_scene`, some of it may be covered. Poses gain by taking its up to theirs, and by lying near `still`."""
        weights = {**settings.weights, **({"short_of": settings.hidden_weight} if in_scene else {})}
        self._rounds = settings.rounds_in_scene if in_scene else settings.rounds
        self._aligning = _native.Aligning(
            view.image,
            [each.image for each, _ in others],
            np.array([pose for _, pose in others]),
            max(view.tolerance, min(each.tolerance for each, _ in others)),
            settings,
            [weights[name] for name in Agreement._fields],
            None if ups is None else np.array(ups),
            still,
        )

    def align(self, starts: np.ndarray, how: Round) -> Alignments:
        return Alignments.of(*self._aligning.align(starts, how))

    def explore(self, starts: np.ndarray, axis: Axis) -> Alignments:
        """Both rounds. Spins of the best are tried too, between which only colour or a handle can choose."""
        return Alignments.of(*self._aligning.explore(starts, *self._rounds, np.array(axis)))


def spread_round(poses: Sequence[np.ndarray], count: int) -> list[int]:
    """In order, the rows of up to `count` poses that are turned far from each other. The first is among them."""
    stack, rows = np.array(poses), [0]
    gaps = np.full(len(stack), np.inf)
    while len(rows) < min(count, len(stack)):
        gaps = np.minimum(gaps, angle_between(stack, stack[rows[-1]]))
        gaps[rows[-1]] = -1
        rows.append(int(gaps.argmax()))
    return sorted(rows)

"""One camera's view of an object, as a small image that is aligned with other views by depth and colour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.joining import Joining, Round
from pointuq_edge.geometry.rendering import camera_axes
from pointuq_edge.geometry.rigid import angle_between, moved, shift_between, shift_by
from pointuq_edge.runtime.pose.surfaces import Sighting, Surface
from pointuq_edge.runtime.pose.target import NO_SUPPORT, Target

Bonus = Callable[[np.ndarray], np.ndarray]  # from (N, 4, 4) poses to what each gains in its score
_SAMPLES = 64  # for a rough search
_FEWEST_PIXELS = 30
_FARTHEST = 1e6  # metres. Single precision could not square more
_WIDEST = 0.5  # the cosine of the angle from the middle line of sight, beyond which points are left out


class Agreement(NamedTuple):
    """How a view agrees with others. Each is (N,), for N poses, and shares run from 0 to 1."""

    overlap: np.ndarray  # the share of it that lies on one of the others
    floating: np.ndarray  # the share of it, or of them, that lies in front of what another camera measured
    beyond: np.ndarray  # its share outside their outlines
    short_of: np.ndarray  # their share outside its outline
    detail: np.ndarray  # the correlation of their fine colours where they overlap. Plain things have 0
    clash: np.ndarray  # the share of the overlap whose colours differ


_IS_CONFLICT = np.isin(Agreement._fields, ("floating", "beyond", "short_of"))


@dataclass(frozen=True, eq=False)
class View:
    image: _native.View
    camera: np.ndarray  # (4, 4) to the scan's frame, from that of a camera that looks at the object's middle
    surface: Surface  # in the scan's frame: a point for each pixel, smoothed, and without strays
    centre: np.ndarray  # (3,) of the surface
    tolerance: float  # in metres: how far noise moves a point

    @staticmethod
    def of(points: np.ndarray, rgb: np.ndarray | None, eye: Sequence[float], settings: Joining) -> "View | None":
        """None if the points are too few or too scattered to form a surface."""
        camera, rays = shift_by(np.array(eye)), points - eye
        if not 0 < (distance := np.linalg.norm(middle := rays.mean(axis=0))) <= np.abs(rays).max() * 2 < _FARTHEST:
            return None
        camera[:3, :3] = camera_axes(middle, np.array([0, -1, 0])).T
        rays = (rays @ camera[:3, :3]).astype(np.float32)
        if not (ahead := rays[:, 2] > _WIDEST * np.linalg.norm(rays, axis=1) + 1e-5).any():
            return None
        image = _native.View(rays[ahead], None if rgb is None else rgb[ahead], settings.pixels)
        if len(table := image.surface()) < _FEWEST_PIXELS:
            return None
        places, normals = moved(table[:, :3], camera), (table[:, 3:6] @ camera[:3, :3].T).astype(np.float32)
        colours = None if rgb is None else table[:, 6:].round().astype(np.uint8)
        surface = Surface(places, normals, colours, (Sighting(places, camera[:3, 3]),))
        by_size = settings.tolerance_by_size * image.radius
        tolerance = np.hypot(by_size, min(settings.tolerance_by_range * distance, 4 * by_size))
        return View(image, camera, surface, places.mean(axis=0), float(tolerance))

    @property
    def nbytes(self) -> int:
        return self.image.nbytes + 40 * len(self.surface.points)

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
    agreement: Agreement

    def joined(self, other: "Alignments") -> "Alignments":
        """With these after them."""
        poses, scores, losses = map(np.concatenate, zip(self[:3], other[:3], strict=True))
        return Alignments(poses, scores, losses, Agreement(*np.hstack([self.agreement, other.agreement])))

    def is_evident(self, settings: Joining) -> bool:
        """Whether enough speaks for the best pose."""
        if self.scores[0] > settings.strong_score:
            return True
        is_good = self.scores[0] > settings.least_score or self.losses[0] < settings.harmless_loss
        return bool(is_good and self.agreement.overlap[0] > settings.least_overlap)

    def is_harmless(self, settings: Joining) -> bool:
        """Whether it shows mostly what is known, and nothing speaks against it. A plain thing can do no better."""
        return bool(self.losses[0] < settings.harmless_loss and self.agreement.overlap[0] > settings.harmless_overlap)

    def rivals(self, view: View, lead: float, settings: Joining) -> np.ndarray:
        """(R, 4, 4): the clearly different poses that the best leads by less than this."""
        differs = _differences(self.poses, self.poses[0], view) > settings.rival_angle
        # To show a side that has been seen is no sign of being right.
        scores = self.scores - settings.weights["overlap"] * np.maximum(self.agreement.overlap, settings.rival_overlap)
        return self.poses[differs & (self.agreement.overlap > settings.rival_overlap) & (scores > scores[0] - lead)]


def align(
    view: View,
    starts: np.ndarray,
    others: Sequence[PlacedView],
    how: Round,
    settings: Joining,
    bonus: Bonus | None = None,
    in_scene: bool = False,
) -> Alignments:
    """Improve (N, 4, 4) guesses at the view's pose among the others. `in_scene`, some of it may be covered."""
    images, cameras = [each.image for each, _ in others], np.array([pose @ each.camera for each, pose in others])
    tolerance = max(view.tolerance, min(each.tolerance for each, _ in others))
    numbers = (
        how.samples,
        how.steps,
        how.partners,
        how.witnesses,
        how.reach * view.image.radius,
        tolerance,
        how.colour,
        settings.outline,
    )
    poses, figures = _native.align(view.image, starts @ view.camera, images, cameras, *numbers)
    nearest = np.degrees(np.arccos(np.clip(poses[:, :3, 2] @ cameras[:, :3, 2].T, -1, 1).max(axis=1)))
    poses = _rigid(poses) @ np.linalg.inv(view.camera)
    weights = {**settings.weights, **({"short_of": settings.hidden_weight} if in_scene else {})}
    # Of a conflict, the first few percent say the most: a handle is no more than that.
    terms = np.where(_IS_CONFLICT, np.sqrt(np.abs(figures) + settings.noise_share) - settings.noise_share**0.5, figures)
    # A highlight stays with the lamp, so details that match from the very same side say less.
    terms[:, Agreement._fields.index("detail")] *= np.interp(
        nearest, [0, settings.rival_angle], [settings.unturned_share, 1]
    )
    factors = np.array([weights[name] for name in Agreement._fields])
    scores, losses = terms @ factors + (bonus(poses) if bonus else 0), terms @ np.maximum(-factors, 0)
    kept = np.arange(len(poses))
    if how.keep:
        order = np.argsort(-scores, kind="stable")
        is_same = _differences(poses[order, None], poses[order], view) < settings.same_angle
        kept = order[~np.tril(is_same, -1).any(axis=1)][: how.keep]
    return Alignments(poses[kept], scores[kept], losses[kept], Agreement(*figures[kept].T))


def spread_round(poses: Sequence[np.ndarray], count: int) -> list[int]:
    """In order, the rows of up to `count` poses that are turned far from each other. The first is among them."""
    stack, rows = np.array(poses), [0]
    gaps = np.full(len(stack), np.inf)
    while len(rows) < min(count, len(stack)):
        gaps = np.minimum(gaps, angle_between(stack, stack[rows[-1]]))
        gaps[rows[-1]] = -1
        rows.append(int(gaps.argmax()))
    return sorted(rows)


def _differences(a: np.ndarray, b: np.ndarray, view: View) -> np.ndarray:
    """Between poses of a view, in degrees. A shift counts as the turn that moves its points as far."""
    return np.maximum(angle_between(a, b), np.degrees(shift_between(a, b, view.centre) / view.image.radius))


def _rigid(poses: np.ndarray) -> np.ndarray:
    """Without the rounding errors of single precision, which would grow as poses are chained."""
    turns = poses[:, :3, :3]
    poses[:, :3, :3] = 1.5 * turns - 0.5 * turns @ turns.swapaxes(1, 2) @ turns
    return poses

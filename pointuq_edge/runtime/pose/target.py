"""An object as models are fitted to it: samples of its surface, and what the camera saw round it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.fitting import Fitting
from pointuq_edge.geometry.kernels import hash_order
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.colour import has_colour
from pointuq_edge.runtime.pose.surfaces import Surface

Eye = tuple[float, ...]  # a camera's place
ORIGIN = (0.0, 0.0, 0.0)
NO_SUPPORT = (0.0, 0.0, 0.0, 0.0)
_MOST_POINTS, _MOST_WHOLE_POINTS = 8192, 4096  # of an object without its frame
_TELLING_SAMPLES = 64  # enough to tell where a scan was seen from
_HIDDEN = 0.1  # one camera cannot have seen a scan of which this share lies behind the rest
_BEHIND = 0.03  # metres, in a whole frame
_ONE_SIDED = 0.25  # the length of the mean normal: 0 for a whole surface, 0.5 for half a ball and 1 for a plane
_CONCAVE = -0.05  # the mean of normal · offset from the middle, in radii


@dataclass(frozen=True, eq=False)
class Target:
    samples: _native.Target
    depth: _native.RangeImage | None  # None if no one camera saw it
    support: tuple[float, ...]  # the plane under it: its upward normal and offset. Zeros if that is not known
    tolerance: float  # in metres: how far noise moves a sample
    points: int  # that the samples were drawn from
    in_colour: bool
    source: tuple[np.ndarray, np.ndarray | None, Eye] | None = None  # its points, colours and camera, if one saw it


class Surroundings:
    """What a frame shows round its objects. Without one, only the space in front of an object's own points is known."""

    def __init__(self, settings: Fitting, frame: Frame | None = None, supports: Sequence[Support] = ()) -> None:
        self.settings, self._frame, self._supports = settings, frame, supports

    @cached_property
    def _depth(self) -> _native.RangeImage | None:
        """A cloud that has been moved or merged is no view from its origin."""
        if (frame := self._frame) is None:
            return None
        depth = _native.RangeImage(frame.points, ORIGIN)
        return depth if frame.camera is not None or depth.hidden_share(frame.points, _BEHIND) < _HIDDEN else None

    def targets(self, seen: Observation) -> list[Target]:
        """One for each place from which it may have been seen, which is usually one. None if it is too sparse."""
        seen = seen.only_returns()
        if len(seen.points) < self.settings.fewest_points:
            return []
        points, rgb = np.ascontiguousarray(seen.points, np.float64), colours_of(seen)
        if self._depth is not None:
            return [self._seen_from(ORIGIN, points, rgb, len(points))]
        rows = hash_order(points, _MOST_POINTS)  # their own order must not count
        given = points.take(rows, axis=0), None if rgb is None else rgb.take(rows, axis=0), len(points)
        usual = self._seen_from(ORIGIN, *given)
        eyes = _stated_eyes(seen) or _likely_eyes(given[0], usual.samples, usual.depth)
        return [usual if eye is ORIGIN else self._seen_from(eye, *given) for eye in eyes]

    def _seen_from(self, eye: Eye | None, points: np.ndarray, rgb: np.ndarray | None, count: int) -> Target:
        settings = self.settings
        if eye is None:
            points, rgb = points[:_MOST_WHOLE_POINTS], None if rgb is None else rgb[:_MOST_WHOLE_POINTS]
        if eye is None and len((whole := Surface.of_whole_scan(points, rgb)).points):
            samples = _native.Target(whole.points, whole.rgb, whole.normals, None, settings.samples)
        else:
            samples = _native.Target(points, rgb, None, eye, settings.samples)
        centre, by_size = samples.centre, settings.tolerance_by_size * samples.radius
        by_range = 0 if eye is None else settings.tolerance_by_range * math.dist(centre, eye)
        tolerance = math.hypot(by_size, min(by_range, 4 * by_size))
        depth = self._depth or (None if eye is None else _native.RangeImage(points, eye))
        source = None if eye is None else (points, rgb, eye)
        return Target(samples, depth, self._plane_under(centre), tolerance, count, rgb is not None, source)

    def _plane_under(self, centre: Sequence[float]) -> tuple[float, ...]:
        """Of the highest support beneath it."""
        x, y, z = centre
        heights = [a * x + b * y + c * z + offset for a, b, c, offset in self._planes]
        for row in sorted(range(len(heights)), key=heights.__getitem__):
            if heights[row] > 0 and self._supports[row].overhang(np.array([centre]))[0] < 0:
                return self._planes[row]
        return NO_SUPPORT

    @cached_property
    def _planes(self) -> list[tuple[float, ...]]:
        return [(*each.normal.tolist(), -float(each.normal @ each.centre)) for each in self._supports]


def colours_of(seen: Observation) -> np.ndarray | None:
    """None too for a field that the sensor left black or white."""
    if (rgb := seen.rgb) is None or not has_colour(seen) or not len(rgb):
        return None
    if (level := rgb.item(0)) in (0, 255) and (rgb == level).all():
        return None
    return np.ascontiguousarray(rgb)


def eyes_of(seen: Observation) -> list[Eye | None]:
    """Where its camera may have been, likeliest first. None stands for all round."""
    if stated := _stated_eyes(seen):
        return stated
    points = np.ascontiguousarray(seen.points[hash_order(seen.points, _MOST_POINTS)], np.float64)
    samples = _native.Target(points, None, None, ORIGIN, _TELLING_SAMPLES)
    return _likely_eyes(points, samples, _native.RangeImage(points, ORIGIN))


def _stated_eyes(seen: Observation) -> list[Eye | None]:
    return [None] if seen.mesh is not None else [ORIGIN] if seen.camera is not None else []


def _likely_eyes(points: np.ndarray, samples: _native.Target, depth: _native.RangeImage | None) -> list[Eye | None]:
    """From its samples and its depth as if it had been seen from the origin.

    Most scans are in their sensor's frame. One that has been moved is taken to be convex, but a bowl's inside looks
    like its outside from behind, so the other side is offered too.
    """
    centre, radius, table = np.array(samples.centre), samples.radius, samples.samples()[:_TELLING_SAMPLES]
    normals = table[:, 3:]
    bulges = np.einsum("ij,ij->i", table[:, :3] - centre, normals)
    if depth and math.hypot(*centre) > 2 * radius and depth.hidden_share(points, 0.2 * radius) < _HIDDEN:
        return [ORIGIN] if bulges.sum() > _CONCAVE * radius * len(bulges) else [ORIGIN, tuple(2 * centre)]
    thinnest = np.linalg.eigh(normals.T @ normals)[1][:, 2]
    outward = (normals * np.sign(bulges)[:, None]).mean(axis=0)
    for towards in (outward / max(np.linalg.norm(outward), 1e-9), thinnest * np.copysign(1, thinnest @ outward)):
        eye = tuple(centre + 12 * radius * towards)
        if _native.RangeImage(points, eye).hidden_share(points, 0.2 * radius) < _HIDDEN:
            return [eye, tuple(2 * centre - eye)]
    return [None] if np.linalg.norm(outward) < _ONE_SIDED else [tuple(centre + 12 * radius * outward)]

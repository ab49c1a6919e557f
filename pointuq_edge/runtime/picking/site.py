"""An object among its neighbours. Nothing here is worked out until it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.picking import Picking
from pointuq_edge.geometry.rigid import moved
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.search import Location
from pointuq_edge.runtime.pose.target import eyes_of


@dataclass(frozen=True, eq=False)
class Clutter:
    """The little that a frame's detections keep of the whole: about half a megabyte, which they share."""

    settings: Picking = field(default_factory=Picking)
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # spread evenly over the frame's rows
    size: int = 0  # how many rows the frame has
    supports: Sequence[Support] = ()

    @staticmethod
    def of(points: np.ndarray, supports: Sequence[Support], settings: Picking) -> "Clutter":
        kept, _ = _native.gather_rows(points, None, spread(len(points), settings.scene_points))
        return Clutter(settings, kept, len(points), supports)

    def apart_from(self, seen: Observation) -> np.ndarray:
        """(M, 3), with any rows that hold no return."""
        if seen.indices is None or not self.size:
            return np.empty((0, 3))
        is_other = np.ones(self.size, bool)
        is_other[seen.indices] = False
        return self.points.compress(is_other[spread(self.size, self.settings.scene_points)], axis=0)


@dataclass(frozen=True, eq=False)
class Site:
    """All is in the camera's frame."""

    seen: Observation
    location: Location | None
    clutter: Clutter

    @property
    def settings(self) -> Picking:
        return self.clutter.settings

    @cached_property
    def surface(self) -> np.ndarray:
        """(N, 3): some of its points."""
        return self.seen.points.take(spread(len(self.seen.points), self.settings.object_points), axis=0)

    @cached_property
    def body(self) -> np.ndarray:
        """(N, 3): those, and the hidden sides too if its model has a pose."""
        if self.location is None:
            return self.surface
        return np.vstack([self.surface, moved(self.location.model.main.surfels()[0], self.location.pose)])

    @cached_property
    def middle(self) -> np.ndarray:
        """(3,) halfway between the ends of its `body`, along the `axes`."""
        return self._ends.mean(axis=1) @ self.axes

    @cached_property
    def size(self) -> float:
        return float(np.linalg.norm(np.diff(self._ends)))

    @cached_property
    def _ends(self) -> np.ndarray:
        """(3, 2): as the `bounds`, but a few stray points do not move them."""
        ends = [strays := len(self.body) // 100, len(self.body) - 1 - strays]
        return np.partition(self.axes @ self.body.T, ends, axis=1)[:, ends]

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest of its `body` along the `axes`."""
        along = self.axes @ self.body.T
        return along.min(axis=1), along.max(axis=1)

    @cached_property
    def floor(self) -> float:
        """The height of what it rests on: that of its lowest point, unless a stray one lies under its support."""
        middle = self.middle[None]
        drops = [each.heights(middle)[0] for each in self.clutter.supports if each.overhang(middle)[0] < 0]
        return max([self.bounds[0][2], *(self.middle @ self.axes[2] - drop for drop in drops if drop > 0)])

    @cached_property
    def eye(self) -> np.ndarray:
        """(3,) where it was seen from. A whole scan is taken to be seen from above."""
        eyes, up = [np.array(eye) for eye in eyes_of(self.seen) if eye is not None], self.seen.up
        if up is not None:  # of two guesses, not the one under the table
            eyes.sort(key=lambda eye: bool(eye @ up < (self.surface @ up).min()))
        return eyes[0] if eyes else self.surface.mean(axis=0) + 10 * (np.array([0, 0, 1]) if up is None else up)

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, 3) rows: its longer and shorter level directions, and up. If up is unknown, the camera is above."""
        offsets = self.body - (mean := self.body.mean(axis=0))
        up = self.eye - mean if self.seen.up is None else self.seen.up
        up = up / np.linalg.norm(up)
        level = np.linalg.svd(up[None])[2][1:]
        longer = np.linalg.eigh(level @ (offsets.T @ offsets) @ level.T)[1][:, 1] @ level
        return np.array([longer, np.cross(up, longer), up])

    @cached_property
    def others(self) -> np.ndarray:
        """(M, 3): the rest of the frame, as far as it is near enough to matter."""
        points, (low, high) = self.clutter.apart_from(self.seen), self.bounds
        reach, along = self.settings.tool_length + self.settings.tool_radius, self.axes @ points.T
        above = max(reach, self.settings.tallest_load)
        is_near = (along > (low - reach)[:, None]) & (along < np.add(high, (reach, reach, above))[:, None])
        return points.compress(is_near.all(axis=0) & points.any(axis=1), axis=0)

    def is_from_below(self, places: np.ndarray, approaches: np.ndarray, radius: float = 0) -> np.ndarray:
        """Whether a tool would come through whatever the object rests on. Both are (K, 3)."""
        if self.seen.up is None:
            return np.zeros(len(places), bool)
        climbs, settings = approaches @ self.seen.up, self.settings
        dips = settings.tool_length * climbs.clip(0) + radius * np.sqrt((1 - climbs**2).clip(0))
        return places @ self.seen.up - dips < self.floor - settings.noise

    def is_blocked(self, places: np.ndarray, approaches: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
        """Whether some of the (M, 3) `obstacles` lie in a tool's way to each of the (K, 3) `places`."""
        settings = self.settings
        obstacles = obstacles.compress(obstacles @ self.axes[2] > self.floor + settings.noise, axis=0)
        places, obstacles = (places - self.middle).astype(np.float32), (obstacles - self.middle).astype(np.float32)
        approaches = approaches.astype(np.float32)
        back = (places * approaches).sum(axis=1)[:, None] - approaches @ obstacles.T
        is_near_axis = squared_distances(places, obstacles) - back**2 < settings.tool_radius**2
        in_way = is_near_axis & (back > 1.5 * settings.noise) & (back < settings.tool_length)
        return np.count_nonzero(in_way, axis=1) >= settings.blocking_points

    def ease(self, places: np.ndarray, approaches: np.ndarray) -> np.ndarray:
        """From 0 to 1. It is best from above, and from the camera's side, where the way in is seen to be free."""
        sights = places - self.eye
        facing = (sights * approaches).sum(axis=1) / np.linalg.norm(sights, axis=1)
        return (2 - approaches @ self.axes[2] + facing) / 4


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(K, M), between (K, 3) and (M, 3) points near the origin."""
    return (a * a).sum(axis=1)[:, None] + (np.einsum("ij,ij->i", b, b) - 2 * a @ b.T)


def spread(size: int, count: int) -> np.ndarray:
    """Up to `count` of `size` rows. Steps of the golden ratio fall into line with no image's width."""
    return np.arange(size) if size <= count else (_golden_shares(count) * size).astype(np.intp)


@lru_cache(8)
def _golden_shares(count: int) -> np.ndarray:
    return np.sort(np.arange(count) * 0.6180339887498949 % 1)

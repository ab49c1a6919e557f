"""Tells an object that has gone from one that is hidden: the camera sees through the place where it was."""

from functools import cached_property

import numpy as np

from pointuq_edge import _native
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.runtime.picking.site import spread
from pointuq_edge.runtime.tracking.sighting import Sighting

_RAYS = 16_000
_NEIGHBOURS = 4  # all of a point's nearest rays must pass it, so that edges and a slightly wrong pose do not count
_MOST_NEIGHBOURS = 24
_RAY_GAP = 0.02  # radians. With no ray as near as this, a point is out of view or in a hole of the depth image


class FreeSpace:
    """What a frame's rays passed through. It needs no pixel grid, and costs nothing until it is asked."""

    def __init__(self, points: np.ndarray, pose: np.ndarray) -> None:
        self._points, self._pose = points, pose

    @cached_property
    def _rays(self) -> tuple[np.ndarray, np.ndarray]:
        points, _ = _native.gather_rows(self._points, None, spread(len(self._points), _RAYS))
        points = points.compress(is_return(points), axis=0).astype(np.float32)
        return points, np.sqrt(np.square(points) @ np.ones(3, np.float32))

    def is_vacated(self, earlier: Sighting, slack: float = 0.0) -> bool:
        """`earlier` is in the fixed frame. A point counts only if all within `slack` metres of it is empty too."""
        return bool(np.mean(self._beyond(earlier, slack) > earlier.config.empty_behind) >= earlier.config.vacated)

    def is_covered(self, earlier: Sighting) -> bool:
        """Whether something else stands between the camera and a good part of it."""
        return bool(np.mean(self._beyond(earlier, 0.0) < -earlier.reach) >= earlier.config.covered)

    def _beyond(self, earlier: Sighting, slack: float) -> np.ndarray:
        """How far past each of its probes the shortest of the nearby rays goes. NaN where there is no ray."""
        points = (earlier.probes - self._pose[:3, 3]) @ self._pose[:3, :3]
        distances = np.linalg.norm(points, axis=1) + 1e-12
        towards = (points / distances[:, None]).astype(np.float32)
        ends, ranges = self._rays
        middle = towards[len(towards) // 2]
        width = min(np.arccos(np.clip(towards @ middle, -1, 1)).max() + 2 * _RAY_GAP, np.pi)
        if len(cone := np.flatnonzero(ends @ middle >= np.cos(width) * ranges)) < _NEIGHBOURS:
            return np.full(len(points), np.nan)
        count = min(_MOST_NEIGHBOURS if slack else _NEIGHBOURS, len(cone))
        ranges = ranges[cone]
        near = nearest_neighbours(directions := ends[cone] / ranges[:, None], towards, count)
        gaps = np.linalg.norm(directions[near] - towards[:, None], axis=2)
        is_near = (gaps * distances[:, None] < slack) | (np.arange(count) < _NEIGHBOURS)
        shortest = np.where(is_near, ranges[near], np.inf).min(axis=1)
        return np.where(gaps[:, 0] < _RAY_GAP, shortest - distances, np.nan)

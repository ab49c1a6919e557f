"""The part of a scene to look at, and the surfaces in it. Lengths are in metres, and in the frame's own axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.rigid import cross_matrix


@dataclass(frozen=True)
class Workspace:
    """The part of a scene to look at, in metres and in the scene's frame."""

    max_range: float | None = None  # from the origin
    crop: Sequence[float] | None = None  # xmin, xmax, ymin, ymax, zmin, zmax

    def __post_init__(self) -> None:
        if self.max_range is not None and not self.max_range > 0:
            raise PointUQError(f"the range is {self.max_range}. Give a distance in metres, above 0.")
        if self.crop is not None and not (
            np.shape(self.crop) == (6,) and np.less(self.crop[::2], self.crop[1::2]).all()
        ):
            raise PointUQError(f"the crop is {self.crop}. Give xmin, xmax, ymin, ymax, zmin, zmax, each min the less.")

    @property
    def is_bounded(self) -> bool:
        return self.max_range is not None or self.crop is not None

    @property
    def bounds(self) -> list[float]:
        """The range and the crop, as the kernels take them."""
        return [self.max_range or np.inf, *((-np.inf, np.inf) * 3 if self.crop is None else map(float, self.crop))]

    def holds(self, points: np.ndarray) -> np.ndarray:
        inside = np.ones(len(points), bool)
        if self.max_range is not None:
            inside &= np.einsum("ij,ij->i", points, points) <= self.max_range**2
        if self.crop is not None:
            inside &= ((points >= self.crop[::2]) & (points <= self.crop[1::2])).all(axis=1)
        return inside


@dataclass(frozen=True, eq=False)
class Support:
    """A surface that things stand on: a table, a floor, one level of a shelf or the bottom of a tote."""

    centre: np.ndarray  # (3,) a point of it, near its middle
    normal: np.ndarray  # (3,) of unit length, pointing up
    outline: np.ndarray  # (K, 3) the corners of a convex polygon round what was seen of it, anticlockwise from above
    area: float  # of that polygon
    thickness: float  # noise keeps its own points within this distance of it

    def heights(self, points: np.ndarray) -> np.ndarray:
        """How far above it each of (N, 3) points lies."""
        return (points - self.centre) @ self.normal

    def overhang(self, points: np.ndarray) -> np.ndarray:
        """How far outside the outline each of (N, 3) points lies, seen from above. Negative is inside."""
        outward, reaches = self._edges
        return ((points - self.centre) @ outward - reaches).max(axis=1)

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Their (3, K) outward normals, and how far along those they lie from the centre."""
        corners = self.outline - self.centre
        outward = (np.concatenate([corners[1:], corners[:1]]) - corners) @ cross_matrix(self.normal)
        outward /= np.sqrt(np.square(outward).sum(axis=1, keepdims=True))
        return outward.T, (corners * outward).sum(axis=1)

"""The flat surfaces in a sample of a frame.

The sample is cut into facets: small groups of neighbouring points, each with a normal. A plane is made of facets that
agree with it in direction as well as in place, so a slice through a row of objects is never taken for one.
"""

import math
from dataclasses import dataclass, replace
from operator import mul
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.scene.records import Workspace

_FLIP = np.array([[1.0], [1.0], [-1.0]])
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
COMPASS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


class Sample(NamedTuple):
    """Points are measured from `middle`, about which float32 is precise even at map coordinates."""

    rows: np.ndarray  # (N,) of the frame. Near things fill more pixels, and so weigh more
    share: float  # of the frame's points
    middle: np.ndarray  # (3,) in the frame
    points: np.ndarray  # (N, 3)
    facet_of: np.ndarray  # (N,)
    facets: np.ndarray  # (F, 10): centre, normal, thickness, width, length (as deviations) and count
    flat: np.ndarray  # (F,) booleans

    @property
    def origin(self) -> np.ndarray:
        return -self.middle

    @property
    def faceted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As the kernels take it."""
        return self.points, self.facet_of, self.facets


@dataclass(frozen=True, eq=False)
class Plane:
    centre: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3) rows: two along the plane, then its normal
    members: np.ndarray  # its facets' numbers
    reach: np.ndarray  # how far the surface goes in each direction of the compass
    thickness: float  # its own points lie within about this distance of it
    points: int  # of the sample
    area: float  # of the smallest rectangle round it

    @property
    def normal(self) -> np.ndarray:
        return self.axes[2]

    def seen_area(self, sample: Sample) -> float:
        """Of its facets alone."""
        return float(12 * sample.facets[self.members, 7] @ sample.facets[self.members, 8])

    def heights(self, points: np.ndarray) -> np.ndarray:
        return points @ self.normal - self.centre @ self.normal

    def overhang(self, points: np.ndarray) -> np.ndarray:
        """How far outside the outline each point lies, seen along the normal. Negative is inside."""
        directions = COMPASS.T @ self.axes[:2]
        return (directions @ points.T - (self.reach + directions @ self.centre)[:, None]).max(axis=0)

    def facing(self, direction: np.ndarray) -> "Plane":
        return self if self.normal @ direction >= 0 else replace(self, axes=self.axes * _FLIP)


def sample_frame(points: np.ndarray, workspace: Workspace, config: Segmenting, is_image: bool = False) -> Sample:
    """An image is sampled on a lattice of its pixels. Other clouds go by a hash, so their order has no effect."""
    rows, share, middle, chosen = _native.sample_frame(points, workspace.bounds, config.sample_points, is_image)
    for most in config.facet_points:
        facet_of, facets = _native.facets(chosen, most)
        flat = (facets[:, 9] >= 6) & (facets[:, 6] < config.facet_flatness * facets[:, 7]) & facets[:, 3:6].any(axis=1)
        if 2 * facets[flat, 9].sum() >= len(rows):
            break
    return Sample(rows, share, np.array(middle), chosen, facet_of, facets, flat)


def find_planes(sample: Sample, config: Segmenting) -> list[Plane]:
    """The connected flat surfaces, with the most points first."""
    tolerances = math.cos(config.plane_angle), config.plane_tolerance, config.plane_bend, config.widest_shadow
    found = _native.find_planes(sample.faceted, sample.flat, *tolerances, config.most_planes)
    planes = [
        Plane(placing[3], placing[:3], members, reach, max(3 * deviation, 0.004), points, _area(reach))
        for placing, members, reach, deviation, points in found
    ]
    return sorted(planes, key=lambda plane: -plane.points)


def _area(reach: np.ndarray) -> float:
    """Opposite reaches add up to a width."""
    widths = (reach[: len(reach) // 2] + reach[len(reach) // 2 :]).tolist()
    return min(map(mul, widths, widths[len(widths) // 2 :]))


def among(sample: Sample, members: np.ndarray) -> np.ndarray:
    """Marks the sample's points that lie in these facets."""
    marks = np.zeros(len(sample.facets), bool)
    marks[members] = True
    return marks.take(sample.facet_of)


def sample_returns(scene: np.ndarray) -> np.ndarray:
    """A few thousand of an (N, 3) scene's returns, the same ones in whatever order its rows are."""
    return scene.take(_native.sample_frame(scene, Workspace().bounds, 2500, False)[0], axis=0)

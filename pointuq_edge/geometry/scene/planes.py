"""The flat surfaces in a sample of a scene."""

from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.geometry.scene.kernels import close_pairs, components

_MOST_PLANES, _GUESSES, _NEIGHBOURS = 5, 48, 24
_SMALLEST_SHARE = 0.04
_WIDEST_SHADOW, _SMALLEST_PIECE = 0.3, 0.025
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_COMPASS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@dataclass(frozen=True)
class Plane:
    centre: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3) rows: two along the plane, then its normal
    thickness: float  # noise keeps the surface's own points within this distance of it
    outline: np.ndarray  # how far the surface reaches in each direction of the compass
    area: float
    points: int  # of the sample

    def heights(self, points: np.ndarray) -> np.ndarray:
        return points @ self.axes[2] - self.centre @ self.axes[2]

    def overhang(self, points: np.ndarray) -> np.ndarray:
        """How far outside the outline each point lies, seen along the normal. Negative is inside."""
        directions = _COMPASS.T @ self.axes[:2]
        return (directions @ points.T - (self.outline + directions @ self.centre)[:, None]).max(axis=0)

    def facing(self, point: np.ndarray) -> "Plane":
        return self if self.heights(point) >= 0 else self.flipped()

    def flipped(self) -> "Plane":
        return replace(self, axes=self.axes * np.array([[1], [1], [-1]], np.float32))


def find_planes(sample: np.ndarray) -> list[Plane]:
    """The planes that hold most of the (N, 3) float32 points, in metres, best first."""
    planes: list[Plane] = []
    fewest = max(_SMALLEST_SHARE * len(sample), 2 * _NEIGHBOURS)
    for _ in range(_MOST_PLANES):
        if len(sample) < fewest:
            break
        centre, axes, thickness, is_flat = _best_fit(sample)
        near = np.abs((sample - centre) @ axes[2]) <= thickness
        if near.sum() < fewest:
            break
        if is_flat:
            planes.append(_with_outline(sample[near], centre, axes, thickness))
        sample = sample[~near]
    return planes


def _best_fit(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """RANSAC whose guesses are the tangent planes of small patches, so that a few dozen are enough."""
    patches = sample[nearest_neighbours(sample, sample[:: max(1, len(sample) // _GUESSES)], _NEIGHBOURS)]
    centres = patches.mean(axis=1)
    spokes = patches - centres[:, None]
    variances, directions = np.linalg.eigh(spokes.transpose(0, 2, 1) @ spokes / _NEIGHBOURS)
    normals = directions[..., 0]
    distances = np.abs(normals @ sample.T - (normals * centres).sum(axis=1, keepdims=True))
    best = np.count_nonzero(distances < 0.01, axis=1).argmax()
    distance, window = distances[best], np.clip(4 * np.sqrt(abs(variances[best, 0])), 0.012, 0.05)
    for _ in range(3):
        near = distance <= max(window, distance.min())
        centre = sample[near].mean(axis=0)
        spokes = sample[near] - centre
        axes = np.linalg.eigh(spokes.T @ spokes)[1].T[::-1].copy()
        distance = np.abs((sample - centre) @ axes[2])
    # A slice through a heap fills its window evenly, while a surface's points gather in the middle.
    noise = float(np.median(distance[near]))
    return centre, axes, max(5.5 * noise, 0.006), bool(noise < 0.36 * window)


def _with_outline(members: np.ndarray, centre: np.ndarray, axes: np.ndarray, thickness: float) -> Plane:
    """An endless plane also cuts through walls and far furniture, but only in lines and specks."""
    flat = (members - centre) @ axes[:2].T
    probes = members[:: len(members) // 64 + 1]
    gap = np.median(np.linalg.norm(members[nearest_neighbours(members, probes, 5)[:, -1]] - probes, axis=1))
    pieces = components(np.ones(len(members), bool), close_pairs(members, float(np.clip(2.5 * gap, 0.01, 1e5))))
    sizes = np.bincount(pieces)
    main = flat[pieces == sizes.argmax()]
    # A heap can hide the table between two pieces of it.
    others = [flat[pieces == n] for n in np.flatnonzero(sizes >= max(0.03 * sizes.max(), 8)) if n != sizes.argmax()]
    wide = [piece for piece in others if np.linalg.eigvalsh(np.cov(piece.T))[0] > 0.015**2]
    # A plane that grazes a few objects also comes in pieces, but all of them are small.
    wide = wide if _area(main) >= _SMALLEST_PIECE else []
    surface = np.vstack([main, *(piece for piece in wide if _distance(piece, main) < _WIDEST_SHADOW)])
    return Plane(centre, axes, thickness, (surface @ _COMPASS).max(axis=0), _area(surface), len(surface))


def _area(piece: np.ndarray) -> float:
    """Of the smallest rectangle round it: opposite reaches add up to a width, and widths at right angles multiply."""
    return float((piece @ _COMPASS).max(axis=0).reshape(2, 2, -1).sum(axis=0).prod(axis=0).min())


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """Between the outlines of two flat pieces."""
    return float(((a @ _COMPASS).min(axis=0) - (b @ _COMPASS).max(axis=0)).max())

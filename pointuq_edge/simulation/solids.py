"""The parts that shapes are made of. A part is a (T, 3, 3) array of triangles, with Z up."""

import numpy as np
from numpy.typing import ArrayLike

_SIDES = 32


def lathe(radii: ArrayLike, heights: ArrayLike, squareness: float = 2.0, depth: float = 1.0) -> np.ndarray:
    """A profile swept around Z.

    The section is a superellipse: round at `squareness` 2, a rectangle as that grows. `depth` scales Y.
    """
    angles = np.linspace(0, 2 * np.pi, _SIDES + 1)
    section = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    section /= np.linalg.norm(section, ord=squareness, axis=1, keepdims=True)
    grid = np.empty((np.size(radii), _SIDES + 1, 3))
    grid[..., :2] = np.reshape(radii, (-1, 1, 1)) * section * (1, depth)
    grid[..., 2] = np.reshape(heights, (-1, 1))
    return _triangles(grid)


def solid(radii: ArrayLike, heights: ArrayLike, squareness: float = 2.0, depth: float = 1.0) -> np.ndarray:
    """A lathe that is closed at both ends."""
    return lathe(np.pad(radii, 1), np.pad(heights, 1, mode="edge"), squareness, depth)


def vessel(radii: ArrayLike, heights: ArrayLike, squareness: float = 2.0, depth: float = 1.0) -> np.ndarray:
    """A thin-walled lathe with a floor and an open top."""
    return lathe(np.pad(radii, (1, 0)), np.pad(heights, (1, 0), mode="edge"), squareness, depth)


def box(width: float, depth: float, height: float) -> np.ndarray:
    """A box that stands on the origin."""
    return solid([width / 2] * 2, [0, height], np.inf, depth / width)


def superquadric(extents: ArrayLike, squareness: float = 2.0, bluntness: float = 2.0) -> np.ndarray:
    """A ball about the origin, turning into a cylinder with `bluntness` and a box with `squareness` too."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, 17)
    profile = np.stack([np.cos(angles), np.sin(angles)])
    radii, heights = profile / np.linalg.norm(profile, ord=bluntness, axis=0)
    return lathe(radii, heights, squareness) * np.asarray(extents) / 2


def arc(radius: float, thickness: float, sweep: float) -> np.ndarray:
    """A round tube bent through `sweep` radians about Y, with its middle at (radius, 0, 0)."""
    along = np.linspace(-sweep / 2, sweep / 2, 21)[:, None]
    around = np.linspace(0, 2 * np.pi, 11)
    reach = radius + thickness / 2 * np.cos(around)
    across = np.broadcast_to(thickness / 2 * np.sin(around), (len(along), len(around)))
    return _triangles(np.stack([reach * np.cos(along), across, reach * np.sin(along)], axis=-1))


def rotation(axis: int, angle: float) -> np.ndarray:
    """`points @ rotation(axis, angle)` turns them about X (0), Y (1) or Z (2)."""
    matrix, i, j = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
    matrix[i, i] = matrix[j, j] = np.cos(angle)
    matrix[i, j], matrix[j, i] = np.sin(angle), -np.sin(angle)
    return matrix


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    """A rotation drawn uniformly from all rotations."""
    spin, turn = rng.uniform(0, 2 * np.pi, 2)
    return rotation(2, spin) @ rotation(0, np.arccos(rng.uniform(-1, 1))) @ rotation(2, turn)


def _triangles(grid: np.ndarray) -> np.ndarray:
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)

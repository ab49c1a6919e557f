"""Nameless shapes for pre-training: random parts, joined one to four at a time."""

import numpy as np

from pointuq_edge.simulation import solids


def random_shape(rng: np.random.Generator) -> np.ndarray:
    """(T, 3, 3) triangles of a new shape, 6 to 40 cm across."""
    shape = _random_part(rng, weights=(0.36, 0.2, 0.2, 0.18, 0.06))
    for _ in range(rng.choice(4, p=(0.45, 0.27, 0.17, 0.11))):
        shape = np.concatenate([shape, _attachment(shape, rng)])
    if rng.random() < 0.15:
        shape = _warped(shape, rng)
    return shape * _log_uniform(rng, 0.06, 0.4) / _diameter(shape)


def _random_part(rng: np.random.Generator, weights: tuple[float, ...]) -> np.ndarray:
    makers = (_turned_solid, _open_vessel, _box, _superquadric, _arc)
    part = makers[rng.choice(len(makers), p=weights)](rng)
    corners = part.reshape(-1, 3)
    return (part - (corners.min(axis=0) + corners.max(axis=0)) / 2) / _diameter(part)


def _profile(rng: np.random.Generator, height: float) -> tuple[np.ndarray, np.ndarray]:
    """Radii that hold, step or slope between a few knots, with sharp or rounded corners."""
    knots = np.sort(np.concatenate([[0, 1], rng.random(rng.integers(0, 5))]))
    changes = rng.normal(0, 0.5, len(knots)) * (rng.random(len(knots)) < 0.65)
    heights = np.linspace(0, 1, 20)
    radii = np.interp(heights, knots, np.exp(np.cumsum(changes)))
    for _ in range(rng.choice([0, 1, 6])):
        radii[1:-1] = (radii[:-2] + 2 * radii[1:-1] + radii[2:]) / 4
    return radii / radii.max(), heights * height


def _section(rng: np.random.Generator) -> tuple[float, float]:
    if rng.random() < 0.65:
        return 2.0, 1.0
    return _log_uniform(rng, 2, 16), rng.uniform(0.35, 1)


def _turned_solid(rng: np.random.Generator) -> np.ndarray:
    return solids.solid(*_profile(rng, _log_uniform(rng, 0.4, 12)), *_section(rng))


def _open_vessel(rng: np.random.Generator) -> np.ndarray:
    radii, heights = _profile(rng, _log_uniform(rng, 0.25, 4))
    if rng.random() < 0.5:
        floor = rng.uniform(0.2, 0.9)
        radii = floor + (1 - floor) * (heights / heights[-1]) ** rng.uniform(0.3, 1.2)
    return solids.vessel(radii, heights, *_section(rng))


def _box(rng: np.random.Generator) -> np.ndarray:
    return solids.box(*np.exp(rng.normal(0, 0.65, 3)))


def _superquadric(rng: np.random.Generator) -> np.ndarray:
    return solids.superquadric(np.exp(rng.normal(0, 0.5, 3)), *np.exp(rng.uniform(0.3, 2.2, 2)))


def _arc(rng: np.random.Generator) -> np.ndarray:
    return solids.arc(1, _log_uniform(rng, 0.12, 0.8), rng.uniform(1, 2 * np.pi))


def _attachment(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smaller part on top of the shape or anywhere on it, alone or repeated around Z."""
    part = _random_part(rng, weights=(0.3, 0.05, 0.2, 0.15, 0.3)) * rng.uniform(0.25, 0.9)
    corners = shape.reshape(-1, 3)
    placing = rng.random()
    if placing < 0.25:
        return part + np.array([0, 0, corners[:, 2].max() - rng.uniform(0.5, 1) * part[..., 2].min()])
    anchor = rng.dirichlet(np.ones(3)) @ shape[rng.integers(len(shape))]
    if placing < 0.45:
        return part @ solids.random_rotation(rng) + anchor
    outwards = solids.rotation(2, np.arctan2(anchor[1], anchor[0]))
    part = part @ solids.rotation(1, rng.choice([0, np.pi / 2], p=(0.7, 0.3)))
    part = (part - [rng.random() * part[..., 0].min(), 0, 0]) @ outwards + anchor
    copies = rng.choice([1, 2, 4], p=(0.7, 0.2, 0.1))
    return np.concatenate([part @ solids.rotation(2, 2 * np.pi * i / copies) for i in range(copies)])


def _warped(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bent or crumpled, as grown and soft things are."""
    frequency = _log_uniform(rng, 3, 20)
    waves = np.sin(shape @ rng.normal(0, frequency, (3, 6)) + rng.uniform(0, 2 * np.pi, 6))
    return shape + waves @ rng.normal(0, 0.15 / frequency, (6, 3))


def _diameter(shape: np.ndarray) -> float:
    return float(np.linalg.norm([np.ptp(shape[..., axis]) for axis in range(3)]))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))

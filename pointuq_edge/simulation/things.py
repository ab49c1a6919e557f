"""The things that fill simulated rooms, as (T, 3, 3) triangles in metres, and how they come to lie together."""

from collections.abc import Callable

import numpy as np

from pointuq_edge.geometry.surface import sample_surface, triangle_areas
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.solids import arc, box, lathe, random_rotation, rotation, solid, superquadric, vessel
from pointuq_edge.simulation.tabletop import placed

Generator = np.random.Generator
_CELL = 0.005  # of the height map that things are dropped onto, in metres
_CLEAR = 0.0005  # metres under each thing, or its support would show through its floor
_TRIES = 100  # places for each thing


def book(rng: Generator) -> np.ndarray:
    return box(*rng.uniform((0.15, 0.1, 0.008), (0.3, 0.22, 0.04)))


def _keyboard(rng: Generator) -> np.ndarray:
    return box(*rng.uniform((0.38, 0.13, 0.012), (0.52, 0.2, 0.03))) @ rotation(0, rng.uniform(0, 0.06))


def _pen(rng: Generator) -> np.ndarray:
    return solid([rng.uniform(0.005, 0.012)] * 2, [0, rng.uniform(0.12, 0.2)]) @ rotation(1, np.pi / 2)


def _flatware(rng: Generator) -> np.ndarray:
    """A handle and a head, as a spoon, a knife or a spanner has."""
    length, width, thickness = rng.uniform((0.1, 0.009, 0.003), (0.17, 0.022, 0.012))
    head = superquadric([rng.uniform(0.04, 0.1), width * rng.uniform(1, 2.5), thickness], rng.uniform(2, 4))
    return np.concatenate([box(length, width, thickness), placed(head, length / 2 + 0.01, 0)])


def _carton(rng: Generator) -> np.ndarray:
    width, depth, height = rng.uniform((0.05, 0.035, 0.08), (0.11, 0.09, 0.26))
    body = solid([width / 2] * 2, [0, height], rng.choice([5, np.inf]), depth / width)
    return np.concatenate([body, placed(solid([0.014] * 2, [0, 0.015]), width / 5, 0, height)][: rng.integers(1, 3)])


def _tool(rng: Generator) -> np.ndarray:
    """A foot, a grip and a head, as a drill, a spray bottle or a lamp has."""
    low, high = rng.uniform(0.02, 0.06), rng.uniform(0.11, 0.18)
    foot = superquadric([*rng.uniform((0.07, 0.05), (0.13, 0.09)), low], *rng.uniform(2, 8, 2))
    grip = solid(rng.uniform(0.014, 0.026, 2), [low / 2, high + 0.01])
    head = superquadric([rng.uniform(0.1, 0.2), *rng.uniform(0.04, 0.065, 2)], *rng.uniform(2, 5, 2))
    return np.concatenate([placed(foot, 0.02, 0), grip, placed(head, rng.uniform(0, 0.04), 0, high)])


def _pot(rng: Generator) -> np.ndarray:
    """A body with some of a handle, a spout and a knob, as a jug, a kettle or a watering can has."""
    width, height = rng.uniform((0.09, 0.09), (0.19, 0.22))
    handle = arc(rng.uniform(0.25, 0.42) * height, rng.uniform(0.012, 0.022), 1.25 * np.pi) + np.array(
        [0.45 * width, 0, 0]
    )
    spout = solid(rng.uniform((0.013, 0.007), (0.024, 0.013)), [0, rng.uniform(0.4, 0.9) * width])
    spout = spout @ rotation(1, -rng.uniform(0.5, 1.3)) - [0.38 * width, 0, rng.uniform(-0.2, 0.2) * height]
    knob = superquadric([rng.uniform(0.02, 0.045)] * 3) + np.array([0, 0, height / 2 + 0.008])
    body = superquadric([width, width * rng.uniform(0.7, 1), height], 2, rng.uniform(2, 6))
    return np.concatenate([body, *(part for part in (handle, spout, knob) if rng.random() < 0.75)])


def _jug(rng: Generator) -> np.ndarray:
    """A bottle of detergent or of milk, with a cap and a handle at its shoulder."""
    width, depth, height = rng.uniform((0.08, 0.06, 0.14), (0.15, 0.12, 0.25))
    body = superquadric([width, depth, height], *rng.uniform(2, 4, 2))
    cap = solid(rng.uniform(0.014, 0.032, 2), [0.35 * height, 0.5 * height + rng.uniform(0.02, 0.06)])
    handle = arc(rng.uniform(0.2, 0.33) * height, rng.uniform(0.016, 0.03), 1.4 * np.pi)
    return np.concatenate([body, cap, handle + np.array([0.3 * width, 0, rng.uniform(0.1, 0.28) * height])])


def _screen(rng: Generator) -> np.ndarray:
    """A laptop, or a monitor on its stand."""
    width, lean = rng.uniform(0.3, 0.42), rotation(0, -rng.uniform(0, 0.5))
    if rng.random() < 0.5:
        lid = box(width, 0.008, 0.65 * width) @ lean + [0, 0.33 * width, 0.015]
        return np.concatenate([box(width, 0.66 * width, rng.uniform(0.012, 0.03)), lid])
    stand = [box(0.26, 0.2, 0.015), placed(box(0.06, 0.03, 0.2), 0, 0.03)]
    return np.concatenate([*stand, placed(box(1.45 * width, 0.03, 0.9 * width), 0, 0, rng.uniform(0.05, 0.14))])


def _cap(rng: Generator) -> np.ndarray:
    radius, bend = rng.uniform(0.08, 0.1), np.linspace(0, np.pi / 2, 7)
    crown = lathe(radius * np.cos(bend[::-1]), rng.uniform(0.08, 0.12) * np.sin(bend[::-1]))
    brim = superquadric([rng.uniform(0.15, 0.2), 1.7 * radius, 0.004], 2.6) + np.array([0.8 * radius, 0, 0])
    brim[..., 2] += rng.uniform(0.005, 0.035) * (1 - (brim[..., 1] / (0.85 * radius)) ** 2)
    return np.concatenate([crown, brim])


def _footed_bowl(rng: Generator) -> np.ndarray:
    radius, foot, rise = rng.uniform(0.06, 0.11), rng.uniform(0.005, 0.025), np.linspace(0, 1, 6) ** 2
    stem, lip = radius * rng.uniform(0.3, 0.5), rng.uniform(1, 1.2)
    radii = [stem * rng.uniform(1, 1.3), *(stem + (radius - stem) * rise ** rng.uniform(0.4, 0.9)), lip * radius]
    return vessel(radii, [0, *(foot + radius * rng.uniform(0.5, 0.9) * np.append(rise, 1.03))])


def _tub(rng: Generator) -> np.ndarray:
    """A food box or a jar, whose lid stands out."""
    half, height, lid = rng.uniform((0.035, 0.04, 0.006), (0.12, 0.12, 0.02))
    radii = half * np.array([rng.uniform(0.8, 1), 1, *[rng.uniform(0.85, 1.08)] * 2])
    section = (2, 1) if rng.random() < 0.5 else (rng.uniform(4, 10), rng.uniform(0.5, 1))
    return solid(radii, [0, height, height, height + lid], *section)


def _packet(rng: Generator) -> np.ndarray:
    """A cereal box that lies on its face."""
    return box(*rng.uniform((0.13, 0.09, 0.03), (0.3, 0.21, 0.08)))


def _odd(rng: Generator) -> np.ndarray:
    shape = random_shape(rng)
    return shape * min(1, 0.28 / np.ptp(shape.reshape(-1, 3), axis=0).max())


def _lump(rng: Generator) -> np.ndarray:
    """A fruit, a mouse, a bag or a hat."""
    extents = rng.uniform(0.045, 0.13) * np.exp(rng.normal([0, 0, -0.15], 0.3))
    shape = superquadric(extents, *rng.uniform(2, 3.5, 2))
    return shape + np.sin(shape @ rng.normal(0, 50, (3, 5))) @ rng.normal(0, 0.003 * rng.random(), (5, 3))


# Each maker, how common its things are, and how often they lie on their side.
_THINGS = [
    (EVERYDAY_SHAPES["box"], 13, 0),
    (EVERYDAY_SHAPES["can"], 11, 0.25),
    (EVERYDAY_SHAPES["bottle"], 6, 0.2),
    (EVERYDAY_SHAPES["mug"], 7, 0.08),
    (EVERYDAY_SHAPES["cup"], 7, 0.08),
    (EVERYDAY_SHAPES["bowl"], 8, 0),
    (EVERYDAY_SHAPES["plate"], 3, 0),
    *((EVERYDAY_SHAPES[name], 1, 0) for name in ("ball", "banana", "rod", "hammer", "pan", "tray", "ring")),
    (book, 8, 0.15),
    (_keyboard, 3, 0),
    (_pen, 6, 0),
    (_flatware, 4, 0),
    (_carton, 7, 0.25),
    (_tool, 4, 0.5),
    (_pot, 4, 0),
    (_screen, 4, 0),
    (_odd, 5, 0.3),
    (_lump, 8, 0),
    (_cap, 3, 0),
    (_footed_bowl, 3, 0),
    (_tub, 5, 0.05),
]
_SHARES = np.array([share for _, share, _ in _THINGS])


def random_thing(rng: Generator) -> np.ndarray:
    """Upright or lying down, as it would be found."""
    make, _, lying = _THINGS[rng.choice(len(_THINGS), p=_SHARES / _SHARES.sum())]
    return rng.uniform(0.7, 1.1) * make(rng) @ rotation(0, np.pi / 2 * (rng.random() < lying))


def random_goods(rng: Generator) -> np.ndarray:
    """Mostly boxes, books and cans, which stack with hardly a gap."""
    make, lying = rng.choice(
        np.array([(_packet, 0.35), (book, 0.1), (EVERYDAY_SHAPES["can"], 0.35)]), p=(0.5, 0.25, 0.25)
    )
    if rng.random() < 0.35:
        return random_thing(rng)
    return rng.uniform(0.65, 1.05) * make(rng) @ rotation(0, np.pi / 2 * (rng.random() < lying))


def random_product(rng: Generator) -> np.ndarray:
    """More often with a handle or a waist, where a thing is easily cut in two."""
    if rng.random() < 0.55:
        return random_goods(rng) if rng.random() < 0.3 else random_thing(rng)
    mug, can = EVERYDAY_SHAPES["mug"], EVERYDAY_SHAPES["can"]
    make = rng.choice(np.array([*[_jug, _tool, _tool, _pot] * 2, mug, _tub, _cap, _footed_bowl, can]))
    return rng.uniform(0.75, 1.1) * make(rng)


def on_or_in(rng: Generator, base: np.ndarray) -> np.ndarray:
    """A can, a box or a lump that stands on the middle of a thing, or in it if it is open."""
    low, high = base.min(axis=(0, 1)), base.max(axis=(0, 1))
    shape = rng.choice(np.array([EVERYDAY_SHAPES["can"], EVERYDAY_SHAPES["box"], _tub, _lump]))(rng)
    width = min((high - low)[:2].min() * rng.uniform(0.3, 1.2), 0.12)
    shape = shape * min(width / np.ptp(shape[..., 0]), 1.2)
    middle, surface = (low + high)[:2] / 2 + rng.normal(0, 0.008, 2), sample_surface(base, 2000)
    under = np.linalg.norm(surface[:, :2] - middle, axis=1) < width / 2
    return placed(shape, middle[0], middle[1], surface[under, 2].max(initial=0) + _CLEAR, rng.uniform(0, np.pi))


def arranged(
    rng: Generator,
    count: int | np.integer,
    half: tuple[float, float],
    crowding: float,
    heap: bool = False,
    make: Callable[[Generator], np.ndarray] = random_thing,
    highest: float = 0.16,
) -> list[np.ndarray]:
    """Things within `half` of the origin, none of which rests above `highest`.

    With more `crowding`, from 0 to 2, more of them touch or are stacked. In a `heap` they tumble into the hollows.
    """
    tops = np.zeros((int(2 * half[0] / _CELL) + 1, int(2 * half[1] / _CELL) + 1))
    shapes: list[np.ndarray] = []
    for _ in range(count):
        shape = make(rng)
        stacked = heap or rng.random() < 0.3 * crowding
        if stacked and rng.random() < (0.8 if heap else 0.3):
            shape = shape @ (random_rotation(rng) if heap and rng.random() < 0.3 else rotation(0, rng.normal(0, 0.35)))
        shape = placed(shape, 0, 0, 0, rng.uniform(0, 2 * np.pi) if rng.random() < 0.75 else rng.normal(0, 0.05))
        surface = sample_surface(shape, int(min(triangle_areas(shape).sum() * 2 / _CELL**2, 6000)) + 50)
        cells = np.floor((surface[:, :2] - (low := surface[:, :2].min(axis=0))) / _CELL).astype(int)
        if ((room := tops.shape - cells.max(axis=0)) <= 0).any():
            continue
        # Drop it at many places, and take a free one near the others, or one where it rests on them.
        places, strides = rng.integers(room, size=(12 if heap else _TRIES, 2)), (tops.shape[1], 1)
        rests = (tops.take((places @ strides)[:, None] + cells[:500] @ strides) - surface[:500, 2]).max(axis=1)
        remoteness = np.linalg.norm(places - room / 2, axis=1) * (rng.random() < crowding)
        costs = (
            rests if heap else np.where((rests > 0) == stacked, remoteness + 2e3 * rests.clip(0) * rng.random(), np.inf)
        )
        if np.isinf(costs[best := costs.argmin()]) or (rest := max(rests[best], 0)) > highest:
            continue
        np.maximum.at(tops.ravel(), (cells + places[best]) @ strides, surface[:, 2] + rest)
        shapes.append(shape + np.array([*(places[best] * _CELL - half - low), rest + _CLEAR]))
    return shapes

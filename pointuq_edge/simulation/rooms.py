"""Random scenes for segmentation to learn from: things on tables, floors and shelves, and heaped in totes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pointuq_edge.simulation.paint import Light, Paint, plain, random_colour, random_paint
from pointuq_edge.simulation.sensors import waves
from pointuq_edge.simulation.solids import box, lathe, rotation, solid, superquadric
from pointuq_edge.simulation.tabletop import Camera, Frame, looking_at, photograph, placed
from pointuq_edge.simulation.things import arranged, book, on_or_in, random_goods, random_product, random_thing

Generator = np.random.Generator


class Room(NamedTuple):
    shapes: list[np.ndarray]
    fixtures: list[np.ndarray]
    pose: np.ndarray
    mirrors: int = 0  # how many of the first fixtures return no depth
    alike: bool = False  # whether the shapes are copies of one product


def random_frame(rng: Generator, kind: str | None = None) -> Frame:
    """One of `ROOMS`, or else of the usual ones, through a random camera and in a random light."""
    return photograph_room(ROOMS[kind or rng.choice(list(_USUAL), p=list(_USUAL.values()))](rng), rng)


def photograph_room(room: Room, rng: Generator) -> Frame:
    focal = rng.uniform(380, 620)
    camera = Camera(
        rng.choice(["kinect", "stereo", "filtered_stereo", "time_of_flight"], p=(0.42, 0.15, 0.28, 0.15)),
        (focal, focal, 239.5, 179.5),
        (360, 480),
        warp=rng.uniform(0, 0.003),
        faint=0.5 * rng.random() ** 2,
        colour_shift=tuple(np.rint(rng.normal(0, 1.8, 2)).astype(int)),
    )
    paints = [_packaging(rng, shape) for shape in room.shapes]
    if room.alike:
        paints = [plain(random_colour(rng)) if rng.random() < 0.5 else random_paint(rng)] * len(paints)
    linings = [plain(random_colour(rng)) if rng.random() < 0.2 else None for _ in room.shapes]
    usual = random_colour(rng)
    for _ in room.fixtures:
        ground = usual if rng.random() < 0.6 else random_colour(rng)
        paints.append(random_paint(rng, 0.5, ground) if rng.random() < 0.1 else plain(ground))
    scene = {"fixtures": room.fixtures, "paints": paints, "linings": linings, "pose": room.pose}
    frame = photograph(room.shapes, rng, False, **scene, camera=camera, light=Light.random(rng))  # type: ignore[arg-type]

    lost = (frame.fixtures > 0) & (frame.fixtures <= room.mirrors)
    frame.points[lost], frame.fixtures[lost] = np.nan, 0
    # Real light is uneven, and things cast shadows.
    shadows = rng.uniform(0, 0.15) * (waves(camera.shape, 200, rng) + 0.5 * waves(camera.shape, 30, rng))
    shadows -= rng.uniform(0, 0.5) * _occlusion(frame.depth)
    frame.rgb[:] = np.minimum(frame.rgb * np.exp(shadows, dtype=np.float32)[..., None], 255)
    return frame


def _packaging(rng: Generator, shape: np.ndarray) -> Paint:
    """Plain, or printed all over, or with a label round it and a lid of another colour."""
    body, style = random_paint(rng, rng.uniform(0.08, 0.25)), rng.random()
    if style < 0.7:
        return plain(random_colour(rng)) if style < 0.35 else body
    ends, height = plain(random_colour(rng)), np.ptp(shape[..., 2])
    low, high = height * rng.uniform(-0.2, 0.3), height * min(rng.uniform(0.65, 1.2), 0.98)
    return lambda points: np.where((points[:, 2:] > low) & (points[:, 2:] < high), body(points), ends(points))


def _occlusion(depth: np.ndarray) -> np.ndarray:
    """(H, W) from 0 to 1. Little light reaches a crease, which lies deeper than the pixels to either side of it."""
    hollows = np.zeros(depth.shape, np.float32)
    for axis, step in ((0, 3), (1, 3), (0, 8), (1, 8)):
        dip = depth - (np.roll(depth, step, axis) + np.roll(depth, -step, axis)) / 2
        hollows += np.where((dip > 0.002) & (dip < 0.04), np.minimum(dip * (300 / step), 1), 0)
    return hollows / 3


def _table(rng: Generator) -> Room:
    width, depth, height = rng.uniform(0.6, 1.6), rng.uniform(0.5, 1.1), rng.uniform(0.35, 0.8)
    is_round = rng.random() < 0.15
    top = solid([0.55 * depth] * 2, [0, 0.03]) if is_round else box(width, depth, rng.uniform(0.015, 0.06))
    half = (0.38 * depth,) * 2 if is_round else (min(width / 2, 0.6), min(depth / 2, 0.5))
    shapes = arranged(rng, rng.integers(3, 19), half, rng.choice([0, 0, 0.3, 0.6, 1]))
    fixtures = [placed(top, 0, 0, -np.ptp(top[..., 2])), placed(box(9, 9, 0.01), 0, 0, -height - 0.01)]
    leg = box(stoutness := rng.uniform(0.02, 0.07), stoutness, height - 0.01)
    reach = np.array(half if is_round else (width / 2, depth / 2)) - 0.04
    fixtures += [placed(leg, x * reach[0], y * reach[1], -height) for x in (-1, 1) for y in (-1, 1)]
    if rng.random() < 0.25:
        fixtures.append(
            placed(box(2 * reach[0], 2 * reach[1], rng.uniform(0.02, 0.05)), 0, 0, rng.uniform(0.02, 0.15) - height)
        )
    if rng.random() < 0.4:
        fixtures.append(placed(box(6, 0.01, 3), 0, 0.55 * depth + rng.choice([-0.05 * depth, 0.05, 0.5]), -height))
    if rng.random() < 0.2:
        fixtures.append(placed(box(0.01, 6, 3), rng.choice([-1, 1]) * max(width, 1.1 * depth) / 2, 0, -height))
    for heading in rng.uniform(-0.5, np.pi + 0.5, rng.integers(4)):
        x, y = (np.array([width, depth]) * 0.65 + rng.uniform(0.15, 0.7)) * (np.cos(heading), np.sin(heading))
        fixtures.append(placed(_furniture(rng), x, y, -height, heading + rng.normal(0, 0.5)))
    return Room(shapes, fixtures, _viewpoint(rng, (0.6, 1.5), (0.3, 1.45), 0.9))


def _pile(rng: Generator) -> Room:
    """Goods that touch, lie on each other and hide each other, seen from close by."""
    count = rng.integers(3, 17)
    half = (0.1 + 0.055 * count**0.5) * rng.uniform(0.85, 1.25, 2)
    make = random_goods if rng.random() < 0.65 else random_thing
    shapes = arranged(rng, count, (half[0], half[1]), rng.uniform(0.8, 1.9), make=make)
    return Room(shapes, [placed(box(1.4, 1.4, 0.03), 0, 0, -0.03)], _viewpoint(rng, (0.65, 1.05), (0.45, 1.3), np.pi))


def _counter(rng: Generator) -> Room:
    """Products that stand close together, some with another thing on them or in them."""
    half = rng.uniform((0.22, 0.16), (0.4, 0.3))
    shapes = arranged(rng, rng.integers(5, 16), (half[0], half[1]), rng.uniform(0.2, 1), make=random_product, highest=0)
    shapes += [on_or_in(rng, each) for each in shapes if each[..., 2].max() < 0.14 and rng.random() < 0.35]
    width, depth = 2 * half + rng.uniform(0, 0.5, 2)
    top = placed(box(width, depth, 0.03), 0, 0, -0.03)
    floor = placed(box(9, 9, 0.01), 0, 0, -rng.uniform(0.35, 0.8))
    return Room(shapes, [top, floor], _viewpoint(rng, (0.55, 1.1), (0.35, 1.1), np.pi))


def _floor(rng: Generator) -> Room:
    shapes = [each * 1.3 for each in arranged(rng, rng.integers(1, 10), (0.5, 0.4), rng.random())]
    fixtures = [placed(box(9, 9, 0.01), 0, 0, -0.01), placed(box(9, 0.01, 3), 0, rng.uniform(0.55, 2))]
    for side in rng.choice([-1, 1], rng.integers(3), replace=False):
        fixtures.append(placed(_furniture(rng), side * rng.uniform(1.1, 1.4), rng.uniform(0, 1), 0, rng.uniform(0, 6)))
    return Room(shapes, fixtures, _viewpoint(rng, (0.9, 1.8), (0.25, 1.1), 0.8))


def _shelf(rng: Generator) -> Room:
    """Bays side by side and one over another. Some are as narrow as a warehouse's bins."""
    width, depth, height = rng.choice([0.26, 0.3, 0.45, 0.8]) * rng.uniform(0.9, 1.2), *rng.uniform((0.28, 0.24), 0.45)
    bays, levels = (-1, 0, 1) if width < 0.55 else (0,), (-1, 0, 1)
    whole, lip = len(bays) * width, rng.choice([0, 0, 0.02])
    fixtures = [placed(box(whole, depth, 0.02), 0, 0, level * height - 0.02) for level in (*levels, 2)]
    fixtures += [placed(box(whole, 0.005, 0.03 + lip), 0, -depth / 2, level * height - 0.03) for level in levels]
    if rng.random() < 0.9:
        sides = np.linspace(-whole / 2, whole / 2, len(bays) + 1)
        fixtures += [placed(box(rng.uniform(0.004, 0.02), depth, 3 * height), x, 0, -height) for x in sides]
    fixtures.append(placed(box(whole, 0.01, 3 * height), 0, depth / 2 + 0.005, -height))
    shapes = []
    for x, z in ((bay * width, level * height) for bay in bays for level in levels):
        things = arranged(rng, rng.integers(1, 5 + 6 * width), (width / 2 - 0.012, depth / 2), rng.random())
        for side in (-1, 1):
            if rng.random() < 0.25:
                leaning = placed(book(rng) @ rotation(1, np.pi / 2 + side * rng.uniform(0, 0.4)), 0, 0)
                leaning = placed(leaning, side * (width / 2 - 0.012 - leaning[..., 0].max()), rng.uniform(-0.04, 0.02))
                clear = (side * leaning[..., 0]).min()
                things = [leaning, *(each for each in things if (side * each[..., 0]).max() < clear)]
        shapes += [each + np.array([x, 0, z]) for each in things if each[..., 2].max() < height - 0.03]
    eye = [rng.normal(0, 0.1 * width), -depth / 2 - rng.uniform(0.2, 0.25 + width), rng.uniform(0.3, 1.4) * height]
    pose = looking_at(eye, [0, 0, rng.uniform(0, 0.5) * height], rng.normal(0, 0.03))
    if rng.random() < 0.2:  # A camera on a wrist sees the fingers.
        finger = placed(box(0.025, 0.025, 0.06), 0, rng.uniform(-0.05, 0.05), rng.uniform(0.08, 0.12))
        fixtures += [
            (finger + np.array([x, 0, 0])) @ pose[:3, :3].T + eye for x in np.array([-1, 1]) * rng.uniform(0.04, 0.06)
        ]
    return Room(shapes, fixtures, pose, mirrors=4 * (rng.random() < 0.4))


def tote(rng: Generator, count: int | None = None, make: Callable[[Generator], np.ndarray] | None = None) -> Room:
    """Up to `count` things in a tote, whose sides may lean, and may curve into its floor. Forty hide most of that."""
    half, aspect, height = rng.uniform(0.17, 0.32), rng.uniform(0.6, 0.9), rng.uniform(0.1, 0.3)
    fillet, bend = min(rng.choice([0.002, 0.002, 0.02, 0.1]), 0.9 * height, 0.4 * half), np.linspace(0, np.pi / 2, 7)
    rim = half + rng.uniform(0, 0.25) * height
    radii = [0, *(half - fillet + fillet * np.sin(bend)), rim, rim + rng.uniform(0.004, 0.03)]
    walls = lathe(radii, [0, *(fillet - fillet * np.cos(bend)), height, height], rng.choice([8, 20, np.inf]), aspect)
    fixtures = [walls, *[placed(box(3, 3, 0.01), 0, 0, -0.01 - rng.choice([0.005, 0.03, 0.5]))] * (rng.random() < 0.75)]

    scale, alike = 1 if make else rng.uniform(1, 1.6), make is not None or rng.random() < 0.3
    if make is None:
        part = random_thing(rng)
        part *= min(1, half / np.ptp(part.reshape(-1, 3), axis=0).max())
        make = (lambda rng: part) if alike else random_thing
    inner = (half - 0.4 * fillet - 0.005) * scale
    things = arranged(rng, count or rng.integers(2, 45), (inner, inner * aspect), 1, True, make, 0.7 * height * scale)
    pose = _viewpoint(rng, (height + 2.3 * half, height + 4 * half), (1.05, 1.57), np.pi)
    return Room([each / scale for each in things], fixtures, pose, alike=alike)


def _nothing(rng: Generator) -> Room:
    """A table that returns no depth, or that was cropped away."""
    return Room(
        arranged(rng, rng.integers(1, 8), (0.4, 0.3), rng.random()), [], _viewpoint(rng, (0.6, 1.3), (0.3, 1.4), 1)
    )


def _viewpoint(rng: Generator, distances: tuple[float, float], tilts: tuple[float, float], swing: float) -> np.ndarray:
    tilt, heading = rng.triangular(tilts[0], 0.7 * tilts[0] + 0.3 * tilts[1], tilts[1]), rng.uniform(-swing, swing)
    direction = np.array([np.cos(tilt) * np.sin(heading), -np.cos(tilt) * np.cos(heading), np.sin(tilt)])
    return looking_at(rng.uniform(*distances) * direction, rng.normal(0, 0.05, 3), rng.normal(0, 0.08))


def _furniture(rng: Generator) -> np.ndarray:
    """A chair or a sofa that faces -X, or a cupboard or a person."""
    if rng.random() < 0.3:
        return superquadric(rng.uniform((0.25, 0.35, 0.9), (0.5, 0.8, 1.8)), *rng.choice([2.5, 20], 2))
    width, seat = rng.choice([0.45, 0.6, 1.5]), rng.uniform(0.35, 0.48)
    padding, bluntness = rng.uniform(0.03, 0.3), rng.uniform(3, 10)
    parts = [placed(superquadric([0.5, width, padding], 8, bluntness), 0, 0, seat - padding)]
    parts.append(placed(superquadric([padding / 2, width, 0.5], bluntness, 8), 0.25, 0, seat - 0.05))
    parts += [placed(box(0.03, 0.03, seat - 0.02), x, y * width) for x in (-0.2, 0.2) for y in (-0.42, 0.42)]
    return np.concatenate(parts)


ROOMS = {
    "table": _table,
    "pile": _pile,
    "floor": _floor,
    "shelf": _shelf,
    "tote": tote,
    "nothing": _nothing,
    "counter": _counter,
}
_USUAL = {"table": 0.33, "pile": 0.33, "floor": 0.03, "shelf": 0.12, "tote": 0.17, "nothing": 0.02}

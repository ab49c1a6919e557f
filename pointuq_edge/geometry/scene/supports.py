"""Which way is up, which planes things stand on, which are walls, and where the sensor was."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.scene.planes import Plane, Sample, find_planes, sample_frame
from pointuq_edge.geometry.scene.records import Workspace


class Layout(NamedTuple):
    supports: list[Plane]  # their normals point up. The one that carries the most comes first
    up: np.ndarray | None
    sensor: np.ndarray  # measured as the sample is


def find_layout(
    sample: Sample, planes: list[Plane], up: np.ndarray | None, is_optical: bool, config: Segmenting
) -> Layout:
    """`is_optical` says that the frame is known to be the camera's own."""
    planes = [plane.facing(sample.origin - plane.centre) for plane in planes if plane.area >= config.smallest_support]
    loose = np.ones(len(sample.facets), bool)
    for plane in planes:
        loose[plane.members] = plane.area < config.smallest_wall
    things = sample.facets[loose]

    parallel = np.cos(config.level_angle)
    sides = [(plane, 1.0) for plane in planes]
    if not is_optical:
        sides += [(plane.facing(-plane.normal), config.unseen_side_odds) for plane in planes]
    if up is not None:
        sides = [(plane, odds) for plane, odds in sides if plane.normal @ up > parallel]
    elif is_optical or _looks_optical(sample):
        # A camera is rarely held upside down, and the top of its image is at -Y.
        sides = [(plane, odds * np.exp(-2 * plane.normal[1])) for plane, odds in sides]
    sure = [(plane, odds) for plane, odds in sides if not _is_a_lid(plane, sample, config)]
    # Little of a shiny shelf returns depth, but between a bay's walls there must be one.
    if sure or up is None or not walls_of_bay(planes, up, sample.origin, config):
        sides = sure
    if not sides:
        return Layout([], up, sample.origin)
    scores = [odds * _support_score(plane, things, config) for plane, odds in sides]
    ranked = [sides[number][0] for number in np.argsort(scores, kind="stable")[::-1]]
    main = ranked[0]
    sensor = sample.origin
    if not is_optical and not _may_be_the_sensor(main, sensor):
        sensor = _sensor_by_shadows(main, sample, config)
    level = [plane for plane in ranked if plane.normal @ main.normal > parallel and plane.heights(sensor) > 0]
    supports = [plane for plane in level if not any(_rests_on(plane, other, sample, config) for other in level)]
    supports = [plane for plane in supports if plane is supports[0] or _carried(plane, things, config)[1] > 0]
    return Layout(supports[: config.most_supports], main.normal if up is None else up, sensor)


def walls_of_bay(planes: list[Plane], up: np.ndarray, sensor: np.ndarray, config: Segmenting) -> list[Plane]:
    """The sides and the back of a shelf's bay. So little of a side may return depth that alone it passes for a book."""
    upright = [
        plane.facing(sensor - plane.centre)
        for plane in planes
        if abs(plane.normal @ up) < np.sin(config.square_angle) and plane.area >= config.smallest_side
    ]
    walls = []
    for left, right in combinations(upright, 2):
        width = min(left.heights(right.centre), right.heights(left.centre))
        if left.normal @ right.normal > -np.cos(config.level_angle) or width < config.narrowest_bay:
            continue
        backs = [
            back
            for back in upright
            if abs(back.normal @ left.normal) < np.sin(config.square_angle)
            and min(back.heights(left.centre), back.heights(right.centre)) > 0
            and min(left.heights(back.centre), right.heights(back.centre)) > 0
            and back.area > 0.5 * width**2
        ]
        walls += [left, right, *backs] * bool(backs)
    return walls


def _looks_optical(sample: Sample) -> bool:
    x, y, z = np.abs((centres := sample.facets[:, :3] + sample.middle).T)
    return bool(centres[:, 2].min(initial=1) > 0 and (np.maximum(x, y) < 1.5 * z).all())


def _support_score(plane: Plane, things: np.ndarray, config: Segmenting) -> float:
    """Things near a wall hover before it, and those on a table touch it, so contact counts most."""
    touching, standing = _carried(plane, things, config)
    return float(np.sqrt((touching + 3) * (standing + 3)) * plane.points)


def _carried(plane: Plane, things: np.ndarray, config: Segmenting) -> tuple[float, float]:
    """How many points of these facets touch the plane, and how many stand on it."""
    heights = plane.heights(things[:, :3]) - plane.thickness / 2
    counts = things[:, 9] * ((heights > 0) & (plane.overhang(things[:, :3]) < 0))
    return counts @ (heights < config.contact_height), counts @ (heights < config.standing_height)


def _is_a_lid(plane: Plane, sample: Sample, config: Segmenting) -> bool:
    """A small plane with more just below it and round it than on it is a face of a thing."""
    if plane.area >= config.undoubted_support:
        return False
    heights = plane.heights(sample.facets[:, :3])
    near = sample.facets[:, 9] * (plane.overhang(sample.facets[:, :3]) < 0.08)
    below = near @ ((heights < -2 * plane.thickness) & (heights > -0.12))
    above = near @ ((heights > plane.thickness) & (heights < config.standing_height))
    seen = plane.seen_area(sample)
    return bool(seen < config.smallest_support / 2 or below > 0.6 * plane.points or above < 0.05 * plane.points)


def _rests_on(plane: Plane, other: Plane, sample: Sample, config: Segmenting) -> bool:
    """Whether `plane` is the top of something on `other`, or a part of it, and not a level of its own."""
    if plane is other or other.overhang(plane.centre[None])[0] > 0.05:
        return False
    height = other.heights(plane.centre)
    if abs(height) < 0.03:
        return bool(plane.area < other.area)
    if not 0 < height < 0.5:
        return False
    facets, is_small = sample.facets[other.members], plane.area < config.undoubted_support
    beneath = plane.overhang(facets[:, :3]) < -0.01
    if (
        height < config.lowest_shelf
    ):  # so if `other` shows through it, it is the tops of many things that are equally tall
        return bool(is_small or beneath @ facets[:, 9] > 0.1 * plane.points)
    return bool(is_small and beneath.mean() < 0.1)


def _may_be_the_sensor(support: Plane, origin: np.ndarray) -> bool:
    """In a robot's or a map's frame, the origin is mostly too low or too far to have seen the support."""
    distance = np.linalg.norm(origin - support.centre)
    return bool(support.heights(origin) > 0.03 + 0.08 * distance and distance < 4 + 3 * support.area**0.5)


def _sensor_by_shadows(support: Plane, sample: Sample, config: Segmenting) -> np.ndarray:
    """The place from which the things on the support would hide only those parts of it that were not seen."""
    x, y, heights = support.axes @ (sample.points - support.centre).T
    size = max(support.area**0.5, 0.7)
    cell, cells = support.area**0.5 / 40, 128
    on, over = (
        np.abs(heights) < support.thickness,
        (heights > 2 * support.thickness) & (heights < config.standing_height * size),
    )
    over &= support.overhang(sample.points) < 0

    def cell_at(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        row, column = (np.clip(each / cell + cells / 2, 0, cells - 1).astype(int) for each in (x, y))
        return row * cells + column

    seen = np.bincount(cell_at(x[on], y[on]), minlength=cells * cells) > 0
    heading, tilt = np.radians(np.meshgrid(np.arange(0, 360, 15), [85, 65, 50, 35])).reshape(2, -1, 1)
    eyes = 1.2 * size * np.stack([np.cos(heading) * np.cos(tilt), np.sin(heading) * np.cos(tilt), np.sin(tilt)])
    onward = eyes[2] / (eyes[2] - heights[over])
    shadows = cell_at(eyes[0] + onward * (x[over] - eyes[0]), eyes[1] + onward * (y[over] - eyes[1]))
    return support.centre + eyes[:, seen[shadows].sum(axis=1).argmin(), 0] @ support.axes


def looks_like_scene(scan: np.ndarray) -> bool:
    """Whether much of a dense (N, 3) scan is a wide plane, with something on it."""
    config = Segmenting()  # inputs are read before any bundle is asked
    if len(scan) < 5000 or len((sample := sample_frame(scan, Workspace(), config)).rows) < 2500:
        return False
    if not 0.5 < np.linalg.norm(np.ptp(sample.facets[:, :3], axis=0)) < 30:
        return False
    planes = [plane for plane in find_planes(sample, config) if plane.area >= 0.16]
    if sum(plane.points for plane in planes) < 0.3 * len(sample.rows):
        return False
    return any(
        np.count_nonzero((plane.heights(sample.points) > 2 * plane.thickness) & (plane.overhang(sample.points) < 0)) > 2
        for plane in find_layout(sample, planes, None, False, config).supports
    )

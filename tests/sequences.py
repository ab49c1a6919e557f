"""Small simulated frames of one table, from any side."""

from functools import cache

import numpy as np

from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.paint import plain
from pointuq_edge.simulation.solids import box, rotation, solid
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

CAMERA = Camera(intrinsics=(262.5, 262.5, 119.5, 89.5), shape=(180, 240))
CAN = solid([0.035, 0.035], [0, 0.12])
THINGS = {
    "teapot": (0.8 * demo_objects.teapot(), (220, 220, 210)),
    "red can": (CAN, (200, 30, 30)),
    "blue can": (CAN, (30, 60, 200)),
    "carton": (box(0.12, 0.05, 0.1), (230, 200, 60)),
    "two-tone carton": (box(0.12, 0.05, 0.1), None),
    "red carton": (box(0.12, 0.05, 0.1), (200, 30, 30)),
}
TABLE = (("teapot", -0.16, 0.05), ("red can", 0.03, -0.12), ("carton", 0.17, 0.1))


def _yellow_in_front(places):
    return np.where(places[:, 1:2] < 0, plain((230, 200, 60))(places), plain((30, 60, 200))(places))


@cache
def shot(things=TABLE, degrees=0, screen=None, seed=0):
    """A thing is a name, a place and perhaps a turn. `screen` is the middle and the width of a board in front."""
    angle = np.radians(degrees)
    pose = looking_at([0.6 * np.sin(angle), -0.6 * np.cos(angle), 0.45], (0, 0, 0.03))
    shapes = [placed(THINGS[name][0] @ rotation(2, sum(turn)), x, y) for name, x, y, *turn in things]
    fixtures = [] if screen is None else [placed(box(screen[1], 0.01, 0.4), screen[0], -0.22)]
    paints = [plain(THINGS[name][1]) if THINGS[name][1] else _yellow_in_front for name, *_ in things]
    frame = photograph(shapes, np.random.default_rng(seed), paints=paints, pose=pose, camera=CAMERA, fixtures=fixtures)
    for array in (frame.points, frame.objects, frame.rgb, frame.pose):
        array.flags.writeable = False  # tests share it
    return frame

"""A table before a fixed camera. Some things stay on it and can be turned, and others come and go."""

from functools import lru_cache

import numpy as np

from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.simulation.demo_scene import LIGHT, furnished, things
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

# Where each stands: x and y in metres.
_STAYING = {"cereal": (-0.22, 0.2), "teapot": (0.06, 0.19), "cola": (-0.2, -0.08), "mug": (-0.01, -0.1)}
_VISITING = {"bottle": (0.29, 0.2), "lemonade": (0.2, -0.07), "bowl": (0.21, -0.07)}
_VISITS = (("bottle", "lemonade"), ("bottle",), ("bottle", "bowl"), ("bowl",), (), ("lemonade",))
_STEPS = 8  # in a whole turn
_CAMERA = Camera(intrinsics=(760, 760, 383.5, 255.5), shape=(512, 768))
_POSE = looking_at((0, -0.62, 0.56), (0, 0.05, 0.07))


class ChangingTable:
    def __init__(self) -> None:
        self._visit, self._turns = 0, dict.fromkeys(_STAYING | _VISITING, 0)

    def frame(self) -> Cloud:
        """The same one, until something changes."""
        return _photographed(tuple((name, self._turns[name]) for name in self._places()))

    def move_on(self) -> None:
        """One thing comes or goes."""
        self._visit = (self._visit + 1) % len(_VISITS)

    def turn(self, place: np.ndarray) -> None:
        """Turn the thing that is nearest to this (3,) place in the camera's frame, clockwise by an eighth."""
        spot, places = (_POSE[:3] @ np.append(place, 1))[:2], self._places()
        name = min(places, key=lambda name: float(np.linalg.norm(spot - places[name])))
        self._turns[name] = (self._turns[name] + 1) % _STEPS

    def _places(self) -> dict[str, tuple[float, float]]:
        return _STAYING | {name: _VISITING[name] for name in _VISITS[self._visit]}


@lru_cache(maxsize=1)
def _photographed(layout: tuple[tuple[str, int], ...]) -> Cloud:
    """Of these things, each turned by so many steps."""
    shapes, paints, known = [], [], things()
    for name, steps in layout:
        shape, paint, (_, _, turn) = known[name]
        turn -= 2 * np.pi * steps / _STEPS
        shapes.append(placed(shape, *(_STAYING | _VISITING)[name], 0.002, turn))
        paints.append(paint)
    fixtures, their_paints = furnished(shapes)
    rng, paints = np.random.default_rng(0), paints + their_paints
    frame = photograph(shapes, rng, False, fixtures=fixtures, paints=paints, pose=_POSE, camera=_CAMERA, light=LIGHT)
    return frame.cloud()

"""Objects outside the base classes, as (T, 3, 3) triangles in metres."""

import numpy as np

from pointuq_edge.simulation.solids import arc, box, rotation, solid, superquadric

_ALONG_X = rotation(1, np.pi / 2)


def teapot() -> np.ndarray:
    body = superquadric([0.16, 0.16, 0.12], bluntness=2.4)
    knob = _moved(superquadric([0.03, 0.03, 0.03]), z=0.07)
    handle = _moved(arc(0.045, 0.016, 1.2 * np.pi), x=0.08)
    spout = _moved(solid([0.02, 0.009], [0, 0.11]) @ rotation(1, -0.85), x=-0.06, z=-0.02)
    return np.concatenate([body, knob, handle, spout])


def dumbbell() -> np.ndarray:
    radii = [0.04, 0.04, 0.015, 0.015, 0.04, 0.04]
    return solid(radii, [0, 0.05, 0.055, 0.165, 0.17, 0.22]) @ _ALONG_X


def drill() -> np.ndarray:
    motor = _moved(solid([0.03, 0.03, 0.018, 0.016], [0, 0.14, 0.15, 0.19]) @ _ALONG_X, x=-0.06, z=0.19)
    return np.concatenate([box(0.11, 0.07, 0.05), solid([0.021, 0.021], [0.05, 0.19]), motor])


def stool() -> np.ndarray:
    leg = _moved(solid([0.015, 0.015], [0, 0.45]) @ rotation(1, -0.15), x=0.19)
    legs = [leg @ rotation(2, quarter * np.pi / 2) for quarter in range(4)]
    return np.concatenate([solid([0.16, 0.16], [0.44, 0.47]), *legs])


def _moved(part: np.ndarray, x: float = 0.0, z: float = 0.0) -> np.ndarray:
    return part + np.array([x, 0, z])

"""Whole frames of a depth camera, in colour, with the truth about each pixel.

The world has Z up. The table's middle is its origin, and Y leads away from the usual camera.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pointuq_edge._native import rasterise
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.simulation.paint import Light, Paint, plain, random_paint
from pointuq_edge.simulation.sensors import CAMERAS, waves
from pointuq_edge.simulation.solids import box, rotation

INTRINSICS = (525.0, 525.0, 319.5, 239.5)
_FIXTURE_COLOURS = ((176, 146, 110), (96, 100, 108), (214, 212, 204))


class Camera(NamedTuple):
    kind: str = "kinect"  # one of sensors.CAMERAS
    intrinsics: tuple[float, float, float, float] = INTRINSICS
    shape: tuple[int, int] = (480, 640)
    warp: float = 0.0  # of a flat surface one metre away, in metres
    faint: float = 0.0  # the share of the things that are dark or shiny, and come out with bumps and holes
    colour_shift: tuple[int, int] = (0, 0)  # pixels down and across by which colour is out of register


class Frame(NamedTuple):
    points: np.ndarray  # (H·W, 3) in the camera's frame, NaN where there is no return
    objects: np.ndarray  # (H·W,) each pixel's object, from 1; 0 for all else, and where there is no return
    fixtures: np.ndarray  # (H·W,) likewise, each pixel's table, wall or other fixture
    rgb: np.ndarray  # (H, W, 3) uint8
    pose: np.ndarray  # (4, 4) from the camera's frame to the world
    camera: Camera

    @property
    def depth(self) -> np.ndarray:
        """(H, W) in metres."""
        return self.points[:, 2].reshape(self.camera.shape)

    def cloud(self) -> Cloud:
        return Cloud.from_depth(self.depth, self.camera.intrinsics, self.rgb, depth_kind="z")


def placed(shape: np.ndarray, x: float, y: float, z: float = 0.0, turn: float = 0.0) -> np.ndarray:
    """The (T, 3, 3) triangles, standing at this place."""
    corners = (shape := shape @ rotation(2, turn)).reshape(-1, 3)
    return shape + np.array([x, y, z]) - [*(corners.min(axis=0) + corners.max(axis=0))[:2] / 2, corners[:, 2].min()]


def looking_at(eye: ArrayLike, target: ArrayLike = (0, 0, 0), roll: float = 0.0) -> np.ndarray:
    """The (4, 4) pose of a camera at `eye`."""
    ahead = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    right = np.cross(ahead, [0, 1e-6, 1])
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.column_stack([right, np.cross(ahead, right), ahead]) @ rotation(2, roll), eye
    return pose


def photograph(
    shapes: Sequence[np.ndarray],
    rng: np.random.Generator,
    table: bool = True,
    room: bool = False,
    *,
    fixtures: Sequence[np.ndarray] = (),
    paints: Sequence[Paint] | None = None,
    linings: Sequence[Paint | None] = (),
    pose: np.ndarray | None = None,
    camera: Camera = Camera(),  # noqa: B008
    light: Light = Light(),  # noqa: B008
) -> Frame:
    """`room` adds a floor, and a wall that touches the back of the table. `fixtures` are further things of that kind.

    `paints` are for the shapes, and then for any fixtures. Without them, a shape's place in the list sets its colours.
    `linings` are for the insides of those that are hollow.
    """
    fixtures = [*fixtures, *[placed(box(1, 0.7, 0.001), 0, 0, -0.001)] * table]
    if room:
        fixtures += [placed(box(8, 8, 0.01), 0, 0, -0.76), placed(box(8, 0.01, 3), 0, 0.355, -0.75)]
    if pose is None:
        tilt = rng.uniform(0.5, 0.9)
        pose = looking_at(rng.uniform(0.85, 1.05) * np.array([0, -np.cos(tilt), np.sin(tilt)]))
    things = [*shapes, *fixtures]
    if paints is None:
        paints = [random_paint(np.random.default_rng(number)) for number in range(len(shapes))]
    paints = [*paints, *(plain(_FIXTURE_COLOURS[number % 3]) for number in range(len(things) - len(paints)))]

    corners = ((np.concatenate([np.empty((0, 3, 3)), *things]) - pose[:3, 3]) @ pose[:3, :3]).astype(np.float32)
    depth, triangles = rasterise(corners, camera.intrinsics, *camera.shape)
    depth[triangles < 0] = np.nan
    seen = np.append(np.repeat(np.arange(1, len(things) + 1), [len(each) for each in things]), 0)[triangles.ravel()]

    fx, fy, cx, cy = camera.intrinsics
    rays: np.ndarray = np.ones((*camera.shape, 3))
    rays[..., 0], rays[..., 1] = (np.arange(camera.shape[1]) - cx) / fx, (np.arange(camera.shape[0])[:, None] - cy) / fy
    rays, triangles = rays.reshape(-1, 3), triangles.ravel()
    normals, inside = _normals(corners)
    reflectances = np.zeros((len(rays), 3), np.float32)
    for number, (thing, paint, lining) in enumerate(zip_longest(things, paints, linings), 1):
        rows = np.flatnonzero(seen == number)
        # Paint is measured from the thing's own foot, so that it moves with it.
        foot = np.array([*thing.reshape(-1, 3).mean(axis=0)[:2], thing[..., 2].min()])
        places = (rays.take(rows, axis=0) * depth.take(rows)[:, None]) @ pose[:3, :3].T + (pose[:3, 3] - foot)
        reflectances[rows] = (
            paint(places) if lining is None else np.where(inside[triangles[rows], None], lining(places), paint(places))
        )
    rgb = light.shade(reflectances, normals.take(triangles, axis=0), rng).reshape(*camera.shape, 3)

    depth = _measured(depth, seen, len(shapes), camera, rng).ravel()
    seen[np.isnan(depth)] = 0
    objects, others = np.where(seen <= len(shapes), seen, 0), np.maximum(seen - len(shapes), 0)
    return Frame(rays * depth[:, None], objects, others, np.roll(rgb, camera.colour_shift, (0, 1)), pose, camera)


def _normals(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each triangle, facing the camera, and whether it is seen from inside. A last zero is for seeing none."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inside = (normals * corners[:, 0]).sum(axis=1) < 0
    normals *= np.where(inside, 1, -1)[:, None] / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20)
    return np.vstack([normals, np.zeros(3, np.float32)]), inside


def _measured(
    depth: np.ndarray, seen: np.ndarray, objects: int, camera: Camera, rng: np.random.Generator
) -> np.ndarray:
    count, seen = seen.max() + 1, seen.reshape(depth.shape)
    faint = rng.random(count) < camera.faint
    levels = np.where(faint, rng.uniform(-0.5, 2, count), np.inf)
    bumps = np.where(np.arange(count) <= objects, camera.faint * rng.uniform(0, 0.009, count) * (1 + faint), 0)
    errors = camera.warp * waves(depth.shape, 0.6 * camera.intrinsics[0], rng)
    errors += bumps.take(seen) * waves(depth.shape, rng.uniform(4, 10), rng)
    depth = CAMERAS[camera.kind](depth + errors.astype(np.float32) * depth**2, camera.intrinsics[0], rng)
    return np.where(waves(depth.shape, rng.uniform(5, 22), rng) > levels.take(seen), np.nan, depth)

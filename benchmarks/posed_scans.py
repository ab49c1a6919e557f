"""Simulated scans of one object from several sides, with their true poses. Joining's settings are chosen on these."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pointuq_edge.geometry.rigid import shift_by, turns_about
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.paint import Light, Paint, random_paint
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.solids import box
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

_SHAPES = ("bottle", "bowl", "box", "box", "box", "can", "can", "cup", "hammer", "mug", "mug", "pan", "banana")
_CAMERA = Camera(intrinsics=(570, 570, 119.5, 119.5), shape=(240, 240))
_TABLE_CUT = 0.006  # metres that a segmenter leaves with the table


@dataclass(frozen=True)
class Scanned:
    surface: np.ndarray  # (N, 3) points all over the object
    colours: np.ndarray  # (N, 3) from 0 to 1
    scans: list[Observation]  # with `up`, and with no `pose`
    truths: np.ndarray  # (S, 4, 4) from each scan's frame to the object's

    def is_right(self, scan: int, pose: np.ndarray) -> bool:
        """Whether `pose` takes the scan to its place on the object, or to one of the same shape and colours."""
        points, size = self.scans[scan].points[::8], np.linalg.norm(np.ptp(self.surface, axis=0))
        put, true = (points @ each[:3, :3].T + each[:3, 3] for each in (pose, self.truths[scan]))
        if np.linalg.norm(put - true, axis=1).mean() < 0.06 * size:
            return True
        (gaps, rows), (noise, true_rows) = map(KDTree(self.surface).query, (put, true))
        differs = np.abs(self.colours[rows] - self.colours[true_rows]).max(axis=1) > 0.15
        return bool(np.mean(gaps > noise + 0.04 * size) < 0.02 and differs.mean() < 0.15)


def scanned(rng: np.random.Generator, angles: np.ndarray) -> Scanned:
    """A random painted object on a table, from about these `angles` round it, in degrees."""
    shape = random_shape(rng) if rng.random() < 0.25 else EVERYDAY_SHAPES[rng.choice(_SHAPES)](rng)
    size = np.ptp(shape.reshape(-1, 3), axis=0).max()
    shape = placed(shape * np.clip(size, 0.08, 0.25) / size, 0, 0)
    paint, surface = random_paint(rng), sample_surface(shape, 20_000)
    camera = _CAMERA._replace(
        kind=rng.choice(["kinect", "stereo", "time_of_flight"], p=(0.5, 0.4, 0.1)),
        faint=rng.uniform(0, 0.15),
        colour_shift=tuple(np.rint(rng.normal(0, 1, 2)).astype(int)),
    )
    light, height = Light.random(rng), rng.uniform(0.4, 0.9)
    views = [_view(shape, paint, angle + rng.normal(0, 8), height, camera, light, rng) for angle in angles]
    foot = np.array([*shape.reshape(-1, 3).mean(axis=0)[:2], 0])
    return Scanned(surface, paint(surface - foot) ** 0.45, [scan for scan, _ in views], np.array([p for _, p in views]))


def roughly(pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A camera's pose as odometry gives it: a centimetre or two off."""
    axis = rng.normal(size=3)
    tilt = turns_about(axis / np.linalg.norm(axis), np.zeros(3), np.radians([rng.normal(0, 1.5)]))[0]
    return shift_by(rng.normal(0, 0.008, 3)) @ tilt @ pose


def _view(
    shape: np.ndarray, paint: Paint, angle: float, height: float, camera: Camera, light: Light, rng: np.random.Generator
) -> tuple[Observation, np.ndarray]:
    turn, tilt = np.radians(angle), height + rng.normal(0, 0.08)
    eye = rng.uniform(0.65, 0.85) * np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    pose = looking_at(eye, (0, 0, shape[..., 2].max() / 2), rng.normal(0, 0.05))
    table = [placed(box(1, 1, 0.001), 0, 0, -0.001)]
    frame = photograph([shape], rng, False, fixtures=table, paints=[paint], pose=pose, camera=camera, light=light)
    rows = np.flatnonzero((frame.objects == 1) & (frame.points @ pose[2, :3] + pose[2, 3] > _TABLE_CUT))
    up = pose[2, :3] + rng.normal(0, 0.01, 3)
    return Observation(frame.points[rows], frame.rgb.reshape(-1, 3)[rows], up=up / np.linalg.norm(up)), pose

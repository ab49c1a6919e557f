"""Simulated tables of known meshes, with their true poses. The settings of fitting are chosen on these."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.transform import Rotation

from pointuq_edge import Cloud
from pointuq_edge.evaluation.bop import BopFrame, TruePose
from pointuq_edge.geometry.rigid import shift_by
from pointuq_edge.simulation.paint import Light, Paint, plain, random_colour, random_paint
from pointuq_edge.simulation.solids import box
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed


def posed_scene(
    meshes: Mapping[int, Cloud], rng: np.random.Generator, count: int = 6, flawed: bool = False
) -> BopFrame:
    """Some of the meshes, at rest and close enough to hide each other, through a random camera and light."""
    numbers, poses, shapes, paints, taken = rng.choice(list(meshes), count, replace=False).tolist(), [], [], [], []
    for number in numbers:
        mesh, pose = meshes[number], at_rest(meshes[number].points, rng)
        footprint = (mesh.points @ pose[:3, :3].T + pose[:3, 3])[::10, :2]
        pose[:2, 3] += (place := _free_place(footprint, taken, rng))
        taken.append(footprint + place)
        vertices = (_flawed(mesh.points, rng) if flawed else mesh.points) @ pose[:3, :3].T + pose[:3, 3]
        poses.append(pose), shapes.append(vertices[mesh.faces])
        paints.append(random_paint(rng) if mesh.rgb is None else own_paint(vertices, shapes[-1], mesh.rgb, rng))

    tilt, focal = rng.uniform(0.3, 1.2), rng.choice([525, 615, 1000])
    view = looking_at(
        rng.uniform(0.7, 1.1) * np.array([0, -np.cos(tilt), np.sin(tilt)]), (0, 0, 0.04), rng.normal(0, 0.1)
    )
    camera = Camera(
        rng.choice(["kinect", "stereo", "time_of_flight"], p=(0.5, 0.4, 0.1)),
        (focal, focal, 319.5, 239.5),
        warp=rng.uniform(0, 0.003),
        faint=rng.uniform(0, 0.4),
        colour_shift=tuple(np.rint(rng.normal(0, focal / 250, 2)).astype(int)),
    )
    table, paints = [placed(box(1.4, 1.2, 0.02), 0, 0, -0.02)], [*paints, plain(random_colour(rng))]
    frame = photograph(
        shapes, rng, False, fixtures=table, paints=paints, pose=view, camera=camera, light=Light.random(rng)
    )
    masks = frame.objects.reshape(camera.shape) == np.arange(1, count + 1)[:, None, None]
    truths = map(TruePose, numbers, np.linalg.inv(view) @ poses, masks)
    return BopFrame(0, 0, frame.cloud(), [truth for truth in truths if truth.mask.sum() >= 300])


def reprinted(mesh: Cloud, rng: np.random.Generator) -> Cloud:
    """With its colours in other places. Makers change their labels, and a mesh's may have been put on askew."""
    places = (mesh.points - mesh.points.mean(axis=0)) / mesh.points.std(axis=0)
    return replace(mesh, rgb=mesh.rgb[KDTree(Rotation.random(random_state=rng).apply(places)).query(places)[1]])


def _flawed(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """No real thing, as a real camera measures it, is its mesh. These fit about as well as `realsense`'s objects do."""
    middle, size = points.mean(axis=0), np.ptp(points, axis=0).max()
    dents = np.sin(points @ rng.normal(0, 5 / size, (3, 8)) + rng.uniform(0, 2 * np.pi, 8)) @ rng.normal(0, 0.5, (8, 3))
    return middle + (points - middle) * rng.normal(0.985, 0.03, 3) + rng.uniform(0.0005, 0.004) * dents


def at_rest(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """It topples from a random side until its middle sinks no further. Half of all are first set on an axis."""
    middle = points.mean(axis=0)
    hull = points[ConvexHull(points).vertices] - middle
    down = (
        rng.normal(size=3)
        if rng.random() < 0.5
        else np.eye(3)[rng.choice(3, p=(0.15, 0.15, 0.7))] * rng.choice([-1, 1])
    )
    for step in np.geomspace(0.1, 0.003, 60):
        tries = down + step * np.vstack([np.zeros(3), rng.normal(size=(15, 3))])
        tries /= np.linalg.norm(tries, axis=1, keepdims=True)
        down = tries[(hull @ tries.T).max(axis=0).argmin()]
    pose = shift_by(np.array([0, 0, (hull @ down).max()]))
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)) * Rotation.align_vectors([0, 0, -1], down)[0]
    pose[:3, :3] = turn.as_matrix()
    return pose @ shift_by(-middle)


def _free_place(footprint: np.ndarray, taken: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Near the middle of the table, where a line parts it from each footprint that is there."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    sides, spread = np.array([np.cos(angles), np.sin(angles)]), 0.05
    lows, highs = (footprint @ sides).min(axis=0), [(other @ sides).max(axis=0) for other in taken]
    while True:
        place, spread = rng.normal(0, spread, 2), spread + 0.003
        if all((lows + place @ sides > high).any() for high in highs):
            return place


def own_paint(vertices: np.ndarray, triangles: np.ndarray, rgb: np.ndarray, rng: np.random.Generator) -> Paint:
    """A camera does not see a mesh's colours: its saturation, contrast and hue differ, and the print may too."""
    grey = rgb.mean(axis=1, keepdims=True)
    colours = (grey + rng.uniform(0.5, 1.3) * (rgb - grey)).clip(0, 255) / 255 * np.exp(rng.normal(0, 0.06, 3))
    reflectances, other, blend = colours ** rng.uniform(1.6, 2.8), random_paint(rng), 0.4 * rng.random() ** 2
    foot, tree = np.array([*triangles.reshape(-1, 3).mean(axis=0)[:2], vertices[:, 2].min()]), KDTree(vertices)
    return lambda places: (1 - blend) * reflectances[tree.query(places + foot)[1]] + blend * other(places)

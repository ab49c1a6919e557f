"""The table of the README's picture: things to teach, things of the base classes, and one stranger."""

import numpy as np
from PIL import Image, ImageFilter

from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.paint import Light, Paint, plain
from pointuq_edge.simulation.solids import box, solid
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

TAUGHT = ("teapot", "cola", "lemonade", "cereal")
LIGHT = Light((-0.45, -0.7, -0.55), ambient=0.45, gloss=0.15, gains=(1.08, 1.08, 1.08))
_SHADOW_PIXELS = 400  # for a metre of the table


def shown_alone(name: str, rng: np.random.Generator, count: int) -> list[Cloud]:
    """Frames of one of `TAUGHT`, from a camera that goes round it, with its mask and the camera's pose."""
    shape, paint, _ = things()[name]
    camera, shapes = Camera(intrinsics=(525, 525, 199.5, 149.5), shape=(300, 400)), [placed(shape, 0, 0)]
    turns = np.arange(count) * 2 * np.pi / count
    poses = (looking_at((-0.7 * np.sin(turn), -0.7 * np.cos(turn), 0.5), (0, 0, 0.08)) for turn in turns)
    frames = (photograph(shapes, rng, paints=[paint], pose=pose, camera=camera, light=LIGHT) for pose in poses)
    return [read_frame(f.cloud(), Reading(masks=f.objects.reshape(camera.shape), pose=f.pose)) for f in frames]


def laid_table(rng: np.random.Generator) -> Cloud:
    """One frame of everything. Its colour is rendered at twice the size and reduced, which smooths the edges."""
    laid = things().values()
    shapes = [placed(shape, x, y, 0.002, turn) for shape, _, (x, y, turn) in laid]
    fixtures, their_paints = furnished(shapes)
    paints = [*(paint for _, paint, _ in laid), *their_paints]
    pose = looking_at((0, -0.82, 0.56), (0, 0.03, 0.085))
    frame, large = (
        photograph(shapes, rng, False, fixtures=fixtures, paints=paints, pose=pose, camera=camera, light=LIGHT)
        for camera in (
            Camera(intrinsics=(800 * n, 800 * n, 440 * n - 0.5, 210 * n - 0.5), shape=(420 * n, 880 * n))
            for n in (1, 2)
        )
    )
    return frame._replace(rgb=np.asarray(Image.fromarray(large.rgb).reduce(2))).cloud()


def furnished(shapes: list[np.ndarray]) -> tuple[list[np.ndarray], list[Paint]]:
    """The table that these stand on and the wall behind it, and the paints of the two."""
    fixtures = [placed(box(2, 1.2, 0.02), 0, 0, -0.02), placed(box(4, 0.01, 2), 0, 0.6, -0.5)]
    return fixtures, [_shadowed_wood(shapes, fixtures[0]), plain((236, 240, 245))]


def things() -> dict[str, tuple[np.ndarray, Paint, tuple[float, float, float]]]:
    """Each one's triangles, its paint, and its x, y and turn on the table."""
    can, white = solid([0.028, 0.033, 0.033, 0.028], [0, 0.008, 0.108, 0.12]), (236, 234, 228)

    def everyday(name: str, seed: int) -> np.ndarray:
        return EVERYDAY_SHAPES[name](np.random.default_rng(seed))

    return {
        "teapot": (demo_objects.teapot(), plain((40, 90, 170)), (0.02, 0.24, 0.4)),
        "bottle": (1.3 * everyday("bottle", 3), _banded((40, 130, 120), white, 0.05, 0.12), (0.27, 0.22, 0)),
        "cola": (can, _banded((205, 30, 40), white, 0.05, 0.07), (-0.14, -0.05, 0)),
        "lemonade": (can, _banded((110, 185, 60), (245, 225, 70), 0.04, 0.08), (-0.005, -0.11, 0)),
        "cereal": (box(0.17, 0.06, 0.22), _banded((240, 160, 40), white, 0.12, 0.17), (-0.32, 0.21, 0.45)),
        "bowl": (everyday("bowl", 2) * (0.8, 0.8, 1.3), plain((90, 130, 200)), (-0.32, -0.07, 0)),
        "mug": (everyday("mug", 1), plain((225, 225, 232)), (0.15, -0.04, -0.4)),
        "stranger": (0.34 * demo_objects.stool(), plain((150, 90, 180)), (0.35, -0.08, 0.3)),
    }


def _banded(ground: tuple[int, ...], band: tuple[int, ...], bottom: float, top: float) -> Paint:
    return lambda points: np.where(
        (points[:, 2:] > bottom - 0.005) & (points[:, 2:] < top), plain(band)(points), plain(ground)(points)
    )


def _shadowed_wood(shapes: list[np.ndarray], table: np.ndarray) -> Paint:
    def pixels(places: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(((places + 1) * _SHADOW_PIXELS).astype(int).clip(0, 2 * _SHADOW_PIXELS - 1).T)

    surface = sample_surface(np.concatenate(shapes), 200_000)
    surface[:, :2] -= table.mean(axis=(0, 1))[:2]  # paint is measured from there
    covered = np.zeros((2 * _SHADOW_PIXELS,) * 2, np.uint8)
    covered[pixels(surface[:, :2] + surface[:, 2:] * (0.4, 0.15))] = 255
    shadow = np.asarray(Image.fromarray(covered).filter(ImageFilter.GaussianBlur(4))) / 255

    def paint(points: np.ndarray) -> np.ndarray:
        x, y, _ = points.T
        grain = 1 + 0.05 * np.sin(260 * y + 3 * np.sin(5 * x + 20 * y)) + 0.05 * np.sin(47 * y + np.sin(3 * x))
        return plain((200, 172, 138))(points) * (grain * (1 - 0.5 * shadow[pixels(points[:, :2])]))[:, None]

    return paint

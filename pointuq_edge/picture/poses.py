"""What a robot would act on: each fitted model's outline and axes, and the picks."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from pointuq_edge.geometry.rigid import moved
from pointuq_edge.picture.backdrop import Projection
from pointuq_edge.runtime.detection import Detection
from pointuq_edge.runtime.picking.picks import SUCTION

_FINER = 2  # lines are drawn so much larger and then reduced, which smooths them
_AXES = ((255, 60, 60), (50, 220, 70), (60, 130, 255))  # X, Y and Z, as in RViz
_WHITE, _TAUGHT, _SHADE = (255, 255, 255), (255, 225, 40), (20, 22, 26, 150)
_ANGLES = np.linspace(0, 2 * np.pi, 25)
_RING = 0.011 * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])
_STALK = np.array([[0, 0, 0], [0, 0, -0.035]])  # the way in
_DASHES = 9


def draw_poses(picture: Image.Image, detections: Sequence[Detection], project: Projection) -> None:
    """The axes of an ambiguous pose are dashed. Of the picks that can be used: the taught ones, and the best other."""
    layer = Image.new("RGBA", (_FINER * picture.width, _FINER * picture.height))
    pen, width = ImageDraw.Draw(layer), max(2, round(max(layer.size) / 360))

    def line(points: np.ndarray, colour: tuple[int, ...]) -> None:
        seen = project(points)
        if (seen[:, 2] > 0).all() and (np.abs(seen[:, :2]) < 4 * max(picture.size)).all():
            path = (_FINER * (seen[:, :2] + 0.5)).ravel().tolist()
            pen.line(path, _SHADE, width + 2, "curve")
            pen.line(path, colour, width, "curve")

    for each in detections:
        if each.location is None or (pose := each.pose) is None:
            continue
        model = each.location.model.main
        _outline(picture, project(moved(model.surface.points, pose)))
        for axis, colour in zip(np.eye(3), _AXES, strict=True):
            steps = np.linspace(0, 0.35 * model.diameter, _DASHES + 1)[:, None] * axis + model.centre
            for part in np.split(steps, (_DASHES + 1) // 2) if each.ambiguous else [steps]:
                line(moved(part, pose), colour)
    for each in detections:
        usable = [pick for pick in each.picks if pick.score > 0]
        for pick in (pick for pick in usable if pick.name != SUCTION or pick is usable[0]):
            for part in (_RING, _STALK):
                line(moved(part, pick.pose), _WHITE if pick.name == SUCTION else _TAUGHT)
    picture.paste(reduced := layer.reduce(_FINER), mask=reduced)


def _outline(picture: Image.Image, seen: np.ndarray) -> None:
    """Round the (N, 3) columns, rows and depths of a surface's points."""
    margin = 16  # what leaves the picture is not closed off at its edge
    is_near = (seen[:, :2] > -margin) & (seen[:, :2] < np.add(picture.size, margin))
    if len(pixels := np.rint(seen[is_near.all(axis=1) & (seen[:, 2] > 0), :2]).astype(int)) < 3:
        return
    gap = int(np.clip(1 + 1.5 * np.sqrt(np.ptp(pixels, axis=0).prod() / len(pixels)), 2, margin / 2))
    corner = pixels.min(axis=0) - 2 * margin
    dots = np.zeros(pixels.max(axis=0)[::-1] - corner[::-1] + 2 * margin, np.uint8)
    dots[tuple((pixels - corner).T[::-1])] = 255
    # Closing the gaps between the dots leaves the silhouette.
    box = ImageFilter.BoxBlur(gap)
    grown = Image.fromarray(dots).filter(box).point(lambda value: 255 * (value > 0))
    shape = grown.filter(box).point(lambda value: 255 * (value == 255)).filter(ImageFilter.GaussianBlur(1.3))
    picture.paste(_WHITE, tuple(corner.tolist()), shape.point(lambda value: max(0, 255 - abs(value - 128) ** 2 // 24)))

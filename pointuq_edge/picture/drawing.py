"""Masks, poses and labels go on top of the backdrop."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.picture.backdrop import backdrop_of
from pointuq_edge.picture.labels import Labels
from pointuq_edge.picture.poses import draw_poses
from pointuq_edge.runtime.detection import Detection
from pointuq_edge.runtime.names import shown_label

_TINT = 0.12  # faint, so that the object's own colours still show


def draw(frame: Cloud, detections: Sequence[Detection]) -> np.ndarray:
    """(H, W, 3) uint8 RGB. Each object has its place in the list from 1, or its track's id after a #, and its name.

    A camera's frame is drawn on its own colour or depth image. Any other cloud is drawn as points, with boxes.
    """
    detections = [each.original or each for each in detections]
    backdrop = backdrop_of(frame, detections)
    numbers = np.zeros(len(frame.points) + 1, np.int32)  # the last is for pixels that show no row
    for number, detection in enumerate(detections, 1):
        numbers[detection.indices] = number
    masks = numbers[backdrop.rows]
    colours = [colour_of(each.track_id or number) for number, each in enumerate(detections, 1)]
    picture = Image.fromarray(_tinted(backdrop.pixels, masks, colours))

    draw_poses(picture, detections, backdrop.project)
    pen = ImageDraw.Draw(picture)
    for edges, colour in zip(backdrop.box_edges, colours, strict=False):
        for edge in edges:
            pen.line(edge.ravel().tolist(), colour)
    labels, shown = Labels(pen, picture.size), np.flatnonzero(masks)
    for number, (detection, colour) in enumerate(zip(detections, colours, strict=True), 1):
        rows, columns = np.divmod(shown[masks.ravel()[shown] == number], picture.width)
        if len(rows):
            tag = number if detection.track_id is None else f"#{detection.track_id}"
            labels.write(f"{tag} {shown_label(detection.prediction.label)}", (columns.mean(), rows[0]), colour)
    return np.array(picture)


def colour_of(number: int) -> tuple[int, int, int]:
    """The RGB, from 0 to 255, of a track's id or of an object's number. Near numbers get distant hues."""
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb(0.618034 * number % 1, 0.55, 1))
    return red, green, blue


def _tinted(pixels: np.ndarray, masks: np.ndarray, colours: list[tuple[int, int, int]]) -> np.ndarray:
    palette, tinted = np.array([(0, 0, 0), *colours], np.float32), pixels.copy()
    inside = masks > 0
    tinted[inside] = (1 - _TINT) * pixels[inside] + _TINT * palette[masks[inside]]
    # Closing the pinholes of the depth image first leaves one outline, and not one round each of them.
    closed = _spread(np.minimum, _spread(np.maximum, masks))
    grown = _spread(np.maximum, closed)
    outline = grown != _spread(np.minimum, closed)
    tinted[outline] = palette[grown[outline]]
    return tinted


def _spread(pick: np.ufunc, image: np.ndarray) -> np.ndarray:
    """The least or the greatest of each 3 × 3 pixels."""
    padded = np.pad(image, 1, "edge")
    rows = pick(pick(padded[:-2], padded[2:]), padded[1:-1])
    return pick(pick(rows[:, :-2], rows[:, 2:]), rows[:, 1:-1])

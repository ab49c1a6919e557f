"""The latest answer as a browser draws it. It is drawn only when one asks, and once for all of them."""

import time

import numpy as np
from pydantic import BaseModel, Field

from pointuq_edge.config.serving import SERVING
from pointuq_edge.geometry.rigid import moved
from pointuq_edge.picture.backdrop import Backdrop, Projection, backdrop_of, is_picture
from pointuq_edge.runtime.detection import Detection
from pointuq_edge.runtime.picking.picks import SUCTION
from pointuq_edge.web.api.records import Remark
from pointuq_edge.web.images import as_data_url
from pointuq_edge.web.station import Answer, Station

Pixel = tuple[float, float]
_AXES = 0.3 * np.eye(4, 3, -1)  # their origin and their tips, in diameters of the model


class Outline(BaseModel):
    """One object in the picture. Places are columns and rows."""

    track_id: int | None
    label: str | None
    like: str | None
    confidence: float
    runs: list[int] = Field(description="Its mask: where each run of its pixels starts and ends, counted row by row.")
    axes: list[Pixel] | None = Field(description="With a pose: the object's middle, and the tips of X, Y and Z.")
    ambiguous: bool
    picks: list[Pixel] = Field(description="Those that were taught, and can be used where it stands.")


class Picture(BaseModel):
    number: int
    width: int
    height: int
    image: str = Field(description="A JPEG, as a data URL.")
    is_camera_image: bool = Field(description="If not, it is a drawing of points, on which no region can be marked.")
    objects: list[Outline]
    remarks: list[Remark]


class View:
    """For the event loop's thread alone."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self._picture: Picture | None = None
        self._drawn_time = -np.inf
        self._viewpoint: Projection | None = None  # from which bare points are drawn

    def picture(self) -> Picture | None:
        answer, now = self._station.latest, time.monotonic()
        is_due = now - self._drawn_time >= SERVING.picture_seconds
        if answer is not None and is_due and (self._picture is None or self._picture.number != answer.number):
            self._picture, self._drawn_time = self._draw(answer), now
        return self._picture

    def _draw(self, answer: Answer) -> Picture:
        frame, found = answer.frame, answer.found
        backdrop = backdrop_of(frame, found, self._viewpoint)
        if is_picture(frame):
            masks = [_pixels_in_image(each, backdrop.pixels.shape[1]) for each in found]
        else:
            masks = [np.flatnonzero(np.isin(backdrop.rows, each.indices, kind="table")) for each in found]
            self._viewpoint = backdrop.project if found else self._viewpoint  # or the picture would jump about
        height, width, _ = backdrop.pixels.shape
        return Picture(
            number=answer.number,
            width=width,
            height=height,
            image=as_data_url(backdrop.pixels),
            is_camera_image=is_picture(frame),
            objects=[_outline(each, mask, backdrop) for each, mask in zip(found, masks, strict=True) if len(mask)],
            remarks=Remark.all_of(found.remarks),
        )


def _pixels_in_image(detection: Detection, width: int) -> np.ndarray:
    """In order. The crop's mask has those without depth too."""
    crop, window = detection.observation.crop, detection.observation.window
    if crop is None or window is None:
        return np.sort(detection.indices)
    rows, columns = np.nonzero(crop.mask)
    return (rows + window.top) * width + columns + window.left


def _outline(detection: Detection, pixels: np.ndarray, backdrop: Backdrop) -> Outline:
    def drawn(points: np.ndarray) -> list[Pixel]:
        return np.nan_to_num(backdrop.project(points)[:, :2]).round(1).tolist()

    prediction, breaks, axes = detection.prediction, np.flatnonzero(np.diff(pixels) > 1), None
    if (location := detection.location) is not None:
        model = location.model.main
        axes = drawn(moved(model.centre + model.diameter * _AXES, location.pose))  # its origin may lie far from it
    picks = detection.picks if detection.taught_picks else []  # they are worked out only when asked for
    starts, ends = pixels[np.append(0, breaks + 1)], pixels[np.append(breaks, -1)] + 1
    return Outline(
        track_id=detection.track_id,
        label=prediction.label,
        like=prediction.like,
        confidence=prediction.confidence,
        runs=np.column_stack([starts, ends]).ravel().tolist(),
        axes=axes,
        ambiguous=detection.ambiguous,
        picks=drawn(np.reshape([each.pose[:3, 3] for each in picks if each.score and each.name != SUCTION], (-1, 3))),
    )

"""One object as a camera saw it. This record travels from the segmenter, through the model, to the store."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.inputs.surfaces import refuse_if_flat
from pointuq_edge.inputs.units import without_far_points

# An image model does better with a little of the surroundings, as a share of the object's longer side.
_MARGIN = 0.1


class Window(NamedTuple):
    """A rectangle of a camera's image, in pixels."""

    top: int
    left: int
    height: int
    width: int


class ImageCrop(NamedTuple):
    pixels: np.ndarray  # (h, w, 3) uint8 RGB
    mask: np.ndarray  # (h, w) booleans: the object's pixels, with those that have no depth


@dataclass(frozen=True, eq=False)
class Observation:
    points: np.ndarray  # (N, 3) float64, in metres and in the camera's frame
    rgb: np.ndarray | None = None  # (N, 3) uint8
    crop: ImageCrop | None = None  # if it was cut from a colour image
    _: KW_ONLY
    window: Window | None = None  # where the crop lay in that image. A stored crop may have been scaled down since
    camera: Intrinsics | None = None
    pose: np.ndarray | None = None  # (4, 4) from the camera to a fixed frame with Z up
    up: np.ndarray | None = None  # (3,) the normal of what it stands on, or the caller's `up`
    mesh: Cloud | None = None  # that the points were spread over, in their frame
    indices: np.ndarray | None = None  # (N,) its rows in the frame, if it was cut from one
    mask_id: int | None = None  # which of the caller's masks it came from
    stamp: float | None = None
    source: str = ""  # how messages and the store refer to it
    as_given: np.ndarray | None = None  # the points before far ones were dropped, if any were. Its id comes from these

    @staticmethod
    def cut_from(
        frame: Frame, rows: np.ndarray, pixels: np.ndarray | None, up: np.ndarray | None, mask_id: int | None = None
    ) -> "Observation":
        """The object at these rows. In an organised frame, `pixels` may add those of it that have no depth."""
        return Observation(
            *_native.gather_rows(frame.points, frame.rgb, rows),
            up=up if frame.up is None else frame.up,
            indices=rows,
            mask_id=mask_id,
            **_seen_in(frame, rows if pixels is None else pixels),
        )

    @staticmethod
    def whole(frame: Frame) -> "Observation":
        """All of a frame's workspace as one object. If it is an image, the pixels that have depth are the object's."""
        given, mesh = frame.points, frame.mesh
        if mesh is not None:
            refuse_if_flat(frame)
        if frame.workspace.is_bounded:
            given, mesh = np.where(frame.workspace.holds(given)[:, None], given, np.nan), None
        points = without_far_points(frame.source, given)
        pixels = None if frame.shape is None else np.flatnonzero(is_return(points))
        as_given = None if points is given else given
        return Observation(points, frame.rgb, up=frame.up, mesh=mesh, as_given=as_given, **_seen_in(frame, pixels))

    def covers(self, column: int, row: int, width: int) -> bool:
        """Whether this pixel of the frame that it was cut from, which is `width` wide, shows it."""
        if self.crop is None or self.window is None:
            return self.indices is not None and row * width + column in self.indices
        down, across = row - self.window.top, column - self.window.left
        return 0 <= down < self.window.height and 0 <= across < self.window.width and bool(self.crop.mask[down, across])

    def only_returns(self) -> "Observation":
        """Without the rows that hold no return. One that was cut from a frame has none."""
        if self.indices is not None or (kept := is_return(self.points)).all():
            return self
        rows = np.flatnonzero(kept)
        return replace(self, points=self.points[rows], rgb=None if self.rgb is None else self.rgb[rows], indices=rows)

    def without_colour(self) -> "Observation":
        mesh = self.mesh and replace(self.mesh, rgb=None, texture=None)
        return replace(self, rgb=None, crop=None, window=None, mesh=mesh)


def _seen_in(frame: Frame, pixels: np.ndarray | None) -> dict:
    """The fields that an observation takes from its frame. Its `pixels` are numbered row by row."""
    fields = {"camera": frame.camera, "pose": frame.pose, "stamp": frame.stamp, "source": frame.source}
    if frame.rgb is None or frame.shape is None or pixels is None or not len(pixels):
        return fields
    mask, top, left = _native.silhouette(pixels, *frame.shape, _MARGIN)
    part = frame.rgb.reshape(*frame.shape, 3)[top : top + len(mask), left : left + mask.shape[1]].copy()
    return fields | {"crop": ImageCrop(part, mask.view(bool)), "window": Window(top, left, *mask.shape)}

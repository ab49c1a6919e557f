"""Points in metres, with whatever else the sensor said of them."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, public
from pointuq_edge.inputs.arrays import as_array, points_and_colours
from pointuq_edge.inputs.colours import eight_bit
from pointuq_edge.inputs.depth import as_depth, back_project, check_is_z
from pointuq_edge.inputs.intrinsics import as_intrinsics
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.registration import ALIGN_ADVICE, warn_if_unregistered
from pointuq_edge.inputs.textures import Texture
from pointuq_edge.remarks import Remark, collect_remarks


@dataclass(frozen=True, eq=False, repr=False)
class Cloud:
    """A scan or a whole frame: (N, 3) or (H, W, 3) `points` in metres, and uint8 `rgb` of the same shape.

    Both are kept as (N, 3), row by row, and arrays that are so already are not copied. A row that is NaN had no
    return, and may still have a colour. `points` may also be a tensor, records, or an array with more channels.
    """

    points: np.ndarray
    rgb: np.ndarray | None = None
    _: KW_ONLY
    shape: tuple[int, int] | None = None  # the height and width of an organised cloud
    camera: Intrinsics | None = None  # of the depth image that it came from
    faces: np.ndarray | None = None  # (T, 3) rows of `points`, for a mesh
    texture: Texture | None = None  # of a mesh whose vertices have no colours
    mesh: "Cloud | None" = None  # the mesh that these points were spread over
    stamp: float | None = None  # a message's time, in seconds
    frame_id: str | None = None  # a message's frame
    remarks: tuple[Remark, ...] = ()  # on reading it

    def __post_init__(self) -> None:
        points, rgb = points_and_colours(as_array(self.points))
        count = points.size // 3
        shape = points.shape[:2] if points.ndim == 3 else self.shape
        if shape is not None and shape[0] * shape[1] != count:
            raise ScanError(f"its {count} points do not fill {shape[1]}×{shape[0]} pixels. Give one for each.")
        shape = shape if shape is not None and min(shape) > 1 else None
        if self.rgb is not None:
            rgb = _checked_colours(self.rgb, count, shape)
            shape = rgb.shape[:2] if rgb.ndim == 3 and min(rgb.shape[:2]) > 1 else shape
        with np.errstate(invalid="ignore"):  # a signalling NaN is no return, like any other
            object.__setattr__(self, "points", np.ascontiguousarray(points, np.float64).reshape(-1, 3))
        object.__setattr__(self, "rgb", None if rgb is None else np.ascontiguousarray(rgb).reshape(-1, 3))
        object.__setattr__(self, "shape", shape)

    @staticmethod
    @partial(public, more=("depth_kind", "clip_planes", "rectified"))
    def from_depth(
        depth: Any, intrinsics: Any, rgb: Any = None, depth_scale: float | None = None, **keywords: Any
    ) -> "Cloud":
        """An (H, W) depth image, with (H, W, 3) uint8 `rgb` that is registered to it.

        `intrinsics` is (fx, fy, cx, cy), a camera matrix, a CameraInfo or a calibration file. `depth_scale` is metres
        per step. Without it, and unless the calibration states one, integers are millimetres and floats are metres.
        """
        with collect_remarks() as remarks:
            image = as_depth(depth)
            frame = depth_cloud(image, Reading(intrinsics=intrinsics, depth_scale=depth_scale, **keywords), rgb)
            if frame.rgb is not None:
                # Whole steps are far quicker to read than the points, and have no marks such as -1.
                z = image if image.dtype == np.uint16 else frame.points[:, 2].reshape(image.shape)
                warn_if_unregistered(z, frame.rgb.reshape(*image.shape, 3))
        return replace(frame, remarks=tuple(remarks)) if remarks else frame

    def __repr__(self) -> str:
        size = f"{len(self.points)} points" if self.shape is None else f"{self.shape[1]}x{self.shape[0]} pixels"
        return f"<Cloud of {size}, {'without' if self.rgb is None else 'with'} colour>"


def depth_cloud(depth: np.ndarray, reading: Reading, rgb: Any = None, is_file: bool = False) -> Cloud:
    """Of an (H, W) image. Whole steps in memory come from a camera, and are spared the check that they are z."""
    camera = as_intrinsics(reading.intrinsics, depth.shape, rectified=bool(reading.rectified))
    points = back_project(depth, camera, reading)
    is_stated = reading.depth_kind or reading.clip_planes is not None
    if (is_file or depth.dtype.kind == "f") and not (is_stated or camera.distortion):
        check_is_z(points)
    return Cloud(points, rgb, camera=camera)


def _checked_colours(given: Any, count: int, shape: tuple[int, int] | None) -> np.ndarray:
    rgb = as_array(given)
    if rgb.ndim in (2, 3) and rgb.shape[0] == 3 and rgb.shape[-1] != 3:  # as PyTorch keeps images
        rgb = np.moveaxis(rgb, 0, -1)
    if rgb.dtype.kind not in "fiu" or rgb.ndim not in (2, 3) or rgb.shape[-1] != 3:
        order = " Of BGRA, give image[..., 2::-1], and of RGBA, image[..., :3]." if rgb.shape[-1:] == (4,) else ""
        raise ScanError(
            f"its rgb has shape {rgb.shape} and type {rgb.dtype}. Give uint8 red, green and blue for each point.{order}"
        )
    if shape is not None and rgb.ndim == 3 and rgb.shape[:2] != shape:
        raise ScanError(
            f"its colour image is {rgb.shape[1]}×{rgb.shape[0]} and its depth {shape[1]}×{shape[0]}, so they are not "
            f"registered. {ALIGN_ADVICE}."
        )
    if rgb.size != 3 * count:
        raise ScanError(f"its rgb has {rgb.size // 3} colours for {count} points. Give one for each.")
    brightest = 65535 if rgb.dtype == np.uint16 else 255
    if rgb.dtype != np.uint8 and ((rgb < 0) | (rgb > brightest)).any():
        raise ScanError(f"its rgb runs from {np.nanmin(rgb):g} to {np.nanmax(rgb):g}. Give 0 to 255, or 0.0 to 1.0.")
    return eight_bit(rgb)

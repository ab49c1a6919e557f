"""A depth image becomes an organised cloud in the camera's optical frame: X right, Y down, Z forward."""

from numbers import Real
from typing import Any

import numpy as np

from pointuq_edge import _native
from pointuq_edge.errors import PointUQError, ScanError
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.intrinsics import Intrinsics
from pointuq_edge.remarks import warn

# As a share of the image's side. Lenses sit within half of this, and 640 wide taken for 848 is off by 0.12.
_FARTHEST_CENTRE = 0.1
_NEAREST_DEPTH = 0.05  # metres. No depth camera sees most of its image nearer
_READ_AS = {"uint16": np.uint16, "float16": np.float32, "float32": np.float32}  # and all else as float64


def as_depth(given: Any) -> np.ndarray:
    """The (H, W) image, from that or from (H, W, 1) or (1, H, W)."""
    array = as_array(given)
    depth = array.squeeze() if array.ndim > 2 else array
    if depth.ndim != 2 or depth.dtype.kind not in "fiu" or depth.itemsize < 2 or not depth.size:
        raise ScanError(
            f"it has shape {array.shape} and type {array.dtype}. Give an (H, W) depth image of 16 bits or of floats."
        )
    return depth


def check_depth_scale(scale: Any) -> None:
    if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) <= 1):
        raise PointUQError(f"the depth scale is {scale!r}. Give metres per step: 0.001 for millimetres.")


def back_project(depth: np.ndarray, camera: Intrinsics, scale: float | None) -> np.ndarray:
    """The (H, W, 3) points of an (H, W) image, in metres, and NaN where there is no return.

    `scale` is metres per step. None is the camera's own, or else as in ROS: integers are millimetres, floats metres.
    """
    check_depth_scale(scale)
    height, width = depth.shape
    _check_fit(camera, height, width)
    scale = float(scale or _implied_scale(depth, camera))
    depth = np.require(depth, _READ_AS.get(depth.dtype.name, np.float64), ["C", "A"])
    across, down = (np.arange(width) - camera.cx) / camera.fx, (np.arange(height) - camera.cy) / camera.fy
    _native.back_project(depth, scale, across, down, points := np.empty((height, width, 3)))
    return points


def _implied_scale(depth: np.ndarray, camera: Intrinsics) -> float:
    if depth.dtype.kind != "f":
        return camera.depth_scale or 0.001
    # One calibration serves the camera's raw steps, and floats that a program has already turned into metres.
    some = depth[::4, ::4].astype(np.float64)
    if camera.depth_scale and len(returns := some[(some > 0) & (some != 65535) & (some < np.inf)]):
        return camera.depth_scale if np.median(returns) * camera.depth_scale > _NEAREST_DEPTH else 1.0
    return 1.0


def _check_fit(camera: Intrinsics, height: int, width: int) -> None:
    off_centre = max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5))
    if camera.shape == (height, width) or (camera.shape is None and off_centre <= _FARTHEST_CENTRE):
        return
    centre = f"their centre is at ({camera.cx:g}, {camera.cy:g})"
    if camera.shape is not None or off_centre > 0.5:
        evidence = centre if camera.shape is None else f"they are for {camera.shape[1]}×{camera.shape[0]}"
        raise ScanError(
            f"the intrinsics are not those of a {width}×{height} image: {evidence}. Give the depth stream's own."
        )
    warn(
        "intrinsics-resolution",
        f"the intrinsics may be those of another resolution: {centre}, in a {width}×{height} image. "
        "Unless the image was cropped, sizes will be wrong. Give the depth stream's own",
    )

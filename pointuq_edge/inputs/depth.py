"""A depth image becomes points in the camera's optical frame: X right, Y down, Z forward."""

from typing import Any

import numpy as np

from pointuq_edge import _native
from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import as_array
from pointuq_edge.inputs.lens import Intrinsics, pixel_rays
from pointuq_edge.inputs.options import Reading
from pointuq_edge.remarks import warn

# As a share of the image's side. Lenses sit within half of this, and 640 wide taken for 848 is off by 0.12.
_FARTHEST_CENTRE = 0.1
_NEAREST_DEPTH = 0.05  # metres. No depth camera sees most of its image nearer
_READ_AS = {"H": np.uint16, "e": np.float32, "f": np.float32}  # and all else as float64
# Of the vote against z, which is about zero or less on cameras' frames. A buffer has no noise, so its vote is clearer.
_DECISIVE_FOR_RAY, _DECISIVE_FOR_BUFFER = 0.02, 0.1
_UNLESS_Z = "If it is z after all, pass --depth-kind z."


def as_depth(given: Any) -> np.ndarray:
    """The (H, W) image, from that or from (H, W, 1) or (1, H, W)."""
    array = as_array(given)
    depth = array.squeeze() if array.ndim > 2 else array
    if depth.ndim != 2 or depth.dtype.kind not in "fiu" or depth.itemsize < 2 or not depth.size:
        raise ScanError(
            f"it has shape {array.shape} and type {array.dtype}. Give an (H, W) depth image of 16 bits or of floats."
        )
    return depth


def back_project(depth: np.ndarray, camera: Intrinsics, reading: Reading) -> np.ndarray:
    """The (H, W, 3) points of an (H, W) image, in metres, and NaN where there is no return."""
    height, width = depth.shape
    _check_fit(camera, height, width)
    if reading.clip_planes is not None:
        depth = _from_buffer(depth, *reading.clip_planes)
    scale = float(reading.stated_depth_scale or _implied_scale(depth, camera))
    depth = np.ascontiguousarray(depth, _READ_AS.get(depth.dtype.char, np.float64))
    depth, points = depth if depth.flags.aligned else depth.copy(), np.empty((height, width, 3))
    if camera.distortion or reading.depth_kind == "ray":
        _native.back_project_rays(depth, scale, pixel_rays(camera, height, width, reading.depth_kind == "ray"), points)
    else:
        across, down = (np.arange(width) - camera.cx) / camera.fx, (np.arange(height) - camera.cy) / camera.fy
        _native.back_project(depth, scale, across, down, points)
    return points


def check_is_z(points: np.ndarray) -> None:
    """Refuses the (H, W, 3) points of a pinhole if their own geometry shows that the image held something else."""
    for_ray, for_buffer = _native.votes_against_z(points)
    if for_ray > _DECISIVE_FOR_RAY:
        raise ScanError(
            "its flat surfaces bulge, as they do when each pixel holds the length of its ray and not z. "
            f"Pass --depth-kind ray. {_UNLESS_Z}"
        )
    z = points[:: len(points) // 24 + 1, :: points.shape[1] // 32 + 1, 2]
    if not (z > 1).any() and (for_buffer > _DECISIVE_FOR_BUFFER or _is_squeezed_below_one(z)):
        raise ScanError(
            "its values end at 1 and crowd below it, as those of an OpenGL depth buffer do. "
            f"Pass the renderer's --clip-planes NEAR,FAR. {_UNLESS_Z}"
        )


def _is_squeezed_below_one(z: np.ndarray) -> bool:
    """A buffer has 1 where nothing was drawn, and a whole room within a few hundredths of that."""
    drawn = z[z < 1]
    if len(drawn) < z.size / 2:
        return False
    # A camera that looks straight down at a table is as narrow in range, but measures in whole steps.
    is_stepless = len(np.unique(drawn[np.abs(drawn - drawn.round(4)) > 1e-6])) > 10
    return bool(drawn.min() > (0.5 if (z == 1).any() else 0.95) and is_stepless)


def _from_buffer(buffer: np.ndarray, near: float, far: float) -> np.ndarray:
    if buffer.dtype.kind != "f" or (buffer > 1).any():
        raise ScanError("it is not an OpenGL depth buffer, which has floats from 0 to 1. Leave out --clip-planes.")
    shares = np.where((buffer > 0) & (buffer < 1), buffer, np.nan).astype(np.float64)
    return near * far / (far - (far - near) * shares)


def _implied_scale(depth: np.ndarray, camera: Intrinsics) -> float:
    """The camera's own, or else as in ROS: integers are millimetres, and floats metres."""
    if depth.dtype.kind != "f":
        return camera.depth_scale or 0.001
    # One calibration serves the camera's raw steps, and floats that a program has already turned into metres.
    some = depth[::4, ::4]
    if camera.depth_scale and len(returns := some[(some > 0) & (some < 65535)]):
        return camera.depth_scale if float(np.median(returns)) * camera.depth_scale > _NEAREST_DEPTH else 1.0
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

"""A camera's parameters, and the ray that each of its pixels sees."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

_ANGLES = np.radians(np.linspace(0.001, 85, 8192))  # from the axis, at which a lens's distortion is tabulated


class Intrinsics(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    shape: tuple[int, int] | None = None  # the image's height and width, if stated
    depth_scale: float | None = None  # metres per step, if stated
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6, or a fisheye's k1 to k4
    fisheye: bool = False

    def project(self, points: np.ndarray) -> np.ndarray:
        """The (..., 2) columns and rows at which the camera sees these (..., 3) points of its own frame."""
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        if self.distortion:
            stretch, (right, down) = _stretch(self, np.hypot(x, y).clip(1e-9)), _decentring(self, x, y)
            x, y = x * stretch + right, y * stretch + down
        return np.stack([self.fx * x + self.cx, self.fy * y + self.cy], axis=-1)


@lru_cache(maxsize=4)
def pixel_rays(camera: Intrinsics, height: int, width: int, unit_length: bool) -> np.ndarray:
    """(H, W, 3), with z = 1 or of length 1. NaN in the corners that the lens's model does not reach."""
    seen_x, seen_y = np.meshgrid(
        (np.arange(width) - camera.cx) / camera.fx, (np.arange(height) - camera.cy) / camera.fy
    )
    x, y = seen_x, seen_y
    if camera.distortion:
        # Iterating on the radius diverges for a wide lens, so it is looked up, as far out as it still grows.
        stretch = _stretch(camera, np.tan(_ANGLES))
        radii = stretch * np.tan(_ANGLES)
        grows = np.logical_and.accumulate(np.diff(radii, prepend=0) > 0)
        x = y = np.zeros_like(x)
        for _ in range(3):
            right, down = _decentring(camera, x, y)
            x, y = seen_x - right, seen_y - down
            shrink = np.interp(np.hypot(x, y), radii[grows], 1 / stretch[grows], right=np.nan)
            x, y = x * shrink, y * shrink
    rays = np.dstack([x, y, np.where(np.isnan(x), np.nan, 1)])
    return rays / np.linalg.norm(rays, axis=2, keepdims=True) if unit_length else rays


def _stretch(camera: Intrinsics, radius: np.ndarray) -> np.ndarray:
    """By what factor the lens moves a ray of this slope outwards."""
    if camera.fisheye:
        angle = np.arctan(radius)
        return angle * np.polyval([*camera.distortion[::-1], 1], angle**2) / radius
    k1, k2, _, _, k3, k4, k5, k6 = camera.distortion
    return np.polyval([k3, k2, k1, 1], radius**2) / np.polyval([k6, k5, k4, 1], radius**2)


def _decentring(camera: Intrinsics, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    p1, p2 = (0.0, 0.0) if camera.fisheye else camera.distortion[2:4]
    return 2 * p1 * x * y + p2 * (3 * x * x + y * y), 2 * p2 * x * y + p1 * (x * x + 3 * y * y)

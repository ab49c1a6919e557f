"""A small picture of one scan, so that a wrong one stands out."""

import numpy as np

from pointuq_edge.geometry.rendering import camera_axes, draw_points
from pointuq_edge.inputs.observation import Observation


def thumbnail(seen: Observation, side: int, surroundings: float = 0.25) -> np.ndarray:
    """(H, W, 3) uint8: its crop, with that much of its `surroundings`, or else its points in `side` pixels square."""
    if seen.crop is not None:
        pixels, mask = seen.crop
        return np.where(mask[..., None], pixels, 255 - surroundings * (255 - pixels)).astype(np.uint8)
    centre = seen.points.mean(axis=0)
    if np.linalg.norm(centre) < length_of(seen.points):  # a model, about its own origin with Z up
        return draw_points(seen.points, camera_axes(np.array([1, 1, -0.8]), np.array([0, 0, 1.0])), side, seen.rgb)
    # From where the sensor stood. A camera's optical frame has Z forward and Y down.
    up = np.array([0, -1.0, 0] if np.argmax(np.abs(centre)) == 2 else [0, 0, 1.0])
    return draw_points(seen.points, camera_axes(centre, up), side, seen.rgb)


def length_of(points: np.ndarray) -> float:
    """Along the principal axis, without outliers."""
    centred = points - points.mean(axis=0)
    return float(np.ptp(np.quantile(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], [0.005, 0.995])))

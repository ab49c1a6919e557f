"""What an image model is shown of an object: photos, which have its colours, and drawings of its bare shape."""

import numpy as np

from pointuq_edge.geometry.alignment import principal_axes
from pointuq_edge.geometry.cleaning import usable_rows
from pointuq_edge.geometry.rendering import camera_axes, draw_points
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.runtime.model.colour import has_colour

VERSION = 1  # part of the cache's key: raise it whenever a picture would change
_MOST_POINTS = 4096
_OUTLIER = 1.5  # times the radius that holds 95% of the points; one stray point would shrink the whole drawing
_SURROUNDINGS = (
    0.4  # the contrast left round an object: a cut-out hides its outline's errors badly, and clutter misleads
)
_SENSOR_DISTANCE = 2.0  # in radii. An origin that is nearer is the object's own, and not where a sensor stood
_VIEWPOINTS = np.radians([(35, 25), (125, 35), (215, 15)])  # azimuth and elevation, for a shape with no sensor


def photos_of(seen: Observation, side: int, upright: bool) -> list[np.ndarray]:
    """(side, side, 3) uint8 each: its part of the colour image, else its points drawn in colour, else none."""
    if not has_colour(seen):
        return []
    if seen.crop is not None:
        return [_framed(seen.crop, side)]
    return [] if seen.rgb is None else _drawn(seen.points, seen.rgb, side, upright)


def drawings_of(seen: Observation, side: int, upright: bool) -> list[np.ndarray]:
    """One from where the sensor stood, or three from all round. If `upright`, it is a whole shape with Z up."""
    return _drawn(seen.points, None, side, upright)


def _framed(crop: ImageCrop, side: int) -> np.ndarray:
    """The crop in the middle of a square, with its surroundings faded into their median colour."""
    from PIL import Image, ImageFilter

    ground = np.median(crop.pixels.reshape(-1, 3) if crop.mask.all() else crop.pixels[~crop.mask], axis=0)
    grown = Image.fromarray(crop.mask * np.uint8(255)).filter(ImageFilter.MaxFilter(3)).filter(ImageFilter.BoxBlur(1))
    kept = _SURROUNDINGS + (1 - _SURROUNDINGS) * np.asarray(grown)[..., None] / 255
    faded = Image.fromarray((kept * crop.pixels + (1 - kept) * ground).astype(np.uint8))
    width, height = (max(1, round(side * length / max(faded.size))) for length in faded.size)
    square = Image.new("RGB", (side, side), tuple(ground.astype(int).tolist()))
    square.paste(faded.resize((width, height), Image.Resampling.BICUBIC), ((side - width) // 2, (side - height) // 2))
    return np.asarray(square)


def _drawn(scan: np.ndarray, rgb: np.ndarray | None, side: int, upright: bool) -> list[np.ndarray]:
    rows = usable_rows(scan, _MOST_POINTS)
    middle = scan[rows].mean(axis=0)
    radii = np.linalg.norm(scan[rows] - middle, axis=1)
    radius = float(np.quantile(radii, 0.95))
    rows = rows[radii <= _OUTLIER * radius]
    points, colours = scan[rows] - middle, None if rgb is None else rgb[rows]
    if upright:
        cameras = _cameras_round(np.eye(3))
    elif np.linalg.norm(middle) > _SENSOR_DISTANCE * radius:
        is_optical = middle[2] > np.abs(middle[:2]).max()  # a camera looks along Z with Y down; a LiDAR has Z up
        cameras = [camera_axes(middle, np.array([0, -1, 0] if is_optical else [0, 0, 1]))]
    else:
        cameras = _cameras_round(principal_axes(points)[0][:, ::-1])
    return [draw_points(points, axes, side, colours) for axes in cameras]


def _cameras_round(frame: np.ndarray) -> list[np.ndarray]:
    """The frame's columns are its axes, with up last."""
    azimuth, elevation = _VIEWPOINTS.T
    places = np.column_stack(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )
    return [camera_axes(-frame @ place, frame[:, 2]) for place in places]

"""Objects from the user's own masks. Those of SAM or YOLO bleed, so each is cleaned against what surrounds it."""

from collections.abc import Iterator

import numpy as np

from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.cleaning import MIN_POINTS, has_enough_points, is_return
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import note
from pointuq_edge.segment.background import find_background
from pointuq_edge.segment.contract import Scene, without_black_image


def segment_by_masks(frame: Frame, config: Segmenting) -> Scene:
    """An object for each of the frame's masks that has enough points."""
    frame = without_black_image(frame)
    assert frame.masks is not None
    supports = find_background(frame, config).supports
    objects, sparse = [], []
    for number, mask in _numbered(frame.masks):
        objects.append(cut_by_mask(frame, mask, supports, config, number))
        if not has_enough_points(objects[-1].points):
            sparse.append(number)
    if sparse:
        note("mask-skipped", f"skipped mask {', '.join(map(str, sparse))}, with under {MIN_POINTS} points in range")
    return Scene.of(objects, supports)


def cut_by_mask(
    frame: Frame, mask: np.ndarray, supports: list[Support], config: Segmenting, number: int | None = None
) -> Observation:
    """The object under an (H, W) mask that is not empty. It may have too few points to describe."""
    rows, pixels = _cleaned(frame, mask, config)
    return Observation.cut_from(
        frame, rows, pixels, _up_at(frame.points[rows], supports) if len(rows) else None, number
    )


def _numbered(masks: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each mask that is not empty, as (H, W) booleans."""
    if masks.ndim == 3:
        yield from ((number, mask) for number, mask in enumerate(masks, 1) if mask.any())
    else:
        yield from ((int(number), masks == number) for number in np.unique(masks[masks != 0]))


def _cleaned(frame: Frame, mask: np.ndarray, config: Segmenting) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the frame that hold the object's surface, and the pixels that show its colours."""
    grid, window = mask.shape, _window(mask, config.mask_ring)
    mask, points = mask[window], frame.points.reshape(*grid, 3)[window]
    flat = points.reshape(-1, 3)
    has_depth = (is_return(flat) & frame.workspace.holds(flat)).reshape(mask.shape)
    ring, core = grown(mask, config.mask_ring) & ~grown(mask, 1), ~grown(~mask, config.mask_bleed)

    shown = mask
    if frame.rgb is not None and ring.any():
        is_background = _like_surroundings(frame.rgb.reshape(*grid, 3)[window], ring, config)
        shown = _peeled(mask, ~core & is_background, config.mask_bleed)
        shown = shown if shown.sum() >= config.mask_least_kept * mask.sum() else mask

    surface = shown & has_depth & ~_beyond_core(points, core & has_depth)
    on_plane = _on_surrounding_plane(points, ring & has_depth, config.mask_plane_thickness)
    if (surface & ~on_plane).sum() > config.mask_raised_share * surface.sum():
        surface &= _peeled(mask, on_plane | ~has_depth, max(mask.shape))
    if surface.sum() < 2 * MIN_POINTS or not has_enough_points(points[surface]):
        surface = mask & has_depth

    def in_frame(part: np.ndarray) -> np.ndarray:
        rows, columns = np.nonzero(part)
        return (rows + window[0].start) * grid[1] + columns + window[1].start

    return in_frame(surface), in_frame(shown)


def _window(mask: np.ndarray, margin: int) -> tuple[slice, slice]:
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return (
        slice(max(rows[0] - margin, 0), rows[-1] + margin + 1),
        slice(max(columns[0] - margin, 0), columns[-1] + margin + 1),
    )


def grown(mask: np.ndarray, steps: int) -> np.ndarray:
    mask = mask.copy()
    for _ in range(steps):
        for turned in (mask, mask.T):
            turned[1:] |= turned[:-1].copy()
            turned[:-1] |= turned[1:].copy()
    return mask


def _peeled(mask: np.ndarray, suspect: np.ndarray, layers: int) -> np.ndarray:
    """Without the suspect pixels that can be reached from outside through others, so that an inside stays whole."""
    for _ in range(layers):
        if not (peel := mask & suspect & grown(~mask, 1)).any():
            break
        mask = mask & ~peel
    return mask


def _like_surroundings(rgb: np.ndarray, ring: np.ndarray, config: Segmenting) -> np.ndarray:
    """(h, w): whether a pixel has the mean colour of the ring's pixels near it."""
    sums = np.dstack([rgb * ring[..., None], ring]).astype(np.float32)
    for axis in (0, 1):
        at, totals = np.arange(ring.shape[axis]), np.insert(sums.cumsum(axis), 0, 0, axis)
        ends = (at + config.mask_colour_reach + 1).clip(max=len(at)), (at - config.mask_colour_reach).clip(min=0)
        sums = totals.take(ends[0], axis) - totals.take(ends[1], axis)
    gaps = np.log((rgb + np.float32(20)) / (sums[..., :3] / np.maximum(sums[..., 3:], 1) + 20))
    brightness = gaps.mean(axis=2)
    chroma = np.square(gaps - brightness[..., None]).sum(axis=2)
    return (sums[..., 3] > 0) & (
        chroma / config.mask_same_chroma**2 + (brightness / config.mask_same_brightness) ** 2 < 1
    )


def _beyond_core(points: np.ndarray, core: np.ndarray) -> np.ndarray:
    """(h, w): whether a pixel shows something far behind the object, or in front of it."""
    if core.sum() < 4 * MIN_POINTS:
        return np.zeros_like(core)
    low, high = np.quantile(points[core], [0.02, 0.98], axis=0)
    # A handle or a spout may be too thin to have a core, and reach out this far.
    return np.linalg.norm(points - (low + high) / 2, axis=2) > 0.05 + 1.5 * np.linalg.norm(high - low)


def _on_surrounding_plane(points: np.ndarray, ring: np.ndarray, least_thickness: float) -> np.ndarray:
    """(h, w): whether a pixel lies on the plane that much of the ring does. A fit this local ignores a table's warp."""
    if len(around := points[ring]) < 2 * MIN_POINTS:
        return np.zeros_like(ring)
    a, b, c = around[np.random.default_rng(0).integers(len(around), size=(3, 32))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    near = np.abs(around @ normals.T - (normals * a).sum(axis=1)) < 1.25 * least_thickness * lengths
    if len(inliers := around[near[:, near.sum(axis=0).argmax()]]) < 0.3 * len(around):
        return np.zeros_like(ring)
    variances, axes = np.linalg.eigh(np.cov(inliers.T))
    thickness = max(least_thickness, 2.5 * abs(variances[0]) ** 0.5)
    return np.abs((points - inliers.mean(axis=0)) @ axes[:, 0]) < thickness


def _up_at(points: np.ndarray, supports: list[Support]) -> np.ndarray | None:
    middle = points.mean(axis=0, keepdims=True)
    gaps = [abs(each.heights(middle)[0]) + max(each.overhang(middle)[0], 0) for each in supports]
    return supports[int(np.argmin(gaps))].normal if supports else None

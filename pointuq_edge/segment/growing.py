"""Colour completes what depth has found: a plate's flat middle, the rest of a pen, and pixels that have no depth."""

from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.height_map import HeightMap


class Segment(NamedTuple):
    rows: np.ndarray  # (N,) int32, in order
    box: np.ndarray  # (6,) its least and greatest corners, in the surface's axes
    surface: HeightMap


def grow_by_colour(
    frame: Frame, segments: list[Segment], config: Segmenting
) -> list[tuple[Segment, np.ndarray, np.ndarray | None]]:
    """Each object, with its rows and its pixels."""
    segments = sorted(segments, key=lambda segment: -len(segment.rows))
    if frame.rgb is None or frame.shape is None:
        return [(segment, segment.rows.astype(np.intp), None) for segment in segments]
    taken = np.zeros(len(frame.points), bool)
    completed: list[tuple[Segment, np.ndarray, np.ndarray | None]] = []
    scraps = [
        len(segment.rows) * segment.surface.spacing**2 < config.scrap_area and segment.box[5] < config.low_height
        for segment in segments
    ]
    for segment, is_scrap in zip(segments, scraps, strict=True):
        taken[segment.rows] = not is_scrap
    for segment, is_scrap in zip(segments, scraps, strict=True):
        seeds = segment.rows[~taken[segment.rows]] if is_scrap else segment.rows
        if len(seeds) < max(MIN_POINTS, len(segment.rows) / 2):
            continue
        x0, y0, z0, x1, y1, z1 = segment.box.tolist()
        reach = config.low_growth if z1 < config.low_height and segment.surface.support else config.growth
        # A tall thing does not grow down to the support, where its own shadow and reflection lie.
        bottom = -config.surroundings_width if z0 < config.surroundings_width and z1 < config.low_height else z0
        box = [x0 - reach, y0 - reach, bottom, x1 + reach, y1 + reach, z1 + config.growth]
        width = max(reach + config.surroundings_width, config.unseen_width)
        margin = int(width / max(segment.surface.spacing, 1e-4)) + 2
        image = frame.points, frame.rgb, taken, frame.shape[1]
        rows, pixels = _native.flood(*image, seeds, segment.surface.placing, box, margin)
        if reach == config.low_growth:
            if not _is_raised(frame, rows, seeds, segment.surface, config):
                rows = pixels = seeds.astype(np.intp)
            # A speck that barely clears the support, and whose colour leads nowhere, is the sensor's noise.
            if (
                is_scrap
                and len(pixels) < config.least_scrap_growth * len(seeds)
                and segment.box[5] < config.low_height / 2
            ):
                continue
        taken[pixels] = True
        completed.append((segment, rows, pixels))
    return completed


def _is_raised(frame: Frame, rows: np.ndarray, seeds: np.ndarray, surface: HeightMap, config: Segmenting) -> bool:
    """Glare and print have colours of their own too, but on average they lie level with the support."""
    few = rows[:: len(rows) // 400 + 1]
    added = few[seeds[np.searchsorted(seeds, few).clip(max=len(seeds) - 1)] != few]
    return len(added) < 10 or bool(
        np.median(surface.clearances(frame.points[added])) * config.clearance > config.least_raised
    )

"""Colour completes what depth has found: a plate's flat middle, the rest of a pen, and pixels that have no depth."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.geometry.scene import kernels
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.ground import Ground

_LOW = 0.035  # metres. Much of a thing lower than this is lost in the support's own noise
_REACH, _LOW_REACH = 0.003, 0.08  # metres beyond its points that a thing may turn out to go
_RIM = 0.02  # metres beyond that, where the colours of its surroundings are taken
_UNSEEN = 0.05  # metres of it that may have returned no depth
_SLIGHT = 0.0015  # m² of surface. So small a find may be one more piece of a thing that has been completed already
_LEAST_GROWTH = 1.15
_RAISED = 0.2  # deviations of the noise


class Find(NamedTuple):
    rows: np.ndarray  # (N,) int32, in order
    box: np.ndarray  # (6,) its least and greatest corners, in the ground's axes
    ground: Ground


def complete(frame: Frame, finds: list[Find]) -> list[tuple[Find, np.ndarray, np.ndarray | None]]:
    """Each object, with its rows and its pixels. The finds come largest first."""
    if frame.rgb is None or frame.shape is None:
        return [(find, find.rows.astype(np.intp), None) for find in finds]
    taken = np.zeros(len(frame.points), bool)
    completed: list[tuple[Find, np.ndarray, np.ndarray | None]] = []
    slight = [len(find.rows) * find.ground.spacing**2 < _SLIGHT and find.box[5] < _LOW for find in finds]
    for find, is_slight in zip(finds, slight, strict=True):
        taken[find.rows] = not is_slight
    for find, is_slight in zip(finds, slight, strict=True):
        seeds = find.rows[~taken[find.rows]] if is_slight else find.rows
        if len(seeds) < max(MIN_POINTS, len(find.rows) / 2):
            continue
        x0, y0, z0, x1, y1, z1 = find.box.tolist()
        reach = _LOW_REACH if z1 < _LOW and find.ground.support else _REACH
        # A tall thing does not grow down to the support, where its own shadow and reflection lie.
        box = [x0 - reach, y0 - reach, -_RIM if z0 < _RIM and z1 < _LOW else z0, x1 + reach, y1 + reach, z1 + _REACH]
        margin = int(max(reach + _RIM, _UNSEEN) / max(find.ground.spacing, 1e-4)) + 2
        image = frame.points, frame.rgb, taken, frame.shape[1]
        rows, pixels = kernels.flood(*image, seeds, find.ground.placing, box, margin)
        if reach == _LOW_REACH:
            if not _is_raised(frame, rows, seeds, find.ground):
                rows = pixels = seeds.astype(np.intp)
            # A speck that barely clears the support, and whose colour leads nowhere, is the sensor's noise.
            if is_slight and len(pixels) < _LEAST_GROWTH * len(seeds) and find.box[5] < _LOW / 2:
                continue
        taken[pixels] = True
        completed.append((find, rows, pixels))
    return completed


def _is_raised(frame: Frame, rows: np.ndarray, seeds: np.ndarray, ground: Ground) -> bool:
    """Glare and print have colours of their own too, but on average they lie level with the support."""
    few = rows[:: len(rows) // 400 + 1]
    added = few[seeds[np.searchsorted(seeds, few).clip(max=len(seeds) - 1)] != few]
    return len(added) < 10 or bool(np.median(ground.clearances(frame.points[added])) > _RAISED)

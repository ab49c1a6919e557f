"""All that happens to objects before the graph, in one native call that releases the GIL."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.errors import about_scan
from pointuq_edge.geometry.alignment import log_spreads
from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.geometry.preprocessing import LEAST_VARIANCE, MAX_POINTS, Preprocessing
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.colour import WIDTHS, has_colour


class Prepared(NamedTuple):
    """Every array has a row for each object."""

    inputs: dict[str, np.ndarray]  # of the graph
    sizes: np.ndarray
    appearance: dict[str, np.ndarray]


def prepare(observations: Sequence[Observation], how: Preprocessing, threads: int = 1) -> Prepared:
    """The objects are spread over the `threads`, which changes no result."""
    objects = [
        (each.points, *((each.rgb, _picture(each)) if has_colour(each) else (None, None))) for each in observations
    ]
    layout = MIN_POINTS, MAX_POINTS, how.points, how.centres, how.neighbours, not how.keep_frame, how.patches
    inputs, variances, *appearance = _native.prepare(objects, layout, threads)
    for row in (variances[:, 0] < LEAST_VARIANCE).nonzero()[0].tolist():
        with about_scan(observations[row].source):
            how.sample(observations[row].points)  # which says what is wrong
    return Prepared(inputs, log_spreads(variances).astype(np.float32), dict(zip(WIDTHS, appearance, strict=True)))


def _picture(seen: Observation) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Its crop, with a pixel's side at a depth of one metre, or 0. The store may have scaled the crop down."""
    if seen.crop is None:
        return None
    if seen.camera is None or seen.window is None:
        return *seen.crop, 0.0
    area = seen.window.height * seen.window.width / seen.crop.mask.size
    return *seen.crop, abs(area / (seen.camera.fx * seen.camera.fy)) ** 0.5

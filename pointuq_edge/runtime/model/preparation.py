"""All that happens to objects before the graph, in one native call that releases the GIL."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.errors import about_scan
from pointuq_edge.geometry.alignment import log_spreads
from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.geometry.preprocessing import LEAST_VARIANCE, Preprocessing
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.colour import has_colour


class Prepared(NamedTuple):
    """Every array has a row for each object."""

    inputs: dict[str, np.ndarray]  # of the graph
    sizes: np.ndarray
    appearance: dict[str, np.ndarray]


def prepare(observations: Sequence[Observation], how: Preprocessing, threads: int = 1) -> Prepared:
    """The objects are spread over the `threads`, which changes no result."""
    objects = [
        (seen.points, seen.rgb, seen.crop) if has_colour(seen) else (seen.points, None, None) for seen in observations
    ]
    layout = MIN_POINTS, how.most_points, how.points, how.centres, how.neighbours, not how.keep_frame, how.patches
    inputs, variances, colours, outlines = _native.prepare(objects, layout, threads)
    for row in (variances[:, 0] < LEAST_VARIANCE).nonzero()[0].tolist():
        with about_scan(observations[row].source):
            how.sample(observations[row].points)  # which says what is wrong
    return Prepared(inputs, log_spreads(variances).astype(np.float32), {"colour": colours, "outline": outlines})

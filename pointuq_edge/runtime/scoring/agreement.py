"""How well the scans of one class agree with each other: whether they show one object, and how much that varies."""

from dataclasses import replace

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES
from pointuq_edge.runtime.scoring.matching import match_scans

_MOST_COMPARED = 64


def shows_several(scans: Cues, settings: Settings) -> bool:
    """Whether the scans clearly show several objects. One odd scan is more likely a mistake, and does not count.

    The sides of one object differ, but each resembles the next. So scans are grouped by chains of resemblance.
    """
    if len(scans) < 3:
        return False
    small = {name: vectors for name, vectors in scans.appearance.items() if name not in IMAGE_CUES}
    scans = _spread_over(replace(scans, appearance=small))  # the image model's cues may come only later
    match = match_scans(scans, scans, settings, settings.use_size)
    colour = match.distances.get("colour", np.nan)
    alike_in_colour = (colour <= settings.apart_colour) & (match.fit(settings) >= settings.apart_fit)
    linked = np.where(np.isnan(colour), match.geometry >= settings.apart_geometry, alike_in_colour)
    for _ in range(len(scans).bit_length()):
        linked = linked @ linked
    apart = len(scans) - linked.sum(axis=1).max()
    return bool(apart >= max(2, settings.apart_share * len(scans)))


def leniency_of(scans: Cues, settings: Settings) -> float:
    """An instance may differ from a scan about as much as its own scans do from their nearest fellows."""
    scans = _spread_over(scans)
    scatter = 1 - _nearest_fellows(scans.descriptors).mean()
    leniency = settings.scatter_share * max(scatter - settings.usual_scatter, 0)
    colours = scans.rows_of("colour", 1)
    if len(colours := colours[colours.any(axis=1)]) > 1:
        excess = np.sqrt(max(1 - np.median(_nearest_fellows(colours)), 0)) - settings.usual_colour_scatter
        reach = settings.colour_scatter_reach
        leniency += settings.colour_scatter_share * min(max(excess, -reach), reach)
    return float(leniency)


def _nearest_fellows(vectors: np.ndarray) -> np.ndarray:
    """(N,) cosines. A lone scan has no fellow, which counts as one with nothing in common."""
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, 0)
    return cosines.max(axis=1)


def _spread_over(scans: Cues) -> Cues:
    return scans[:: (len(scans) - 1) // _MOST_COMPARED + 1]

"""Which sighting belongs to which track. Matches are by the sighting's row."""

import numpy as np

from pointuq_edge.runtime.tracking.free_space import FreeSpace
from pointuq_edge.runtime.tracking.sighting import Sighting, unlikenesses
from pointuq_edge.runtime.tracking.track import Track
from pointuq_edge.runtime.tracking.views import View, unlikenesses_of_views


def match_by_place(by_row: dict[int, Sighting], tracks: list[Track]) -> dict[int, Track]:
    """Each sighting takes a track that is within reach. Looks settle between neighbours."""
    if not by_row or not tracks:
        return {}
    rows, sightings = list(by_row), list(by_row.values())
    seen = np.array([each.centre for each in sightings])
    places = [(t.fullest.centre, t.latest.centre, t.latest.centre + (t.unseen + 1) * t.velocity) for t in tracks]
    reach = np.maximum.outer([each.reach for each in sightings], [track.fullest.reach for track in tracks])
    distances = np.linalg.norm(seen[:, None, None] - np.array(places), axis=3).min(axis=2) / reach
    looks = np.minimum(
        unlikenesses(sightings, [track.latest for track in tracks]),
        unlikenesses(sightings, [track.fullest for track in tracks]),
    )
    costs = distances + np.tanh(looks / 2) + tracks[0].config.seniority / np.sqrt([track.sightings for track in tracks])
    pairs = _cheapest_first(np.where(distances < 1, costs, np.inf))
    return {rows[row]: tracks[column] for row, column in pairs}


def match_by_looks(views: dict[int, View], tracks: list[Track], space: FreeSpace) -> dict[int, Track]:
    """Objects that have moved. A track whose place is merely hidden stays there: what looks like it is its twin."""
    if not views or not tracks:
        return {}
    kept = [track.views.kept for track in tracks]
    pairs = unlikenesses_of_views(list(views.values()), [view for own in kept for view in own])
    looks = np.minimum.reduceat(pairs, np.cumsum([0, *map(len, kept[:-1])]), axis=1)
    seen, places = [view.sighting.centre for view in views.values()], [track.latest.centre for track in tracks]
    distances = np.linalg.norm(np.array(seen)[:, None] - np.array(places), axis=2)
    alike, is_far = looks < tracks[0].config.moved_strictness, distances > [2 * track.fullest.reach for track in tracks]
    for column in np.flatnonzero((alike & is_far).any(axis=0)):
        if not (tracks[column].removed or space.is_vacated(tracks[column].fullest)):
            alike[:, column] &= ~is_far[:, column]
    costs = np.where(alike, looks + distances, np.inf)
    rows = list(views)
    return {rows[row]: tracks[column] for row, column in _cheapest_first(costs)}


def _cheapest_first(costs: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of a row and a column, each used once, of finite cost."""
    pairs: dict[int, int] = {}
    order = np.argsort(costs, axis=None, kind="stable")[: np.isfinite(costs).sum()]
    for row, column in (divmod(cell, costs.shape[1]) for cell in order.tolist()):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return list(pairs.items())

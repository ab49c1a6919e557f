"""Looks a class over: which of its scans are odd, and which other class is hard to tell from it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.evidence import match_classes
from pointuq_edge.runtime.scoring.prototypes import ClassModel, enrolled_class
from pointuq_edge.runtime.scoring.scorer import Scorer


class Review(NamedTuple):
    odd_scans: list[str]  # the ids of those that are unlike their fellows
    confused_with: str | None
    only_colour_differs: bool  # from that class, and the two are not both instances
    shows_several: bool  # objects, which made it a kind


def review_classes(wanted: Mapping[str, Collection[str] | None], pipeline: Pipeline) -> dict[str, Review]:
    """`wanted` has the ids of each class's scans to look at, or None for all. A class without any is left out.

    Each class is compared with the few that are most like it.
    """
    snapshot, rows = pipeline.gallery.first_rows(wanted)
    models, reviews = list(snapshot.enrolled.values()), {}
    prototypes = np.array([model.prototype.descriptors[0] for model in models])
    for name, scans in wanted.items():
        # Another thread or process may have forgotten some already.
        if by_row := {row: scan for scan, row in rows[name].items() if scans is None or scan in scans}:
            own = snapshot.enrolled[name]
            order = np.argsort(-prototypes @ own.prototype.descriptors[0])
            nearest = [models[row] for row in order[: pipeline.scorer.settings.teaching.neighbours + 1]]
            neighbours = Candidates([own, *(each for each in nearest if each is not own)])
            reviews[name] = _review(own, by_row, neighbours, pipeline.scorer)
    return reviews


def _review(own: ClassModel, ids: Mapping[int, str], neighbours: Candidates, scorer: Scorer) -> Review:
    """`ids` has the scans to look at, by their rows in the class's examples."""
    scans, settings = own.examples, scorer.settings.teaching
    rows = list(ids)[-settings.most_scans :]
    others = [row for row in range(len(scans)) if row not in ids][:5]
    fits = np.array([_fit_to_fellows(row, scans, scorer) for row in rows + others])

    usual = fits[:, int(own.instance)]
    is_odd = usual[: len(rows)] < min(1 - scorer.threshold, np.median(usual) - settings.odd_margin)
    odd = [ids[row] for row, found in zip(rows, is_odd, strict=True) if found and len(scans) >= 3]
    rival, by_colour = _rival(own.name, scans[np.array(rows)], fits[: len(rows)], neighbours, scorer)
    return Review(odd, rival, by_colour, own.shows_several)


def _rival(name: str, scans: Cues, fits: np.ndarray, neighbours: Candidates, scorer: Scorer) -> tuple[str | None, bool]:
    """And whether only colour differs. `fits` is (N, 2): the scans' to their own class, by geometry and in all."""
    settings, column = scorer.settings, neighbours.names.index(name)
    rivals, (geometry, with_colour) = match_classes(scans, neighbours, settings, scorer.use_size), fits.T[:, :, None]

    def close(theirs: np.ndarray, own: np.ndarray) -> np.ndarray:
        # A scan that matches nothing well is odd, and not a sign that two classes are alike.
        often = (theirs >= np.maximum(own, 1 - scorer.threshold)).mean(axis=0) >= settings.teaching.rival_share
        return often & (np.arange(len(often)) != column)

    alike_with_colour = close(rivals.fit(settings), with_colour)
    by_colour_alone = np.zeros_like(alike_with_colour)
    if "colour" in rivals.distances:
        differ = np.mean(rivals.distances["colour"] > settings.appearance["colour"].neutral, axis=0) > 0.5
        by_colour_alone = close(rivals.geometry, geometry - settings.teaching.close_call) & differ
    both_instances = neighbours.instances & neighbours.instances[column]
    if (rival := by_colour_alone & ~both_instances).any():
        return neighbours.names[rival.argmax()], True
    rival = np.where(both_instances, alike_with_colour, close(rivals.geometry, geometry))
    return neighbours.names[rival.argmax()] if rival.any() else None, False


def _fit_to_fellows(row: int, scans: Cues, scorer: Scorer) -> tuple[float, float]:
    """By geometry alone, and with appearance in full."""
    if len(scans) == 1:
        return (scorer.settings.teaching.twin_similarity,) * 2
    fellows = Candidates([enrolled_class("", scans[np.arange(len(scans)) != row], scorer.knowledge)])
    match = match_classes(scans[row : row + 1], fellows, scorer.settings, scorer.use_size)
    return match.geometry.item(), match.fit(scorer.settings).item()

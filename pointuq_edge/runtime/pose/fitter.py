"""The embedding proposes a few classes for each object, their models are fitted, and each fit becomes a cue."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge.config.fitting import Fitting
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.cues import Cues, Finding
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.search import Match, search_among
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import ClassModel
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.runtime.threads import map_in_threads

Matches = Mapping[str, Match]  # of one object, by class
_ENOUGH_POINTS = 3000  # an object with more is no surer


@dataclass(frozen=True)
class Fitter:
    """For the objects of one frame, or for some that have none."""

    candidates: Candidates
    scorer: Scorer
    model_of: Callable[[ClassModel], ObjectModel | None]
    around: Surroundings
    threads: int = 1

    def __call__(self, objects: Sequence[Observation], cues: Cues) -> tuple[Cues, list[Matches]]:
        """The cues with what the fits of the classes that they propose have found, and those fits."""
        candidates, cues = self.candidates, self.scorer.matched(cues, self.candidates)
        similarities = np.where(candidates.enrolled, self.scorer.similarities(cues, candidates), -np.inf)
        proposed = [self._models_for(row) for row in similarities]
        if not any(proposed):
            return cues, [{}] * len(objects)
        found = map_in_threads(self._search, list(zip(objects, proposed, strict=True)), self.threads)
        return replace(cues, findings=[findings_of(each, candidates, self.around.settings) for each in found]), found

    def _models_for(self, similarities: np.ndarray) -> dict[str, ObjectModel]:
        columns = _proposals(similarities, self.candidates, self.around.settings)
        classes = map(self.candidates.models.__getitem__, columns)
        return {taught.name: model for taught in classes if (model := self.model_of(taught))}

    def _search(self, job: tuple[Observation, dict[str, ObjectModel]]) -> Matches:
        seen, models = job
        return search_among(models, self.around.targets(seen)) if models else {}


def _proposals(similarities: np.ndarray, candidates: Candidates, settings: Fitting) -> list[int]:
    """The models that a fit might make the answer. Many strangers have none, and most known objects one."""
    columns, order = [], (-similarities).argsort(kind="stable")[: settings.of_whole.most]
    values, wholes = similarities[order].tolist(), candidates.wholes[order].tolist()
    for rank, column in enumerate(order.tolist()):
        limits = settings.of_whole if wholes[rank] else settings.of_partial
        if rank < limits.most and values[rank] > max(limits.least, values[0] - limits.lag):
            columns.append(column)
    return columns


def findings_of(matches: Matches, candidates: Candidates, settings: Fitting) -> dict[str, Finding]:
    findings = {}
    for name, match in matches.items():
        cue = settings.cues[kind := kind_of(match)]
        rest = sum(cue.get(term, 0) * value for term, value in terms_of(match).items())
        twins = candidates.twins if kind == "partial_without_colour" else 0
        findings[name] = Finding(cue["geometry"], cue.get("looks", 0), cue.get("lead", 0), rest, twins)
    return findings


def kind_of(match: Match) -> str:
    in_colour = match.piece.surface.rgb is not None and match.target.in_colour
    return ("whole" if match.piece.is_whole else "partial") + ("" if in_colour else "_without_colour")


def terms_of(match: Match) -> dict[str, float]:
    """What a fit's cue is a weighted sum of."""
    (pose, _, found), target = match.placements[0], match.target
    astray, same_print, contrast, hue, hues = match.piece.inspect(target, pose)
    noise = target.tolerance / target.samples.radius
    # From 0 to 1. A small or distant object is a blur, and says less against a model than a large, near one.
    sharpness = match.piece.settings.tolerance_by_size / noise
    return {
        "constant": 1.0,
        "explained": found.explained,
        "astray": sharpness * astray,
        "unseen": found.unseen,
        "confirmed": found.confirmed,
        "contradicted": math.sqrt(found.floating + found.sunk),  # the first few percent say the most
        "extent": math.log(target.samples.radius / match.piece.diameter),  # any box's corner fits any other box
        "pattern": found.explained * found.pattern,
        "print": found.explained * max(same_print, 0) ** 2,  # a search finds a weak correlation by chance
        "other_print": sharpness**2 * contrast * (1 - same_print),  # a plain thing has none to miss
        "other_detail": hues * (1 - found.detail),
        "hue": hue,
        "tint": found.tint,
        "noise": math.log(noise),
        "points": math.log(min(target.points / _ENOUGH_POINTS, 1)),
    }

"""The embedding proposes a few classes for each object, their models are fitted, and each fit becomes a cue."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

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

Matches = Mapping[str, Match]  # of one object, by class
_ENOUGH_POINTS = 3000  # an object with more is no surer


def fit_models(
    objects: Sequence[Observation],
    cues: Cues,
    candidates: Candidates,
    scorer: Scorer,
    model_of: Callable[[ClassModel], ObjectModel | None],
    surroundings: Surroundings,
) -> tuple[Cues, list[Matches]]:
    """The cues with what the fits of the classes that they propose have found, and those fits."""
    settings, found = surroundings.settings, list[Matches]()
    similarities = np.where(candidates.enrolled, scorer.similarities(cues, candidates), -np.inf)
    for seen, row in zip(objects, similarities, strict=True):
        proposed = [candidates.models[column] for column in _proposals(row, candidates, settings)]
        models = {taught.name: model for taught in proposed if (model := model_of(taught))}
        found.append(search_among(models, surroundings.targets(seen)) if models else {})
    return replace(cues, findings=[findings_of(each, candidates, settings) for each in found]), found


def _proposals(similarities: np.ndarray, candidates: Candidates, settings: Fitting) -> list[int]:
    """The models that a fit might make the answer. Many strangers have none, and most known objects one."""
    columns, best = [], similarities.max()
    for rank, column in enumerate(np.argsort(-similarities, kind="stable")[: settings.of_whole.most].tolist()):
        limits = settings.of_whole if candidates.wholes[column] else settings.of_partial
        if rank < limits.most and similarities[column] > max(limits.least, best - limits.lag):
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
    found = match.placements[0].measures
    return {
        "constant": 1.0,
        "explained": found.explained,
        "unseen": found.unseen,
        "confirmed": found.confirmed,
        "contradicted": math.sqrt(found.floating + found.sunk),  # the first few percent say the most
        "pattern": found.explained * found.pattern,
        "detail": found.explained * found.detail,
        "unmatched_detail": found.hues * (1 - found.detail),
        "tint": found.tint,
        "noise": math.log(match.target.tolerance / match.target.samples.radius),
        "points": math.log(min(match.target.points / _ENOUGH_POINTS, 1)),
    }

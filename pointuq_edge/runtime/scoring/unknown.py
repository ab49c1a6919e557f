"""Whether the best class's name is given, and how likely the scan is to be none of the classes."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.config.scoring import Settings, Standard
from pointuq_edge.runtime.maths import sigmoid, softmax
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.matching import Match


class Contest(NamedTuple):
    """How scans fared against the candidates, with every cue weighed."""

    geometry: np.ndarray  # (B, models)
    fit: np.ndarray  # (B, models)
    by_looks: np.ndarray  # (B, models) booleans: where an instance was judged by its appearance
    logits: np.ndarray  # (B, classes)
    best: np.ndarray  # (B,) the first model of those that may be reported
    odds: np.ndarray | None = None  # (B, models) log odds from fits, and NaN where a class is judged without them


class Verdict(NamedTuple):
    """Each is (B,)."""

    novelty: np.ndarray
    unknown: np.ndarray  # the probability that it is none of the competing classes
    least_threshold: np.ndarray  # at which the best class's name is given; inf if it has lost, or is a close call
    like: np.ndarray  # the enrolled class that it most resembles, or -1


def judge(contest: Contest, candidates: Candidates, settings: Settings, usual: float, certainty: float) -> Verdict:
    """`usual` is the model's own threshold. No probability depends on the one that a user has chosen."""
    if (odds := contest.odds) is None:
        return _by_standards(contest, candidates, settings, usual, certainty)
    judged = ~np.isnan(odds)
    fit = np.fmax(contest.fit, 1 - usual + settings.fit_width * odds)
    plain = _by_standards(
        contest._replace(fit=fit, by_looks=contest.by_looks | judged), candidates, settings, usual, certainty
    )
    is_judged = judged[np.arange(len(odds)), contest.best]
    fitted = _by_odds(contest, np.where(judged, odds, -np.inf), candidates, settings, usual, certainty)
    novelty, unknown, least_threshold = np.where(is_judged, fitted, plain[:3])
    return Verdict(novelty, unknown, least_threshold, plain.like)


def _by_odds(
    contest: Contest, odds: np.ndarray, candidates: Candidates, settings: Settings, usual: float, certainty: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first three of a verdict. A fitted instance must be likelier than its rivals and "none of them" together."""
    rows, best = np.arange(len(odds)), contest.best
    own, winner = odds[rows, best].clip(-1e3), candidates.class_of[best]
    rivals = np.column_stack([odds, np.zeros(len(odds))])
    rivals[rows, best] = -np.inf
    lead, sure_lead = (each * own - np.logaddexp.reduce(each * rivals, axis=1) for each in (1, certainty))
    # What the ranking does not give to other classes is left for unknown.
    share = softmax(contest.logits.astype(np.float64))[rows, winner]
    unknown = (1 - sigmoid(sure_lead) / np.maximum(share, 1e-12)).clip(0)
    novelty = np.maximum(usual - settings.fit_width * own, 0)
    needed = _odds_needed(candidates.wholes[best], contest.by_looks[rows, best], candidates, settings)
    least = np.maximum(usual - settings.fit_width * (lead - np.log(needed)), novelty)
    return novelty, unknown, np.where(contest.logits[rows, winner] < contest.logits.max(axis=1), np.inf, least)


def _odds_needed(is_whole: np.ndarray, by_looks: np.ndarray, candidates: Candidates, settings: Settings) -> np.ndarray:
    needed = np.where(is_whole, settings.least_odds_of_whole, settings.least_odds)
    if by_looks.all():
        return needed  # counting twins takes time
    is_distinct = ~is_whole & (candidates.twins < settings.few_twins)
    return np.where(by_looks | is_distinct, needed, settings.least_odds_by_shape)


def _by_standards(
    contest: Contest, candidates: Candidates, settings: Settings, usual: float, certainty: float
) -> Verdict:
    rows, best = np.arange(len(contest.best)), contest.best
    standards = [_standard_for(at[1], contest.by_looks[at], candidates, settings) for at in enumerate(best.tolist())]
    margin, least_share, midpoint, width = np.array([[*vars(each).values()] for each in standards]).T
    novelty, own_fit = _novelty(contest, candidates, settings), contest.fit[rows, best]
    is_instance, is_base = candidates.instances[best], candidates.trained[best]
    # Only a kind may pass on the strength of another class's fit.
    own_novelty = np.where((is_instance | is_base) & ~contest.by_looks[rows, best], 1 - own_fit, novelty)
    unknown = sigmoid(certainty * (own_novelty - usual - midpoint) / width)

    likeness = np.where(candidates.enrolled & candidates.reportable, np.maximum(contest.geometry, contest.fit), -np.inf)
    nearest, closeness = likeness.argmax(axis=1), likeness.max(axis=1)
    like = np.where(closeness >= 1 - usual, candidates.class_of[nearest], -1)
    # A look-alike of a taught product is reported as that, and not as just any can.
    is_look_alike = is_base & (like >= 0) & candidates.instances[nearest]
    is_look_alike &= closeness + settings.enrolled_bonus >= own_fit

    # An instance is a can too, so it need only stand out from the other taught classes.
    winner = candidates.class_of[best]
    among = np.where(is_instance[:, None] & ~candidates.taught, -np.inf, contest.logits)
    has_lost = contest.logits[rows, winner] < contest.logits.max(axis=1)
    withheld = has_lost | is_look_alike | (softmax(among)[rows, winner] < least_share)
    return Verdict(novelty, unknown, np.where(withheld, np.inf, np.maximum(own_novelty + margin, novelty)), like)


def _novelty(contest: Contest, candidates: Candidates, settings: Settings) -> np.ndarray:
    """(B,): one less the best fit. But an instance that was judged by its looks answers for itself.

    So a can with another label does not pass on the strength of "can". An instance is more lenient if its own scans
    differ much, and stricter if another fits nearly as well, since a look-alike stranger falls between them.
    """
    fit, by_looks, best = contest.fit, contest.by_looks, contest.best
    by_shape = np.where(by_looks | ~candidates.reportable, -np.inf, fit).max(axis=1)
    if not by_looks.any():
        return np.maximum(1 - by_shape, 0)
    is_best = np.arange(fit.shape[1]) == best[:, None]
    runner_up = np.where(by_looks & ~is_best, fit, settings.rival_floor).max(axis=1)
    rivalry = settings.rival_share * np.maximum(runner_up - settings.rival_floor, 0)
    strictness = settings.instance_margin + rivalry - candidates.leniencies[best]
    as_instance = fit[is_best] - np.where(candidates.mesh_coloured[best], 0, strictness)
    as_instance = np.minimum(as_instance, contest.geometry[is_best] + settings.colour_credit)
    return np.maximum(1 - np.where(by_looks[is_best], as_instance, by_shape), 0)


def _standard_for(model: int, by_looks: bool, candidates: Candidates, settings: Settings) -> Standard:
    """What this model must show, given whether its appearance could be compared with the scan's."""
    if (taught := candidates.models[model]).shows_several and not taught.prototype.rows_of("colour", 1).any():
        return settings.by_shape  # shape alone may have taken a thin thing's noisy scans for several
    if not candidates.instances[model]:
        return settings.as_base if candidates.trained[model] else settings.as_kind
    if not by_looks:
        return settings.by_shape
    return settings.by_mesh if candidates.mesh_coloured[model] else settings.by_colour


def lead_of_rejected(classes: Match, rejected: Match, best: np.ndarray, settings: Settings) -> np.ndarray:
    """(B,): how much better the nearest rejected scan fits than each scan's `best` model does.

    Appearance counts in full on both sides. Where the class lacks a cue, a rejected scan can only lose by it.
    """
    rows, distances = np.arange(len(best)), {}
    for name, distance in rejected.distances.items():
        lacking = np.isnan(classes.distances[name][rows, best, None]) if name in classes.distances else True
        distances[name] = np.where(lacking, np.maximum(distance, settings.appearance[name].neutral), distance)
    shared = {name: distance for name, distance in classes.distances.items() if name in distances}
    own = Match(classes.geometry, shared).fit(settings)[rows, best]
    return Match(rejected.geometry, distances).fit(settings).max(axis=1) - own

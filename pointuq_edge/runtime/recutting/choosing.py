"""Names and fits choose between the cuts that the segmenter nearly made, and those that fitted models suggest."""

from collections.abc import Sequence

import numpy as np

from pointuq_edge.config.recutting import Recutting
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.runtime.recutting.hypothesis import Examiner, Hypothesis, best_of, claimed_by, is_borne_out
from pointuq_edge.segment.contract import Alternative


def choose(
    held: list[Hypothesis], alternatives: Sequence[Alternative], examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    """The segmenter's alternatives are tried first. Then models gather their parts, and shed what is not theirs."""
    for alternative in alternatives[: settings.most_alternatives]:
        if alternative.probability >= settings.least_probability:
            held = _with_alternative(held, alternative, examiner, settings)
    for each in sorted(held, key=lambda each: -each.worth):
        if each in held:
            held = _with_parts_joined(held, each, examiner, settings)
    return [part for each in held for part in _parted(each, examiner, settings)]


def _with_alternative(
    held: list[Hypothesis], alternative: Alternative, examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    old = [each for each in held if each.seen in alternative.replaces]
    points, worth = sum(map(len, alternative.rows)), sum(each.worth for each in old)
    needed = worth + settings.least_gain * points
    if len(old) < len(alternative.replaces) or needed >= points:
        return held
    if not old and any(np.isin(each.rows, alternative.rows[0]).any() for each in held):
        return held  # SAM has given the piece to an object since
    new = examiner.examine(alternative.cut(examiner.frame))
    if sum(each.worth for each in new) < needed or max(each.belief for each in new) < settings.sure:
        return held
    return [each for each in held if each not in old] + new


def _with_parts_joined(
    held: list[Hypothesis], whole: Hypothesis, examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    """A segment that lies on its neighbour's model is a part of it, if the two together are surely that object."""
    match, others = whole.match, [each for each in held if each is not whole]
    if match is None or whole.belief < 1 - settings.sure or not others:
        return held
    probes = np.concatenate([each.probes(settings.probes) for each in others])
    owners = claimed_by(match, probes, settings.claim) // settings.probes
    shares = np.bincount(owners, minlength=len(others)) / settings.probes
    parts = [
        each
        for each, share in zip(others, shares, strict=True)
        if share >= settings.covered and (each.belief < settings.sure or each.name == whole.name)
    ]
    if not parts:
        return held
    rows = np.sort(np.concatenate([each.rows for each in (whole, *parts)]))
    (joined,) = examiner.examine([examiner.cut(rows, whole)])
    if joined.belief < settings.sure or joined.worth < whole.worth:
        return held
    return [each for each in others if each not in parts] + [joined]


def _parted(whole: Hypothesis, examiner: Examiner, settings: Recutting) -> list[Hypothesis]:
    """What its model claims, and the rest. A small model fits a large stranger's corner, so both need a name."""
    match = best_of(each for each in whole.matches.values() if is_borne_out(each, settings))
    if match is None:
        return [whole]
    found = match.placements[0].measures
    if 1 - found.explained - found.unseen < settings.least_rest:
        return [whole]
    claimed = claimed_by(match, whole.seen.points, settings.claim)
    if len(claimed) > (1 - settings.least_rest) * len(whole.rows):
        return [whole]
    parts = []
    for rows in (np.delete(whole.rows, claimed), whole.rows[claimed]):  # the rest first, as it seldom has a name
        if not has_enough_points(examiner.frame.points[rows]):
            return [whole]
        parts += examiner.examine([examiner.cut(rows, whole)])
        if parts[-1].belief < settings.sure:
            return [whole]
    return parts

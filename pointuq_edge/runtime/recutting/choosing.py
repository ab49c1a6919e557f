"""Names and fits choose between the cuts that the segmenter nearly made, and those that fitted models suggest."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.recutting import Recutting
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.recutting.hypothesis import PROBES, Examiner, Hypothesis, best_of, claimed_by, is_borne_out
from pointuq_edge.segment.contract import Alternative


class Change(NamedTuple):
    """Objects that would take the place of others."""

    old: list[Hypothesis]
    new: list[Observation]
    least_worth: float  # of the new ones together
    fewest_sure: int = 1  # of their names


def choose(
    held: list[Hypothesis], alternatives: Sequence[Alternative], examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    """The segmenter's alternatives are tried first. Then models gather their parts, and shed what is not theirs."""
    offered = islice(_offered(held, alternatives, examiner, settings), settings.most_alternatives)
    held = _with_winners(held, list(offered), examiner, settings)
    best_first = sorted(held, key=lambda each: -each.worth)
    joins = [_joining(each, held, examiner, settings) for each in best_first]
    partings = [_parting(each, examiner, settings) for each in held]
    return _with_winners(held, [each for each in joins + partings if each], examiner, settings)


def _with_winners(
    held: list[Hypothesis], changes: list[Change], examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    """All are examined in one batch. Of two that would replace the same object, the earlier wins."""
    changes = [each for each in changes if all(has_enough_points(seen.points) for seen in each.new)]
    examined = iter(examiner.examine([seen for change in changes for seen in change.new]))
    for old, objects, least_worth, fewest_sure in changes:
        new = list(islice(examined, len(objects)))
        is_sure = sum(each.belief >= settings.sure for each in new) >= fewest_sure
        if is_sure and sum(each.worth for each in new) >= least_worth and all(each in held for each in old):
            held = [each for each in held if each not in old] + new
    return held


def _offered(
    held: list[Hypothesis], alternatives: Sequence[Alternative], examiner: Examiner, settings: Recutting
) -> Iterator[Change]:
    """Those of the alternatives that can win."""
    for each in alternatives:
        if each.probability < settings.least_probability or max(map(len, each.rows)) < settings.fewest_points:
            continue
        old, points = [one for one in held if one.seen in each.replaces], sum(map(len, each.rows))
        needed = sum(one.worth for one in old) + settings.least_gain * points
        if needed < settings.most_worth * points:
            yield Change(old, each.cut(examiner.frame), needed)


def _joining(whole: Hypothesis, held: list[Hypothesis], examiner: Examiner, settings: Recutting) -> Change | None:
    """A segment that lies on its neighbour's model is a part of it, if the two together are surely that object."""
    if (match := whole.match) is None or whole.belief < 1 - settings.sure:
        return None
    others = [each for each in held if each is not whole and (each.belief < settings.sure or each.name == whole.name)]
    if not others:
        return None
    owners = claimed_by(match, np.concatenate([each.probes for each in others]), settings.claim) // PROBES
    shares = np.bincount(owners, minlength=len(others)) / PROBES
    if not (parts := [each for each, share in zip(others, shares, strict=True) if share >= settings.covered]):
        return None
    rows = np.sort(np.concatenate([each.rows for each in (whole, *parts)]))
    return Change([whole, *parts], [examiner.cut(rows, whole)], whole.worth)


def _parting(whole: Hypothesis, examiner: Examiner, settings: Recutting) -> Change | None:
    """What its model claims, and the rest. A small model fits a large stranger's corner, so both need a name."""
    if (match := best_of(each for each in whole.matches.values() if is_borne_out(each, settings))) is None:
        return None
    found = match.placements[0].measures
    if 1 - found.explained - found.unseen < settings.least_rest or found.confirmed < settings.least_confirmed_part:
        return None
    claimed = claimed_by(match, whole.seen.points, settings.claim)
    rest = np.delete(whole.rows, claimed)
    if len(rest) < settings.least_rest * len(whole.rows) or min(len(rest), len(claimed)) < settings.fewest_points:
        return None
    return Change([whole], [examiner.cut(rows, whole) for rows in (rest, whole.rows[claimed])], 0, fewest_sure=2)

"""Where several segments look like one part, its copies are sought among them, and take their points."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pointuq_edge.config.recutting import Recutting
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.runtime.pose.fitter import findings_of
from pointuq_edge.runtime.recutting.heap import Copy, Heap, refitted
from pointuq_edge.runtime.recutting.hypothesis import Examiner, Hypothesis, best_of, is_borne_out


def with_copies_apart(held: list[Hypothesis], examiner: Examiner, settings: Recutting) -> list[Hypothesis]:
    for name, count in Counter(_suspected(each, settings) for each in held).most_common():
        if name is not None and count >= settings.fewest_copies:
            held = _with_copies_of(name, held, examiner, settings)
    return held


def _suspected(segment: Hypothesis, settings: Recutting) -> str | None:
    if (match := segment.match) is None or not is_borne_out(match, settings):
        return None
    # A scanned model has too few sides to refute anything, so a row of look-alikes would pass for its copies.
    return segment.name if segment.belief > (settings.least_belief if match.piece.is_whole else settings.sure) else None


def _with_copies_of(name: str, held: list[Hypothesis], examiner: Examiner, settings: Recutting) -> list[Hypothesis]:
    suspects = [each for each in held if _suspected(each, settings) == name]
    doubtful = [
        each for each in held if each.belief < settings.sure or (each.name == name and each.fit < settings.clean_fit)
    ]
    if len(suspects) < settings.fewest_copies or not doubtful:
        return held
    # Fruit that lies apart on a table is no heap of lemons, and trimming it to the model would only flatter the fit.
    diameter = suspects[0].matches[name].piece.diameter
    suspects = [
        each
        for each in suspects
        if _near([each], [other for other in held if other is not each], settings.touching * diameter)
    ]
    if not suspects or not (segments := _near(doubtful, suspects, settings.near * diameter)):
        return held
    usual = int(np.median([len(each.rows) * each.matches[name].placements[0].measures.explained for each in suspects]))
    heap = Heap(segments, suspects[0].matches[name].model, usual, examiner, settings)
    copies = heap.copies([each.matches[name] for each in segments if name in each.matches])
    kept = [each for each in held if each not in segments]
    found = _named(copies, name, kept, suspects[0], examiner, settings) if copies else []
    return kept + found + _left_by(found, segments, examiner, settings)


def _near(segments: list[Hypothesis], others: list[Hypothesis], reach: float) -> list[Hypothesis]:
    theirs = np.concatenate([each.probes for each in others])

    def gap_of(own: np.ndarray) -> float:
        return np.linalg.norm(theirs[nearest_neighbours(theirs, own, 1)[:, 0]] - own, axis=1).min()

    return [each for each in segments if gap_of(each.probes) < reach]


def _named(
    copies: Sequence[Copy], name: str, kept: list[Hypothesis], like: Hypothesis, examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    """The copies that have a name. Each must earn it against the other classes, as any segment does."""
    objects = [examiner.cut(each.claim, like) for each in copies]
    cues, fitted = examiner.fit(objects)
    matches = [dict(fits) for fits in fitted]
    for seen, fits, copy in zip(objects, matches, copies, strict=True):
        if best := best_of([fits.get(name), refitted(copy.match, examiner.around.targets(seen))]):
            fits[name] = best
    findings = [findings_of(each, examiner.candidates, examiner.around.settings) for each in matches]
    found = examiner.judge(objects, replace(cues, findings=findings), matches)
    beliefs = [each.belief * (each.name == name) for each in found + kept]
    bar = settings.likely if sum(beliefs) > settings.many_copies else settings.sure
    # Beside N copies, another is N + 1 times as likely as a lone one: Laplace's rule of succession.
    for each, own in zip(findings, beliefs, strict=False):
        if name in each:
            each[name] = each[name]._replace(rest=each[name].rest + math.log1p(sum(beliefs) - own))
    found = examiner.judge(objects, replace(cues, findings=findings), matches)
    return [each for each in found if each.belief >= bar]


def _left_by(
    found: list[Hypothesis], segments: list[Hypothesis], examiner: Examiner, settings: Recutting
) -> list[Hypothesis]:
    is_taken, untouched, rests = np.zeros(len(examiner.frame.points), bool), [], []
    for each in found:
        is_taken[each.rows] = True
    for each in segments:
        if len(left := each.rows[~is_taken[each.rows]]) == len(each.rows):
            untouched.append(each)
        elif len(left) > settings.least_left * len(each.rows) and has_enough_points(examiner.frame.points[left]):
            rests.append(examiner.cut(left, each))
    return untouched + examiner.examine(rests)

"""In a heap of one part, no edge or colour tells where a copy ends. So its model is searched for again and again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.recutting import Recutting
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.geometry.rigid import shift_by
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.search import Match, refine, search
from pointuq_edge.runtime.pose.target import Target
from pointuq_edge.runtime.recutting.hypothesis import Examiner, Hypothesis, claimed_by, is_borne_out


class Copy(NamedTuple):
    match: Match
    claim: np.ndarray  # rows: of the heap's thinned points while it is searched, and of the frame in its answer

    @property
    def confirmed(self) -> float:
        found = self.match.placements[0].measures
        return found.confirmed - 2 * (found.floating + found.sunk)


class Heap:
    """The points of some segments. `usual` is how many of them one copy has."""

    def __init__(
        self, segments: Sequence[Hypothesis], model: ObjectModel, usual: int, examiner: Examiner, settings: Recutting
    ) -> None:
        self._model, self._frame, self._around, self._settings = model, examiner.frame, examiner.around, settings
        self._all_rows, step = np.concatenate([each.rows for each in segments]), max(usual // settings.copy_points, 1)
        self._rows, self._least_patch = self._all_rows[::step], settings.least_patch * usual / step
        self._segments = np.repeat(np.arange(len(segments)), [len(each.rows) for each in segments])[::step]
        self._points, self._is_free = self._frame.points[self._rows], np.ones(len(self._rows), bool)
        axes = np.linalg.eigh(np.cov(model.main.surfels()[0].T))[1].T * settings.slide * model.main.diameter
        self._shifts = np.array([shift_by(shift) for shift in (*axes, *-axes)])
        self._waiting: list[Copy] = []
        self._taken: list[Copy] = []

    def copies(self, matches: Sequence[Match]) -> list[Copy]:
        """No two share a point. `matches` are the fits that the segments have had already."""
        rng = np.random.default_rng(0)
        self._offer(matches)
        for bar in self._settings.bars:
            self._take(bar)
            for patch in self._patches(rng):
                self._offer([search(self._model, self._targets(patch))])
            self._take(bar)
        # A likeness in a small part of a segment is no copy.
        shares = np.bincount(self._segments, ~self._is_free) / np.bincount(self._segments).clip(1)
        least = self._settings.least_taken
        return self._shared_out(
            [each.match for each in self._taken if shares[self._segments[each.claim]].mean() > least]
        )

    def _shared_out(self, matches: list[Match]) -> list[Copy]:
        """With all their points, and then the loose ones beside them, which may yet show a pose to be wrong."""
        rows = np.sort(self._all_rows)
        points, owners = self._frame.points.take(rows, axis=0), np.full(len(rows), -1)
        for reach in (self._settings.claim, self._settings.loose_claim):
            for number, match in enumerate(matches):
                claim = claimed_by(match, points, reach)
                owners[claim[owners[claim] < 0]] = number
        copies = [Copy(match, rows[owners == number]) for number, match in enumerate(matches)]
        return [each for each in copies if has_enough_points(self._frame.points[each.claim])]

    def _offer(self, matches: Iterable[Match | None]) -> None:
        """Each is fitted again to all that it claims, across the segments' borders."""
        for match in filter(None, matches):
            claim = claimed_by(match, self._points, self._settings.claim)
            grown = refitted(match, self._targets(claim[self._is_free[claim]]))
            if grown and is_borne_out(grown, self._settings) and not self._slides(grown):
                self._waiting.append(Copy(grown, claimed_by(grown, self._points, self._settings.claim)))

    def _take(self, bar: float) -> None:
        """Best first. A pose whose points have gone to better ones is dropped, and one below the bar waits."""
        offered, self._waiting = self._waiting, []
        for each in sorted(offered, key=lambda each: -each.confirmed - each.match.placements[0].score):
            if self._is_free[each.claim].sum() <= (1 - self._settings.most_shared) * len(each.claim):
                continue
            if each.confirmed < bar:
                self._waiting.append(each)
            else:
                self._taken.append(each)
                self._is_free[each.claim] = False

    def _patches(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The free points round random seeds, each within the seed's segment."""
        settings, free, count = self._settings, np.flatnonzero(self._is_free), 0
        points = (self._points[free] / self._model.main.diameter).T.astype(np.float32, "C")
        seeds, segments = rng.permutation(len(free)), self._segments[free]
        while len(seeds) and count < settings.most_seeds:
            squares = np.square(points - points[:, seeds[:1]]).sum(axis=0)
            patch = free[(squares < settings.patch**2) & (segments == segments[seeds[0]])]
            seeds = seeds[squares[seeds] > settings.seed_gap**2]
            if len(patch) > self._least_patch:
                count += 1
                yield patch

    def _slides(self, match: Match) -> bool:
        """Whether it could as well lie aside, in two directions: a small box fits into any corner of a large one."""
        piece, settings, (pose, _, found) = match.piece, self._settings, match.placements[0]
        aside = piece.fit(match.target, [replace(piece.settings.scoring, keep=0)], pose @ self._shifts)
        floor, ceiling = settings.still_confirmed * found.confirmed, found.floating + settings.still_floating
        return sum(each.confirmed > floor and each.floating < ceiling for *_, each in aside) >= 2

    def _targets(self, members: np.ndarray) -> list[Target]:
        frame, rows = self._frame, self._rows[members]
        rgb = None if frame.rgb is None else frame.rgb.take(rows, axis=0)
        return self._around.targets(Observation(self._points[members], rgb, indices=rows, camera=frame.camera))


def refitted(match: Match, targets: Sequence[Target]) -> Match | None:
    """From the same poses, to the first of other targets."""
    poses = np.array([each.pose for each in match.placements])
    placements = refine(match.piece, targets[0], poses) if targets else []
    return Match(match.model, match.piece, targets[0], placements) if placements else None

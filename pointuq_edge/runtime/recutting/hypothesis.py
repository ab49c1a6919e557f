"""Some of a frame's points, taken for one object, with what recognition makes of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointuq_edge.config.recutting import Recutting
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.pose.fitter import Fitter, Matches
from pointuq_edge.runtime.pose.search import Match
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.scoring.candidates import Candidates

PROBES = 64  # points of a segment that tell whether it lies on a model, or near another


@dataclass(frozen=True, eq=False)
class Hypothesis:
    seen: Observation
    cues: Cues  # one row, with the findings of the fits
    matches: Matches
    name: str | None  # the likeliest of the classes that were fitted
    belief: float  # its probability. No threshold of the user's moves it, so none changes the cut

    @property
    def rows(self) -> np.ndarray:
        assert self.seen.indices is not None
        return self.seen.indices

    @property
    def match(self) -> Match | None:
        return None if self.name is None else self.matches[self.name]

    @cached_property
    def probes(self) -> np.ndarray:
        """(PROBES, 3) of its points, from all over it."""
        return self.seen.points[np.arange(PROBES) * len(self.rows) // PROBES]

    @property
    def fit(self) -> float:
        return 0.0 if self.match is None else self.match.placements[0].fit

    @property
    def worth(self) -> float:
        """The expected number of its points that a rightly named model explains."""
        return self.belief * self.fit * len(self.rows)


class Cut(NamedTuple):
    objects: list[Observation]  # largest first
    cues: Cues
    matches: list[Matches]

    @staticmethod
    def of(hypotheses: Sequence[Hypothesis]) -> "Cut":
        held = sorted(hypotheses, key=lambda each: -len(each.rows))
        return Cut(
            [each.seen for each in held], Cues.join([each.cues for each in held]), [each.matches for each in held]
        )


@dataclass(frozen=True)
class Examiner:
    """Describes, fits and scores pieces of one frame."""

    frame: Frame
    describe: Callable[[Sequence[Observation]], Cues]
    fitter: Fitter

    @property
    def around(self) -> Surroundings:
        return self.fitter.around

    @property
    def candidates(self) -> Candidates:
        return self.fitter.candidates

    def cut(self, rows: np.ndarray, like: Hypothesis) -> Observation:
        """The object at these rows, which stands on what `like` stands on."""
        return Observation.cut_from(self.frame, rows, None, like.seen.up)

    def examine(self, objects: Sequence[Observation]) -> list[Hypothesis]:
        return self.judge(objects, *self.fit(objects)) if objects else []

    def fit(self, objects: Sequence[Observation]) -> tuple[Cues, list[Matches]]:
        return self.fitter(objects, self.describe(objects))

    def judge(self, objects: Sequence[Observation], cues: Cues, matches: Sequence[Matches]) -> list[Hypothesis]:
        scores = self.fitter.scorer.score(cues, self.candidates) if any(matches) else None
        probabilities, hypotheses = scores.probabilities if scores else np.empty(0), []
        for row, (seen, fits) in enumerate(zip(objects, matches, strict=True)):
            beliefs = {name: probabilities.item(row, self.candidates.names.index(name)) for name in fits}
            name = max(beliefs, key=beliefs.__getitem__, default=None)
            hypotheses.append(Hypothesis(seen, cues[row : row + 1], fits, name, beliefs.get(name or "", 0.0)))
        return hypotheses


def best_of(matches: Iterable[Match | None]) -> Match | None:
    """Of fits to one object."""
    return max(filter(None, matches), key=lambda match: match.placements[0].score, default=None)


def is_borne_out(match: Match, settings: Recutting) -> bool:
    """Whether the depth image shows the model where the fit puts it, whatever else its segment holds."""
    found = match.placements[0].measures
    return found.confirmed >= settings.least_confirmed and found.floating + found.sunk <= settings.most_floating


def claimed_by(match: Match, points: np.ndarray, reach: float) -> np.ndarray:
    """The rows of the (N, 3) points within `reach` tolerances of the model. None unless one camera saw them."""
    if (source := match.target.source) is None:
        return np.empty(0, np.int32)
    return match.piece.rows_on(points, match.placements[0].pose, source[2], reach * match.target.tolerance)

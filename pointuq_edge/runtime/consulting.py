"""When to look twice: Point-UQ's uncertainty gate, deciding whether a large model runs at all."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.config.scoring import Consulting
from pointuq_edge.errors import PointUQError
from pointuq_edge.runtime.maths import softmax
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import DRAWING, PHOTO, ImageKnowledge, with_image_rows
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Scorer, Scores

CONSULT = ("in_doubt", "always", "never")
# From a scan's number and the cues that are wanted, to the image model's row for it.
Look = Callable[[int, Sequence[str]], np.ndarray]


def check_modes(**modes: str) -> None:
    for name, mode in modes.items():
        if mode not in CONSULT:
            raise PointUQError(f"{name} is {mode!r}. Give one of {', '.join(CONSULT)}.")


def check_budget(budget: float | None, bundle: Bundle, consult: str, segmenter: str) -> None:
    """It must limit one of the bundle's large models."""
    if budget is None:
        return
    if not (isinstance(budget, Real) and 0 <= budget <= 1):
        raise PointUQError(f"the budget is {budget!r}. Give the share of scans that may be consulted, from 0 to 1.")
    limited = {} if bundle.sam is None else {"segmenter": segmenter}
    if bundle.image is not None or not limited:
        limited["consult"] = consult
    if "in_doubt" not in limited.values():
        name, mode = limited.popitem()
        raise PointUQError(f"a budget limits {name}='in_doubt', and {name} is {mode!r}. Leave out one of them.")


class Budget:
    """Of any first N scans, at most 1 + share × N are consulted: those that are most in doubt, going by recent ones."""

    def __init__(self, share: float, settings: Consulting) -> None:
        self._share, self._saved = share, float(share > 0)
        self._recent: deque[float] = deque(maxlen=settings.recent_scans)
        self._most_saved = settings.most_saved
        self._lock = threading.Lock()

    def grant(self, doubts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Those of the `wanted` rows that it pays for."""
        with self._lock:
            self._recent.extend(doubts.tolist())
            self._saved += self._share * len(doubts)
            worthy = wanted[doubts[wanted] >= np.quantile(self._recent, 1 - self._share, method="lower")]
            granted = worthy[np.argsort(-doubts[worthy], kind="stable")][: int(self._saved + 1e-9)]
            self._saved = min(self._saved - len(granted), self._most_saved)
            return granted


def frame_gate(mode: str, budget: float | None, config: Config) -> Callable[[float], bool]:
    """Whether a frame is worth SAM's time, given the built-in segmenter's doubt. Its budget counts frames."""
    purse = None if budget is None else Budget(budget, config.scoring.consulting)

    def is_worth_asking(doubt: float) -> bool:
        wanted = np.flatnonzero([mode == "always" or doubt > config.sam.least_doubt])
        return len(wanted if purse is None or mode == "always" else purse.grant(np.array([doubt]), wanted)) > 0

    return is_worth_asking


class Consultant:
    def __init__(
        self, image: ImageKnowledge, settings: Consulting, mode: str = "in_doubt", budget: float | None = None
    ) -> None:
        self._image, self._mode = image, mode
        self._budget = None if budget is None else Budget(budget, settings)

    def consult(self, look: Look, coloured: Sequence[bool], cues: Cues, candidates: Candidates, scorer: Scorer) -> Cues:
        """The scans' cues, with the image model's added for those that the gate lets through."""
        needs = {row: cues_worth_seeing(has_colour, candidates) for row, has_colour in enumerate(coloured)}
        if self._mode == "always":
            needs = {row: need or [PHOTO if coloured[row] else DRAWING] for row, need in needs.items()}
        chosen = np.flatnonzero([bool(need) for need in needs.values()])
        if self._mode == "in_doubt" and len(chosen):
            doubts = doubt_of(scorer.score(cues, candidates), candidates, scorer.settings.consulting)
            chosen = chosen[doubts[chosen] > self._image.weights.doubt]
            chosen = chosen if self._budget is None else self._budget.grant(doubts, chosen)
        if not len(chosen):
            return cues
        rows = np.zeros((len(cues), 2 * self._image.width), np.float32)
        rows[chosen] = [look(row, needs[row]) for row in chosen.tolist()]
        return with_image_rows(cues, rows)


def doubt_of(scores: Scores, candidates: Candidates, settings: Consulting) -> np.ndarray:
    """(B,): the chance that the small model has the wrong class on top. It is also in doubt at the threshold."""
    at_threshold = settings.unknown_share * np.minimum(scores.unknown, 1 - scores.unknown)
    doubt = np.maximum(1 - softmax(scores.logits).max(axis=1), at_threshold)
    if not candidates.has_meaning.any():
        return doubt
    # It cannot read names, so its confidence counts only in a class that it was shown.
    taught = {model.name for model in candidates.models if model.enrolled}
    shown = np.array([name in taught for name in candidates.names])[scores.logits.argmax(axis=1)]
    return np.where(shown, np.maximum(doubt, settings.unknown_share * scores.unknown), 1)


def cues_worth_seeing(has_colour: bool, candidates: Candidates) -> list[str]:
    """Those that some class can be compared with. A drawing adds nothing for a class that has photos too."""
    nobody = np.zeros(len(candidates.models), bool)
    by_photo = (candidates.has_cue.get(PHOTO, nobody) | candidates.has_meaning) & has_colour
    by_drawing = (candidates.has_cue.get(DRAWING, nobody) | candidates.has_meaning) & ~by_photo
    return [cue for cue, classes in ((PHOTO, by_photo), (DRAWING, by_drawing)) if classes.any()]

"""From cues to answers: match, weigh, gate, and leave room for "unknown"."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.maths import entropy, sigmoid, softmax
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import was_shown
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.evidence import match_classes
from pointuq_edge.runtime.scoring.fit_evidence import Fits, ranked_by_odds
from pointuq_edge.runtime.scoring.gate import calibrated_gate, paper_gate
from pointuq_edge.runtime.scoring.image_evidence import SecondLook, second_look
from pointuq_edge.runtime.scoring.matching import Match, match_scans
from pointuq_edge.runtime.scoring.unknown import Contest, judge, lead_of_rejected

GATES = ("calibrated", "paper")


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None for unknown
    ranking: list[tuple[str, float]]  # every class that may be reported, with its probability, best first
    novelty: float  # higher is less like any of those classes; above the threshold, the label is None
    entropy: float  # of the base classifier, in nats
    alpha: float  # the geometric branch's share of the decision
    _: KW_ONLY
    like: str | None = None  # when the label is None: the enrolled class that it resembles, if any
    # The probability that the label is right. For None, that it is none of the taught classes in the ranking.
    confidence: float = field(default=1.0, compare=False)
    unknown: float = field(default=1.0, compare=False)  # the probability that the ranking leaves over
    least_threshold: float = field(default=np.inf, compare=False)  # at which the first of the ranking is the label
    dropped: int = field(default=0, compare=False)  # rows of the scan that held no return
    consulted: bool = field(default=False, compare=False)  # whether the image model was asked


@dataclass(frozen=True, kw_only=True)
class MatchedCues(Cues):
    match: Match
    basis: tuple[Candidates, object]  # and the appearance, that it holds for. The image model may add to that later


class Evidence(NamedTuple):
    """All that is measured of some scans. Weighing it needs neither the scans nor the examples."""

    classes: Match
    rejected: Match | None
    votes: np.ndarray  # (B, base classes) the classifier's probabilities
    features: np.ndarray  # (B, D)
    image: SecondLook | None = None
    fits: Fits | None = None


class Scores(NamedTuple):
    logits: np.ndarray  # (B, classes), in the order of `Candidates.names`
    novelty: np.ndarray  # (B,)
    entropy: np.ndarray  # (B,)
    alpha: np.ndarray  # (B,)
    unknown: np.ndarray  # (B,)
    least_threshold: np.ndarray  # (B,)
    like: np.ndarray  # (B,) a column of `logits`, or -1

    @property
    def probabilities(self) -> np.ndarray:
        """(B, classes). With `unknown`, each row sums to one."""
        return softmax(self.logits.astype(np.float64)) * (1 - self.unknown[:, None])


class Scorer:
    """Scores scans against candidates. An option left as None takes the model's own value."""

    def __init__(
        self,
        knowledge: BaseKnowledge,
        threshold: float | None = None,
        use_size: bool | None = None,
        gate: str = "calibrated",
    ) -> None:
        if gate not in GATES:
            raise PointUQError(f"{gate!r} is not a gate. Use {' or '.join(GATES)}.")
        self.knowledge, self.gate, self.settings = knowledge, gate, knowledge.settings
        self.use_size = self.settings.use_size if use_size is None else use_size
        self._own_threshold = self.settings.threshold if self.use_size else self.settings.threshold_without_size
        self.set_threshold(threshold)

    def set_threshold(self, threshold: float | None) -> None:
        if threshold is not None and not threshold >= 0:
            raise PointUQError(f"the threshold is {threshold}. Give a novelty of 0 or more; inf turns unknown off.")
        self.threshold = self._own_threshold if threshold is None else threshold

    def decide(self, scans: Cues, candidates: Candidates, dropped: Sequence[int] | None = None) -> list[Prediction]:
        _remark_on_colour(scans, candidates)
        predictions = self.predictions(self.score(scans, candidates), candidates, dropped)
        if self.knowledge.image is None:
            return predictions
        return [replace(each, consulted=bool(seen)) for each, seen in zip(predictions, was_shown(scans), strict=True)]

    def fuse(self, views: Cues, candidates: Candidates, weights: np.ndarray | None = None) -> Prediction:
        """One answer from several different views of an object. A view's weight is 1 if it is wholly new."""
        weights = np.ones(len(views)) if weights is None else np.asarray(weights)
        # Views of one object share much of their error, so certainty grows only with the root of their number.
        certainty = max(float(weights.sum()), 1) ** 0.5
        evidence = _mean_over_views(self.measure(views, candidates), weights)
        (fused,) = self.predictions(self.weigh(evidence, candidates, certainty), candidates)
        return replace(fused, consulted=bool(was_shown(views).any()))

    def score(self, scans: Cues, candidates: Candidates) -> Scores:
        return self.weigh(self.measure(scans, candidates), candidates)

    def matched(self, scans: Cues, candidates: Candidates) -> Cues:
        """The same cues, which need not be compared with these candidates again."""
        match = self._match(scans, candidates)
        fields = scans.features, scans.descriptors, scans.sizes, scans.appearance, scans.findings
        return MatchedCues(*fields, match=match, basis=(candidates, scans.appearance))

    def _match(self, scans: Cues, candidates: Candidates) -> Match:
        if isinstance(scans, MatchedCues) and scans.basis[0] is candidates and scans.basis[1] is scans.appearance:
            return scans.match
        return match_classes(scans, candidates, self.settings, self.use_size)

    def similarities(self, scans: Cues, candidates: Candidates) -> np.ndarray:
        """(B, models), by shape, size and appearance. These propose the models that are fitted."""
        match = self._match(scans, candidates)
        return match.geometry + match.support(self.settings, candidates.instances)[0]

    def measure(self, scans: Cues, candidates: Candidates) -> Evidence:
        rejected = candidates.rejected
        return Evidence(
            self._match(scans, candidates),
            None if rejected is None else match_scans(scans, rejected, self.settings, self.use_size),
            self.knowledge.class_probabilities(scans.features),
            scans.features,
            second_look(scans, candidates, self.knowledge.image),
            Fits.of(scans, candidates),
        )

    def weigh(self, evidence: Evidence, candidates: Candidates, certainty: float = 1.0) -> Scores:
        settings, uncertainty = self.settings, entropy(evidence.votes)
        for_instances, for_kinds = evidence.classes.support(settings, candidates.instances)
        geometry = evidence.classes.geometry
        fit, odds = geometry + for_instances, None
        if evidence.fits is not None and self.gate != "paper":
            odds = evidence.fits.log_odds(geometry, for_instances, candidates, settings)
        # A cereal box shares in the classifier's vote for "box", and the fit settles between the two.
        votes = evidence.votes @ candidates.kinships.T
        softening: np.ndarray | float = 1.0
        if (look := evidence.image) is not None and (image := self.knowledge.image) is not None:
            fit, votes = look.with_names_read(fit, votes, candidates, image.weights, self._own_threshold)
            for_kinds += look.reranking(fit + for_kinds, image.weights)
            if odds is not None:
                as_fits = settings.fit_width * np.nan_to_num(odds, nan=-np.inf).clip(-1e3)
                odds = odds + look.reranking(as_fits, image.weights) / settings.fit_width
            softening = np.where(look.counts(), image.weights.softening, 1)[:, None]

        if self.gate == "paper":
            scores, alpha = paper_gate(evidence.features, uncertainty, candidates, settings)
        else:
            scores, alpha = calibrated_gate(fit + for_kinds, votes, uncertainty, candidates, settings)
        scores = scores * (certainty / (softening * settings.temperature))
        if odds is not None and evidence.fits is not None:
            scores = ranked_by_odds(scores, certainty * odds, evidence.fits.reorder(candidates), settings)
        logits = candidates.best_per_class(scores)

        best = np.where(candidates.reportable, scores, -np.inf).argmax(axis=1)
        contest = Contest(geometry, fit, for_instances != 0, logits, best, odds)
        novelty, unknown, least_threshold, like = judge(contest, candidates, settings, self._own_threshold, certainty)
        if evidence.rejected is not None:
            lead = lead_of_rejected(evidence.classes, evidence.rejected, best, settings)
            beyond = lead + (self.threshold if np.isfinite(self.threshold) else self._own_threshold)
            novelty = np.where(lead > 0, np.maximum(novelty, beyond), novelty)
            unknown = np.where(lead > 0, np.maximum(unknown, sigmoid(lead / settings.by_colour.width)), unknown)
            least_threshold = np.where(lead > 0, np.inf, least_threshold)
        return Scores(logits, novelty, uncertainty, alpha, unknown * np.isfinite(self.threshold), least_threshold, like)

    def predictions(
        self, scores: Scores, candidates: Candidates, dropped: Sequence[int] | None = None
    ) -> list[Prediction]:
        shares = scores.probabilities * candidates.reported
        orders = np.argsort(-scores.logits, axis=1, kind="stable")
        left_over, not_taught = (1 - shares.sum(axis=1)).clip(0), (1 - shares @ candidates.taught).clip(0)
        predictions = []
        for row, like in enumerate(scores.like.tolist()):
            ranking, least_threshold = candidates.ranked(orders[row], shares[row]), scores.least_threshold.item(row)
            label, confidence = ranking[0] if least_threshold <= self.threshold else (None, not_taught.item(row))
            prediction = Prediction(
                label,
                ranking,
                scores.novelty.item(row),
                scores.entropy.item(row),
                scores.alpha.item(row),
                like=candidates.names[like] if label is None and like >= 0 else None,
                confidence=confidence,
                unknown=left_over.item(row),
                least_threshold=least_threshold,
                dropped=dropped[row] if dropped else 0,
            )
            predictions.append(prediction)
        return predictions


def _remark_on_colour(scans: Cues, candidates: Candidates) -> None:
    if candidates.has_instances_in_colour and not scans.rows_of("colour", 1).any():
        warn(
            "no-colour",
            "these scans have no colour, and the classes were taught with it. So fewer get a name, and a stranger of "
            "a taught shape cannot be told from the real thing. Give the colour image too",
        )


def _mean_over_views(evidence: Evidence, weights: np.ndarray) -> Evidence:
    def mean(values: np.ndarray) -> np.ndarray:
        """Over the views that have the cue."""
        shares = weights[:, None] * ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return np.nansum(shares * values, axis=0, keepdims=True) / shares.sum(axis=0)

    def mean_match(match: Match) -> Match:
        return Match(mean(match.geometry), {name: mean(each) for name, each in match.distances.items()})

    rejected = None if evidence.rejected is None else mean_match(evidence.rejected)
    image = evidence.image and SecondLook({name: mean(each) for name, each in evidence.image.distances.items()})
    fits = evidence.fits and Fits(*map(mean, evidence.fits))
    return Evidence(mean_match(evidence.classes), rejected, mean(evidence.votes), mean(evidence.features), image, fits)

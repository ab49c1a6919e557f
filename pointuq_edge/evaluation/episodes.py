"""Few-shot episodes on any labelled scans: how well are these objects told apart?"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.errors import PointUQError
from pointuq_edge.evaluation.embedded import Answers, EmbeddedSet
from pointuq_edge.evaluation.metrics import (
    auroc,
    calibration_error,
    per_class_accuracy,
    percent,
    threshold_for_precision,
)
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.prototypes import ClassModel, beside
from pointuq_edge.runtime.scoring.scorer import Scorer

_CONFUSIONS, _CURVE_POINTS = 10, 61


def check_enough(scans: list[LabelledScan], shots: int) -> None:
    counts = Counter(scan.label for scan in scans)
    if len(counts) < 2:
        raise PointUQError("telling classes apart takes two or more. Give each class a subfolder.")
    for label, count in sorted(counts.items()):
        if count <= shots:
            advice = f"lower --shots to {count - 1}" if count > 1 else "leave the class out"
            raise PointUQError(f"{label!r} has {count} scans, so none is left to ask about. Add more, or {advice}.")


class Episode(NamedTuple):
    support: np.ndarray  # the rows that are enrolled; all others are asked about
    known: np.ndarray  # half of the classes: where only these are enrolled, the others are strangers


def draw_episodes(labels: np.ndarray, shots: int, count: int, seed: int) -> list[Episode]:
    rng, classes = np.random.default_rng(seed), np.unique(labels)
    return [
        Episode(
            np.concatenate([rng.permutation(np.flatnonzero(labels == name))[:shots] for name in classes]),
            rng.permutation(classes)[: len(classes) // 2],
        )
        for _ in range(count)
    ]


@dataclass(frozen=True)
class Trial:
    """Episodes on one set of scans, with the classes enrolled beside the `rivals`."""

    embedded: EmbeddedSet
    episodes: list[Episode]
    rivals: list[ClassModel]
    knowledge: BaseKnowledge
    scorer: Scorer
    instance: bool | None

    def run(self, precision: float | None = None) -> tuple[dict[str, Any], Answers]:
        """The figures, in percent, and all the answers."""
        runs = self._closed_runs()
        answers, accuracies = Answers.join(runs), _accuracies(runs)
        by_class = per_class_accuracy(answers.truth, answers.top)
        figures = {
            "accuracy": percent(accuracies),
            "accuracy_spread": percent(np.std(accuracies)),
            "ece": percent(calibration_error(answers.confidence, answers.right)),
            "per_class": {name: percent(share) for name, share in by_class.items()},
            **self._strangers(precision),
            "cues": self._cue_shares(percent(accuracies)),
        }
        return figures, answers

    def _closed_runs(self) -> list[Answers]:
        return [self._ask(each.support, each.support) for each in self.episodes]

    def _ask(self, support: np.ndarray, enrolled: np.ndarray) -> Answers:
        queries = np.setdiff1d(np.arange(len(self.embedded.labels)), support)
        models = self.embedded.enroll(enrolled, self.knowledge, self.instance)
        return self.embedded.ask(queries, [*models, *beside(models, self.rivals)], self.scorer, enrolled)

    def _strangers(self, precision: float | None) -> dict[str, Any]:
        labels, threshold = self.embedded.labels, self.scorer.threshold
        runs, is_known = [], []
        for rows, known in self.episodes:
            run = self._ask(rows, rows[np.isin(labels[rows], known)])
            # A base class's name is not one of the user's, at any threshold.
            runs.append(run._replace(least_threshold=np.where(np.isin(run.top, known), run.least_threshold, np.inf)))
            is_known.append(np.isin(run.truth, known))
        each = [
            unknown_figures(run.least_threshold, known, threshold) for run, known in zip(runs, is_known, strict=True)
        ]
        return {
            "unknown": {name: percent([figures[name] for figures in each]) for name in each[0]},
            "thresholds": threshold_curve(Answers.join(runs), np.concatenate(is_known), threshold, precision),
        }

    def _cue_shares(self, accuracy: float) -> dict[str, float]:
        """The points of accuracy that are lost without each cue, and that enrolling the other way would gain.

        A fit reads shape, size and colour itself, so the other cues are taken away with it off.
        """
        if self.embedded.fitting is not None and self.instance is not False:
            unfitted = replace(self, embedded=replace(self.embedded, fitting=None))
            rest = unfitted._accuracy()
            return {"fit": round(accuracy - rest, 1), **unfitted._cue_shares(rest)}
        cues = self.embedded.cues
        without = {"shape": replace(self, embedded=self._with(descriptors=np.zeros_like(cues.descriptors)))}
        if self.scorer.use_size:
            without["size"] = replace(
                self, scorer=Scorer(self.knowledge, self.scorer.threshold, False, self.scorer.gate)
            )
        for name in (name for name, vectors in cues.appearance.items() if vectors.any()):
            others = {other: vectors for other, vectors in cues.appearance.items() if other != name}
            without[name] = replace(self, embedded=self._with(appearance=others))
        shares = {name: accuracy - trial._accuracy() for name, trial in without.items()}
        if "colour" in shares and self.instance is False:
            shares["gain_as_instances"] = replace(self, instance=True)._accuracy() - accuracy
        return {name: round(points, 1) for name, points in shares.items()}

    def _with(self, **changed: Any) -> EmbeddedSet:
        return replace(self.embedded, cues=replace(self.embedded.cues, **changed))

    def _accuracy(self) -> float:
        return percent(_accuracies(self._closed_runs()))


def _accuracies(runs: list[Answers]) -> list[float]:
    return [float(np.mean(list(per_class_accuracy(run.truth, run.top).values()))) for run in runs]


def threshold_curve(answers: Answers, is_known: np.ndarray, in_use: float, precision: float | None) -> dict[str, Any]:
    """Known scans named right against strangers named.

    The recommended threshold is the highest with this `precision`, or else leaves the widest gap between the two.
    """
    least = answers.least_threshold

    def at(threshold: float) -> dict[str, Any]:
        named = least <= threshold
        return {
            "threshold": round(threshold, 3) if np.isfinite(threshold) else None,
            "named_right": percent((named & answers.right)[is_known]),
            "strangers_named": percent(named[~is_known]),
            "precision": percent((answers.right & is_known)[named]) if named.any() else None,
        }

    highest = least[np.isfinite(least)].max(initial=0) + 1e-3
    curve = [at(threshold) for threshold in np.linspace(0, highest, _CURVE_POINTS).tolist()]
    if precision is None:
        gaps = np.array([point["named_right"] - point["strangers_named"] for point in curve])
        best = np.flatnonzero(gaps >= gaps.max() - 0.5)  # the middle of a flat top is the safest place on it
        recommended: dict[str, Any] | None = curve[best[len(best) // 2]]
    else:
        threshold = threshold_for_precision(least, answers.right & is_known, precision)
        recommended = None if threshold is None else at(threshold)
    return {"in_use": at(in_use), "recommended": recommended, "curve": curve}


def unknown_figures(novelty: np.ndarray, known: np.ndarray, threshold: float) -> dict[str, float]:
    return {
        "auroc": auroc(novelty[~known], novelty[known]),
        "known_rejected": float(np.mean(novelty[known] > threshold)),
        "unknown_caught": float(np.mean(novelty[~known] > threshold)),
    }


def confusions(answers: Answers) -> list[dict[str, Any]]:
    """The commonest mistakes, as shares of their true class."""
    totals = Counter(answers.truth.tolist())
    pairs = Counter(zip(answers.truth[~answers.right].tolist(), answers.top[~answers.right].tolist(), strict=True))
    found = [(count / totals[truth], truth, top) for (truth, top), count in pairs.items()]
    worst = sorted(found, key=lambda pair: (-pair[0], pair[1:]))[:_CONFUSIONS]
    return [{"class": truth, "taken_for": top, "percent": percent(share)} for share, truth, top in worst]

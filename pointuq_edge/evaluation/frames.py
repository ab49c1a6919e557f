"""Scores whole frames end to end: which objects are found, what they are called, and whether they keep their ids."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.evaluation.metrics import harmonic, percent, threshold_for_precision
from pointuq_edge.evaluation.outlines import FMeasures, f_measures, pixels_of
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.runtime.detection import Detection

_MATCH = 0.5  # IoU, over the pixels that have depth
FEWEST_PIXELS = 300  # with depth. A smaller object need not be found


class Truth(NamedTuple):
    """What is really in a frame."""

    masks: np.ndarray  # (H, W) or (N,) each pixel's object, with 0 for none
    names: Mapping[int, str]  # by mask number. An object without one should be unknown
    # The objects that must be found. None takes those of FEWEST_PIXELS or more. Finding another is no fault.
    required: Collection[int] | None = None


def match_objects(found: Sequence[np.ndarray], masks: np.ndarray, least: float = _MATCH) -> list[int]:
    """For the rows of each detection, the number of the object in (N,) `masks` that they match, or 0."""
    sizes = np.bincount(masks)
    matches: list[int] = []
    for rows in found:
        shared = np.bincount(masks[rows], minlength=len(sizes))
        overlaps = shared / np.maximum(sizes + len(rows) - shared, 1)
        overlaps[[0, *matches]] = 0
        matches.append(int(overlaps.argmax()) if overlaps.max() >= least else 0)
    return matches


class FrameScores:
    """Add each frame's detections, and then read the figures. `known` are the classes that could be named.

    A label among the `unscored` is neither right nor wrong: "box" is no mistake for a carton that nobody has taught.
    """

    def __init__(self, known: Collection[str], unscored: Collection[str] = ()) -> None:
        self._known, self._unscored = set(known), {None, *unscored}
        self._offers: list[tuple[float, bool, bool]] = []  # a name's least threshold; if it is right, and required
        self._counts: Counter[str] = Counter()
        self._outlines: list[FMeasures] = []  # of each organised frame
        self._outcomes: dict[str, Counter[str]] = defaultdict(Counter)  # by class
        self._confusions: Counter[tuple[str, str | None]] = Counter()
        self._latest: dict[tuple[int, str | None], tuple[int | None, str | None]] = {}  # each object's id and label
        self._ids: set[tuple[tuple[int, str | None], int]] = set()

    def add(self, frame: Cloud, detections: Sequence[Detection], truth: Truth) -> bool:
        """Returns whether the frame is wholly right: each known object found with its name, and no other name given."""
        masks = np.where(is_return(frame.points), truth.masks.ravel(), 0).astype(np.intp)
        required = truth.required
        if required is None:
            required = set(np.flatnonzero(np.bincount(masks) >= FEWEST_PIXELS).tolist()) - {0}
        numbers = match_objects([each.indices for each in detections], masks)
        matched = {number: each for number, each in zip(numbers, detections, strict=True) if number}
        labels = {number: each.prediction.label for number, each in matched.items()}
        labels = {number: label for number, label in labels.items() if label not in self._unscored}
        right = {number for number, label in labels.items() if label == truth.names.get(number)}
        nameable = {number for number in required if truth.names.get(number) in self._known}
        named = sum(each.prediction.label not in self._unscored for each in detections)
        is_right = nameable <= right and named == len(right)

        if frame.shape is not None:
            pixels = [pixels_of(each.observation, frame.shape[1]) for each in detections]
            self._outlines.append(f_measures(pixels, truth.masks.reshape(frame.shape)))
        self._counts.update(frames=1, wholly_right=int(is_right), named=named, named_right=len(right))
        self._counts.update(objects=len(required), found=len(matched.keys() & required), spurious=numbers.count(0))
        self._counts.update(nameable=len(nameable), recalled=len(nameable & right))
        for number, each in zip(numbers, detections, strict=True):
            if (ranking := each.prediction.ranking) and ranking[0][0] not in self._unscored:
                is_true = ranking[0][0] == truth.names.get(number)
                self._offers.append((each.prediction.least_threshold, is_true, number in nameable))
        for number in nameable:
            self._outcomes[truth.names[number]].update(seen=1, found=int(number in matched), right=int(number in right))
        self._confusions.update((truth.names.get(n, "(no name)"), labels[n]) for n in labels.keys() - right)
        for number in matched.keys() & required:
            self._follow((number, truth.names.get(number)), matched[number])
        return is_right

    def figures(self, in_sequence: bool = False) -> dict[str, Any]:
        """Shares are percentages. `in_sequence` says that an object has the same mask number in every frame."""
        counts = self._counts
        precision, recall = _share(counts, "named_right", "named"), _share(counts, "recalled", "nameable")
        figures = {
            "frames": counts["frames"],
            "objects": counts["objects"],
            "found": percent(_share(counts, "found", "objects")),
            "spurious_per_frame": round(_share(counts, "spurious", "frames"), 2),
            "precision": percent(precision),
            "recall": percent(recall),
            "f1": percent(harmonic(precision, recall)),
            "wholly_right": percent(_share(counts, "wholly_right", "frames")),
        }
        if self._outlines:
            figures["overlap_f"], figures["boundary_f"] = map(percent, np.transpose(self._outlines))
        if in_sequence:
            figures["label_changes"] = counts["label_changes"]
        if in_sequence and self._ids:
            objects, ids = (Counter(side) for side in zip(*self._ids, strict=True))
            figures["ids_per_object"] = round(len(self._ids) / len(objects), 2)
            figures["id_switches"] = counts["id_switches"]
            figures["shared_ids"] = sum(count > 1 for count in ids.values())
        return figures

    def recommend(self, precision: float) -> dict[str, float] | None:
        """The threshold that names the most at this precision, a share, with the figures that it would give."""
        least, right, required = np.array(self._offers, float).reshape(-1, 3).T
        if (threshold := threshold_for_precision(least, right, precision)) is None:
            return None
        named = least <= threshold
        recall = (right * required)[named].sum() / max(self._counts["nameable"], 1)
        return {"threshold": threshold, "precision": percent(right[named]), "recall": percent(recall)}

    def details(self) -> dict[str, Any]:
        """Each class's figures, and the commonest wrong names."""
        per_class = {
            name: {"seen": each["seen"], **{key: percent(_share(each, key, "seen")) for key in ("found", "right")}}
            for name, each in sorted(self._outcomes.items())
        }
        confusions = [
            {"class": a, "taken_for": b, "times": times} for (a, b), times in self._confusions.most_common(10)
        ]
        return {"per_class": per_class, "confusions": confusions}

    def _follow(self, thing: tuple[int, str | None], detection: Detection) -> None:
        now = detection.track_id, detection.prediction.label
        before, self._latest[thing] = self._latest.get(thing, now), now
        self._counts.update(id_switches=int(now[0] != before[0]), label_changes=int(now[1] != before[1]))
        if detection.track_id is not None:
            self._ids.add((thing, detection.track_id))


def _share(counts: Counter[str], part: str, whole: str) -> float:
    return counts[part] / max(counts[whole], 1)

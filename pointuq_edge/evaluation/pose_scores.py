"""Enrolls a BOP data set's meshes, detects in its frames with no help, and scores the names and the poses."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.evaluation.bop import BopFrame, BopObject, BopSplit, TruePose, read_objects
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.evaluation.metrics import harmonic, percent
from pointuq_edge.evaluation.pose_metrics import MSSD_LIMITS, RIGHT_WITHIN
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.geometry.rigid import moved
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.detection import Detection
from pointuq_edge.runtime.recognizer import Recognizer

_LEAST_VISIBLE = 0.1  # as in the challenge, an object of which less shows need not be found


class Outcome(NamedTuple):
    """Of one true object. The distances are in metres, and infinite without a pose."""

    of: BopObject
    is_named: bool
    distance: float  # ADD(-S)
    mssd: float
    ambiguous: bool

    @property
    def is_posed(self) -> bool:
        return self.distance < RIGHT_WITHIN * self.of.diameter


class PoseScores:
    """Add each frame's detections, and then read the figures. A label that is none of the `objects` is not scored."""

    def __init__(self, objects: Mapping[str, BopObject]) -> None:
        self._objects, self._by_number = objects, {each.number: each for each in objects.values()}
        self._outcomes: list[Outcome] = []
        self._names_right: list[bool] = []

    def add(self, frame: BopFrame, detections: Sequence[Detection]) -> None:
        named = [
            (each, self._objects[label])
            for each in detections
            if (label := each.prediction.label or "") in self._objects
        ]
        truths = [truth for truth in frame.truths if truth.number in self._by_number]
        rows = self._match([each for each, _ in named], truths, frame)
        right = {
            row: each
            for row, (each, of) in zip(rows, named, strict=True)
            if row is not None and truths[row].number == of.number
        }
        if frame.truths:
            self._names_right += [True] * len(right) + [False] * (len(named) - len(right))
        for row, truth in enumerate(truths):
            if truth.visible >= _LEAST_VISIBLE:
                self._outcomes.append(_outcome(self._by_number[truth.number], truth, right.get(row)))

    def figures(self) -> dict[str, Any]:
        """Shares are percentages of all the true objects, but for the precision."""
        if not (outcomes := self._outcomes):
            return {"objects": 0}
        precision, recall = np.mean(self._names_right or [False]), np.mean([each.is_named for each in outcomes])
        wrong = [each for each in outcomes if np.isfinite(each.distance) and not each.is_posed]
        by_class = defaultdict(list)
        for each in sorted(outcomes, key=lambda each: each.of.number):
            by_class[each.of.name].append(each)
        return {
            "objects": len(outcomes),
            "precision": percent(precision),
            "recall": percent(recall),
            "f1": percent(harmonic(float(precision), float(recall))),
            "add_recall": percent([each.is_posed for each in outcomes]),
            "mssd_recall": percent([each.mssd < MSSD_LIMITS * each.of.diameter for each in outcomes]),
            "wrong_poses": len(wrong),
            "wrong_unmarked": sum(not each.ambiguous for each in wrong),
            "per_class": {name: _class_figures(each) for name, each in by_class.items()},
        }

    def _match(self, found: Sequence[Detection], truths: Sequence[TruePose], frame: BopFrame) -> list[int | None]:
        """The row of each one's true object. Without a mask, that has the points inside its mesh's box."""
        points, masks = frame.cloud.points, np.zeros(len(frame.cloud.points), np.intp)
        for number, truth in enumerate(truths, 1):
            if truth.mask is not None and truth.mask.size == len(points):
                masks[truth.mask.ravel()] = number
            else:
                inside, vertices = moved(points, np.linalg.inv(truth.pose)), self._by_number[truth.number].vertices
                low, high = vertices.min(axis=0) - 0.005, vertices.max(axis=0) + 0.005
                masks[((inside > low) & (inside < high)).all(axis=1)] = number
        numbers = match_objects([each.indices for each in found], masks * is_return(points))
        return [number - 1 if number else None for number in numbers]


def evaluate_bop(robot: Recognizer, split: BopSplit, among: str, reading: Reading) -> tuple[dict[str, Any], list[str]]:
    """The figures, and the lines of BOP's results file. The `robot` should have nothing enrolled."""
    listed = read_objects(split.root).values()
    if len(objects := {each.name: each for each in listed}) < len(listed):
        objects = {each.file.stem: each for each in listed}
    keywords: dict[str, Any] = {"rgb": False} if reading.rgb is False else {}
    robot.enroll_many({name: [each.file] for name, each in objects.items()}, instance=True, units="mm", **keywords)
    keywords |= {"up": reading.up, "max_range": reading.max_range, "crop": reading.crop}
    scores, lines, frames = PoseScores(objects), [], 0
    for frame in split.frames():
        start = time.perf_counter()
        found = robot.detect(frame.cloud, among, **keywords)
        seconds, frames = time.perf_counter() - start, frames + 1
        scores.add(frame, found)
        for each in found:
            if (pose := each.pose) is not None and (of := objects.get(each.prediction.label or "")):
                turn, shift = (" ".join(f"{x:.6f}" for x in part.flat) for part in (pose[:3, :3], 1000 * pose[:3, 3]))
                score = each.prediction.confidence * each.fit
                lines.append(f"{frame.scene},{frame.image},{of.number},{score:.6f},{turn},{shift},{seconds:.6f}")
    if not frames:
        raise PointUQError(f"{split.folder}: its scenes hold no depth images to score. Unpack them beside the cameras.")
    setting = {"split": str(split.folder), "meshes": len(objects), "frames": frames, "poses": len(lines)}
    return setting | scores.figures(), lines


def _outcome(of: BopObject, truth: TruePose, found: Detection | None) -> Outcome:
    if found is None or found.pose is None:
        return Outcome(of, found is not None, np.inf, np.inf, False)
    return Outcome(of, True, of.distance(found.pose, truth.pose), of.mssd(found.pose, truth.pose), found.ambiguous)


def _class_figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    errors = [(each.distance, each.mssd) for each in outcomes if np.isfinite(each.distance)]
    distance, mssd = (1000 * np.median(errors, axis=0)).round(1).tolist() if errors else (None, None)
    named, posed = percent([each.is_named for each in outcomes]), percent([each.is_posed for each in outcomes])
    return {"seen": len(outcomes), "named": named, "posed": posed, "add_mm": distance, "mssd_mm": mssd}

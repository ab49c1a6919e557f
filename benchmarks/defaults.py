"""What a user gets with no option, from whole frames to names: python -m benchmarks.defaults

With --tuning, it scores a third of household's frames outside the test, teaches from the others, and records nothing.
"""

import logging
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.common import record
from benchmarks.end_to_end import FEWEST_POINTS, teach
from benchmarks.frames import frame_names, load_frame, notes
from pointuq_edge import Prediction, Recognizer
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.evaluation.metrics import calibration_error, percent
from pointuq_edge.geometry.cleaning import is_return

# The kinds of household that each base class describes. Model-labelled.
DESCRIBED_BY = {
    "ball": ("apple", "lemon", "orange", "peach", "pear"),
    "banana": ("banana",),
    "bowl": ("bowl",),
    "box": ("book", "juice_box", "milk"),
    "can": ("pringles", "soda_can"),
    "cup": ("cup",),
    "mug": ("cup",),
    "plate": ("plate",),
    "rod": ("marker", "pen"),
}


class Answer(NamedTuple):
    prediction: Prediction
    name: str | None  # of the object that the detection matches
    kind: str | None
    taught: list[str]


def answers_in(frame_name: str, robot: Recognizer, things: dict[str, dict]) -> Iterator[Answer]:
    frame = load_frame("household", frame_name)
    found = robot.detect(cloud := frame.cloud())
    masks = np.where(is_return(cloud.points), frame.mask.ravel(), 0).astype(np.intp)
    for each, number in zip(found, match_objects([each.indices for each in found], masks), strict=True):
        thing = things.get(str(number), {})
        yield Answer(each.prediction, thing.get("name"), thing.get("kind"), robot.classes())


def household(frames: list[str], **options: bool) -> dict[str, float]:
    objects, answers, nameable, kinds = notes("household", "objects"), [], 0, 0
    for episode in notes("household", "episodes")["episodes"]:
        with Recognizer(store=":memory:", **options) as robot:
            teach(robot, {name: episode["teach"][name] for name in episode["known"]}, frames, instance=None)
            answers += [answer for frame in frames for answer in answers_in(frame, robot, objects[frame])]
            present = [each for frame in frames for each in objects[frame].values() if each["points"] >= FEWEST_POINTS]
            nameable += sum(each["name"] in robot.classes() for each in present)
            kinds += len(robot.classes()) - len(robot.instances())
    named = [each for each in answers if each.prediction.label in each.taught]
    right = np.array([each.prediction.label == each.name for each in named], bool)
    confidence = np.array([each.prediction.confidence for each in named])
    withheld = [each for each in answers if each.name in each.taught and each.prediction.label is None]
    by_base = [each for each in answers if each.prediction.label not in (None, *each.taught)]
    return {
        "taught_names_given": len(named),
        "wrong_names": int(np.count_nonzero(~right)),
        "precision": percent(right) if named else None,
        "recall": percent(right.sum() / nameable),
        "mean_confidence": percent(confidence) if named else None,
        "calibration_error": percent(calibration_error(confidence, right)) if named else None,
        "unknown_with_like": percent([each.prediction.like is not None for each in withheld]),
        "like_is_right": percent([each.prediction.like == each.name for each in withheld]),
        "base_names_given": len(by_base),
        "base_names_right": percent([each.kind in DESCRIBED_BY.get(each.prediction.label, ()) for each in by_base]),
        "classes_taken_for_kinds": kinds,
    }


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    tests = notes("household", "episodes")["test"]
    if "--tuning" in sys.argv:
        print(household(sorted(set(frame_names("household")) - set(tests))[::3]))
        return
    ways = {"household": {}, "without_colour": {"use_rgb": False}, "no_fit": {"fit": False}}
    record("defaults", {way: household(tests, **options) for way, options in ways.items()})


if __name__ == "__main__":
    main()

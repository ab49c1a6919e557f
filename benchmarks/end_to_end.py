"""From household's frames to named objects, beside the same with true masks: python -m benchmarks.end_to_end

With --tuning, it scores a third of the frames outside the test, teaches from the others, and records nothing.
"""

import sys
from collections import defaultdict

from benchmarks.common import record
from benchmarks.frames import frame_names, load_frame, notes
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.frames import FrameScores, Truth

FEWEST_POINTS = 50


def teach(robot: Recognizer, masks_of_class: dict[str, list], scored: list[str], instance: bool | None = True) -> None:
    wanted, scans = defaultdict(dict), defaultdict(list)
    for name, pairs in masks_of_class.items():
        for frame, number in pairs:
            wanted[frame][number] = name
    for frame in (load_frame("household", name) for name in sorted(wanted.keys() - scored)):
        for found in robot.detect(frame.cloud(), masks=frame.mask):
            if found.mask_id in wanted[frame.name]:
                scans[wanted[frame.name][found.mask_id]].append(found)
    robot.enroll_many(scans, instance=instance)


def score(robot: Recognizer, names: list[str]) -> dict[str, dict]:
    objects = notes("household", "objects")
    scores = {way: FrameScores(robot.classes()) for way in ("detect", "true_masks")}
    for frame in (load_frame("household", name) for name in names):
        cloud, things = frame.cloud(), {int(number): each for number, each in objects[frame.name].items()}
        required = {number for number, each in things.items() if each["points"] >= FEWEST_POINTS}
        truth = Truth(frame.mask, {number: each["name"] for number, each in things.items()}, required)
        scores["detect"].add(cloud, robot.detect(cloud, "enrolled"), truth)
        scores["true_masks"].add(cloud, robot.detect(cloud, "enrolled", masks=frame.mask), truth)
    return {way: each.figures() | {"confusions": each.details()["confusions"]} for way, each in scores.items()}


def main() -> None:
    episodes, tuning = notes("household", "episodes"), "--tuning" in sys.argv
    scored = sorted(set(frame_names("household")) - set(episodes["test"]))[::3] if tuning else episodes["test"]
    results = {}
    for ending, fit in (("", True), ("_no_fit", False)):
        with Recognizer(store=":memory:", fit=fit) as robot:
            teach(robot, episodes["episodes"][0]["teach"], scored)
            results |= {way + ending: figures for way, figures in score(robot, scored).items()}
    if tuning:
        print(*results.items(), sep="\n")
    else:
        record("end_to_end", results)


if __name__ == "__main__":
    main()

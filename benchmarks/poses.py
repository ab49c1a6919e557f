"""Names and poses from YCB-Video's 21 meshes, and how often a stranger gets one: python -m benchmarks.poses

With --tuning, it scores the simulated tables alone, and records nothing.
"""

import logging
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from benchmarks.common import DATA, record
from benchmarks.frames import frame_names, load_frame
from benchmarks.posed_scenes import posed_scene
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.bop import BopFrame, BopObject, read_frames, read_objects
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.evaluation.pose_scores import PoseScores

YCBV = DATA / "bop" / "ycbv"
SCENES = 24


def taught(things: Mapping[int, BopObject], **options: bool) -> Recognizer:
    robot = Recognizer(store=":memory:", **options)
    robot.enroll_many({each.name: [each.file] for each in things.values()}, units="mm")
    return robot


def simulated(things: Mapping[int, BopObject], count: int, seed: int) -> list[BopFrame]:
    """The cues were fitted to seed 0."""
    rng, meshes = np.random.default_rng(seed), {number: each.mesh for number, each in things.items()}
    return [posed_scene(meshes, rng, flawed=True) for _ in range(count)]


def score(robot: Recognizer, things: Mapping[int, BopObject], frames: Iterable[BopFrame]) -> dict[str, Any]:
    scores = PoseScores({each.name: each for each in things.values()})
    for frame in frames:
        scores.add(frame, robot.detect(frame.cloud))
    return {name: figure for name, figure in scores.figures().items() if name != "per_class"}


def strangers(robot: Recognizer, data_set: str, names: list[str]) -> dict[str, Any]:
    """These frames show none of the meshes' objects, though they do show boxes, cans, bowls and mugs."""
    labels = [each.prediction.label for name in names for each in robot.detect(load_frame(data_set, name).cloud())]
    named = [label in robot.classes() for label in labels]
    return {"detections": len(labels), "named": sum(named), "percent": percent(named)}


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    things = read_objects(YCBV)
    if "--tuning" in sys.argv:
        with taught(things) as robot:
            print(score(robot, things, simulated(things, SCENES, seed=0)))
        return
    frames = {"ycbv": list(read_frames(YCBV / "test")), "simulated": simulated(things, SCENES, seed=1)}
    others = {
        "walk": [name for name in frame_names("walk") if int(name) > 160][::2],
        "heaps": [name for name in frame_names("heaps") if name.startswith("test")],
    }
    results = {}
    for way, options in {"default": {}, "without_colour": {"use_rgb": False}, "no_fit": {"fit": False}}.items():
        with taught(things, **options) as robot:
            results[way] = {name: score(robot, things, own) for name, own in frames.items()}
            results[way] |= {name: strangers(robot, name, own) for name, own in others.items()}
    record("poses", results)


if __name__ == "__main__":
    main()

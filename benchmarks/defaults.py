"""What a user gets with no option, from whole frames to names: python -m benchmarks.defaults

With --tuning, it scores a third of household's frames outside the test, teaches from the others, and records nothing.
"""

import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.common import DATA, record
from benchmarks.end_to_end import FEWEST_POINTS, teach
from benchmarks.frames import frame_names, load_frame, notes
from pointuq_edge import Cloud, Prediction, Recognizer
from pointuq_edge.evaluation.frames import FrameScores, Truth, match_objects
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


def household(frames: list[str], use_rgb: bool) -> dict[str, float]:
    objects, answers, nameable, kinds = notes("household", "objects"), [], 0, 0
    for episode in notes("household", "episodes")["episodes"]:
        with Recognizer(store=":memory:", use_rgb=use_rgb) as robot:
            teach(robot, {name: episode["teach"][name] for name in episode["known"]}, frames, instance=None)
            answers += [answer for frame in frames for answer in answers_in(frame, robot, objects[frame])]
            present = [each for frame in frames for each in objects[frame].values() if each["points"] >= FEWEST_POINTS]
            nameable += sum(each["name"] in robot.classes() for each in present)
            kinds += len(robot.classes()) - len(robot.instances())
    named = [each for each in answers if each.prediction.label in each.taught]
    right = np.array([each.prediction.label == each.name for each in named])
    confidence = np.array([each.prediction.confidence for each in named])
    by_base = [each for each in answers if each.prediction.label not in (None, *each.taught)]
    return {
        "taught_names_given": len(named),
        "precision": percent(right),
        "recall": percent(right.sum() / nameable),
        "mean_confidence": percent(confidence),
        "calibration_error": percent(calibration_error(confidence, right)),
        "base_names_given": len(by_base),
        "base_names_right": percent([each.kind in DESCRIBED_BY.get(each.prediction.label, ()) for each in by_base]),
        "classes_taken_for_kinds": kinds,
    }


def bop_frames(scene: Path) -> Iterator[tuple[Cloud, Truth]]:
    cameras, truths = (json.loads((scene / f"scene_{part}.json").read_text()) for part in ("camera", "gt"))
    for number, things in truths.items():
        stem, (fx, _, cx, _, fy, cy, *_) = f"{int(number):06d}", cameras[number]["cam_K"]
        depth, rgb = (np.asarray(Image.open(scene / part / f"{stem}.png")) for part in ("depth", "rgb"))
        masks = np.zeros(depth.shape, np.uint8)
        for row, thing in enumerate(things):
            masks[np.asarray(Image.open(scene / "mask_visib" / f"{stem}_{row:06d}.png")) > 0] = thing["obj_id"]
        names = {thing["obj_id"]: f"obj_{thing['obj_id']:06d}" for thing in things}
        yield Cloud.from_depth(depth, [fx, fy, cx, cy], rgb, cameras[number]["depth_scale"] / 1000), Truth(masks, names)


def meshes() -> dict[str, float]:
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({file.stem: [file] for file in sorted(DATA.glob("bop/ycbv/models/*.ply"))}, units="mm")
        scores = FrameScores(robot.classes())
        for scene in sorted(DATA.glob("bop/ycbv/test/*")):
            for cloud, truth in bop_frames(scene):
                scores.add(cloud, robot.detect(cloud), truth)
    return {name: scores.figures()[name] for name in ("objects", "precision", "recall", "f1")}


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    tests = notes("household", "episodes")["test"]
    if "--tuning" in sys.argv:
        print(household(sorted(set(frame_names("household")) - set(tests))[::3], use_rgb=True))
        return
    results = {"household": household(tests, use_rgb=True), "without_colour": household(tests, use_rgb=False)}
    record("defaults", results | {"meshes": meshes()})


if __name__ == "__main__":
    main()

"""SAM 2.1 beside the built-in segmenter: python -m benchmarks.sam [--tuning] [--bundle FOLDER]

With --tuning, it scores only frames on which settings may be chosen, and records nothing. The first run exports the
bundle, unless one is given, and fills a cache of SAM's answers. That takes about ten minutes of one core,
and a later run about two.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import end_to_end, segmentation, tracking
from benchmarks.common import pin_to_one_core, record
from benchmarks.frames import frame_names, load_frame, notes
from benchmarks.picture_cache import CACHE
from benchmarks.sam_cache import RememberingSam
from pointuq_edge import Cloud, Recognizer, Tracker
from pointuq_edge.evaluation.frames import FrameScores, Truth
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.consulting import CONSULT, frame_gate
from pointuq_edge.runtime.model.bundle import BUNDLE_FORMAT, SAM_FILES
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from pointuq_edge.runtime.model.sam_model import SamModel

SAM = "facebook/sam2.1-hiera-tiny"


class Trial:
    """One robot, whose segmenter is switched from mode to mode."""

    def __init__(self, robot: Recognizer) -> None:
        self.robot, self._pipeline = robot, robot.pipeline
        self.sam = RememberingSam(robot.pipeline.sam.sam)

    @contextmanager
    def mode(self, mode: str) -> Iterator[None]:
        gate = frame_gate(mode, None, self._pipeline.config)
        sam = None if mode == "never" else replace(self._pipeline.sam, sam=self.sam, is_worth_asking=gate)
        self.robot.pipeline, self.sam.pictures, self.sam.prompts = replace(self._pipeline, sam=sam), 0, 0
        yield
        self.robot.pipeline = self._pipeline

    def each_mode(self, score, frames: int) -> dict[str, dict]:
        """`score`'s figures, with how often SAM was asked in so many frames."""
        results = {}
        for mode in CONSULT:
            with self.mode(mode):
                results[mode] = score() | {"frames_asked": round(100 * self.sam.pictures / frames, 1)}
                results[mode]["prompts_each"] = round(self.sam.prompts / max(self.sam.pictures, 1), 1)
                results[mode].pop("confusions", None)
                print(mode, results[mode], file=sys.stderr)
        return results

    def rows(self, cloud: Cloud, up: np.ndarray | None) -> list[np.ndarray]:
        return [seen.indices for seen in self.robot.pipeline.segment(Frame.of(cloud, Reading(up=up))).objects]


def walk(robot: Recognizer, names: list[str], tracked: bool) -> dict:
    scores, poses = FrameScores(tracking.NAMES.values()), notes("walk", "poses")
    tracker = Tracker(robot, "enrolled")
    for frame in (load_frame("walk", name) for name in names):
        cloud = frame.cloud()
        found = tracker.update(cloud, poses[frame.name]) if tracked else robot.detect(cloud, "enrolled")
        scores.add(cloud, found, Truth(frame.mask, tracking.NAMES))
    return scores.figures()


def cost(trial: Trial) -> dict[str, float]:
    """Processor seconds, without the cache."""
    model: SamModel = trial.sam.model
    frame = load_frame("realsense", "1")
    cloud, times = frame.cloud(), [time.process_time()]
    ask = model(frame.rgb)
    times.append(time.process_time())
    ask([(40 * number, 240) for number in range(16)])
    times.append(time.process_time())
    segmentation.ours(cloud)
    picture, prompts, built_in = np.diff([*times, time.process_time()])
    return {"picture_s": round(picture, 2), "prompt_s": round(prompts / 16, 3), "built_in_s": round(built_in, 3)}


def score(trial: Trial, tuning: bool) -> dict:
    robot, episodes = trial.robot, notes("household", "episodes")
    household, heaps = (segmentation.split(name, tuning)[:: 3 if tuning else 1] for name in ("household", "heaps"))
    steps = [name for name in frame_names("walk") if (name <= tracking.TAUGHT_FROM[-1]) == tuning]
    steps = steps[1::4] if tuning else steps[::2]

    results = {
        "heaps": trial.each_mode(lambda: segmentation.masked(trial.rows, "heaps", heaps), len(heaps)),
        "realsense": trial.each_mode(lambda: segmentation.realsense(trial.rows), 4 * len(frame_names("realsense"))),
    }
    end_to_end.teach(robot, episodes["episodes"][0]["teach"], household)
    results["end_to_end"] = trial.each_mode(lambda: end_to_end.score(robot, household)["detect"], len(household))
    for name in robot.classes():
        robot.forget(name)
    tracking.teach_walk(robot)
    results["walk"] = trial.each_mode(lambda: walk(robot, steps, tracked=False), len(steps))
    return results | {"walk_tracked": trial.each_mode(lambda: walk(robot, steps, tracked=True), len(steps))}


@contextmanager
def shipped_with_sam(exported: Path) -> Iterator[Path]:
    """Today's model and settings, with the SAM of a bundle that may be older."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle = shutil.copytree(DEFAULT_BUNDLE, Path(scratch) / "bundle")
        for name in SAM_FILES:
            (bundle / name).symlink_to((exported / name).resolve())
        BUNDLE_FORMAT.seal(bundle, BUNDLE_FORMAT.read(bundle) | {"sam": BUNDLE_FORMAT.read(exported)["sam"]})
        yield bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--bundle", type=Path, default=CACHE / "sam-bundle", help="Only its SAM is used.")
    given = parser.parse_args()
    if not given.bundle.exists():
        from pointuq_edge.export.exporter import export_bundle

        export_bundle(DEFAULT_CHECKPOINT, given.bundle, segmenter=SAM)
    pin_to_one_core()
    with shipped_with_sam(given.bundle) as bundle, Recognizer(bundle, ":memory:") as robot:
        results = score(trial := Trial(robot), given.tuning)
        if not given.tuning:
            record("sam", results | {"cost": cost(trial)}, bundle)


if __name__ == "__main__":
    main()

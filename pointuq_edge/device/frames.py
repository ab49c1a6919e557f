"""Whole frames for `bench`: a simulated camera that circles a table, and the time of each stage on its frames."""

import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.intake import read_scene
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.detection import Detection
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.tracker import Tracker
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.tabletop import INTRINSICS, looking_at, photograph, placed

_Result = TypeVar("_Result")
_ON_THE_TABLE = ("bottle", "box", "wine_glass", "bowl", "mug", "can")
_STAGES = ("points", "segment", "prepare", "encode", "fit", "decide", "poses")
_FRAMES, _STEP = 8, np.radians(3)


class Images(NamedTuple):
    """One frame, as a camera's driver hands it over."""

    depth: np.ndarray
    intrinsics: Sequence[float]
    rgb: np.ndarray | None
    depth_scale: float

    def cloud(self) -> Cloud:
        return Cloud.from_depth(*self)


def simulated_frames() -> list[Images]:
    """640×480, in colour, of six objects."""
    rng, frames = np.random.default_rng(0), []
    places = [(x, y) for y in (0.15, -0.15) for x in (-0.28, 0, 0.28)]
    shapes = [placed(EVERYDAY_SHAPES[name](rng), *place) for name, place in zip(_ON_THE_TABLE, places, strict=True)]
    for angle in _STEP * np.arange(_FRAMES):
        frame = photograph(shapes, rng, room=True, pose=looking_at((0.8 * np.sin(angle), -0.8 * np.cos(angle), 0.6)))
        frames.append(Images(np.rint(1000 * np.nan_to_num(frame.depth)).astype(np.uint16), INTRINSICS, frame.rgb, 1e-3))
    return frames


class Stopwatch:
    def __init__(self, steps: Sequence[str] = ()) -> None:
        self.seconds = dict.fromkeys(steps, 0.0)
        self._last = time.perf_counter()

    def lap(self, step: str, result: _Result) -> _Result:
        """Books the time since the last lap to `step`, and passes its result on."""
        began, self._last = self._last, time.perf_counter()
        self.seconds[step] = self.seconds.get(step, 0) + self._last - began
        return result


def time_stages(robot: Recognizer, images: Images) -> dict[str, float]:
    """The seconds of each step of `Recognizer.detect`, which runs on copies of its parts that book their time."""
    watch, running = Stopwatch(_STAGES), ["decide"]  # which takes whatever lies between the other stages

    def booking(part: Any, **stages: str) -> Any:
        def booked(method: Callable[..., Any], stage: str, *arguments: Any, **keywords: Any) -> Any:
            watch.lap(running[-1], None)
            running.append(stage)
            result = method(*arguments, **keywords)
            return watch.lap(running.pop(), result)

        twin = copy(part)
        vars(twin).update({name: partial(booked, getattr(part, name), stage) for name, stage in stages.items()})
        return twin

    pipeline = replace(robot.pipeline, embedder=booking(robot.pipeline.embedder, prepare="prepare", encode="encode"))
    pipeline = booking(pipeline, segment="segment", recut="fit", place="poses")
    watch.lap("decide", pipeline.detect(watch.lap("points", read_scene(images.cloud(), Reading())), "all"))
    return watch.seconds


def time_picks(found: Sequence[Detection]) -> float:
    """The seconds for the `picks` and `covered` of a frame's objects, which a robot pays only if it asks for them."""
    start = time.perf_counter()
    for each in found:
        _ = each.picks
    return time.perf_counter() - start


def time_tracking(robot: Recognizer, frames: Sequence[Images]) -> list[float]:
    """The seconds from each frame's images to its tracks. The tracker starts afresh, and is given no poses."""
    tracker, marks = Tracker(robot), [time.perf_counter()]
    for images in frames:
        tracker.update(images.cloud())
        marks.append(time.perf_counter())
    return np.diff(marks).tolist()

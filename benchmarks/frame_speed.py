"""Whole frames beside the last release and Open3D, and where their time goes: python -m benchmarks.frame_speed"""

import logging
import os
from collections import Counter, defaultdict
from functools import partial
from itertools import product
from multiprocessing.context import ForkProcess
from threading import Thread
from timeit import timeit

import numpy as np

from benchmarks.common import pin_to_one_core, record, release_seconds, seconds_each
from benchmarks.frames import load_frame, notes
from benchmarks.segmentation import open3d_steps
from pointuq_edge import Cloud, Recognizer
from pointuq_edge.device.frames import Images, time_stages
from pointuq_edge.inputs.intake import read_scene
from pointuq_edge.inputs.options import Reading

FRAMES, TAUGHT_FRAMES, ROUNDS = 16, 24, 5


def spaced(names: list[str], count: int) -> list[str]:
    return names[:: max(len(names) // count, 1)][:count]


def household_images(name: str) -> Images:
    frame = load_frame("household", name)
    intrinsics = [frame.camera[each] for each in ("fx", "fy", "cx", "cy")]
    return Images(frame.depth, intrinsics, frame.rgb, frame.camera["metres_per_step"])


def household_objects(robot: Recognizer, frames: list[str]) -> dict[str, list]:
    """Cut along the true masks, by name."""
    described, objects = notes("household", "objects"), defaultdict(list)
    for frame in (load_frame("household", name) for name in frames):
        for found in robot.detect(frame.cloud(), masks=frame.mask):
            objects[described[frame.name][str(found.mask_id)]["name"]].append(found)
    return objects


def read_once(cloud: Cloud) -> None:
    """The memory's limit: no segmenter can look at every point and its colour in less."""
    cloud.points.view(np.uint64).max(), np.asarray(cloud.rgb).max()


def gain_from_a_second_core(robot: Recognizer, paired: Recognizer, frames: list[Images], cores: set[int]) -> dict:
    """In frames a second. Two processes share nothing, so they show all that this machine's second core can give."""

    def through(who: Recognizer) -> None:
        for images in frames:
            who.detect(images.cloud())

    def twice(kind: type[Thread] | type[ForkProcess]) -> None:
        workers = [kind(target=through, args=[robot]) for _ in range(2)]
        for each in workers:
            each.start()
        for each in workers:
            each.join()

    ways = {
        "one_thread": lambda: [through(robot) for _ in range(2)],
        "threads=2": lambda: [through(paired) for _ in range(2)],
        "two_callers": lambda: twice(Thread),
        "two_processes": lambda: twice(ForkProcess),
    }
    through(paired)
    os.sched_setaffinity(0, cores)
    seconds = np.median([[timeit(way, number=1) for way in ways.values()] for _ in range(ROUNDS)], axis=0)
    os.sched_setaffinity(0, {min(cores)})
    return dict(zip(list(ways)[1:], (seconds[0] / seconds[1:]).round(2).tolist(), strict=True))


def main() -> None:
    logging.disable()
    cores, tests = os.sched_getaffinity(0), notes("household", "episodes")["test"]
    pin_to_one_core()
    robots = {
        (fit, threads): Recognizer(store=":memory:", threads=threads, fit=fit)
        for fit, threads in product((False, True), (1, 2))
    }
    robot, posing = robots[False, 1], robots[True, 1]
    taught = household_objects(robot, spaced(sorted(set(notes("household", "objects")) - set(tests)), TAUGHT_FRAMES))
    for each in robots.values():
        each.enroll_many(taught, instance=True)
    as_arrays = {name: [(d.observation.points, d.observation.rgb) for d in own] for name, own in taught.items()}

    def ours(who: Recognizer, images: Images) -> float:
        return seconds_each(lambda given: who.detect(given.cloud()), [images])[0]

    ways = {
        "no_fit": partial(ours, robot),
        "with_poses": partial(ours, posing),
        "segmenting": lambda images: seconds_each(robot.pipeline.segment, [read_scene(images.cloud(), Reading())])[0],
        "reading_once": lambda images: seconds_each(read_once, [images.cloud()])[0],
        "no_fit_without_colour": lambda images: ours(robot, images._replace(rgb=None)),
        "open3d": lambda images: open3d_steps(images.cloud().points)[0],
    }
    frames, times = list(map(household_images, spaced(tests, FRAMES))), defaultdict(list)
    calls = [(f.depth, {"intrinsics": f.intrinsics, "rgb": f.rgb, "depth_scale": f.depth_scale}) for f in frames]
    found = [each for images in frames for each in posing.detect(images.cloud())]  # which builds the models
    for turn in range(ROUNDS):  # Alternating, so that all meet the same load on the machine.
        for way, seconds_of in ways.items():
            if way != "open3d" or turn == 0:  # once is slow enough
                times[way] += map(seconds_of, frames)
        times["last_release"] += release_seconds("detect", calls, as_arrays, instance=True, scene=False)

    ms = {
        way: 1e3 * float(np.median(np.reshape(each, (-1, len(frames))), axis=0).mean()) for way, each in times.items()
    }
    results = {
        "classes": len(taught),
        "objects_a_frame": round(len(found) / len(frames), 1),
        "poses_a_frame": round(sum(each.pose is not None for each in found) / len(frames), 1),
        "ms_a_frame": {way: round(each, 1) for way, each in ms.items()},
        "segmenting_over_its_limit": round(ms["segmenting"] / ms["reading_once"], 1),
    }
    for way, fit in (("no_fit", False), ("with_poses", True)):
        stages = sum((Counter(time_stages(robots[fit, 1], images)) for images in frames * ROUNDS), Counter())
        results[way] = {
            "speed_up": {peer: round(ms[peer] / ms[way], 2) for peer in ("last_release", "open3d")},
            "percent_of_the_time": {stage: round(100 * each / stages.total()) for stage, each in stages.items()},
            "second_core": gain_from_a_second_core(robots[fit, 1], robots[fit, 2], frames, cores),
        }
    record("frame_speed", results)


if __name__ == "__main__":
    main()

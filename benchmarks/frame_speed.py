"""Whole frames beside the last release and Open3D, and where their time goes: python -m benchmarks.frame_speed"""

import logging
import os
from collections import defaultdict

import numpy as np

from benchmarks.common import pin_to_one_core, record, release_seconds, seconds_each
from benchmarks.frames import load_frame, notes
from benchmarks.segmentation import open3d_steps
from pointuq_edge import Cloud, Recognizer
from pointuq_edge.device.frames import Images, time_stages
from pointuq_edge.inputs.intake import read_scene
from pointuq_edge.inputs.options import Reading

FRAMES, TAUGHT_FRAMES, ROUNDS = 16, 24, 3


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


def main() -> None:
    logging.disable()
    cores, tests = os.sched_getaffinity(0), notes("household", "episodes")["test"]
    pin_to_one_core()
    os.sched_setaffinity(0, cores)
    paired = Recognizer(store=":memory:", threads=2, fit=False)  # its threads may use every core
    os.sched_setaffinity(0, one_core := {min(cores)})
    robot, posing = Recognizer(store=":memory:", fit=False), Recognizer(store=":memory:")

    taught = household_objects(robot, spaced(sorted(set(notes("household", "objects")) - set(tests)), TAUGHT_FRAMES))
    for each in (robot, paired, posing):
        each.enroll_many(taught, instance=True)
    as_arrays = {name: [(d.observation.points, d.observation.rgb) for d in own] for name, own in taught.items()}

    def ours(who: Recognizer, images: Images, allowed: set[int]) -> float:
        os.sched_setaffinity(0, allowed)
        (seconds,) = seconds_each(lambda given: who.detect(given.cloud()), [images])
        os.sched_setaffinity(0, one_core)
        return seconds

    ways = {
        "ours": lambda images: ours(robot, images, one_core),
        "with_poses": lambda images: ours(posing, images, one_core),
        "segmenting": lambda images: seconds_each(robot.pipeline.segment, [read_scene(images.cloud(), Reading())])[0],
        "reading_once": lambda images: seconds_each(read_once, [images.cloud()])[0],
        "without_colour": lambda images: ours(robot, images._replace(rgb=None), one_core),
        "open3d": lambda images: open3d_steps(images.cloud().points)[0],
        "two_threads": lambda images: ours(paired, images, cores),
    }
    frames, times, stages = list(map(household_images, spaced(tests, FRAMES))), defaultdict(list), []
    calls = [(f.depth, {"intrinsics": f.intrinsics, "rgb": f.rgb, "depth_scale": f.depth_scale}) for f in frames]
    for turn in range(ROUNDS):  # Alternating, so that all meet the same load on the machine.
        for way, seconds_of in ways.items():
            if way != "open3d" or turn == 0:  # once is slow enough
                times[way] += map(seconds_of, frames)
        times["last_release"] += release_seconds("detect", calls, as_arrays, instance=True, scene=False)
        stages += [time_stages(robot, images) for images in frames]

    ms = {
        way: 1e3 * float(np.median(np.reshape(each, (-1, len(frames))), axis=0).mean()) for way, each in times.items()
    }
    staged = {stage: float(np.mean([each[stage] for each in stages])) for stage in stages[0]}
    results = {
        "classes": len(taught),
        "objects_a_frame": round(float(np.mean([len(robot.detect(images.cloud())) for images in frames])), 1),
        "ms_a_frame": {way: round(each, 1) for way, each in ms.items()},
        "speed_up": {peer: round(ms[peer] / ms["ours"], 2) for peer in ("last_release", "open3d")},
        "segmenting_over_its_limit": round(ms["segmenting"] / ms["reading_once"], 1),
        "speed_up_from_two_threads": round(ms["ours"] / ms["two_threads"], 2),
        "percent_of_the_time": {stage: round(100 * each / sum(staged.values())) for stage, each in staged.items()},
    }
    record("frame_speed", results)


if __name__ == "__main__":
    main()

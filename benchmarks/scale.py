"""Many classes, large scans and long runs, on one core: python -m benchmarks.scale"""

import logging
import os
import tempfile
from collections import ChainMap, defaultdict
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import load_objects, pin_to_one_core, record, seconds_each
from pointuq_edge import Cloud, Recognizer
from pointuq_edge.device.machine import memory_megabytes
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.simulation.demo_objects import teapot

ROUNDS = 3


def compared(small: list[float], large: list[float]) -> dict[str, float]:
    few, many = 1e3 * np.median(small), 1e3 * np.median(large)
    return {"small_ms": round(few, 2), "large_ms": round(many, 2), "ratio": round(many / few, 2)}


def memory(scans: list[np.ndarray]) -> dict[str, float]:
    sizes = {}
    with Recognizer(store=":memory:") as robot:
        robot.enroll("thing", scans[:5])
        for call, scan in enumerate(islice(cycle(scans), 5000), 1):
            robot.classify(scan)
            if call in (1000, 5000):
                sizes[f"after_{call}"] = round(memory_megabytes("VmRSS"), 1)
    return sizes | {"peak": round(memory_megabytes(), 1)}


def classes(scans: list[np.ndarray], folder: Path) -> dict[str, dict[str, float]]:
    """10 classes of 10 scans against 1,000, in stores on disk. Taught scans are thinned, which only saves time."""
    rng, names = np.random.default_rng(0), map(str, count())

    def painted(points: np.ndarray, colour: np.ndarray) -> Cloud:
        return Cloud(points, rng.normal(colour, 20, points.shape).clip(0, 255).astype(np.uint8))

    def new_class(scan_count: int, step: int = 1) -> dict[str, list[Cloud]]:
        stretch, colour = np.exp(rng.normal(0, 0.2, 3)), rng.uniform(0, 255, 3)
        rows = rng.choice(len(scans), scan_count, replace=False)
        return {next(names): [painted(scans[row][::step] * stretch, colour) for row in rows]}

    robots = {size: Recognizer(store=folder / f"{size}.db") for size in (10, 1000)}
    for size, robot in robots.items():
        robot.enroll_many(ChainMap(*(new_class(10, step=8) for _ in range(size))), scene=False)
    coloured = [painted(scan, rng.uniform(0, 255, 3)) for scan in scans]
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: {size: [] for size in robots})
    for _ in range(ROUNDS):
        for size, robot in robots.items():
            for name, asked in (("classify", scans), ("classify_with_colour", coloured)):
                # The first answer may have to build its models. A robot mostly sees what it has just seen.
                seconds = seconds_each(robot.classify, [scan for scan in asked for _ in range(2)])
                times[name][size] += seconds[::2]
                times[f"{name}_again"][size] += seconds[1::2]
            for added in [new_class(5) for _ in range(4)]:
                times["enroll_five"][size] += seconds_each(robot.enroll_many, [added])
                robot.forget(*added)
    return {name: compared(*by_size.values()) for name, by_size in times.items()}


def points() -> dict[str, float]:
    with Recognizer(store=":memory:") as robot:
        scans = [sample_surface(teapot(), size) for size in (100_000, 1_000_000)]
        return compared(*(seconds_each(robot.classify, [scan] * 3 * ROUNDS) for scan in scans))


def street() -> dict:
    """A 60 m square of flat ground with 20 posts on it, as sparse as one LiDAR sweep and as dense as a map."""
    rng = np.random.default_rng(0)

    def cloud(size: int) -> np.ndarray:
        corners = [(x, y) for x in range(-20, 21, 10) for y in (-15, -5, 5, 15)]
        posts = [rng.uniform([x, y, -1.7], [x + 0.5, y + 0.5, 0], (size // 200, 3)) for x, y in corners]
        return np.vstack([rng.uniform([-30, -30, -1.71], [30, 30, -1.69], (size * 9 // 10, 3)), *posts])

    with Recognizer(store=":memory:") as robot:
        clouds = [cloud(120_000), cloud(1_200_000)]
        times = compared(*(seconds_each(robot.detect, [each] * ROUNDS) for each in clouds))
        return times | {"objects": [len(robot.detect(each)) for each in clouds]}


def main() -> None:
    pin_to_one_core()
    logging.disable()
    scans = [scan.copy() for scan in load_objects("kitchen.npz", "labels")[0] if len(scan) == 2048][::4][:100]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POINTUQ_CACHE"] = folder
        results = {"megabytes": memory(scans), "classes": classes(scans, Path(folder))}
    record("scale", results | {"points": points(), "street": street()})


if __name__ == "__main__":
    main()

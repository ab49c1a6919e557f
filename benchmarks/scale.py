"""Many classes, large scans and long runs, on one core: python -m benchmarks.scale"""

import logging
import tempfile
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import load_objects, pin_to_one_core, record, seconds_each
from pointuq_edge import Recognizer
from pointuq_edge.device.machine import memory_megabytes
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.simulation.demo_objects import teapot

ROUNDS = 7


def compared(small: list[float], large: list[float]) -> dict[str, float]:
    few, many = 1e3 * np.median(small), 1e3 * np.median(large)
    return {"small_ms": round(few, 2), "large_ms": round(many, 2), "ratio": round(many / few, 2)}


def memory(scans: list[np.ndarray]) -> dict[str, float]:
    sizes = {}
    with Recognizer(store=":memory:") as robot:
        robot.enroll("thing", scans[:5])
        for call, scan in enumerate(islice(cycle(scans), 100_000), 1):
            robot.classify(scan)
            if call in (1000, 10_000, 100_000):
                sizes[f"after_{call}"] = round(memory_megabytes("VmRSS"), 1)
    return sizes | {"peak": round(memory_megabytes(), 1)}


def classes(scans: list[np.ndarray], folder: Path) -> dict[str, dict[str, float]]:
    """10 classes of 10 scans against 1,000, in stores on disk."""
    rng, names = np.random.default_rng(0), map(str, count())

    def new_class(scan_count: int) -> dict[str, list[np.ndarray]]:
        stretch = np.exp(rng.normal(0, 0.2, 3))
        return {next(names): [scans[row] * stretch for row in rng.choice(len(scans), scan_count, replace=False)]}

    robots = {size: Recognizer(store=folder / f"{size}.db") for size in (10, 1000)}
    for size, robot in robots.items():
        for _ in range(size):
            robot.enroll_many(new_class(10))
    asking, teaching = {size: [] for size in robots}, {size: [] for size in robots}
    for _ in range(ROUNDS):
        for size, robot in robots.items():
            asking[size] += seconds_each(robot.classify, scans)
            for added in [new_class(5) for _ in range(4)]:
                teaching[size] += seconds_each(robot.enroll_many, [added])
                robot.forget(*added)
    return {"classify": compared(*asking.values()), "enroll_five": compared(*teaching.values())}


def points() -> dict[str, float]:
    with Recognizer(store=":memory:") as robot:
        scans = [sample_surface(teapot(), size) for size in (100_000, 1_000_000)]
        return compared(*(seconds_each(robot.classify, [scan] * 3 * ROUNDS) for scan in scans))


def main() -> None:
    pin_to_one_core()
    logging.disable()
    scans = [scan.copy() for scan in load_objects("kitchen.npz", "labels")[0] if len(scan) == 2048][::4][:100]
    with tempfile.TemporaryDirectory() as folder:
        record("scale", {"megabytes": memory(scans), "classes": classes(scans, Path(folder)), "points": points()})


if __name__ == "__main__":
    main()

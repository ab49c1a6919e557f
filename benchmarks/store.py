"""Answers during a merge, and enrolling very many classes: python -m benchmarks.store"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.common import record, seconds_each
from pointuq_edge import Recognizer
from pointuq_edge.simulation.demo_objects import teapot
from pointuq_edge.simulation.scanner import Scanner

MERGED_CLASSES, SCANS_EACH = 200, 5


def stretched(scans: list[np.ndarray], classes: int, each: int, seed: int) -> dict[str, list[np.ndarray]]:
    rng = np.random.default_rng(seed)
    stretches = np.exp(rng.normal(0, 0.2, (classes, 3)))
    return {
        f"{seed}-{number}": [scans[row] * stretch for row in rng.choice(len(scans), each, replace=False)]
        for number, stretch in enumerate(stretches)
    }


def slowest_answer(robot: Recognizer, scan: np.ndarray, change: Callable[[], object]) -> dict[str, float]:
    """While another thread runs `change`, and just after, when the robot takes in the new classes."""
    usual = float(np.median(seconds_each(robot.classify, [scan] * 200)))
    with ThreadPoolExecutor(1) as pool:
        changing, times = pool.submit(change), []
        while not changing.done():
            times += seconds_each(robot.classify, [scan])
        changing.result()
    times += seconds_each(robot.classify, [scan] * 5)
    if len(robot.classify(scan, "enrolled").ranking) < MERGED_CLASSES:
        raise RuntimeError("the robot has not taken in the new classes")
    ms = {"usual_ms": round(1e3 * usual, 2), "slowest_ms": round(1e3 * max(times), 1)}
    return {"answers": len(times), **ms, "ratio": round(max(times) / usual, 1)}


def during_changes(scans: list[np.ndarray], folder: Path) -> dict[str, dict[str, float]]:
    """1,000 scans arrive. Each robot has a cache of its own, so it has seen none of them."""
    other, classes = folder / "other.db", stretched(scans, MERGED_CLASSES, SCANS_EACH, seed=1)
    os.environ["POINTUQ_CACHE"] = str(folder / "cache")
    with Recognizer(store=other) as theirs:
        theirs.enroll_many(classes)
    command = [sys.executable, "-m", "pointuq_edge", "merge", other, "--store"]
    changes = {
        "merge_in_a_thread": lambda: robot.merge(other),
        "merge_in_a_process": lambda: subprocess.run([*command, folder / name], check=True, capture_output=True),
        "copy_over_the_store": lambda: (shutil.copyfile(other, folder / name), robot.catch_up()),
        "enroll_in_a_thread": lambda: robot.enroll_many(classes),
    }
    results = {}
    for name, change in changes.items():
        os.environ["POINTUQ_CACHE"] = str(folder / f"cache of {name}")
        with Recognizer(store=folder / name) as robot:
            robot.enroll("teapot", scans[:5])
            results[name] = slowest_answer(robot, scans[5], change)
    return results


def many_classes(scans: list[np.ndarray], folder: Path) -> dict[str, float]:
    """One `enroll_many` of classes with one small scan each. A ratio of 1 is time in proportion to their number."""
    seconds = {}
    for count in (1000, 10_000):
        classes = stretched([scan[:: len(scan) // 256 + 1] for scan in scans], count, 1, seed=2)
        with Recognizer(store=folder / f"{count}.db") as robot:
            start = time.perf_counter()
            robot.enroll_many(classes)
            seconds[count] = time.perf_counter() - start
    rounded = {f"seconds_for_{count}": round(taken, 1) for count, taken in seconds.items()}
    return rounded | {"ratio_per_class": round(seconds[10_000] / seconds[1000] / 10, 2)}


def main() -> None:
    logging.disable()
    rng, scanner = np.random.default_rng(0), Scanner(teapot())
    scans = [scanner.scan(rng, "structured_light") for _ in range(20)]
    with tempfile.TemporaryDirectory() as folder:
        record("store", {**during_changes(scans, Path(folder)), "many_classes": many_classes(scans, Path(folder))})


if __name__ == "__main__":
    main()

"""Latency beside the peers, and a cold enrollment, on one core: python -m benchmarks.speed

Answers are timed by the processor's time, so that other programs disturb them less.
"""

import logging
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, partialmethod
from pathlib import Path
from unittest.mock import patch

import fpsample
import numpy as np
import torch
from scipy.spatial import cKDTree
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.common import (
    DATA,
    load_objects,
    median_ms,
    pin_to_one_core,
    record,
    release_seconds,
    seconds_each,
)
from benchmarks.everyday_use import ENROLL
from benchmarks.peers import dinov2_graph, pcl_descriptors, pointnet_graph
from pointuq_edge import Cloud, Recognizer
from pointuq_edge.export.exporter import export_bundle
from pointuq_edge.export.folding import folded
from pointuq_edge.geometry import kernels
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.backends.cpu import CpuBackend
from pointuq_edge.runtime.model.backends.onnx_runtime import cpu_session
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.training.checkpoint import Checkpoint

POINTS, SCANS, ROUNDS, TURN = 2048, 100, 5, 25
# Counted in lanes_generic.hpp, for one point and one pose: 56 find its surfel, 27 weigh the pair, and 88 add it.
STEP_OPERATIONS = 171
# A child starts out with its parent's peak memory, so a fresh, small process does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
cpu_seconds = partial(seconds_each, clock=time.process_time)


def latency(scans: list[np.ndarray], robots: dict[str, Recognizer]) -> dict:
    pointnet = partial(cpu_session(pointnet_graph()).run, None)
    ways = {
        "esf": lambda some: pcl_descriptors("esf", some)[0].tolist(),
        "pointnet": lambda some: cpu_seconds(
            pointnet, [{"points": np.float32(each[None, :1024])} for each in some[:5]]
        ),
        "last_release": lambda some: release_seconds("classify", [(scan, {}) for scan in some], ENROLL),
        **{name: partial(cpu_seconds, robot.classify) for name, robot in robots.items()},
    }
    results = {}
    for by, ms in alternating(ways, scans).items():
        ratios = {name: {peer: round(ms[peer] / ms[name], 2) for peer in ms if peer not in robots} for name in robots}
        results[by] = {"ms": ms, "speed_up": ratios}
    return results


def with_colour() -> dict:
    """Real coloured scans, among classes that have colours too, without fitting."""
    with np.load(DATA / "objects" / "groceries.npz") as arrays:
        points, colours = (np.split(arrays[name], arrays["offsets"][1:-1]) for name in ("points", "rgb"))
        scans, labels = list(map(Cloud, points, colours)), arrays["labels"]
    dinov2 = partial(cpu_session(dinov2_graph()).run, None)
    robot, picture = Recognizer(store=":memory:", fit=False), {"pictures": np.zeros((1, 224, 224, 3), np.uint8)}
    taught = {str(name): [scans[row] for row in np.flatnonzero(labels == name)[:5]] for name in np.unique(labels)[:6]}
    robot.enroll_many(taught, instance=True, scene=False)
    ways = {
        "coloured": partial(cpu_seconds, robot.classify),
        "plain": lambda some: cpu_seconds(robot.classify, [Cloud(scan.points) for scan in some]),
        "dinov2": lambda some: cpu_seconds(dinov2, [picture]),
    }
    ms = alternating(ways, scans := scans[:: len(scans) // SCANS][:SCANS])["median"]
    return {
        "median_points": int(np.median([len(scan.points) for scan in scans])),
        "median_ms": ms,
        "percent_added": round(100 * (ms["coloured"] / ms["plain"] - 1), 1),
        "speed_up_over_dinov2": round(ms["dinov2"] / ms["coloured"]),
    }


def alternating(ways: dict[str, Callable[[list], list[float]]], scans: list) -> dict[str, dict[str, float]]:
    """Milliseconds, by median and by mean. The ways take short turns, so that all meet the same load on the machine."""
    times = defaultdict(list)
    for start in [*range(0, len(scans), TURN)] * ROUNDS:
        for name, seconds_of in ways.items():
            times[name] += seconds_of(scans[start : start + TURN])
    return {
        by: {name: round(1e3 * float(middle(each)), 3) for name, each in times.items()}
        for by, middle in (("median", np.median), ("mean", np.mean))
    }


def shares(scans: list[np.ndarray], robot: Recognizer) -> dict[str, int]:
    """Of an answer's time in percent, from a clock round each main step."""
    spent = dict.fromkeys(("prepare", "encode", "fit", "decide"), 0.0)

    def clocked(name: str, step: Callable, *arguments: object) -> object:
        start = time.process_time()
        result = step(*arguments)
        spent[name] += time.process_time() - start
        return result

    with ExitStack() as patches:
        for owner, name in zip((Embedder, Embedder, Pipeline, Scorer), spent, strict=True):
            patches.enter_context(
                patch.object(owner, name, partialmethod(partial(clocked, name, getattr(owner, name))))
            )
        whole = sum(cpu_seconds(robot.classify, scans * ROUNDS))
    percents = {name: round(100 * seconds / whole) for name, seconds in spent.items()}
    return percents | {"checks_and_the_rest": 100 - sum(percents.values())}


def encoder_efficiency(scans: list[np.ndarray]) -> dict:
    """The encoder alone, beside its limits: its products at the core's best int8 rate, and reading its weights."""
    inputs = [Preprocessing().group([Preprocessing().sample(scan).points]) for scan in scans]
    bundle, network = Bundle.load(DEFAULT_BUNDLE), folded(Checkpoint.load(DEFAULT_CHECKPOINT).model)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(*map(torch.from_numpy, inputs[0].values()))
    square = torch.ones((1024, 1024), dtype=torch.int8)
    peak = 2 * 1024**3 / min(cpu_seconds(partial(torch._int_mm, square), [square] * 20))
    weights = np.ones((bundle.for_cpu.graph.stat().st_size // 4096, 1024), np.float32)
    ms = {
        "products_at_peak": round(1e3 * counter.get_total_flops() / peak, 3),
        "reading_the_weights": median_ms(weights.__matmul__, weights[:200]),
        "int8": median_ms(open_backend(bundle, "cpu", 1).run, inputs * ROUNDS),
        "fp32_onnx_runtime": median_ms(CpuBackend(bundle.graph, 1).run, inputs * ROUNDS),
    }
    return {
        "million_operations": round(counter.get_total_flops() / 1e6, 1),
        "peak_int8_billion_operations_a_second": round(peak / 1e9),
        "median_ms": ms,
        "times_the_limit": round(ms["int8"] / max(ms["products_at_peak"], ms["reading_the_weights"]), 1),
    }


def fitting_efficiency(robot: Recognizer, scans: list[np.ndarray]) -> dict:
    """The steps of ICP alone, beside their arithmetic at the core's best float32 rate."""
    settings, piece = robot.pipeline.config.fitting, robot.model_of("mug").main
    targets = [Surroundings(settings).targets(Observation(scan))[0] for scan in scans]
    stage, starts = replace(settings.search[1], probes=0, keep=1), piece.advance(targets[0], settings.search[:1])[0]
    idle, busy = (
        median_ms(partial(piece.advance, stages=[replace(stage, steps=steps)], starts=starts), targets * ROUNDS)
        for steps in (0, 10)
    )
    square = torch.ones((1024, 1024))
    peak = 2 * 1024**3 / min(cpu_seconds(square.mm, [square] * 20))
    each = 1e6 * (busy - idle) / (10 * stage.points * len(starts))
    return {
        "ns_a_point_and_pose": round(each, 2),
        "peak_float32_billion_operations_a_second": round(peak / 1e9),
        "times_the_limit": round(each * 1e-9 * peak / STEP_OPERATIONS, 1),
    }


def sampling() -> dict:
    """1,024 of 4,096 points of real scans."""
    rng, scans = np.random.default_rng(0), dense_scans()
    clouds = [np.float32(rng.permutation(scan - scan.mean(axis=0))[:4096]) for scan in scans] * 10
    theirs = {
        "vanilla": fpsample.fps_sampling,
        "npdu": fpsample.fps_npdu_sampling,
        "npdu_kdtree": fpsample.fps_npdu_kdtree_sampling,
        "bucket_kdtree": fpsample.bucket_fps_kdtree_sampling,
        **{f"bucket_kdline_{h}": partial(fpsample.bucket_fps_kdline_sampling, h=h) for h in (3, 5, 7)},
    }
    times = {name: median_ms(partial(method, n_samples=1024), clouds) for name, method in theirs.items()}
    ours = median_ms(partial(kernels.farthest_points, count=1024), clouds)
    return {"ours_ms": ours, "fpsample_ms": times, "speed_up": round(min(times.values()) / ours, 1)}


def dense_scans() -> list[np.ndarray]:
    with Recognizer(store=":memory:") as robot:
        found = [each.points for file in sorted((DATA / "scenes").glob("*.pcd")) for each in robot.detect(file)]
    return [points for points in found if len(points) >= 4096]


def grouping(scans: list[np.ndarray]) -> dict:
    """The model's first level: 16 neighbours among 512 points, for each of 256 centres."""
    clouds = [Preprocessing().sample(scan).points for scan in scans] * ROUNDS
    ours = median_ms(lambda cloud: kernels.nearest_neighbours(cloud, cloud[:256], 16), clouds)
    theirs = median_ms(lambda cloud: cKDTree(cloud).query(cloud[:256], 16), clouds)
    return {"ours_ms": ours, "ckdtree_ms": theirs, "speed_up": round(theirs / ours, 1)}


def cold_enrollment(scratch: Path) -> dict[str, float]:
    """A new process and a new store each time. The operating system's file cache is warm."""
    command = [sys.executable, "-m", "pointuq_edge", "enroll", "--class", "mug", DATA / "scans/enroll/mug"]
    runs = [
        subprocess.check_output([sys.executable, "-c", MEASURE, *command, "--store", scratch / f"{run}.db"]).split()
        for run in range(ROUNDS)
    ]
    seconds, peak = np.array(runs, float).max(axis=0)
    return {"slowest_seconds": round(seconds, 2), "peak_megabytes": round(peak / 1e6)}


def main() -> None:
    pin_to_one_core()
    logging.disable()
    scans = [scan for scan in load_objects("kitchen.npz", "labels")[0] if len(scan) == POINTS]
    scans = scans[:: len(scans) // SCANS][:SCANS]
    with tempfile.TemporaryDirectory() as folder:
        export_bundle(DEFAULT_CHECKPOINT, fp32 := Path(folder) / "fp32", "cpu")
        robots = {
            "default": Recognizer(None, ":memory:", "cpu"),
            "no_fit": Recognizer(None, ":memory:", "cpu", fit=False),
            "no_fit_fp32": Recognizer(fp32, ":memory:", "cpu", fit=False),
        }
        for robot in robots.values():
            robot.enroll_many(ENROLL)
        results = {
            "latency": latency(scans, robots),
            "colour": with_colour(),
            "percent_of_the_time": {name: shares(scans, robots[name]) for name in ("default", "no_fit")},
            "encoder": encoder_efficiency(scans),
            "fitting": fitting_efficiency(robots["default"], scans),
            "sampling": sampling(),
            "grouping": grouping(scans),
            "cold_enrollment": cold_enrollment(Path(folder)),
        }
    record("speed", results)


if __name__ == "__main__":
    main()

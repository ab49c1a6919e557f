"""Latency, throughput, memory and energy, for each backend in a process of its own."""

import logging
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.device.frames import STAGES, Images, simulated_frames, time_stages, time_tracking
from pointuq_edge.device.machine import describe_machine, memory_megabytes, metering
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.inputs.reading import read_cloud
from pointuq_edge.runtime.model.backends import gpu_backends_at_hand
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import base_classes_of, enrolled_class
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.scanner import Scanner

STEPS = ("read", "preprocess", "encode", "decide", "end_to_end")
_BATCH_SIZES, _SHOTS, _WARM_UP = (1, 4, 16), 5, 10
_CROP_SIDE = 120  # pixels: a mug at half a metre


@dataclass(frozen=True)
class Plan:
    model: Path
    files: list[Path]  # none for simulated scans
    units: str
    threads: int
    seconds: float  # for each timed part
    rate: float  # of the paced run, in hertz


def bench(plan: Plan, backend: str) -> dict[str, Any]:
    """With `backend` "auto", every one that is at hand. A GPU backend that then fails is listed with its error."""
    bundle = Bundle.load(plan.model)
    names = ["cpu", *gpu_backends_at_hand(bundle)] if backend == "auto" else [backend]
    results: dict[str, Any] = {}
    frames = simulated_frames()
    with tempfile.TemporaryDirectory() as scratch:
        source = "given" if plan.files else "simulated"
        plan = plan if plan.files else replace(plan, files=_simulated_files(Path(scratch)), units="m")
        points = int(np.median([len(read_cloud(file, plan.units)) for file in plan.files]))
        for name in names:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                try:
                    results[name] = process.submit(_measure, plan, name, Path(scratch) / f"{name}.db").result()
                    results[name]["frames"] = process.submit(_whole_frames, plan, name, frames).result()
                except PointUQError as error:
                    if name in (backend, "cpu"):
                        raise
                    results[name] = {"error": str(error)}
    setting = {"target": bundle.target, "precision": bundle.precision, "threads": plan.threads}
    return {"machine": describe_machine(), **setting, "scans": source, "median_points": points, "backends": results}


def _simulated_files(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    for name, make in EVERYDAY_SHAPES.items():
        np.save(folder / name, Scanner(make(rng)).scan(rng, "structured_light"))
    return sorted(folder.glob("*.npy"))


def _measure(plan: Plan, backend: str, store: Path) -> dict[str, Any]:
    logging.disable()  # The class that is enrolled here is a jumble, and would be warned of.
    scans = [read_cloud(file, plan.units) for file in plan.files[:32]]
    with Recognizer(plan.model, store, backend, plan.threads) as robot:
        robot.classify_many(islice(cycle(scans), _WARM_UP))
        start = time.perf_counter()
        # Shifted, so that one file can stand for five scans.
        robot.enroll("bench", [scan + 1e-3 * n for n, scan in zip(range(_SHOTS), cycle(scans))], scene=False)
        results = {
            "enroll_five_ms": 1e3 * (time.perf_counter() - start),
            "throughput": _throughput(robot, scans, plan.seconds),
            "paced": _paced(robot, scans, plan),
            "peak_memory_mb": memory_megabytes(),
        }
        if robot.pipeline.image_model is not None:
            results["image_model_ms"] = _consulting(robot.pipeline.image_model, scans, plan.seconds)
    return {"latency_ms": _steps(plan, backend), "cold_start_ms": _cold_start(plan, backend, store), **results}


def _steps(plan: Plan, backend: str) -> dict[str, dict[str, float]]:
    """The steps of `Recognizer.classify`, from a file, with a clock between them."""
    bundle = Bundle.load(plan.model)
    embedder, scorer = Embedder(bundle, backend, plan.threads), Scorer(bundle.knowledge)
    taught = embedder.embed([embedder.sample(read_cloud(file, plan.units)) for file in plan.files[:_SHOTS]])
    candidates = Candidates([*base_classes_of(bundle.knowledge), enrolled_class("bench", taught, bundle.knowledge)])
    times, end = defaultdict(list), time.perf_counter() + plan.seconds
    for number, file in enumerate(cycle(plan.files)):
        marks = [time.perf_counter()]
        if marks[0] > end and number > 2 * _WARM_UP:
            break
        points = read_cloud(file, plan.units)
        marks.append(time.perf_counter())
        prepared = embedder.prepare([Observation(points)])
        marks.append(time.perf_counter())
        embedded = embedder.encode(prepared)
        marks.append(time.perf_counter())
        scorer.decide(embedded, candidates)
        marks.append(time.perf_counter())
        for step, seconds in zip(STEPS, [*np.diff(marks), marks[-1] - marks[0]], strict=True):
            times[step].append(seconds)
    embedder.backend.close()
    return {step: percentiles(seconds[_WARM_UP:]) for step, seconds in times.items()}


def _whole_frames(plan: Plan, backend: str, frames: list[Images]) -> dict[str, Any]:
    """From depth and colour to detections, stage by stage, and then to tracks. Its objects are enrolled first."""
    stages: list[dict[str, float]] = []
    tracking: list[float] = []
    with Recognizer(plan.model, ":memory:", backend, plan.threads) as robot:
        objects = robot.detect(frames[0].cloud())
        robot.enroll_many({f"object {number}": [found] for number, found in enumerate(objects)}, instance=True)
        end = time.perf_counter() + plan.seconds / 2
        while not stages or time.perf_counter() < end:
            stages += [time_stages(robot, images) for images in frames]
        with metering() as meter:
            while sum(tracking) < plan.seconds / 2:
                tracking += time_tracking(robot, frames)
    latency = {stage: percentiles([each[stage] for each in stages]) for stage in STAGES}
    latency |= {"detect": percentiles([sum(each.values()) for each in stages]), "track": percentiles(tracking)}
    rate = len(tracking) / sum(tracking)
    return {"objects": len(objects), "latency_ms": latency, "frames_per_second": rate, **_energy(meter, rate, "frame")}


def _consulting(model: ImageModel, scans: list[np.ndarray], seconds: float) -> dict[str, dict[str, float]]:
    """What a scan in doubt costs beyond the steps above: making its pictures, and running the image model."""
    pixels = np.random.default_rng(0).integers(256, size=(_CROP_SIDE, _CROP_SIDE, 3), dtype=np.uint8)
    crop, results = ImageCrop(pixels, pixels[..., 0] > 64), {}
    for cue in IMAGE_CUES:
        times: list[float] = []
        for scan in cycle(scans):
            if sum(times) > seconds / len(IMAGE_CUES) and len(times) > 2:
                break
            start = time.perf_counter()
            model.row(Observation(scan, crop=crop), [cue])
            times.append(time.perf_counter() - start)
        results[cue] = percentiles(times[1:])
    return results


def _throughput(robot: Recognizer, scans: list[np.ndarray], seconds: float) -> dict[str, dict[str, Any]]:
    """From arrays, by batch size. The energy is the whole board's."""
    results = {}
    for size in _BATCH_SIZES:
        stream, count = cycle(scans), 0
        with metering() as meter:
            start = time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds / len(_BATCH_SIZES) or not count:
                count += len(robot.classify_many(islice(stream, size)))
        results[str(size)] = {"scans_per_second": count / elapsed, **_energy(meter, count / elapsed)}
    return results


def _paced(robot: Recognizer, scans: list[np.ndarray], plan: Plan) -> dict[str, Any]:
    """Between a sensor's frames, clocks drop and caches cool. Each latency counts from its frame's arrival."""
    latencies = []
    with metering() as meter:
        start = time.perf_counter()
        for number, scan in zip(range(max(1, round(plan.rate * plan.seconds))), cycle(scans)):
            arrival = start + (number + 1) / plan.rate
            time.sleep(max(0, arrival - time.perf_counter()))
            robot.classify(scan)
            latencies.append(time.perf_counter() - arrival)
        achieved = len(latencies) / (time.perf_counter() - start)
    late = sum(latency > 1 / plan.rate for latency in latencies)
    return {
        "hertz": plan.rate,
        "frames": len(latencies),
        "late": late,
        **percentiles(latencies),
        **_energy(meter, achieved),
    }


def _cold_start(plan: Plan, backend: str, store: Path) -> float:
    """From starting Python to the first answer. The operating system's file cache is warm."""
    script = "import sys, pointuq_edge as p; p.Recognizer(*sys.argv[1:4]).classify(sys.argv[4], units=sys.argv[5])"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script, plan.model, store, backend, plan.files[0], plan.units], check=True)
    return 1e3 * (time.perf_counter() - start)


def _energy(meter: dict[str, Any], per_second: float, what: str = "scan") -> dict[str, Any]:
    watts = meter.get("watts")
    return meter if watts is None else meter | {f"millijoules_per_{what}": 1e3 * watts / per_second}


def percentiles(seconds: list[float]) -> dict[str, float]:
    """In milliseconds."""
    return {f"p{level}": 1e3 * float(np.percentile(seconds, level)) for level in (50, 95, 99)}

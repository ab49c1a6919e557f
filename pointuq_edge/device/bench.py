"""Latency, throughput, memory and energy, for each backend in a process of its own."""

import logging
import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.device.frames import Images, Stopwatch, simulated_frames, time_picks, time_stages, time_tracking
from pointuq_edge.device.machine import describe_machine, memory_megabytes, metering
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.inputs.reading import read_cloud
from pointuq_edge.runtime.model.backends import gpu_backends_at_hand
from pointuq_edge.runtime.model.bundle import Bundle, SamGraphs
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.model.sam_model import SamModel
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.scanner import Scanner

_BATCH_SIZES, _SHOTS, _WARM_UP = (1, 4, 16), 5, 10
_PROMPTS = 16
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
                    if bundle.sam is not None:
                        results[name]["segmenter_ms"] = process.submit(_sam, bundle.sam, plan, name, frames[0]).result()
                except PointUQError as error:
                    if name in (backend, "cpu"):
                        raise
                    results[name] = {"error": str(error)}
    setting = {"target": bundle.target, "precision": bundle.precisions, "threads": plan.threads}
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
            "latency_ms": _steps(robot, plan),
            "throughput": _throughput(robot, scans, plan.seconds),
            "paced": _paced(robot, scans, plan),
            "peak_memory_mb": memory_megabytes(),
        }
        if robot.pipeline.image_model is not None:
            results["image_model_ms"] = _consulting(robot.pipeline.image_model, scans, plan.seconds)
    return {"cold_start_ms": _cold_start(plan, backend, store), **results}


def _steps(robot: Recognizer, plan: Plan) -> dict[str, dict[str, float]]:
    """The steps of `Recognizer.classify`, from a file."""
    pipeline, laps = robot.pipeline, []
    end = time.perf_counter() + plan.seconds
    for file in cycle(plan.files):
        watch = Stopwatch()
        points = watch.lap("read", read_cloud(file, plan.units))
        prepared = watch.lap("preprocess", pipeline.embedder.prepare([Observation(points)]))
        cues = watch.lap("encode", pipeline.embedder.encode(prepared))
        watch.lap("decide", pipeline.scorer.decide(cues, pipeline.gallery.candidates("all")))
        laps.append(watch.seconds)
        if time.perf_counter() > end and len(laps) >= _WARM_UP:
            break
    return _by_step(laps, whole="end_to_end")


def _by_step(laps: list[dict[str, float]], whole: str) -> dict[str, dict[str, float]]:
    steps = {step: percentiles([each[step] for each in laps]) for step in laps[0]}
    return steps | {whole: percentiles([sum(each.values()) for each in laps])}


def _whole_frames(plan: Plan, backend: str, frames: list[Images]) -> dict[str, Any]:
    """From depth and colour to names and poses, stage by stage, and then to tracks. Its objects are enrolled first."""
    stages: list[dict[str, float]] = []
    tracking: list[float] = []
    with Recognizer(plan.model, ":memory:", backend, plan.threads) as robot:
        objects = robot.detect(frames[0].cloud())
        robot.enroll_many({f"object {number}": [found] for number, found in enumerate(objects)}, instance=True)
        found = [robot.detect(images.cloud()) for images in frames]  # which also builds the models
        posed, picks = np.mean([sum(d.pose is not None for d in each) for each in found]), list(map(time_picks, found))
        end = time.perf_counter() + plan.seconds / 2
        while not stages or time.perf_counter() < end:
            stages += [time_stages(robot, images) for images in frames]
        with metering() as meter:
            while sum(tracking) < plan.seconds / 2:
                tracking += time_tracking(robot, frames)
    latency = _by_step(stages, whole="detect") | {"track": percentiles(tracking), "picks": percentiles(picks)}
    rate = len(tracking) / sum(tracking)
    counts = {"objects": len(objects), "posed": float(posed)}
    return {**counts, "latency_ms": latency, "frames_per_second": rate, **_energy(meter, rate, "frame")}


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


def _sam(sam: SamGraphs, plan: Plan, backend: str, images: Images) -> dict[str, dict[str, float]]:
    """What a frame in doubt costs beyond the built-in segmenter: SAM's look at it, and a row of prompts."""
    assert images.rgb is not None
    (height, width), laps = images.depth.shape, list[dict[str, float]]()
    pixels = [(width * number // _PROMPTS, height // 2) for number in range(_PROMPTS)]
    with closing(SamModel(sam, backend, plan.threads)) as model:
        end = time.perf_counter() + plan.seconds
        while len(laps) < 2 or time.perf_counter() < end:
            watch = Stopwatch()
            ask = watch.lap("encode", model(images.rgb))
            watch.lap(f"{_PROMPTS}_prompts", ask(pixels))
            laps.append(watch.seconds)
    return _by_step(laps, whole="both")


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

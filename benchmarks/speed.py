"""Latency beside PCL's ESF descriptor, and a cold enrollment, on one core: python -m benchmarks.speed"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, ROOT, load_objects, record
from benchmarks.everyday_use import ENROLL
from pointuq_edge import Recognizer

POINTS, SCANS, ROUNDS = 2048, 100, 5
# A child starts out with its parent's peak memory, so a fresh, small process does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def build_esf() -> Path:
    build = ROOT / "build" / "esf"
    for step in (["-S", ROOT / "benchmarks" / "esf", "-B", build, "-DCMAKE_BUILD_TYPE=Release"], ["--build", build]):
        subprocess.run(["cmake", *step], check=True, stdout=subprocess.DEVNULL)
    return build / "time_esf"


def latency() -> dict[str, float]:
    scans = [scan for scan in load_objects("kitchen.npz", "labels")[0] if len(scan) == POINTS]
    scans = scans[:: len(scans) // SCANS][:SCANS]
    program, ours, theirs = build_esf(), [], []
    with Recognizer(store=":memory:", threads=1) as robot:
        robot.enroll_many(ENROLL)
        # Alternating, so that both meet the same load on the machine.
        for _ in range(ROUNDS):
            theirs += map(
                float, subprocess.check_output([program, str(POINTS)], input=np.float32(scans).tobytes()).split()
            )
            for scan in scans:
                start = time.perf_counter()
                robot.classify(scan)
                ours.append(time.perf_counter() - start)
    return {
        "classify_median_ms": round(1e3 * np.median(ours), 2),
        "classify_p99_ms": round(1e3 * np.quantile(ours, 0.99), 2),
        "esf_median_ms": round(1e3 * np.median(theirs), 2),
        "share_of_esf": round(np.median(ours) / np.median(theirs), 3),
    }


def cold_enrollment() -> dict[str, float]:
    """A new process and a new store each time. The operating system's file cache is warm."""
    command = [Path(sys.executable).with_name("pointuq-edge"), "enroll", "--class", "mug", DATA / "scans/enroll/mug"]
    runs = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            measured = subprocess.check_output([sys.executable, "-c", MEASURE, *command, "--store", f"{folder}/s.db"])
        runs.append([float(figure) for figure in measured.split()])
    seconds, peak = np.max(runs, axis=0)
    return {"slowest_seconds": round(seconds, 2), "peak_megabytes": round(peak / 1e6)}


def main() -> None:
    core = {min(os.sched_getaffinity(0))}
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), core)
    record("speed", {"latency": latency(), "cold_enrollment": cold_enrollment()})


if __name__ == "__main__":
    main()

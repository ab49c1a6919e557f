"""The data sets, timing, and the record that each benchmark leaves."""

import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.device.machine import describe_machine
from pointuq_edge.runtime.model.folder import CHECKSUMS, DEFAULT_BUNDLE, file_digest

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("POINTUQ_DATA", ROOT.parent / "shared" / "data"))
RELEASE = Path(os.environ.get("POINTUQ_RELEASE", ROOT / "build" / "release"))
_TIME_THE_RELEASE = """
import logging, pickle, sys, time, timeit
from pointuq_edge import Cloud, Recognizer, Tracker
logging.disable()
method, calls, taught, teaching = pickle.load(sys.stdin.buffer)
robot = Recognizer(None, ":memory:", "cpu")
scans = {name: [Cloud(*s) if isinstance(s, tuple) else s for s in own] for name, own in taught.items()}
robot.enroll_many(scans, **teaching)
for some in (calls[:3], calls):
    own = Tracker(robot, "enrolled") if method == "update" else robot
    clock = time.perf_counter if method == "detect" else time.process_time
    made = ((Cloud.from_depth(*given) if method == "update" else given, more) for given, more in some)
    times = [timeit.timeit(lambda: getattr(own, method)(given, **more), timer=clock, number=1) for given, more in made]
print(times)
"""


def load_objects(file: str, label: str) -> tuple[list[np.ndarray], np.ndarray]:
    with np.load(DATA / "objects" / file) as arrays:
        return np.split(arrays["points"].astype(np.float64), arrays["offsets"][1:-1]), arrays[label]


def pin_to_one_core() -> None:
    """Threads and processes that start later inherit it."""
    from threadpoolctl import threadpool_limits

    core = {min(os.sched_getaffinity(0))}
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)  # NumPy's pool exists already, and its threads would fight over the one core.
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), core)


def seconds_each(call: Callable, inputs: Iterable, clock: Callable[[], float] = time.perf_counter) -> list[float]:
    times = []
    for each in inputs:
        start = clock()
        call(each)
        times.append(clock() - start)
    return times


def median_ms(call: Callable, inputs: Iterable) -> float:
    return round(1e3 * float(np.median(seconds_each(call, inputs, time.process_time))), 3)


def release_seconds(
    method: str, calls: list[tuple[Any, dict]], taught: dict[str, list], **teaching: Any
) -> list[float]:
    """The last release's time for each (input, keywords), on this process's cores. `make release` installs it.

    A taught scan is a path, or a pair of points and colours. The method "update" is a tracker's: its inputs are the
    arguments of `Cloud.from_depth`, and its times are the processor's, as are those of "classify".
    """
    # It shares our libraries. Without -S, an editable install of today's package would hide it.
    libraries = os.pathsep.join(folder for folder in sys.path if folder.endswith("-packages"))
    environment = os.environ | {"PYTHONPATH": libraries, "OPENBLAS_NUM_THREADS": "1"}
    job = pickle.dumps((method, calls, taught, teaching))
    command = [sys.executable, "-S", "-c", _TIME_THE_RELEASE]
    return json.loads(subprocess.check_output(command, input=job, cwd=RELEASE, env=environment))


def record(name: str, results: dict, model: Path = DEFAULT_BUNDLE) -> None:
    """Print the results, and keep them in results/NAME.json. `model` is a bundle or a checkpoint."""
    # Its checksums cover the settings as well as the network.
    setting = {"model": file_digest(model / CHECKSUMS)[:32], **describe_machine()}
    text = json.dumps({"measured_on": setting, **results}, indent=2, ensure_ascii=False)
    print(text)
    (ROOT / "benchmarks" / "results" / f"{name}.json").write_text(text + "\n", "utf-8")

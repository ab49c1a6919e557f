"""What open pages cost the robot: a frame's time with three browsers and with none, and memory over 5,000 frames.

The server has one core, and the browsers, which would be on other machines, have the rest.
"""

import argparse
import gc
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from subprocess import PIPE

import numpy as np

from benchmarks.common import DATA, pin_to_one_core, record, seconds_each
from pointuq_edge import Cloud, Recognizer, Tracker
from pointuq_edge.inputs.options import Reading
from pointuq_edge.simulation.changing_table import ChangingTable
from pointuq_edge.web.server import Server
from pointuq_edge.web.sources.recording import Recording
from pointuq_edge.web.station import Station

BROWSERS, TIMED_FRAMES, READINGS = 3, 40, 10


def watch(url: str) -> None:
    """In a process of its own. It says when the pages are open, and how many pictures they got once stdin closes."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        pages = [browser.new_context().new_page() for _ in range(BROWSERS)]
        for page in pages:
            page.goto(url)
            page.wait_for_selector(".tag", state="attached", timeout=120_000)
            page.evaluate("""async () => (await import("./js/state.js")).watch(["picture"], () => self.shown++)""")
            page.evaluate("self.shown = 0")
        print("open", flush=True)
        sys.stdin.read()
        print(sum(page.evaluate("self.shown") for page in pages))


@contextmanager
def watched(server: Server, cores: set[int], pictures: list[int]) -> Iterator[None]:
    """Adds to `pictures` how many the browsers got in all."""
    command = ["taskset", "--cpu-list", ",".join(map(str, cores)), sys.executable, "-m", "benchmarks.page"]
    with subprocess.Popen([*command, "--watch", server.url], stdin=PIPE, stdout=PIPE, text=True) as watcher:
        assert watcher.stdout is not None and watcher.stdout.readline() == "open\n"
        yield
        pictures.append(int(watcher.communicate()[0]))


@contextmanager
def serving(first: Cloud) -> Iterator[tuple[Station, Server]]:
    """With the objects of the first frame taught, so that poses are fitted and drawn."""
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({f"object {number}": [each] for number, each in enumerate(robot.detect(first))})
        station = Station(robot, Tracker(robot), "benchmark")
        station.answer(first)
        with closing(Server(station, port=0)) as server:
            yield station, server


def frame_times(other_cores: set[int], rounds: int) -> dict:
    """The first frames of `walk`, there and back, as fast as they are answered, so that the core is never idle."""
    walk = DATA / "frames" / "walk"
    frames = list(islice(Recording(walk, Reading(), walk / "poses.json").frames(), TIMED_FRAMES))
    frames = [*frames, *reversed(frames)]
    alone, shared, shares, pictures = [], [], [], []
    with serving(frames[0]) as (station, server):

        def seconds() -> float:
            station.tracker.reset()
            return sum(seconds_each(station.answer, frames))

        def serving_seconds() -> float:
            return time.process_time() - time.thread_time()

        seconds()
        for _ in range(rounds):
            alone.append(seconds())
            with watched(server, other_cores, pictures):
                before = serving_seconds()
                shared.append(seconds())
                shares.append((serving_seconds() - before) / shared[-1])
    return {
        "frame_ms_with_no_browser": round(1e3 * float(np.median(alone)) / len(frames), 2),
        "frame_ms_with_three": round(1e3 * float(np.median(shared)) / len(frames), 2),
        "ratio": round(float(np.median(np.divide(shared, alone))), 3),
        "share_of_the_core_for_serving": round(float(np.median(shares)), 3),
        "pictures_a_second_each": round(sum(pictures) / BROWSERS / sum(shared), 1),
    }


def memory(other_cores: set[int], count: int) -> dict:
    """Things come and go in small frames, so that tracks start and end. Each frame is a new array, as a camera's is."""
    frames, resident, pictures = _small_frames(), [], []
    with serving(frames[0]) as (station, server), watched(server, other_cores, pictures):
        stream = cycle([frame for frame in frames for _ in range(40)])
        for _ in range(READINGS):
            for frame in islice(stream, count // READINGS):
                station.answer(Cloud(frame.points.copy(), frame.rgb.copy(), shape=frame.shape, camera=frame.camera))
            gc.collect()
            resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
    return {
        "frames": count,
        "pixels": frames[0].shape[::-1],
        "pictures_shown": pictures[0],
        "resident_mb_after_each_tenth": [round(each, 1) for each in resident],
    }


def _small_frames(step: int = 4) -> Sequence[Cloud]:
    table, frames = ChangingTable(), []
    for _ in range(6):
        frame = table.frame()
        depth, rgb = frame.points[:, 2].reshape(frame.shape), frame.rgb.reshape(*frame.shape, 3)
        frames.append(Cloud.from_depth(depth[::step, ::step], np.divide(frame.camera[:4], step), rgb[::step, ::step]))
        table.move_on()
    return frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=5000, help="For memory.")
    parser.add_argument("--rounds", type=int, default=5, help="Of timing, with browsers and without.")
    parser.add_argument("--watch", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.watch:
        return watch(asked.watch)
    cores = os.sched_getaffinity(0)
    pin_to_one_core()
    others = cores - os.sched_getaffinity(0) or cores
    return record("page", {"memory": memory(others, asked.frames), "time": frame_times(others, asked.rounds)})


if __name__ == "__main__":
    main()

"""What open pages cost the robot: a frame's time with three browsers and with none, and memory over 5,000 frames.

The server has one core, and the browsers, which would be on other machines, have the rest. `--only memory` or
`--only time` keeps the other part's last result.
"""

import argparse
import gc
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, ROOT, pin_to_one_core, record, seconds_each
from pointuq_edge import Cloud, Recognizer, Tracker
from pointuq_edge.inputs.options import Reading
from pointuq_edge.simulation.changing_table import ChangingTable
from pointuq_edge.web.server import Server
from pointuq_edge.web.sources.recording import Recording
from pointuq_edge.web.station import Station

BROWSERS, ROUNDS, TIMED_FRAMES = 3, 5, 40
MEMORY_FRAMES, MEMORY_STEP = 5000, 500


def watch(url: str, how: str) -> None:
    """In a process of its own. It says when the pages are open, and how many pictures they got once stdin closes."""
    if how == "chromium":
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            program = os.environ.get("CHROMIUM") or shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
            pages = [browser.new_context().new_page() for _ in range(BROWSERS)]
            for page in pages:
                page.goto(url)
                page.wait_for_selector(".tag")
                page.evaluate("""async () => (await import("./js/state.js")).watch(["picture"], () => self.shown++)""")
                page.evaluate("self.shown = 0")
            print("open", flush=True)
            sys.stdin.read()
            print(sum(page.evaluate("self.shown") for page in pages))
        return
    import select

    import httpx2

    clients, shown = [httpx2.Client(base_url=url, trust_env=False, timeout=60) for _ in range(BROWSERS)], 0
    print("open", flush=True)
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        shown += sum(client.get("api/live").json()["picture"] is not None for client in clients)
    print(shown)


@contextmanager
def watched(server: Server, how: str, cores: set[int], pictures: list[int]) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.page", "--watch", server.url, how],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as watcher:
        os.sched_setaffinity(watcher.pid, cores)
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


def frame_times(other_cores: set[int]) -> dict:
    """The first frames of `walk`, there and back, as fast as they are answered: the worst case for a share."""
    walk = DATA / "frames" / "walk"
    frames = list(islice(Recording(walk, Reading(), walk / "poses.json").frames(), TIMED_FRAMES))
    alone, shared, pictures = [], [], []
    with serving(frames[0]) as (station, server):

        def mean_ms() -> float:
            station.tracker.reset()
            return 1e3 * float(np.mean(seconds_each(station.answer, [*frames, *reversed(frames)])))

        mean_ms()
        for _ in range(ROUNDS):
            alone.append(mean_ms())
            with watched(server, "chromium", other_cores, pictures):
                shared.append(mean_ms())
    return {
        "frame_ms_with_no_browser": round(float(np.median(alone)), 2),
        "frame_ms_with_three": round(float(np.median(shared)), 2),
        "ratio": round(float(np.median(np.divide(shared, alone))), 3),
        "pictures_a_second_each": round(sum(pictures) / BROWSERS / (2 * TIMED_FRAMES * sum(shared) / 1e3), 1),
    }


def memory(other_cores: set[int]) -> dict:
    """Three programs ask as the page does, while things come and go in small frames, so that tracks start and end."""
    frames, resident, pictures = _small_frames(), [], []
    with serving(frames[0]) as (station, server), watched(server, "requests", other_cores, pictures):
        stream = cycle([frame for frame in frames for _ in range(40)])
        for _ in range(MEMORY_FRAMES // MEMORY_STEP):
            for frame in islice(stream, MEMORY_STEP):
                station.answer(Cloud(frame.points.copy(), frame.rgb.copy(), shape=frame.shape, camera=frame.camera))
            gc.collect()
            resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
    return {
        "frames": MEMORY_FRAMES,
        "pixels": frames[0].shape[::-1],
        "pictures_sent": pictures[0],
        f"resident_mb_every_{MEMORY_STEP}_frames": [round(each, 1) for each in resident],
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
    parser.add_argument("--only", choices=["time", "memory"])
    parser.add_argument("--watch", nargs=2, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.watch:
        return watch(*asked.watch)
    cores = os.sched_getaffinity(0)
    pin_to_one_core()
    others, file = cores - os.sched_getaffinity(0) or cores, ROOT / "benchmarks" / "results" / "page.json"
    earlier = json.loads(file.read_text("utf-8")) if file.exists() else {}
    results = {
        part: measure(others) if asked.only in (part, None) else earlier.get(part)
        for part, measure in {"memory": memory, "time": frame_times}.items()
    }
    return record("page", results)


if __name__ == "__main__":
    main()

"""SIGKILL in the middle of each kind of write to the store: python -m benchmarks.kills

Each victim is forked from this process, which has no threads. It stops itself on entering its write, is let go, and is
killed after a random part of the time that the write takes. A kill that comes too late is checked, and tried again.
"""

import logging
import os
import select
import shutil
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import record
from pointuq_edge.errors import StoreError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.store import drafts
from pointuq_edge.runtime.store.database import Database
from pointuq_edge.runtime.store.scans import StoredScan
from pointuq_edge.runtime.store.store import Store

RELEASED = Path(__file__).parents[1] / "tests" / "released"
Change = Callable[[Store], object]


def scans(seed: int, count: int = 3) -> list[StoredScan]:
    return [StoredScan.of(Observation(each)) for each in np.random.default_rng(seed).random((count, 2000, 3))]


def changes(folder: Path) -> dict[str, tuple[Path, Change]]:
    """Each with the store that it starts from."""
    store, backup, new = Store(folder / "start.db"), folder / "backup.db", scans(0)
    store.add({"a": scans(1), "b": scans(2)}, True)
    store.add_pick("a", "top", np.eye(4))
    store.add({f"many {seed}": scans(seed, 1) for seed in range(10, 40)}, None)
    Store(backup).add({"b": scans(1), "c": scans(3)}, False)
    store.rename("a", "renamed")

    def enroll(store: Store) -> None:
        store.add({"new": new}, True)

    return {
        "enroll": (store.path, enroll),
        "undo": (store.path, Store.undo),
        "restore": (store.path, lambda store: store.restore(backup)),
        "migration_from_1": (RELEASED / "format_1" / "store.db", enroll),
        "migration_from_2": (RELEASED / "format_2" / "store.db", enroll),
    }


def state(path: Path) -> object:
    """All that the store holds but its times, or None if it is damaged."""
    try:
        (store := Store(path)).database.check()
        entries = sorted(store.entries())
        kept = [entry._replace(changed_ns=0, enrolled_ns=0) for entry in entries]
        return kept, store.scans(entry for entry in entries if entry.content), [c.summary for c in store.history()]
    except StoreError:
        return None


def run_victim(path: Path, change: Change, seconds: float) -> tuple[bool, float]:
    """Whether the change returned before the kill, and how long it ran."""
    answer, acknowledge = os.pipe()
    if not (victim := os.fork()):
        writing = Database.writing

        def stop_then_write(*arguments: object, **keywords: object) -> object:
            os.kill(os.getpid(), signal.SIGSTOP)
            return writing(*arguments, **keywords)

        try:
            Database.writing = stop_then_write
            change(Store(path))
            os.write(acknowledge, b".")
            signal.pause()
        finally:
            os._exit(1)
    os.close(acknowledge)
    os.waitpid(victim, os.WUNTRACED)
    start = time.perf_counter()
    os.kill(victim, signal.SIGCONT)
    select.select([answer], [], [], seconds)
    os.kill(victim, signal.SIGKILL)
    ran = time.perf_counter() - start
    if not os.WIFSIGNALED(os.waitpid(victim, 0)[1]):
        raise RuntimeError("the writer failed by itself")
    with os.fdopen(answer, "rb") as pipe:
        return bool(pipe.read()), ran


def kill_repeatedly(start: Path, change: Change, kills: int, folder: Path) -> dict[str, int]:
    def fresh() -> Path:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return shutil.copyfile(start, folder / "store.db")

    before = state(fresh())
    seconds = min(run_victim(fresh(), change, 60)[1] for _ in range(3))
    after, rng, extra = state(folder / "store.db"), np.random.default_rng(0), scans(4, 1)
    if before is None or after in (None, before):
        raise RuntimeError("the change does nothing, even with no kill")
    counts = Counter(dict.fromkeys(["kills", "too_late", "files_half_written", "lost", "bare_copy_unsound"], 0))
    while counts["kills"] < kills:
        acknowledged, _ = run_victim(path := fresh(), change, rng.uniform(0, 1.2 * seconds))
        counts["too_late" if acknowledged else "kills"] += 1
        counts["files_half_written"] += len(list(folder.iterdir())) > 1  # a draft or a journal is left
        counts["bare_copy_unsound"] += state(shutil.copyfile(path, folder / "copy.db")) not in (before, after)
        found = state(path)
        # The next change is what mends the file. Undoing it must give the same state again.
        Store(path).add({"next": extra}, None)
        Store(path).undo()
        counts["lost"] += found not in ([after] if acknowledged else [before, after]) or state(path) != found
    return dict(counts)


def kill_each_change(kills: int) -> dict[str, dict[str, dict[str, int]]]:
    """That many for each change, both as a small store is written and as a large one is."""
    results, usual = {}, drafts.STORING
    with tempfile.TemporaryDirectory() as folder:
        cases = changes(Path(folder))
        for way, settings in {"by_draft": usual, "in_place": replace(usual, small_bytes=0)}.items():
            drafts.STORING = settings
            try:
                results[way] = {name: kill_repeatedly(*cases[name], kills, Path(folder, "victim")) for name in cases}
            finally:
                drafts.STORING = usual
    return results


if __name__ == "__main__":
    logging.disable()
    results = kill_each_change(100)
    runs = [counts for by_change in results.values() for counts in by_change.values()]
    record("kills", {what: sum(counts[what] for counts in runs) for what in ("kills", "lost")} | results)

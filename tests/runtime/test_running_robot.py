"""A robot goes on answering while its store is replaced, merged into, locked or damaged, and while it forks."""

import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.runtime.gallery import Gallery
from pointuq_edge.runtime.store.store import Store
from tests.runtime.stores import make_read_only, sql
from tests.support import contents

# Dies once a transaction has changed the file, as a killed enrollment may.
DIE_WHILE_WRITING = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")
connection.execute("UPDATE scans SET points = randomblob(length(points) + 9000)")
os._exit(9)
"""


def blobs(count, seed=0):
    return list(np.random.default_rng(seed).random((count, 40, 3)) / 10 + 1)


def answer(robot, scan):
    return robot.classify(scan, "enrolled").ranking[0][0]


@pytest.fixture
def running(robot, teapots):
    robot.enroll("teapot", teapots[:3])
    assert answer(robot, teapots[5]) == "teapot"
    return robot


@pytest.fixture
def deployed(tmp_path, teapots):
    """A store with the same history as the robot's, so that only its contents tell it apart."""
    with Recognizer(store=tmp_path / "new.db") as other:
        other.enroll("kettle", teapots[:3])
    return tmp_path / "new.db"


def rsync(source, target):
    shutil.copy2(source, target.with_name(".partial")).replace(target)


def copy_with_old_times(source, target):
    before = target.stat()
    shutil.copyfile(source, target)
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("ask_first", [True, False])
@pytest.mark.parametrize("deploy", [os.replace, rsync, shutil.copyfile, copy_with_old_times])
def test_a_deployed_store_is_noticed_and_stays_sound(running, store, deployed, teapots, dumbbells, deploy, ask_first):
    assert deployed.stat().st_size == store.stat().st_size
    deploy(deployed, store)
    if ask_first:
        assert answer(running, teapots[5]) == "kettle"
    running.enroll("dumbbell", dumbbells[:2])
    assert [name for name, _ in running.classify(teapots[5], "enrolled").ranking] == ["kettle", "dumbbell"]
    assert sql(store, "SELECT class, count(*) FROM scans GROUP BY class") == [("dumbbell", 2), ("kettle", 3)]
    assert sql(store, "PRAGMA integrity_check") == [("ok",)]


def test_a_write_that_is_killed_after_a_deployment_is_rolled_back(running, store, deployed, teapots):
    whole = deployed.read_bytes()
    deployed.replace(store)
    subprocess.run([sys.executable, "-c", DIE_WHILE_WRITING, store])
    assert store.read_bytes() != whole
    label = answer(running, teapots[5])
    assert (label, contents(store.parent)) == ("kettle", {store: whole})


def test_a_deleted_store_is_empty_and_is_made_again(running, store, teapots, dumbbells):
    shutil.rmtree(store.parent)
    assert "teapot" not in dict(running.classify(teapots[5]).ranking)
    running.enroll("dumbbell", dumbbells[:1])
    assert sql(store, "SELECT class FROM scans") == [("dumbbell",)]


def test_halfway_through_a_copy_the_old_classes_answer_and_nothing_is_written(
    running, store, deployed, teapots, dumbbells, caplog
):
    whole = deployed.read_bytes()
    for length in (0, 4096 * 6, len(whole) - 100):
        store.write_bytes(whole[:length])
        assert answer(running, teapots[5]) == answer(running, teapots[5]) == "teapot"
    assert caplog.text.count("answers come from the classes that were last read") == 2
    with pytest.raises(PointUQError, match="damaged"):
        running.enroll("dumbbell", dumbbells[:1])
    assert store.read_bytes() == whole[:-100]
    store.write_bytes(whole)
    assert answer(running, teapots[5]) == "kettle"


def test_a_relative_path_keeps_its_meaning_when_the_program_changes_folder(tmp_path, monkeypatch, teapots):
    monkeypatch.chdir(tmp_path)
    with Recognizer(store="odd?name#%41.db") as robot:
        robot.enroll("teapot", teapots[:1])
        monkeypatch.chdir(tmp_path.parent)
        assert answer(robot, teapots[5]) == "teapot"
    assert (tmp_path / "odd?name#%41.db").exists()


def test_answers_do_not_wait_for_another_process_that_writes(running, store, teapots):
    with closing(sqlite3.connect(store)) as writer, ThreadPoolExecutor(1) as pool:
        writer.execute("PRAGMA cache_size = 1")
        writer.execute("BEGIN EXCLUSIVE")
        writer.execute("UPDATE scans SET class = 'kettle'")
        try:
            assert pool.submit(answer, running, teapots[5]).result(timeout=10) == "teapot"
        finally:
            writer.commit()
    assert answer(running, teapots[5]) == "kettle"


@pytest.mark.parametrize("change", ["enroll", "merge"])
def test_answers_do_not_wait_for_another_thread_that_writes(running, store, tmp_path, teapots, dumbbells, change):
    with Recognizer(store=tmp_path / "other.db") as other:
        other.enroll("dumbbell", dumbbells[:2])
    arguments = {"enroll": ("dumbbell", dumbbells[:2]), "merge": (tmp_path / "other.db",)}[change]
    with closing(sqlite3.connect(store)) as blocker, ThreadPoolExecutor(2) as pool:
        blocker.execute("BEGIN IMMEDIATE")  # holds the change up for as long as we like
        writing = pool.submit(getattr(running, change), *arguments)
        try:
            for _ in range(40):
                assert pool.submit(answer, running, dumbbells[5]).result(timeout=10) == "teapot"
            assert not writing.done()
        finally:
            blocker.rollback()
        writing.result()
    assert answer(running, dumbbells[5]) == "dumbbell"


def test_every_thread_sees_an_outside_change_at_its_next_call(running, teapots):
    together = threading.Barrier(4)

    def ask(_):
        together.wait()
        return answer(running, teapots[5])

    with Recognizer() as other, ThreadPoolExecutor(4) as pool:
        for old, new in itertools.pairwise(["teapot", *"abcde"]):
            other.rename(old, new)
            assert list(pool.map(ask, range(4))) == [new] * 4


@pytest.mark.parametrize("their_cache", ["kept", "lost"])
def test_a_merge_leaves_a_running_robot_nothing_to_embed(running, tmp_path, teapots, caplog, their_cache):
    with Recognizer(store=tmp_path / "other.db") as other:
        other.enroll("blob", blobs(40))
    if their_cache == "lost":
        sql(tmp_path / "other.db", "DELETE FROM features")
    caplog.set_level("INFO", "pointuq_edge")
    with Recognizer() as merger:
        assert merger.merge(tmp_path / "other.db")["added"] == 40
    assert answer(running, blobs(1)[0]) == "blob"
    assert "embedding" not in caplog.text


def test_many_scans_that_arrive_without_cues_are_embedded_in_the_background(running, store, teapots, caplog):
    with Recognizer() as other:
        other.enroll("blob", blobs(40))
        expected = other.classify(blobs(1)[0])
    sql(store, "DELETE FROM features")
    caplog.set_level("INFO", "pointuq_edge")
    assert answer(running, teapots[5]) == "teapot"
    running.catch_up()
    assert "embedding 40 kept scans in the background" in caplog.messages
    assert dict(running.classify(blobs(1)[0]).ranking) == pytest.approx(dict(expected.ranking), abs=1e-4)
    assert (running.backlog, sql(store, "SELECT count(*) FROM features")) == (0, [(40,)])


def test_a_slow_cue_fills_in_while_the_robot_answers_and_is_cached(running, store):

    allowed, described = threading.Event(), []

    def describe(scans):
        assert allowed.wait(10)
        described.extend(scans)
        return [np.append(np.zeros(3), scan.points.mean(axis=0)) for scan in scans]

    def opened():
        known = Gallery(Store(store), running.pipeline.embedder, SimpleNamespace(cache_key="slow", tables=describe))
        known.load()
        return known

    with closing(opened()) as known:
        known.refresh()
        assert known.backlog == 3 and "drawing" not in known.snapshot.enrolled["teapot"].examples.appearance
        allowed.set()
        known.catch_up()
        centres = known.snapshot.enrolled["teapot"].examples.appearance["drawing"]
    np.testing.assert_allclose(centres, [scan.points.mean(axis=0) for scan in described], atol=1e-6)
    with closing(opened()) as again:
        assert (again.backlog, len(described)) == (0, 3)
        assert np.array_equal(again.snapshot.enrolled["teapot"].examples.appearance["drawing"], centres)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE features SET vector = zeroblob(length(vector)) WHERE rowid = 1",
        "UPDATE features SET vector = CAST(x'ff00' AS TEXT)",
        "UPDATE features SET vector = x'00000000'",  # an empty array, whose checksum holds
        "DROP TABLE features",
    ],
)
def test_a_bad_cache_is_computed_again_with_a_warning(running, store, teapots, caplog, damage):
    expected = dict(running.classify(teapots[5]).ranking)
    sql(store, damage)
    for _ in range(2):
        with Recognizer() as robot:
            assert dict(robot.classify(teapots[5]).ranking) == pytest.approx(expected, abs=1e-4)
    assert caplog.text.count("are damaged, and are computed again") == 1


def test_a_torn_page_of_the_cache_stops_changes_but_not_answers(running, store, tmp_path, teapots, caplog):
    ((page,),) = sql(store, "SELECT rootpage FROM sqlite_master WHERE name = 'features'")
    with store.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)
    with Recognizer() as robot, Recognizer(store=tmp_path / "rescued.db") as rescued:
        assert answer(robot, teapots[5]) == "teapot" and "though its scans are sound" in caplog.text
        with pytest.raises(PointUQError, match=r"merge THIS\.db"):
            robot.enroll("teapot", teapots[3:4])
        assert rescued.merge(store)["added"] == 3


def test_a_model_that_cannot_save_its_cues_keeps_them_in_memory(running, store, teapots, caplog):
    sql(store, "DELETE FROM features")
    before = make_read_only(store)
    with Recognizer() as robot:
        assert answer(robot, teapots[5]) == "teapot"
        with pytest.raises(PointUQError, match="readonly"):
            robot.enroll("teapot", teapots[3:4])
    assert caplog.text.count("cannot be saved") == 1 and store.read_bytes() == before


def test_a_full_disk_does_not_stop_a_model_that_has_no_cues_yet(running, store, teapots, caplog):
    resource = pytest.importorskip("resource")
    sql(store, "DELETE FROM features")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits[1]))
    try:
        with Recognizer() as robot:
            label = answer(robot, teapots[5])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert label == "teapot" and "cannot be saved" in caplog.text

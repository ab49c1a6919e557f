"""A robot goes on answering while its store is replaced, merged into, locked or damaged, and while it forks."""

import errno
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

from pointuq_edge import PointUQError, Recognizer, collect_remarks
from pointuq_edge.runtime.gallery import Gallery
from pointuq_edge.runtime.store import drafts
from pointuq_edge.runtime.store.store import Store
from tests.runtime.stores import cache_file, lose_cache, make_read_only, sql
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
    assert sql(store, "SELECT class, count(*) FROM entries WHERE kind = 'scan' GROUP BY class") == [
        ("dumbbell", 2),
        ("kettle", 3),
    ]
    assert sql(store, "PRAGMA integrity_check") == [("ok",)]


def crash(store):
    whole = store.read_bytes()
    subprocess.run([sys.executable, "-c", DIE_WHILE_WRITING, store])
    assert store.read_bytes() != whole and store.with_name("store.db-journal").exists()


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("arrives", ["before the crash", "after it"])
def test_a_leftover_journal_mends_its_own_file_and_no_other(
    running, store, deployed, teapots, dumbbells, monkeypatch, arrives, in_place
):
    monkeypatch.setattr(drafts, "suits", lambda *_: not in_place)
    if arrives == "after it":
        crash(store)
    shutil.copyfile(deployed, store)
    if arrives == "before the crash":
        crash(store)
    before = contents(store.parent)
    assert (answer(running, teapots[5]), contents(store.parent)) == ("kettle", before)
    running.enroll("dumbbell", dumbbells[:1])
    Store(store).database.check()
    assert running.scan_counts() == {"dumbbell": 1, "kettle": 3} and list(store.parent.iterdir()) == [store]


def test_part_of_a_change_is_not_taken_for_a_whole_store(running, store):
    """SQLite's own check passes this file, in which one page of a change has arrived."""
    script = DIE_WHILE_WRITING.replace(
        "UPDATE scans SET points = randomblob(length(points) + 9000)", "DELETE FROM history"
    )
    read_all = 'connection.execute("SELECT * FROM scans").fetchall()\nos._exit'
    subprocess.run([sys.executable, "-c", script.replace("os._exit", read_all), store])
    bare = shutil.copy(store, store.with_name("bare.db"))
    assert (sql(bare, "PRAGMA integrity_check"), sql(bare, "SELECT * FROM history")) == ([("ok",)], [])
    assert len(running.history()) == 1


@pytest.mark.parametrize("in_place", [False, True])
def test_a_copy_that_arrives_during_a_change_stays_whole(running, store, deployed, monkeypatch, in_place):
    monkeypatch.setattr(drafts, "suits", lambda *_: not in_place)
    with pytest.raises(PointUQError, match="replaced or deleted during"), Store(store).database.writing() as change:
        change.execute("UPDATE entries SET class = 'pot'")
        subprocess.run(["cp", deployed, store], check=True)
    assert contents(store.parent) == {store: deployed.read_bytes()}


def test_a_change_keeps_the_files_link_and_permissions(running, store, tmp_path):
    (link := tmp_path / "link.db").symlink_to(store)
    store.chmod(0o640)
    Store(link).rename("teapot", "kettle")
    assert link.is_symlink() and store.stat().st_mode & 0o777 == 0o640 and running.classes() == ["kettle"]


def test_a_store_that_cannot_be_renamed_over_is_still_changed(running, monkeypatch):
    def mounted(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(drafts, "put_in_place", mounted)
    running.rename("teapot", "kettle")
    assert running.classes() == ["kettle"]


@pytest.mark.parametrize("vanish", [lambda store: shutil.rmtree(store.parent), lambda store: store.write_bytes(b"")])
def test_a_store_that_vanishes_does_not_empty_the_robot(running, store, deployed, teapots, dumbbells, caplog, vanish):
    vanish(store)
    assert answer(running, teapots[5]) == "teapot" and "deleted or emptied" in caplog.text
    for call in (running.classes, lambda: running.enroll("dumbbell", dumbbells[:1])):
        with pytest.raises(PointUQError, match="deleted or emptied"):
            call()
    running.restore(deployed)
    assert answer(running, teapots[5]) == "kettle"


def test_halfway_through_a_copy_the_old_classes_answer_and_nothing_is_written(
    running, store, deployed, teapots, dumbbells, caplog
):
    whole = deployed.read_bytes()
    for length in (0, 4096 * 6, len(whole) - 100):
        store.write_bytes(whole[:length])
        assert answer(running, teapots[5]) == answer(running, teapots[5]) == "teapot"
    assert caplog.text.count("answers come from the classes that were last read") == 3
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
        writer.execute("UPDATE entries SET class = 'kettle'")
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
        lose_cache()
    with Recognizer() as merger:
        caplog.set_level("INFO", "pointuq_edge")
        caplog.clear()
        assert merger.merge(tmp_path / "other.db").added == 40
    assert answer(running, blobs(1)[0]) == "blob"
    assert "embedding" not in caplog.text


@pytest.mark.parametrize("taught", [True, False])
def test_a_large_store_that_arrives_is_embedded_while_the_robot_answers(robot, store, tmp_path, teapots, taught):
    with Recognizer(store=tmp_path / "new.db") as other:
        other.enroll("blob", blobs(80))
        expected = other.classify(blobs(1)[0])
    robot.enroll_many({"teapot": teapots[:3]} if taught else {})
    lose_cache()
    store.parent.mkdir(exist_ok=True)
    shutil.copyfile(tmp_path / "new.db", store)
    robot.pipeline.gallery.refresh()
    assert robot.backlog and list(robot.pipeline.gallery.snapshot.enrolled) == ["teapot" if taught else "blob"]
    robot.catch_up()
    assert dict(robot.classify(blobs(1)[0]).ranking) == pytest.approx(dict(expected.ranking), abs=1e-4)
    assert (robot.backlog, contents(store.parent)) == (0, {store: (tmp_path / "new.db").read_bytes()})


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
        lambda cache: sql(cache, "UPDATE arrays SET array = zeroblob(length(array)) WHERE rowid = 1"),
        lambda cache: sql(cache, "UPDATE arrays SET array = CAST(x'ff00' AS TEXT)"),
        lambda cache: sql(cache, "UPDATE arrays SET array = x'00000000'"),  # nothing, whose checksum holds
        lambda cache: cache.write_bytes(cache.read_bytes()[:5000]),
        lambda cache: cache.write_bytes(b"shopping list"),
    ],
)
def test_a_bad_cache_is_computed_again(running, teapots, caplog, damage):
    expected = dict(running.classify(teapots[5]).ranking)
    damage(cache_file())
    for _ in range(2):
        with collect_remarks() as remarks, Recognizer() as robot:
            assert dict(robot.classify(teapots[5]).ranking) == pytest.approx(expected, abs=1e-4)
    assert remarks == []


def test_a_read_only_store_answers_and_takes_no_change(running, store, teapots):
    lose_cache()
    before = make_read_only(store)
    with Recognizer() as robot:
        assert answer(robot, teapots[5]) == "teapot"
        with pytest.raises(PointUQError, match="readonly"):
            robot.enroll("teapot", teapots[3:4])
    assert store.read_bytes() == before


def test_a_cache_that_cannot_be_written_only_warns(running, store, teapots, caplog, monkeypatch):
    monkeypatch.setenv("POINTUQ_CACHE", str(store))  # a file, and so no folder
    with Recognizer() as robot:
        assert answer(robot, teapots[5]) == "teapot"
    assert caplog.text.count("the cache cannot be used") == 1

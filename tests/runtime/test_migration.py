"""An older store reads as it is, and becomes format 3 with its first change, whole or not at all."""

import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer
from pointuq_edge.runtime.store.blobs import pack
from pointuq_edge.runtime.store.store import Store
from tests.runtime.stores import make_read_only, sql

RELEASED = Path(__file__).parents[1] / "released" / "format_1"
SCAN = np.load(RELEASED / "teapot.npy")
COUNTS = {"dumbbell": 2, "stool": 0, "茶壶": 3}
# It renames a class in place, as in a large store, and dies at the given SQL statement.
# Its small page cache makes each one reach the file.
DIE_AT = """
import itertools, os, sqlite3, sys
from pathlib import Path
from pointuq_edge.runtime.store import drafts
from pointuq_edge.runtime.store.store import Store

drafts.suits = lambda *_: False

def rename_or_die(path, last):
    connect, statements = sqlite3.connect, itertools.count()
    def traced(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_authorizer(lambda _, name, *rest: sqlite3.SQLITE_IGNORE * (name == "cache_spill"))
        connection.set_trace_callback(lambda _: next(statements) == last and os._exit(9))
        return connection
    sqlite3.connect = traced
    Store(path).rename("dumbbell", "weight")
    os._exit(0)

for last, path in enumerate(sorted(Path(sys.argv[1]).iterdir())):
    if not (child := os.fork()):
        rename_or_die(path, 6 * last)
    os.waitpid(child, 0)
"""


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(RELEASED / "store.db", tmp_path))


def test_reading_leaves_the_format_and_the_first_change_raises_it(old, teapots):
    scans, content = Store(old).scans(Store(old).entries()), old.read_bytes()
    with Recognizer(store=old) as robot, Recognizer(store=old) as running:
        before = running.classify(SCAN, ["茶壶"])
        with pytest.raises(PointUQError, match="already enrolled"):
            robot.rename("dumbbell", "茶壶")
        assert old.read_bytes() == content
        robot.enroll("dumbbell", [], instance=True)
        assert sql(old, "PRAGMA user_version") == [(3,)] and len(scans) == 5
        assert sorted(Store(old).scans(Store(old).entries())) == sorted(scans)
        assert (running.classify(SCAN, ["茶壶"]), running.scan_counts()) == (before, COUNTS)
        assert (Store(old).held("dumbbell").instance, Store(old).held("茶壶").instance) == (True, None)


def test_a_kill_at_any_point_of_the_migration_leaves_one_format_or_the_other(tmp_path):
    copies = [Path(shutil.copy(RELEASED / "store.db", tmp_path / f"{number:02}.db")) for number in range(30)]
    subprocess.run([sys.executable, "-c", DIE_AT, tmp_path], check=True)
    assert len(list(tmp_path.glob("*-journal"))) >= 5
    outcomes = set()
    for copy in copies:
        Store(copy).database.check()
        counts = Store(copy).scan_counts()
        outcomes.add((*sql(copy, "PRAGMA user_version")[0], *counts.items()))
    assert outcomes == {(1, *COUNTS.items()), (3, ("stool", 0), ("weight", 2), ("茶壶", 3))}


def test_a_read_only_store_opens_whole(old):
    before = make_read_only(old)
    with Recognizer(store=old) as robot:
        assert (robot.scan_counts(), robot.classify(SCAN).label, robot.rejected()) == (COUNTS, "茶壶", {})
    assert old.read_bytes() == before


def test_merging_from_it_leaves_it_untouched_and_brings_its_removals(old, robot, tmp_path):
    before = old.read_bytes()
    report = robot.merge(old)
    assert (report.added, report.renamed, report.removed, report.names) == (5, 0, 0, 1)
    assert (robot.scan_counts(), robot.classify(SCAN).label, old.read_bytes()) == (COUNTS, "茶壶", before)
    cleared = "class = NULL, source = NULL, points = NULL, colours = NULL, changed_ns = changed_ns + 1"
    sql(old, f"UPDATE scans SET {cleared} WHERE class = 'dumbbell'")
    assert robot.merge(old).removed_classes == ["dumbbell"]
    assert list(tmp_path.glob("store.db*")) == [old]


def test_classes_that_differed_only_in_spelling_become_one_and_lose_nothing(old):
    sql(old, f"UPDATE scans SET class = '{unicodedata.normalize('NFD', 'Küche')}' WHERE class = 'dumbbell'")
    sql(old, "UPDATE scans SET class = 'Küche ' WHERE class = '茶壶'")
    sql(old, "UPDATE names SET class = ' stool'")
    with Recognizer(store=old) as robot:
        assert robot.scan_counts() == {"Küche": 5, "stool": 0} and robot.classify(SCAN).label == "Küche"
        robot.rename("Küche", "kitchen")
        assert robot.scan_counts() == {"kitchen": 5, "stool": 0}


def test_a_scan_that_was_kept_in_colour_is_still_the_same_scan(old):
    with Recognizer(store=old) as robot:
        scan_id, seen = next(robot.observations("dumbbell"))
    red = np.tile(np.uint8([200, 30, 30]), (len(seen.points), 1))
    sql(old, f"UPDATE scans SET colours = x'{pack(red, 'u1').hex()}' WHERE id = '{scan_id}'")
    with Recognizer(store=old) as robot:
        assert robot.enroll("dumbbell", [Cloud(seen.points, red), seen.points]) == 0
        assert robot.enroll("blue", [Cloud(seen.points, red[:, ::-1])]) == 1
        assert scan_id in robot.scans("dumbbell")


def test_what_format_2_did_not_mark_as_an_instance_is_open(tmp_path):
    store = Store(Path(shutil.copy(RELEASED.with_name("format_2") / "store.db", tmp_path)))
    sql(store.path, "UPDATE classes SET instance = 0 WHERE name = 'Dose'")
    before = store.listing()[1]
    assert (before["Dose"].instance, before["red teapot"].instance) == (None, True)
    store.add({"Dose": []}, False)
    assert store.listing()[1]["Dose"].instance is False
    store.undo()
    assert store.listing()[1] == before and sql(store.path, "PRAGMA user_version") == [(3,)]

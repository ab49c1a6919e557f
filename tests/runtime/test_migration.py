"""A format-1 store reads as it is, and becomes format 2 with its first change, whole or not at all."""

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
from tests.support import contents

RELEASED = Path(__file__).parents[1] / "released" / "format_1"
SCAN = np.load(RELEASED / "teapot.npy")
COUNTS = {"dumbbell": 2, "stool": 0, "茶壶": 3}
ROWS = "SELECT id, class, changed_ns, source, points, colours FROM scans ORDER BY id"
# It renames a class, and dies at the given SQL statement. Its small page cache makes each one reach the file.
DIE_AT = """
import itertools, os, sqlite3, sys
from pathlib import Path
from pointuq_edge.runtime.store.store import Store

def rename_or_die(path, last):
    connect, statements = sqlite3.connect, itertools.count()
    def traced(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(lambda _: next(statements) == last and os._exit(9))
        return connection
    sqlite3.connect = traced
    Store(path).rename("dumbbell", "weight")
    os._exit(0)

for last, path in enumerate(sorted(Path(sys.argv[1]).iterdir())):
    if not (child := os.fork()):
        rename_or_die(path, 2 * last)
    os.waitpid(child, 0)
"""


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(RELEASED / "store.db", tmp_path))


def test_reading_leaves_the_format_and_the_first_change_raises_it(old, teapots):
    rows = sql(old, ROWS)
    with Recognizer(store=old) as robot, Recognizer(store=old) as running:
        before = running.classify(SCAN, ["茶壶"])
        with pytest.raises(PointUQError, match="already enrolled"):
            robot.rename("dumbbell", "茶壶")
        assert sql(old, "PRAGMA user_version") == [(1,)]
        robot.enroll("dumbbell", [], instance=True)
        assert sql(old, "PRAGMA user_version") == [(2,)] and sql(old, ROWS) == rows
        assert (running.classify(SCAN, ["茶壶"]), running.scan_counts()) == (before, COUNTS)
        assert running.instances() == ["dumbbell", "茶壶"]


def test_a_kill_at_any_point_of_the_migration_leaves_one_format_or_the_other(tmp_path):
    copies = [Path(shutil.copy(RELEASED / "store.db", tmp_path / f"{number:02}.db")) for number in range(30)]
    subprocess.run([sys.executable, "-c", DIE_AT, tmp_path], check=True)
    assert len(list(tmp_path.glob("*-journal"))) >= 5
    outcomes = set()
    for copy in copies:
        Store(copy).check()
        outcomes.add((*sql(copy, "PRAGMA user_version")[0], *Store(copy).scan_counts().items()))
    assert outcomes == {(1, *COUNTS.items()), (2, ("stool", 0), ("weight", 2), ("茶壶", 3))}


def test_a_read_only_store_opens_whole(old):
    before = make_read_only(old)
    with Recognizer(store=old) as robot:
        assert (robot.scan_counts(), robot.classify(SCAN).label, robot.rejected()) == (COUNTS, "茶壶", {})
    assert old.read_bytes() == before


def test_merging_from_it_leaves_it_untouched_and_brings_its_removals(old, robot, tmp_path):
    before = old.read_bytes()
    assert robot.merge(old) == {"added": 5, "renamed": 0, "removed": 0, "names": 1}
    assert (robot.scan_counts(), robot.classify(SCAN).label, old.read_bytes()) == (COUNTS, "茶壶", before)
    cleared = "class = NULL, source = NULL, points = NULL, colours = NULL, changed_ns = changed_ns + 1"
    sql(old, f"UPDATE scans SET {cleared} WHERE class = 'dumbbell'")
    assert robot.merge(old).removed_classes == ["dumbbell"]
    assert len(contents(tmp_path)) == 2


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

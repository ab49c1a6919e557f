import logging
import re

import numpy as np
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.store.scans import StoredScan
from tests.inputs.samples import COLOURS, FILES
from tests.runtime.stores import cache_file, sql
from tests.support import contents


@pytest.fixture
def filled(store, teapots):
    with Recognizer() as robot:
        robot.enroll("teapot", teapots[:5])
    return store


def test_a_reopened_store_answers_the_same_and_is_one_file(robot, store, teapots):
    robot.enroll("teapot", teapots[:5])
    with Recognizer(store=store) as reopened:
        assert reopened.classify(teapots[5]) == robot.classify(teapots[5])
    assert list(store.parent.iterdir()) == [store]
    assert sql(store, "PRAGMA user_version") == [(3,)]


def test_only_an_enrollment_on_disk_creates_a_file(robot, teapots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robot.classify(teapots[0])
    with Recognizer(store=":memory:") as passing:
        passing.enroll("teapot", teapots[:1])
        assert passing.classes() == ["teapot"]
    assert list(tmp_path.iterdir()) == []


def test_the_same_scan_counts_once_whatever_its_order(robot, teapots):
    assert robot.enroll("teapot", [teapots[0], teapots[0]]) == 1
    assert robot.enroll("teapot", [teapots[0][::-1], teapots[1]]) == 1
    assert robot.scan_counts() == {"teapot": 2}


def test_scan_ids_never_change():
    points = np.arange(1, 91, dtype=float).reshape(30, 3) / 8
    assert (
        StoredScan.of(Observation(points)).shape == "bad5d149279639c056f449b506c298d450568854f325db8b41bba10b196eb0ed"
    )


def test_a_scan_under_a_second_name_is_refused_with_the_whole_enrollment(filled, robot, teapots, dumbbells):
    before = contents(filled.parent)
    with pytest.raises(PointUQError, match="scan 2: this scan is already enrolled as 'teapot'"):
        robot.enroll("dumbbell", [*dumbbells[:2], teapots[0]])
    with pytest.raises(PointUQError, match="both 'a' and 'b'"):
        robot.enroll_many({"a": dumbbells[:2], "b": dumbbells[1:3]})
    assert contents(filled.parent) == before
    assert robot.classes() == ["teapot"]


def test_a_forgotten_scan_is_gone_and_may_take_a_new_name(filled, robot, teapots):
    robot.forget("teapot")
    robot.enroll("kettle", teapots[:5])
    assert robot.classify(teapots[5]).label == "kettle"


@pytest.mark.parametrize("name", ["茶壶 🫖", "'); DROP TABLE scans; --", "a\nb", "007"])
def test_any_name_survives_a_rename(filled, robot, teapots, name):
    robot.rename("teapot", name)
    assert robot.classes() == [name]
    assert robot.classify(teapots[5]).label == name


def test_a_rename_never_merges_two_classes(filled, robot, dumbbells):
    robot.enroll("dumbbell", dumbbells[:1])
    with pytest.raises(PointUQError, match="'teapot' is already enrolled"):
        robot.rename("dumbbell", "teapot")
    assert robot.scan_counts() == {"dumbbell": 1, "teapot": 5}


def test_large_scans_are_thinned_in_the_sensors_frame_with_their_colours():
    points = np.random.default_rng(0).random((9000, 3))
    kept = StoredScan.of(Observation(points, (255 * points).astype(np.uint8))).observation()
    assert len(kept.points) == 4096 and np.isin(kept.points, points).all()
    assert np.array_equal(kept.rgb, (255 * kept.points).astype(np.uint8))


def test_a_files_colours_reach_the_store(robot, store, tmp_path):
    (tmp_path / "scan.pcd").write_bytes(FILES["binary.pcd"])
    robot.enroll("thing", [tmp_path / "scan.pcd"])
    ((blob,),) = sql(store, "SELECT colours FROM scans")
    assert sorted(np.frombuffer(blob[4:], np.uint8).reshape(-1, 3).tolist()) == sorted(COLOURS.tolist())


def test_another_model_embeds_the_kept_scans_once(filled, other_model, teapots, caplog):
    caplog.set_level(logging.INFO, "pointuq_edge")
    with Recognizer(other_model.bundle, ":memory:") as fresh:
        fresh.enroll("teapot", teapots[:5])
        expected = fresh.classify(teapots[5])
    for _ in range(2):
        with Recognizer(other_model.bundle, filled) as robot:
            assert dict(robot.classify(teapots[5]).ranking) == pytest.approx(dict(expected.ranking), abs=1e-4)
    with Recognizer() as first_model:
        assert first_model.classify(teapots[5]).label == "teapot"
    assert caplog.messages == ["embedding 5 kept scans with this model"]
    assert sql(cache_file(), "SELECT count(DISTINCT array) FROM arrays GROUP BY maker") == [(5,), (5,)]


def test_a_running_recognizer_sees_changes_from_outside(robot, teapots):
    assert robot.classify(teapots[5]).label != "teapot"
    with Recognizer() as other:
        other.enroll("teapot", teapots[:5])
        assert robot.classify(teapots[5]).label == "teapot"
        other.forget("teapot")
        assert robot.classify(teapots[5]).label != "teapot"


def overwrite(path, start, data):
    content = path.read_bytes()
    path.write_bytes(content[:start] + data + content[start + len(data) :])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b"shopping list"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: overwrite(path, path.stat().st_size // 2, b"\xff" * 9000), "damaged"),
        # In the table and not in its index. Every copy, since some builds of SQLite leave stale ones in free space.
        (lambda path: path.write_bytes(re.sub(rb"(?<=[0-9a-f]{64})teapot", b"Teapot", path.read_bytes())), "damaged"),
        (lambda path: sql(path, "DROP TABLE entries"), "damaged"),
        (lambda path: sql(path, "PRAGMA application_id = 7"), "another program"),
        (lambda path: sql(path, "PRAGMA user_version = 4"), "format 4.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_store_is_refused_untouched(filled, damage, cause):
    damage(filled)
    before = contents(filled.parent)
    with pytest.raises(PointUQError, match=f"store.db: .*{cause}"):
        Recognizer()
    assert contents(filled.parent) == before


def test_one_bad_scan_is_removed_by_its_source_or_its_id(filled, robot):
    ids = {source: scan for scan, source in robot.scans("teapot").items()}
    assert robot.forget("teapot", "scan 1") == robot.forget("teapot", ids["scan 3"][:8]) == 1
    assert list(robot.scans("teapot").values()) == ["scan 0", "scan 2", "scan 4"]
    with pytest.raises(PointUQError, match="0 scans of 'teapot' match"):
        robot.forget("teapot", "scan 1")

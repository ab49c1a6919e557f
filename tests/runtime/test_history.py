"""Undo, backups and merges, and what the store keeps for models and poses. No network is needed for most of it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer, collect_remarks
from pointuq_edge.config.storing import STORING
from pointuq_edge.inputs.intrinsics import Intrinsics
from pointuq_edge.inputs.observation import Observation, Window
from pointuq_edge.inputs.textures import Texture
from pointuq_edge.runtime.names import StoredName
from pointuq_edge.runtime.store import history
from pointuq_edge.runtime.store.entries import MAIN, Place
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan
from pointuq_edge.runtime.store.store import Store
from tests.runtime.stores import cache_file, sql

POINTS = np.random.default_rng(0).random((8, 40, 3))
SCANS = [StoredScan.of(Observation(points, source=f"scan {9 - row}")) for row, points in enumerate(POINTS)]


def shifted(x):
    return np.eye(4) + x * np.eye(4, k=3)


def placed(x, frame="ours"):
    return Place(shifted(x), MAIN, frame)


def known(store):
    def listed(poses):
        return {key: pose[0, 3] for key, pose in poses.items()}

    return {
        name: (
            store.scans(held.scans),
            held.instance,
            held.named,
            listed(held.picks),
            listed({key: place.pose for key, place in held.placements.items()}),
        )
        for name, held in store.listing()[1].items()
    }


def merge(store, other):
    store.merge(other, other.entries())


@pytest.fixture
def taught(tmp_path):
    store = Store(tmp_path / "taught.db")
    store.add({"mug": SCANS[:3]}, True, {SCANS[0].content: placed(0), SCANS[1].content: placed(1)})
    store.add_pick("mug", "handle", shifted(2))
    store.add({"can": SCANS[3:4]}, None)
    return store


@pytest.fixture
def other(taught, tmp_path):
    """A copy that has gone its own way."""
    store = Store(shutil.copy(taught.path, tmp_path / "other.db"))
    store.rename("mug", "cup")
    store.forget("can")
    store.add({"box": SCANS[4:6]}, False)
    return store


CHANGES = {
    "enroll": lambda store, _: store.add({"mug": SCANS[6:]}, None, {SCANS[1].content: placed(5)}),
    "colour": lambda store, _: store.add({"mug": [StoredScan.of(Observation(POINTS[0], POINTS[0] * 99))]}, None),
    "name": lambda store, _: store.add_name("stool", StoredName("stool")),
    "switch": lambda store, _: store.add({"mug": []}, False),
    "reject": lambda store, _: store.add({REJECTED: SCANS[:1]}, None),
    "forget": lambda store, _: store.forget("mug"),
    "forget a scan": lambda store, _: store.forget("mug", "scan 8"),
    "rename": lambda store, _: store.rename("mug", "cup"),
    "move a pick": lambda store, _: store.add_pick("mug", "handle", shifted(3)),
    "remove a pick": lambda store, _: store.remove_pick("mug", "handle"),
    "merge": merge,
    "restore": lambda store, other: store.restore(other.path),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_change_is_undone_and_redone(taught, other, change):
    before, earlier = known(taught), taught.history()
    CHANGES[change](taught, other)
    after, latest = known(taught), taught.history()[0]
    assert after != before
    assert (taught.undo(), known(taught), taught.history()) == (latest, before, earlier)
    assert (taught.undo(redo=True), known(taught)) == (latest, after)


def test_any_run_of_changes_is_undone_step_by_step(taught, other):
    states = {len(taught.history()): known(taught)}
    for change in np.random.default_rng(0).choice(list(CHANGES), 40):
        try:
            CHANGES[change](taught, other)
        except PointUQError:  # there is no mug now
            taught.restore(other.path)
            states[len(taught.history())] = known(taught)
            taught.rename("cup", "mug")
        states[len(taught.history())] = known(taught)
    for state in list(states.values())[-2::-1]:
        taught.undo()
        assert known(taught) == state


def test_picks_and_placements_follow_a_rename_through_a_merge_and_a_restore(taught, other, tmp_path):
    mug = known(taught)["mug"]
    assert mug == (SCANS[:3], True, None, {"handle": 2}, {SCANS[0].content: 0, SCANS[1].content: 1})
    merge(taught, other)
    other.backup(tmp_path / "backup.db")
    (restored := Store(tmp_path / "restored.db")).restore(tmp_path / "backup.db")
    assert known(taught) == known(other) == known(restored) and known(taught)["cup"] == mug


def test_the_frame_outlasts_the_scan_that_began_it(taught):
    taught.forget("mug", "scan 9")
    taught.add({"mug": SCANS[6:7]}, None, {SCANS[6].content: placed(6)})
    assert known(taught)["mug"][3:] == ({"handle": 2}, {SCANS[1].content: 1, SCANS[6].content: 6})


def test_poses_of_a_class_that_was_taught_apart_stay_out_of_our_frame(taught, tmp_path):
    (apart := Store(tmp_path / "apart.db")).add({"mug": SCANS[6:]}, True, {SCANS[6].content: placed(0, "theirs")})
    apart.add_pick("mug", "rim", shifted(7))
    poses = known(taught)["mug"][3:]
    merge(taught, apart)
    merge(apart, taught)
    assert known(taught) == known(apart) and known(taught)["mug"][3:] == poses


def test_a_class_that_is_taught_again_is_still_an_instance_but_has_no_picks(taught):
    taught.forget("mug")
    taught.add({"mug": SCANS[6:]}, None)
    assert known(taught)["mug"] == (SCANS[6:], True, None, {}, {})


def test_undoing_a_merge_takes_nothing_from_the_other_robot_and_outlasts_the_next(taught, other):
    merge(taught, other)
    taught.undo()
    merge(other, taught)
    merge(taught, other)
    assert taught.scan_counts() == other.scan_counts() == {"box": 2, "can": 1, "mug": 3}


def test_what_changes_nothing_is_not_a_change(taught):
    content = taught.path.read_bytes()
    taught.add({"mug": SCANS[:1]}, True)
    taught.rename("mug", "mug")
    merge(taught, taught)
    assert taught.path.read_bytes() == content


def test_scans_leave_the_file_when_their_change_leaves_the_history(taught, monkeypatch):
    monkeypatch.setattr(history, "STORING", replace(STORING, changes=2))
    taught.forget("mug")
    taught.rename("can", "tin")
    assert sql(taught.path, "SELECT count(*) FROM scans") == [(4,)]
    taught.rename("tin", "can")
    assert sql(taught.path, "SELECT count(*) FROM scans") == [(1,)]
    assert [taught.undo().summary, taught.undo().summary] == ["rename 'tin' to 'can'", "rename 'can' to 'tin'"]
    with pytest.raises(PointUQError, match="nothing to undo"):
        taught.undo()


def test_erasing_leaves_no_byte_of_what_was_forgotten(robot, store, teapots, dumbbells):
    robot.enroll_many({"secret": teapots[:1], "dumbbell": dumbbells[:1]}, instance=True)
    ((_, seen),) = robot.observations("secret")
    traces = [b"secret", seen.points[:4].tobytes()]
    robot.forget("secret")
    assert all(trace in store.read_bytes() for trace in traces)
    robot.erase_history()
    assert not any(trace in store.read_bytes() for trace in traces) and robot.history() == []
    assert sql(cache_file(), "SELECT count(*) FROM arrays") == [(1,)] and robot.instances() == ["dumbbell"]


def test_a_backup_replaces_only_a_store_and_only_with_a_sound_one(taught, other, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep me")
    (link := tmp_path / "link.db").symlink_to(taught.path)
    for target, cause in ((notes, "not a store"), (link, "store itself"), (tmp_path, "not a store")):
        with pytest.raises(PointUQError, match=cause):
            taught.backup(target)
    with pytest.raises(PointUQError, match="an empty store would replace"):
        Store(tmp_path / "none.db").backup(other.path)
    taught.backup(other.path)
    expected = known(taught)
    sql(taught.path, "UPDATE scans SET points = zeroblob(99)")
    with pytest.raises(PointUQError, match=r"taught\.db: the store is damaged"):
        taught.backup(other.path)
    assert known(other) == expected and notes.read_text() == "keep me"


def test_a_damaged_store_is_restored_and_kept_but_a_damaged_backup_is_refused(taught, other, tmp_path):
    taught.path.write_bytes(damaged := taught.path.read_bytes()[:9000])
    with pytest.raises(PointUQError, match=r"taught\.db: the store is damaged"):
        other.restore(taught.path)
    taught.restore(other.path)
    assert known(taught) == known(other) != {}
    assert [aside.read_bytes() for aside in tmp_path.glob("taught.db.damaged-*")] == [damaged]


def test_a_merge_queries_other_things_under_one_name_and_other_spellings(robot, tmp_path, teapots, dumbbells):
    robot.enroll_many({"can_jumbo": teapots[:3], "weight": dumbbells[:3]}, instance=True)
    with Recognizer(store=tmp_path / "other.db") as other:
        other.enroll_many({"Can_Jumbo": teapots[3:4], "can_jumbo": dumbbells[3:5], "weight": dumbbells[5:]})
    with collect_remarks() as remarks:
        report = robot.merge(tmp_path / "other.db", dry_run=True)
    assert [remark.code for remark in remarks] == ["similar-name", "classes-differ"]
    assert (report.doubtful_classes, report.added, len(robot.history())) == (["can_jumbo"], 6, 1)
    assert robot.merge(tmp_path / "other.db") == report
    with collect_remarks() as remarks:
        robot.rename("weight", "CAN JUMBO")
    assert [remark.code for remark in remarks] == ["similar-name"] * 2


def test_a_scan_keeps_how_it_was_seen_and_an_older_copy_gains_that(taught):
    camera, window = Intrinsics(500.0, 501.0, 320.0, 240.0, (480, 640)), Window(1, 2, 3, 4)
    seen = Observation(POINTS[3], camera=camera, window=window, pose=shifted(0.1), up=np.array([0, -1.0, 0]))
    taught.add({"can": [StoredScan.of(seen), SCANS[3]]}, None)
    ((_, kept),) = taught.observations("can")
    assert (kept.camera, kept.window) == (camera, window)
    assert np.array_equal(kept.pose, seen.pose) and np.array_equal(kept.up, seen.up)


def sheet(side):
    """A wavy square metre, of 2 (side - 1)² faces."""
    x, y = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j].reshape(2, -1)
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (corners + np.array([0, side, 1, 1, side, side + 1])).reshape(-1, 3)
    return np.column_stack([x, y, np.sin(6 * x) / 10]), faces


@pytest.mark.parametrize(("side", "paint"), [(3, "image"), (200, "image"), (200, "faces"), (200, "vertices")])
def test_a_mesh_is_kept_small_in_its_own_frame_and_colours(side, paint):
    points, faces = sheet(side)
    ramp = np.tile(np.linspace(0, 255, 1500).astype(np.uint8)[:, None], (1500, 1, 3))
    greys = np.tile(255 * points[:, :1], 3).astype(np.uint8)
    texture = {"image": Texture((points * [1, 1, 0])[faces], [ramp]), "faces": Texture.of_faces(greys[faces[:, 0]])}
    mesh = Cloud(points, greys if paint == "vertices" else None, faces=faces, texture=texture.get(paint))
    scan = StoredScan.of(Observation(POINTS[0], mesh=mesh))
    kept = scan.observation().mesh
    x, _, z = kept.points.T
    assert min(len(faces), STORING.faces // 2) <= len(kept.faces) <= STORING.faces and len(scan.mesh) < 1e6
    assert z == pytest.approx(np.sin(6 * x) / 10, abs=1e-4) and np.ptp(x) > 0.99
    colours = (
        kept.rgb[kept.faces[:, 0]] if kept.texture is None else kept.texture.colours_at(kept.texture.corners[:, 0])
    )
    assert np.abs(colours[:, 0] - 255 * x[kept.faces[:, 0]]).max() < 4
    assert scan.observation(mesh=False).mesh is None

"""Models from scans: what joins, what stays apart, and a frame that stays put."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer, collect_remarks
from pointuq_edge.config import Config
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.geometry.rigid import angle_between, moved, shift_between, shift_by
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose import library
from pointuq_edge.runtime.pose.views import Aligner, PlacedView, View
from pointuq_edge.simulation.demo_objects import drill
from pointuq_edge.simulation.paint import Light, plain
from pointuq_edge.simulation.solids import box, solid
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

CAN, CARTON, DRILL = (placed(shape, 0, 0) for shape in (solid([0.04, 0.04], [0, 0.12]), box(0.16, 0.06, 0.2), drill()))
PICK = shift_by(np.array([0, 0, 0.05])) @ np.diag([1.0, -1, -1, 1])


def printed(points):
    waves = np.random.default_rng(0).normal(0, 110, (3, 12))
    return np.where(np.sin(points @ waves + np.arange(12)).reshape(-1, 3, 4).sum(axis=2) > 0, 0.7, 0.1)


def scan(shape, paint, angle, height=0.45):
    """With the camera's true pose. The lamp moves with the camera, as if the object were turned."""
    turn, camera = np.radians(angle), Camera(intrinsics=(450, 450, 99.5, 99.5), shape=(200, 200))
    pose = looking_at((0.6 * np.cos(turn), 0.6 * np.sin(turn), height), (0, 0, 0.09))
    rng = np.random.default_rng(angle)
    frame = photograph([shape], rng, False, paints=[paint], pose=pose, camera=camera, light=Light(ambient=0.3))
    rows = frame.objects == 1
    return Observation(frame.points[rows], frame.rgb.reshape(-1, 3)[rows], pose=pose, source=f"at {angle}")


def bare(seen):
    return replace(seen, pose=None)


def pose_in_world(robot, seen):
    found = robot.locate(bare(seen), "enrolled")
    return seen.pose @ found.pose, found


def assert_same(a, b, degrees=4):
    assert angle_between(a, b) < degrees and shift_between(a, b, np.zeros(3)) < 0.005


def taught(scans, store=":memory:", **options):
    robot = Recognizer(store=store, **options)
    robot.enroll("it", scans, instance=True)
    return robot


@pytest.fixture(scope="module")
def cans():
    return {angle: scan(CAN, printed, angle) for angle in (0, 20, 50, 100, 150, 200, 250, 300)}


@pytest.fixture(scope="module")
def cartons():
    """From too low to see the top, which would join any two."""
    return {angle: scan(CARTON, printed, angle, height=0.1) for angle in (90, 270, 40, 0, 335, 305, 260)}


@pytest.fixture(scope="module")
def drills():
    return {angle: scan(DRILL, plain((40, 90, 200)), angle) for angle in (20, 45, 70, 120)}


def test_a_print_joins_a_round_thing_in_any_order_and_tells_its_spin(cans):
    with taught([bare(cans[angle]) for angle in (0, 200, 100, 300, 50, 150, 250)]) as robot:
        (pose, found), (other, _) = pose_in_world(robot, cans[20]), pose_in_world(robot, scan(CAN, printed, 175))
        assert_same(pose, other, degrees=8)
        assert not found.ambiguous and all(robot.sides("it").seen)
        points, surface = moved(robot.object_model("it").points, pose), sample_surface(CAN, 20_000)
    assert (
        np.quantile(np.linalg.norm(points - surface[nearest_neighbours(surface, points, 1)[:, 0]], axis=1), 0.95)
        < 0.004
    )
    assert pose[2, 2] > 0.99 and np.abs(pose[:3, 3] - (0, 0, 0.06)).max() < 0.008


def test_shading_does_not_hold_a_plain_thing_unturned(drills):
    with taught([bare(drills[angle]) for angle in (20, 70, 120)]) as robot:
        assert_same(pose_in_world(robot, drills[45])[0], pose_in_world(robot, drills[120])[0])
        assert robot.sides("it").apart == 0


def test_a_camera_pose_is_overruled_where_the_object_was_turned(cans):
    with taught([cans[0], replace(cans[50], pose=cans[300].pose)]) as robot:
        assert_same(pose_in_world(robot, cans[0])[0], pose_in_world(robot, cans[50])[0])


def test_a_plain_can_is_symmetric_and_its_spin_does_not_jump():
    scans = [bare(scan(CAN, plain((200, 60, 50)), angle)) for angle in (0, 72, 144, 30, 200)]
    with taught(scans[:3]) as robot:
        first, second = (robot.locate(each, "enrolled") for each in scans[3:])
        assert first.ambiguous and second.ambiguous and all(robot.sides("it").seen)
        assert_same(first.pose, second.pose)


def test_glare_does_not_pass_for_a_print():
    def glaring(angle):
        seen = bare(scan(CAN, plain((30, 50, 160)), angle))
        is_lit = np.hypot(seen.points[:, 0] - 0.01, 0.4 * (seen.points[:, 1] - 0.02)) < 0.012  # in the camera's frame
        return replace(seen, rgb=np.where(is_lit[:, None], np.uint8([130, 150, 250]), seen.rgb))

    with taught([glaring(angle) for angle in (0, 40, 80)]) as robot:
        assert robot.locate(glaring(20), "enrolled").ambiguous


def test_a_dense_scan_far_from_its_origin_aligns_with_itself():
    camera, pose = (
        Camera(intrinsics=(1400, 1400, 199.5, 199.5), shape=(400, 400)),
        looking_at((0.5, 0, 0.4), (0, 0, 0.06)),
    )
    frame = photograph([CAN], np.random.default_rng(0), False, paints=[printed], pose=pose, camera=camera)
    points, rgb = (each.reshape(-1, 3)[frame.objects == 1] for each in (frame.points, frame.rgb))
    settings, eye = Config().joining, np.array([4e5, 5e6, 100])
    near, far = View.of(points, rgb, (0, 0, 0), settings), View.of(points[::-1] + eye, rgb[::-1], eye, settings)
    assert len(points) > 20 * settings.pixels and abs(len(far.surface.points) / settings.pixels - 1) < 0.2
    aligner = Aligner(far, [PlacedView(near, shift_by(-near.centre))], settings)
    found = aligner.align(shift_by(0.003 - far.centre)[None], settings.rounds[-1])
    assert np.abs(moved(points + eye, found.poses[0]) + near.centre - points).max() < 0.002


def test_a_scan_of_the_far_side_stays_apart_until_others_lead_to_it(cartons):
    with collect_remarks() as remarks, taught([bare(cartons[90]), bare(cartons[270])]) as robot:
        told = {remark.code: remark.message for remark in remarks}
        assert "scans-apart" in told and told["side-missing"].endswith("the back")
        robot.add_pick("it", PICK, "top")
        (front, sure), (_, guess) = pose_in_world(robot, cartons[90]), pose_in_world(robot, cartons[260])
        scores = [{pick.name: pick.score for pick in found.picks}.get("top", 0) for found in (sure, guess)]
        assert not sure.ambiguous and guess.ambiguous and scores[0] > 0 == scores[1]

        robot.enroll("it", [bare(cartons[angle]) for angle in (40, 0, 335, 305)])
        back, found = pose_in_world(robot, cartons[260])
        assert robot.sides("it").apart == 0 and not found.ambiguous
        assert_same(front, back, degrees=6)


def test_the_frame_outlasts_every_change(cans, tmp_path):
    with taught([bare(cans[0]), bare(cans[50])], tmp_path / "a.db") as robot:
        pose = pose_in_world(robot, cans[20])[0]
        shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
        for change in (
            lambda: robot.enroll("it", [bare(cans[100]), bare(cans[300])]),
            lambda: robot.forget("it", "at 0"),
            lambda: robot.rename("it", "can"),
            lambda: robot.reject([bare(cans[50])]),
            robot.undo,
        ):
            change()
            assert_same(pose_in_world(robot, cans[20])[0], pose)
    with Recognizer(store=tmp_path / "b.db") as other:
        other.merge(tmp_path / "a.db")
        assert_same(pose_in_world(other, cans[20])[0], pose)


def test_picks_score_nothing_once_the_scans_that_they_were_taught_on_have_gone(cartons):
    with taught([bare(cartons[90]), bare(cartons[270])]) as robot:
        robot.add_pick("it", PICK, "top")
        with collect_remarks() as remarks:
            robot.forget("it", "at 90")
        found = robot.locate(bare(cartons[260]), "enrolled")
        assert "picks-adrift" in [remark.code for remark in remarks] and found.ambiguous
        assert not any(pick.score for pick in found.picks if pick.name == "top")
        with pytest.raises(PointUQError, match="Remove them all"):
            robot.add_pick("it", PICK)
        robot.remove_pick("it", "top")
        assert not robot.locate(bare(cartons[260]), "enrolled").ambiguous


@pytest.mark.parametrize("has_pick", [False, True])
def test_a_late_mesh_brings_its_own_frame_unless_that_would_move_a_pick(drills, has_pick):
    with taught([bare(drills[20]), bare(drills[70])]) as robot:
        if has_pick:
            robot.add_pick("it", PICK)
        expected = pose_in_world(robot, drills[45])[0] if has_pick else np.eye(4)
        robot.enroll("it", [Cloud(DRILL.reshape(-1, 3), faces=np.arange(3 * len(DRILL)).reshape(-1, 3))])
        assert_same(pose_in_world(robot, drills[45])[0], expected)
        robot.forget("it", [*robot.scans("it")][-1])
        assert_same(pose_in_world(robot, drills[45])[0], expected)


def test_scans_without_places_are_joined_once_and_the_store_is_not_written(cans, tmp_path, monkeypatch):
    taught([bare(cans[angle]) for angle in (0, 50, 100)], store := tmp_path / "old.db", fit=False).close()
    content, calls, join = store.read_bytes(), [], library.join
    monkeypatch.setattr(library, "join", lambda *given: calls.append(1) or join(*given))
    with Recognizer(store=store) as robot:
        pose = pose_in_world(robot, cans[20])[0]
    with Recognizer(store=store) as robot:
        assert_same(pose_in_world(robot, cans[100])[0], pose, degrees=6)
        assert len(calls) == 1 and store.read_bytes() == content
        robot.forget("it", "at 0")
        assert_same(pose_in_world(robot, cans[20])[0], pose)


def test_no_answer_waits_for_another_programs_scans_to_be_joined(cans, store):
    with Recognizer() as robot:
        taught([bare(cans[0]), bare(cans[50])], store, fit=False).close()
        assert robot.locate(bare(cans[20]), "enrolled").pose is None
        robot.catch_up()
        assert robot.backlog == 0 and robot.locate(bare(cans[20]), "enrolled").pose is not None


def test_many_scans_give_every_side_from_a_bounded_number_of_views():
    with taught([bare(scan(CARTON, printed, angle)) for angle in range(0, 360, 15)]) as robot:
        (group,) = robot.locate(bare(scan(CARTON, printed, 8)), "enrolled").location.model.groups
        assert all(robot.sides("it").seen) and len(group.members) == Config().joining.most_views


@pytest.mark.parametrize("points", [np.ones((60, 3)), np.linspace((0, 0, 1), (0, 0, 2), 60), np.zeros((60, 3))])
def test_points_that_form_no_surface_give_no_view(points):
    assert View.of(points, None, (0, 0, 0), Config().joining) is None

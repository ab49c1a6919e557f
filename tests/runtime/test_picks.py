"""Pick points and `covered`, against the truth of simulated tables."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer
from pointuq_edge.geometry.rigid import moved, shift_by, turns_about
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.paint import plain
from pointuq_edge.simulation.solids import box, solid, superquadric, vessel
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

VIEW = looking_at((0, -0.5, 0.6), (0, 0, 0.03))
CARTON, CAN = box(0.16, 0.1, 0.06), solid([0.04, 0.04], [0, 0.12])
SHAPES = {"carton": CARTON, "can": CAN, "drill": demo_objects.drill(), "ball": superquadric([0.1] * 3)}


def tool(place, approach):
    """As a camera looks along its Z, so does a tool move."""
    return looking_at(place, np.add(place, approach))


def mesh_of(triangles):
    return Cloud(triangles.reshape(-1, 3), faces=np.arange(triangles.size // 3).reshape(-1, 3))


def seen_on_table(robot, *shapes):
    """In the order of the shapes, and in the table's frame."""
    camera = Camera(intrinsics=(525, 525, 199.5, 149.5), shape=(300, 400))
    paints = [plain((200, 60, 40))] * len(shapes)
    frame = photograph(shapes, np.random.default_rng(0), pose=VIEW, paints=paints, camera=camera)
    found = robot.detect(frame.cloud(), masks=frame.objects.reshape(camera.shape), pose=VIEW)
    return [each.in_fixed_frame() for each in sorted(found, key=lambda each: each.mask_id)]


def picks_by_name(detection):
    return {pick.name: pick for pick in reversed(detection.picks)}


@pytest.fixture(scope="module")
def taught():
    with Recognizer(store=":memory:", threshold=np.inf) as robot:
        robot.enroll_many({name: [mesh_of(shape)] for name, shape in SHAPES.items()})
        robot.add_pick("carton", tool((0.04, 0, 0), (0, 0, 1)), name="underside")
        robot.add_pick("can", tool((0, 0.04, 0.06), (0, -1, 0)), name="side")
        robot.add_pick("can", tool((0, 0, 0.12), (0, 0, -1)), name="lid")
        robot.add_pick("ball", tool((0.03, 0.04, 0), (-0.6, -0.8, 0)), name="anywhere")
        robot.add_pick("drill", tool((0.01, 0, 0.2), (0, 0, -1)), name="top")
        robot.add_pick("drill", tool((0, 0, SHAPES["drill"][..., 2].min()), (0, 0, 1)), name="foot")
        yield robot


def test_a_stranger_gets_a_suction_point_on_the_middle_of_its_top(robot):
    (found,) = seen_on_table(robot, placed(CARTON, 0.05, 0, turn=0.5))
    best = found.picks[0]
    assert found.pose is None and best.name == "suction" and best.score > 0.5 and found.covered == 0
    assert np.linalg.norm(best.pose[:2, 3] - (0.05, 0)) < 0.02 and abs(best.pose[2, 3] - 0.06) < 0.003
    assert best.pose[2, 2] < -np.cos(np.radians(10)) and np.linalg.det(best.pose) == pytest.approx(1)
    assert [pick.score for pick in found.picks] == sorted((pick.score for pick in found.picks), reverse=True)


def test_a_few_stray_points_do_not_draw_the_cup_from_the_middle(robot):
    found = seen_on_table(robot, CARTON)[0].original
    points = found.points.copy()
    points[:20] = moved(np.array([0.3, 0, 0.01]), np.linalg.inv(VIEW))
    best = replace(found, observation=replace(found.observation, points=points)).in_fixed_frame().picks[0]
    assert np.linalg.norm(best.pose[:2, 3]) < 0.02


def test_what_lies_on_a_thing_covers_it_and_what_stands_before_it_does_not(robot):
    load, before = placed(box(0.08, 0.06, 0.03), 0, 0, 0.06), placed(CAN, 0.04, -0.1)
    under, on_top, in_front = seen_on_table(robot, CARTON, load, before)
    assert under.covered == pytest.approx(0.08 * 0.06 / (0.16 * 0.1), abs=0.12)
    assert on_top.covered == in_front.covered == seen_on_table(robot, CARTON, before)[0].covered == 0
    from_above = [pick.pose[:2, 3] for pick in under.picks if pick.pose[2, 2] < -0.9]
    assert from_above and all((np.abs(place) > (0.045, 0.035)).any() for place in from_above)
    assert under.picks[0].score < on_top.picks[0].score


def test_a_taught_pick_follows_the_pose_and_never_comes_through_the_table(taught):
    truth = shift_by([0.05, 0.02, -SHAPES["drill"][..., 2].min()]) @ turns_about(np.eye(3)[2], np.zeros(3), [0.7])[0]
    (found,) = seen_on_table(taught, moved(SHAPES["drill"], truth))
    picks = picks_by_name(found)
    assert np.abs(found.pose - truth).max() < 0.04 and "foot" not in picks and found.picks[0].name == "top"
    assert np.allclose(picks["top"].pose, found.pose @ taught.picks("drill")["top"]) and picks["top"].score > 0.8


def test_a_stray_point_does_not_open_a_way_under_the_table(taught):
    found = seen_on_table(taught, placed(SHAPES["drill"], 0, 0))[0].original
    points = found.points.copy()
    points[0] = moved(np.array([0, 0, -0.17]), np.linalg.inv(VIEW))
    assert "foot" not in picks_by_name(replace(found, observation=replace(found.observation, points=points)))


def test_of_equivalent_picks_the_one_that_can_be_reached_is_offered(taught):
    carton, ball = seen_on_table(taught, placed(CARTON, -0.1, 0), placed(SHAPES["ball"], 0.12, 0))
    flipped, anywhere = picks_by_name(carton)["underside"], picks_by_name(ball)["anywhere"]
    assert carton.ambiguous and flipped.score > 0.8 and flipped.pose[2, 2] < -0.99
    assert np.abs(flipped.pose[:3, 3] - (-0.1, 0, 0)) == pytest.approx((0.04, 0, 0.06), abs=0.006)
    assert anywhere.score > 0.8 and anywhere.pose[2, 2] < -0.6


def test_a_can_is_taken_from_the_cameras_side_unless_that_is_blocked(taught):
    (alone,) = seen_on_table(taught, CAN)
    free, lid = picks_by_name(alone)["side"], picks_by_name(alone)["lid"]
    assert free.pose[:3, 3] == pytest.approx((0, -0.04, 0.06), abs=0.015) and min(free.score, lid.score) > 0.7
    beside = picks_by_name(seen_on_table(taught, CAN, placed(box(0.06, 0.03, 0.06), 0, -0.12))[0])["side"]
    assert abs(beside.pose[0, 3]) > 0.012 and beside.score > 0.7


def test_a_pick_that_rival_poses_disagree_on_scores_nothing(taught):
    found = seen_on_table(taught, placed(SHAPES["drill"], 0, 0))[0].original
    top = taught.picks("drill")["top"]

    def score_beside(through, angle):
        rivals = found.location.pose @ turns_about(np.eye(3)[2], np.array(through), [angle])
        return picks_by_name(replace(found, location=replace(found.location, rivals=rivals)))["top"].score

    assert score_beside(top[:3, 3], np.pi) == picks_by_name(found)["top"].score > 0.8
    assert 0 < score_beside(top[:3, 3], np.pi / 2) <= 0.4 and score_beside((0.05, 0, 0), np.pi) == 0


def test_the_fixed_frame_needs_a_pose_and_is_applied_once(robot):
    (found,) = seen_on_table(robot, CARTON)
    assert found.in_fixed_frame() is found and found.rotation[2, 2] == pytest.approx(1)
    assert found.centre == pytest.approx((0, 0, 0.03), abs=0.01) and found.points[:, 2].max() < 0.07
    assert np.allclose(moved(found.observation.points, VIEW), found.points)
    with pytest.raises(PointUQError, match="Give pose="):
        robot.locate(found.observation.points).in_fixed_frame()


def test_a_bowl_in_a_cloud_that_has_left_its_cameras_frame_is_picked_from_above(robot):
    bowl = vessel([0.05, 0.08, 0.09], [0.003, 0.025, 0.06])
    frame = photograph([bowl], np.random.default_rng(0), pose=looking_at((0, -0.1, 0.7)))
    best = robot.detect(moved(frame.points, shift_by([2, 1, 0.7]) @ frame.pose))[0].picks[0]
    assert best.score > 0.1 and best.pose[2, 2] < -0.5


def test_a_cut_out_scan_has_picks_and_a_detection_lets_go_of_its_frame(robot):
    cloud = photograph([CARTON], np.random.default_rng(0), pose=VIEW).cloud()
    points = cloud.points if cloud.points.base is None else cloud.points.base
    (found,), held = robot.detect(cloud), weakref.ref(points)
    del cloud, points
    gc.collect()
    assert held() is None and found.picks
    assert robot.locate(found.points).picks and robot.locate(found.points).covered == 0


def test_picks_are_listed_removed_and_undone_and_bad_ones_refused(robot, teapots):
    robot.enroll("carton", [mesh_of(CARTON)])
    robot.enroll("teapot", teapots[:2], instance=False)
    top = tool((0, 0, 0.06), (0, 0, -1))
    assert [robot.add_pick("carton", top), robot.add_pick("carton", top.tolist())] == ["pick", "pick 2"]
    robot.remove_pick("carton", "pick")
    assert list(robot.picks("carton")) == ["pick 2"]
    robot.undo()
    with Recognizer() as restarted:
        assert np.array_equal(restarted.picks("carton")["pick"], top)
    for arguments, cause in [
        (("carton", shift_by([0, 0, 60])), "in metres"),
        (("carton", top.T), "transposed"),
        (("carton", top, "suction"), "cannot name a pick"),
        (("teapot", top), "no model"),
        (("mug", top), "not enrolled"),
    ]:
        with pytest.raises(PointUQError, match=cause):
            robot.add_pick(*arguments)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spans", [(0.1, 0.1, 0), (0.3, 0.004, 0.004), (0.01, 0.01, 0.01), (40, 30, 20)])
@pytest.mark.parametrize(("count", "shift"), [(40, 0), (3000, 1), (3000, 5e6)])
def test_any_scan_that_is_named_has_finite_picks(spans, count, shift):
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (count, 3)) * spans + shift
    with Recognizer(store=":memory:", use_size=False) as robot:
        found = robot.locate(points)
    assert found.covered == 0 and found.picks
    for pick in found.picks:
        assert 0 <= pick.score <= 0.8 and np.allclose(pick.pose[:3, :3] @ pick.pose[:3, :3].T, np.eye(3))
        assert np.linalg.norm(points - pick.pose[:3, 3], axis=1).min() < max(spans) / 2

import gc
import threading
import tracemalloc

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer, Tracker
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.geometry.rigid import angle_between
from pointuq_edge.simulation.tabletop import looking_at, placed
from tests.sequences import CAMERA, TABLE, THINGS, shot


def follow(tracker, frame, posed=True, **options):
    """Each thing's detection, by its place in the list from 1. True masks keep segmentation out of these tests."""
    masks = frame.objects.reshape(CAMERA.shape)
    found = tracker.update(frame.cloud(), frame.pose if posed else None, masks=masks, **options)
    return {each.mask_id: each for each in found}


def ids(tracker, frame, posed=True, **options):
    return {number: each.track_id for number, each in follow(tracker, frame, posed, **options).items()}


@pytest.fixture
def tracker(robot):
    return Tracker(robot)


@pytest.fixture
def embedded(robot, monkeypatch):
    """Grows by one for each object that goes through the model."""
    objects, cues = [], robot.pipeline.embedder.cues
    monkeypatch.setattr(
        robot.pipeline.embedder, "cues", lambda observations: objects.extend(observations) or cues(observations)
    )
    return objects


either_way = pytest.mark.parametrize("posed", [True, False], ids=["with poses", "without"])


@either_way
def test_ids_last_while_the_camera_circles(tracker, posed):
    views = []
    for frame in (shot(degrees=degrees) for degrees in range(0, 200, 20)):
        found = tracker.update(frame.cloud(), frame.pose if posed else None)
        numbers = match_objects([d.indices for d in found], frame.objects)
        views.append({number: d.track_id for number, d in zip(numbers, found, strict=True) if number})
    assert sorted(views[0]) == sorted(views[0].values()) == [1, 2, 3]
    assert views[-1] == views[0]
    # Once the teapot loses its spout, which misleads the estimated pose just as the carton is seen edge-on.
    assert sum(view != views[0] for view in views) <= (0 if posed else 1)


@either_way
def test_twins_keep_their_own_ids(tracker, posed):
    twins = (("red can", -0.12, 0.0), ("red can", 0.0, 0.08), ("red can", 0.15, -0.05))
    first = ids(tracker, shot(twins), posed)
    assert len(set(first.values())) == 3
    for degrees in (20, 45, 75):
        assert ids(tracker, shot(twins, degrees), posed) == first


def test_poses_may_come_and_go(tracker):
    first = ids(tracker, shot(), posed=False)
    for degrees, posed in ((20, True), (40, False), (60, False), (80, True)):
        assert ids(tracker, shot(degrees=degrees), posed) == first


@either_way
def test_an_id_and_a_name_last_while_a_board_passes(robot, tracker, posed):
    robot.enroll("carton", [follow(Tracker(robot), shot(degrees=degrees))[3] for degrees in (0, 20)], instance=True)
    first, shares = follow(tracker, shot(), posed)[3], []
    for middle in (0.0, 0.03, 0.06, 0.09, 0.12, 0.15, 0.18, 0.3):
        found = follow(tracker, shot(screen=(middle, 0.13)), posed).get(3)
        shares.append(0 if found is None else len(found.indices) / len(first.indices))
        assert found is None or (found.track_id, found.prediction.label) == (first.track_id, "carton")
    assert min(shares) == 0
    assert any(0 < share < 0.5 for share in shares)
    assert shares[-1] > 0.9


@either_way
def test_ids_last_while_the_camera_sees_nothing(tracker, posed):
    first = ids(tracker, shot(), posed)
    for _ in range(5):
        assert tracker.update(Cloud(np.full((*CAMERA.shape, 3), np.nan))) == []
    assert ids(tracker, shot(degrees=40), posed) == first


@either_way
def test_a_moved_object_takes_its_id_along(tracker, posed):
    before = follow(tracker, shot(), posed)
    after = follow(tracker, shot((TABLE[0], ("red can", -0.02, 0.2), TABLE[2])), posed)
    assert [after[n].track_id for n in (1, 2, 3)] == [before[n].track_id for n in (1, 2, 3)]
    assert np.linalg.norm(after[2].centre - before[2].centre) > 0.25


def test_the_twin_of_a_hidden_object_is_another_object(tracker):
    first = ids(tracker, shot())
    twin = ids(tracker, shot((*TABLE, ("carton", -0.15, -0.15)), screen=(0.09, 0.13)))
    assert 3 not in twin
    assert twin[4] not in first.values()


@either_way
@pytest.mark.parametrize(("other", "rgb"), [("blue can", None), ("red carton", None), ("teapot", False)])
def test_a_swapped_object_gets_a_new_id_and_none_of_the_old_evidence(robot, tracker, posed, other, rgb):
    for seed in range(3):
        first = ids(tracker, shot(seed=seed), posed, rgb=rgb)
    swapped = shot((TABLE[0], (other, *TABLE[1][1:]), TABLE[2]))
    after = follow(tracker, swapped, posed, rgb=rgb)
    assert after[2].track_id not in first.values()
    assert (after[1].track_id, after[3].track_id) == (first[1], first[3])
    assert after[2].prediction.novelty == pytest.approx(robot.classify(after[2]).novelty, abs=1e-4)


def test_a_removed_object_is_forgotten_and_a_hidden_one_is_not(tracker):
    for seed in range(3):
        first = ids(tracker, shot(seed=seed))
    for _ in range(Tracking.removed_frames + 2):
        assert list(ids(tracker, shot(TABLE[1:], screen=(0.09, 0.13)))) == [1]
    assert tracker.views(first[3])
    with pytest.raises(PointUQError, match=f"no track {first[1]}.*in view are: {first[2]}"):
        tracker.views(first[1])


def test_one_view_counts_once_and_is_seldom_embedded_again(tracker, embedded):
    first = follow(tracker, shot())[1]
    for _ in range(2 * Tracking.recheck_frames):
        last = follow(tracker, shot())[1]
    assert dict(last.prediction.ranking) == pytest.approx(dict(first.prediction.ranking), abs=1e-5)
    assert len(embedded) <= 3 * 3
    assert len(tracker.views(first.track_id)) == 1


def test_a_track_is_taught_from_different_views_and_named_at_once(robot):
    tracker = Tracker(robot, among="enrolled")
    for degrees in range(0, 200, 20):
        teapot = follow(tracker, shot(degrees=degrees))[1]
    assert (teapot.prediction.label, teapot.prediction.ranking) == (None, [])
    teapot.points[:] = 0  # the caller's own array
    assert robot.enroll("teapot", tracker.views(teapot.track_id), instance=True) == 5
    found = follow(tracker, shot(degrees=180))
    assert [found[number].prediction.label for number in (1, 2, 3)] == ["teapot", None, None]
    assert found[1].track_id == teapot.track_id
    assert found[1].prediction.confidence > 0.9

    with Recognizer() as another:
        another.rename("teapot", "kettle")
    assert follow(tracker, shot(degrees=180))[1].prediction.label == "kettle"


def test_teaching_from_another_thread(robot, tracker):
    teapot, frames = ids(tracker, shot())[1], [shot(degrees=degrees) for degrees in range(0, 200, 20)]
    camera = threading.Thread(target=lambda: [follow(tracker, frame) for frame in frames])
    camera.start()
    while camera.is_alive():
        robot.enroll("teapot", tracker.views(teapot), instance=True)
    robot.enroll("teapot", tracker.views(teapot), instance=True)
    found = follow(tracker, frames[-1])[1]
    assert (found.track_id, found.prediction.label) == (teapot, "teapot")


def test_memory_is_bounded_however_many_objects_pass(tracker, monkeypatch):
    monkeypatch.setattr(tracker._follower, "_config", Tracking(most_unseen=6))
    frame, held = shot(), []
    tracemalloc.start()
    for step in range(9):
        pose = frame.pose.copy()
        pose[0, 3] += 5 * step
        tracker.update(frame.cloud(), pose, masks=frame.objects.reshape(CAMERA.shape))
        if step in (3, 8):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.2 * held[0]
    assert min(ids(tracker, frame).values()) > 3 * 9


def test_a_pose_gives_up_and_reset_starts_again(tracker):
    first = follow(tracker, shot())
    assert first[1].rotation[:, 2] == pytest.approx(shot().pose[2, :3])
    tracker.reset()
    assert min(ids(tracker, shot()).values()) > max(each.track_id for each in first.values())


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        (np.eye(3), "shape"),
        (looking_at((0, -1, 1)).T, "transposed"),
        (np.diag([1000, 1000, 1000, 1]), "scales"),
        (np.diag([1, 1, -1, 1]), "mirrors"),
        (np.full((4, 4), np.nan), "not finite"),
        ("enrolled", "not a matrix"),
    ],
)
def test_a_bad_pose_is_refused_and_changes_nothing(tracker, pose, cause):
    first = ids(tracker, shot())
    with pytest.raises(PointUQError, match=cause):
        tracker.update(shot().cloud(), pose)
    assert ids(tracker, shot()) == first


def mesh_of(name):
    shape, colour = THINGS[name]
    corners = placed(shape, 0, 0).reshape(-1, 3)
    return Cloud(corners, np.tile(np.uint8(colour), (len(corners), 1)), faces=np.arange(len(corners)).reshape(-1, 3))


@pytest.fixture(scope="module")
def taught():
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({name: [mesh_of(name)] for name, *_ in TABLE}, instance=True)
        yield robot


@either_way
def test_poses_stay_put_and_never_flip_while_the_camera_circles(taught, posed):
    tracker, poses = Tracker(taught, "enrolled"), []
    for frame in (shot(degrees=degrees) for degrees in range(0, 200, 20)):
        found = follow(tracker, frame, posed)
        poses.append([frame.pose @ found[number].pose for number in (1, 2, 3)])
    poses = np.array(poses)
    assert poses[:, 0, :3, 3] == pytest.approx(np.tile([*TABLE[0][1:], 0], (10, 1)), abs=0.01)
    assert angle_between(poses[:, 0], np.eye(4)).max() < 6
    assert angle_between(poses, poses[0]).max() < (8 if posed else 25)


def test_a_name_outlasts_untaught_sides_and_the_track_can_teach_them(robot):
    things = (("two-tone carton", 0.0, 0.0),)
    front, back = shot(things), shot(things, 160)
    robot.enroll("carton", [follow(Tracker(robot), shot(things, degrees))[1] for degrees in (0, 20)], instance=True)

    def name_from_behind():
        return follow(Tracker(robot, "enrolled"), back)[1].prediction.label

    tracker = Tracker(robot, "enrolled")
    number = follow(tracker, front)[1].track_id
    assert (tracker.learn(number), name_from_behind()) == (0, None)
    for degrees in range(10, 170, 10):
        found = follow(tracker, shot(things, degrees))[1]
        assert (found.track_id, found.prediction.label) == (number, "carton")
    assert 0 < tracker.learn(number) <= 5
    assert (name_from_behind(), robot.instances()) == ("carton", ["carton"])
    robot.undo()
    assert (name_from_behind(), robot.scan_counts()) == (None, {"carton": 2})


def test_only_a_surely_named_track_teaches_its_class(robot, tracker):
    found = follow(tracker, shot())
    robot.enroll("teapot", [found[1]], instance=True)
    follow(tracker, shot())
    robot.forget("teapot")
    for each in found.values():
        with pytest.raises(PointUQError, match="not surely"):
            tracker.learn(each.track_id)
    assert robot.classes() == []


def test_many_new_objects_get_their_poses_over_several_frames(taught):
    tracker = Tracker(taught, "enrolled")
    follow(tracker, shot(()))
    counts = [sum(each.pose is not None for each in follow(tracker, shot()).values()) for _ in range(2)]
    assert counts == [Tracking.fits_per_frame, 3]

"""What the tracker does between keyframes, and with a segmenter that errs."""

from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, Recognizer, Tracker
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.geometry.rigid import angle_between, shift_between, shift_by
from pointuq_edge.inputs.intake import read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.tracking.keyframe import Keyframe
from pointuq_edge.segment.contract import Alternative, finished
from pointuq_edge.segment.sam.contract import Proposal
from pointuq_edge.segment.sam.segmenter import SamSegmenter
from tests.sequences import CAMERA, TABLE, shot

GAP = Tracking.review_gap


class Spy:
    """The real segmenter, which counts its calls. `fault` may spoil the rows of its objects."""

    def __init__(self, segmenter):
        self.segmenter, self.calls, self.at_once, self.fault = segmenter, 0, 0, None

    def __call__(self, frame):
        self.at_once += 1
        return finished(self.steps(frame))

    def steps(self, frame):
        self.calls += 1
        scene = yield from self.segmenter.steps(frame)
        if self.fault is None:
            return scene
        spoiled = self.fault([seen.indices for seen in scene.objects])
        return scene._replace(objects=[Observation.cut_from(frame, np.sort(rows), None, None) for rows in spoiled])


@pytest.fixture(scope="module")
def shared_robot():
    with Recognizer(store=":memory:") as robot:
        frame = shot()
        found = robot.detect(frame.cloud(), masks=frame.objects.reshape(CAMERA.shape))
        robot.enroll_many({TABLE[each.mask_id - 1][0]: [each] for each in found}, instance=True)
        yield robot


@pytest.fixture
def spy(shared_robot, monkeypatch):
    spy = Spy(shared_robot.pipeline.segmenter)
    monkeypatch.setattr(shared_robot, "pipeline", replace(shared_robot.pipeline, segmenter=spy))
    return spy


@pytest.fixture
def tracker(shared_robot, spy):
    return Tracker(shared_robot, "enrolled")


@pytest.fixture
def slow(shared_robot, monkeypatch):
    """Reviews take one step a frame, as they do with a full-sized image."""
    monkeypatch.setitem(vars(shared_robot.pipeline.config.tracking), "step_pixels", 1)


def by_truth(tracker, frame, pose=None, **options):
    """Each thing's detection, by its place in the list from 1. A detection that is of no thing comes under 0."""
    found = [each for each in tracker.update(frame.cloud(), pose, **options) if len(each.points) > 50]  # no specks
    return dict(zip(match_objects([each.indices for each in found], frame.objects), found, strict=True))


def started(tracker, spy):
    """The first few frames are segmented more often. After them, the count starts again."""
    for step in range(8):
        found = by_truth(tracker, shot(seed=step % 2))
    spy.calls = 0
    return found


def ids(found):
    return {number: each.track_id for number, each in found.items()}


def overlap(found, frame, number):
    truth = np.flatnonzero(frame.objects == number)
    return len(np.intersect1d(found.indices, truth)) / len(np.union1d(found.indices, truth))


def test_registration_finds_the_cameras_motion(shared_robot):
    first, later = shot(), shot(degrees=4)
    frame = read_scene(first.cloud(), Reading())
    scene = shared_robot.pipeline.segment(frame)
    key = Keyframe(frame, scene.objects, scene.supports, Tracking())
    found, true = key.compare(read_scene(later.cloud(), Reading()), np.eye(4)), np.linalg.solve(first.pose, later.pose)
    assert angle_between(found.motion, true) < 0.5
    assert shift_between(found.motion, true, [0, 0, 0.75]) < 0.002
    assert not found.is_disturbed


def test_a_registration_that_misses_the_objects_is_refused(shared_robot):
    frame = read_scene(shot().cloud(), Reading())
    scene = shared_robot.pipeline.segment(frame)
    key = Keyframe(frame, scene.objects, scene.supports, Tracking())
    assert key.compare(read_scene(shot(()).cloud(), Reading()), np.eye(4)) is None
    assert key.compare(read_scene(shot(TABLE[:2]).cloud(), Reading()), np.eye(4)) is not None


def test_only_keyframes_are_segmented_and_the_rest_are_cut_as_well(tracker, spy):
    first = started(tracker, spy)
    for frame in (shot(degrees=2 * step) for step in range(1, 9)):
        found = by_truth(tracker, frame)
        assert ids(found) == ids(first)
        for number, each in found.items():
            assert overlap(each, frame, number) > overlap(first[number], shot(), number) - 0.1
            assert each.prediction.label == TABLE[number - 1][0]
            assert np.abs(frame.pose @ each.pose - shot().pose @ first[number].pose)[:3, 3].max() < 0.004
    assert spy.calls <= 2


def test_an_object_that_comes_out_of_hiding_is_whole_at_once(tracker, spy, slow):
    frame = shot()
    points, rows = frame.points.copy(), np.flatnonzero(frame.objects == 3)
    points[rows[rows % CAMERA.shape[1] > np.percentile(rows % CAMERA.shape[1], 40)]] = np.nan
    first = tracker.update(frame._replace(points=points).cloud())
    whole = by_truth(tracker, frame)[3]
    assert (spy.at_once, whole.track_id) == (1, first[2].track_id)
    assert overlap(whole, frame, 3) > 0.8


def test_a_review_is_spread_over_frames_whose_arrays_the_caller_reuses(tracker, spy, slow):
    spy.fault, counts = FAULTS["missed"], []
    for step in range(10):
        frame = shot(degrees=2 * min(step, 8))
        cloud = frame._replace(points=frame.points.copy(), rgb=frame.rgb.copy()).cloud()
        found, spy.fault = tracker.update(cloud), None
        counts.append(len(found))
        for array in (cloud.points, cloud.rgb, *(each.points for each in found)):
            array[:] = 0
    assert (counts[:4], counts[-1], spy.at_once) == ([2] * 4, 3, 1)
    for number, each in by_truth(tracker, frame).items():
        assert (each.prediction.label, each.pose is None) == (TABLE[number - 1][0], False)
        assert overlap(each, frame, number) > 0.8


@pytest.mark.parametrize("middle", [(), (("blue can", *TABLE[1][1:]),)], ids=["removed", "swapped"])
def test_a_review_does_not_undo_what_has_changed_since_it_began(tracker, spy, slow, middle):
    first = ids([by_truth(tracker, shot(seed=step % 2)) for step in range(3)][-1])
    assert spy.calls == 2
    seen = [ids(by_truth(tracker, shot((TABLE[0], *middle, TABLE[2])))) for _ in range(8)]
    assert set(seen[0].values()) & set(first.values()) == {first[1], first[3]}
    assert seen == [seen[0]] * 8


@pytest.mark.parametrize(("degrees", "at_once"), [(0, 2), (4, 1)], ids=["still", "moving"])
def test_a_new_colour_on_the_table_is_taken_for_glare_only_if_the_camera_has_moved(tracker, spy, degrees, at_once):
    started(tracker, spy)
    frame = shot(degrees=degrees)
    rgb = frame.rgb.copy()
    rgb.reshape(*CAMERA.shape, 3)[140:160, 40:70] = 0, 0, 255
    tracker.update(frame._replace(rgb=rgb).cloud())
    assert spy.at_once == at_once


@pytest.mark.parametrize(
    ("things", "kept"),
    [
        (TABLE[:2], [1, 2]),
        ((*TABLE, ("blue can", -0.05, 0.22)), [1, 2, 3]),
        ((TABLE[0], ("red can", -0.02, 0.2), TABLE[2]), [1, 2, 3]),
        ((TABLE[0], ("blue can", *TABLE[1][1:]), TABLE[2]), [1, 3]),
        ((TABLE[0], ("red carton", *TABLE[1][1:]), TABLE[2]), [1, 3]),
    ],
    ids=["removed", "added", "moved", "swapped for another colour", "swapped for another shape"],
)
def test_a_change_is_noticed_in_the_same_frame(tracker, spy, slow, things, kept):
    before = ids(started(tracker, spy))
    after = by_truth(tracker, shot(things))
    assert sorted(after) == list(range(1, len(things) + 1))
    assert sorted(number for number, each in after.items() if each.track_id in before.values()) == kept
    assert all(after[number].track_id == before[number] for number in kept)
    assert all(after[number].prediction.label == TABLE[number - 1][0] for number in kept)


def test_a_thing_that_is_turned_in_place_stays_whole(tracker, spy):
    started(tracker, spy)
    for turn in np.radians([45, 90, 135]):
        frame = shot(((*TABLE[0], turn), *TABLE[1:]))
        found = by_truth(tracker, frame)
        assert sorted(found) == [1, 2, 3]
        assert overlap(found[1], frame, 1) > 0.9


def test_a_nudge_too_small_for_a_keyframe_moves_the_pose(tracker, spy):
    before = started(tracker, spy)[1]
    for _ in range(2):
        after = by_truth(tracker, shot((("teapot", -0.155, 0.045), *TABLE[1:])))[1]
    step = (shot().pose @ (after.pose - before.pose))[:3, 3]
    assert step == pytest.approx([0.005, -0.005, 0], abs=0.002)
    assert spy.calls == 0


def drift(tracker, found, offset):
    """As if the camera's motion had been measured wrongly."""
    lock = tracker._follower.tracks[found.track_id].lock
    lock.location = lock.location.moved(shift_by(offset))


def test_drift_is_halved_while_the_camera_moves_and_gone_once_it_stops(tracker, spy):
    first, errors = started(tracker, spy)[1], []
    for step, frame in enumerate(shot(degrees=min(2 * step, 12)) for step in range(1, 15)):
        found = by_truth(tracker, frame)[1]
        errors.append(np.linalg.norm((frame.pose @ found.pose - shot().pose @ first.pose)[:3, 3]))
        if step == 3:
            drift(tracker, found, [0, 0, 0.005])
    assert 0.0015 < errors[6] < 0.0035
    assert errors[-1] < 0.0012


def test_a_round_thing_is_followed_by_the_side_that_was_scanned(robot):
    can = (("red can", 0.0, 0.0),)
    frames = [shot(can, degrees) for degrees in (160, 180, 200)]
    scans = [robot.detect(each.cloud(), masks=each.objects.reshape(CAMERA.shape), pose=each.pose)[0] for each in frames]
    robot.enroll("can", scans, instance=True)
    tracker = Tracker(robot, "enrolled")
    drift(tracker, before := by_truth(tracker, shot(can))[1], [0, 0, -0.004])
    after = [by_truth(tracker, shot(can))[1] for _ in range(2)][-1]
    assert after.location.model.symmetries.axis is not None
    assert after.pose[2, 3] == pytest.approx(before.pose[2, 3], abs=0.001)
    assert after.fit > 0.9


FAULTS = {
    "split": lambda rows: [*np.array_split(rows[0], 2), *rows[1:]],
    "merged": lambda rows: [np.concatenate(rows[:2]), *rows[2:]],
    "missed": lambda rows: rows[1:],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_history_holds_objects_that_the_segmenter_spoils(tracker, spy, fault):
    first = ids(started(tracker, spy))
    spy.fault = FAULTS[fault]
    for step in range(1, GAP):
        assert ids(by_truth(tracker, shot(degrees=2 * min(step, 8)))) == first
    assert spy.calls > 0


def test_names_and_fits_mend_the_first_cut_as_in_detect(shared_robot, monkeypatch):
    def segmenter(frame):
        whole, *others = (scene := built_in(frame)).objects
        halves = tuple(Observation.cut_from(frame, rows, None, whole.up) for rows in np.array_split(whole.indices, 2))
        return scene._replace(objects=[*others, *halves], alternatives=[Alternative(halves, (whole.indices,), 0.4)])

    built_in = shared_robot.pipeline.segmenter
    monkeypatch.setattr(shared_robot, "pipeline", replace(shared_robot.pipeline, segmenter=segmenter))
    found = Tracker(shared_robot, "enrolled").update(shot().cloud())
    assert sorted(each.prediction.label for each in found) == sorted(name for name, *_ in TABLE)


def test_a_first_mistake_is_outvoted(tracker, spy):
    spy.fault = FAULTS["merged"]
    assert len(tracker.update(shot().cloud())) == 2
    spy.fault = None
    for step in range(4):
        found = by_truth(tracker, shot(seed=step % 2))
    assert [found[number].prediction.label for number in (1, 2, 3)] == [name for name, *_ in TABLE]


def test_a_thing_that_is_put_against_another_stays_apart(tracker, spy):
    first, frame = ids(started(tracker, spy)), shot((*TABLE, ("blue can", 0.1, -0.12)))

    def merged(segments):
        is_can = [np.isin(frame.objects[rows], (2, 4)).mean() > 0.5 for rows in segments]
        cans = [rows for rows, is_one in zip(segments, is_can, strict=True) if is_one]
        return [np.concatenate(cans), *(rows for rows, is_one in zip(segments, is_can, strict=True) if not is_one)]

    spy.fault = merged
    seen = [ids(by_truth(tracker, frame)) for _ in range(3 * GAP)]
    assert seen[0].items() > first.items()
    assert all(each == seen[0] for each in seen)


def test_a_tracked_model_claims_the_pieces_of_its_object(tracker, spy):
    first = ids(started(tracker, spy))
    spy.fault, frame = FAULTS["split"], shot((*TABLE, ("blue can", -0.05, 0.22)))
    tracker._stream._things = [thing._replace(votes=-1) for thing in tracker._stream._things]  # history is outvoted
    assert ids(by_truth(tracker, frame)).items() > first.items()


def test_sam_is_asked_only_about_what_is_new(shared_robot, monkeypatch):
    def ask(pixels):
        numbers = [frame.objects.reshape(CAMERA.shape)[row, column] for column, row in pixels]
        prompts.extend(numbers)
        return [[Proposal(frame.objects.reshape(CAMERA.shape) == number, 0.9, 1.0)] for number in numbers]

    prompts, pipeline, frame = [], shared_robot.pipeline, shot()
    sam = SamSegmenter(pipeline.segmenter, lambda image: ask, pipeline.config)
    monkeypatch.setattr(shared_robot, "pipeline", replace(pipeline, sam=sam))
    tracker = Tracker(shared_robot)
    first = ids(by_truth(tracker, shot()))
    assert set(prompts) >= set(first) == {1, 2, 3}
    prompts.clear()
    for step in range(1, 9):
        assert ids(by_truth(tracker, shot(degrees=2 * (step // 2)))) == first
    assert not prompts
    frame = shot((*TABLE, ("blue can", -0.05, 0.22)), degrees=8)
    tracker.update(frame.cloud())
    assert set(prompts) - {0} == {4}


def test_wrong_camera_poses_do_no_harm(tracker, spy):
    first = ids(by_truth(tracker, shot(), shot().pose))
    for step in range(1, 4):
        frame = shot(degrees=2 * step)
        assert ids(by_truth(tracker, frame, shift_by([0.5 * (step % 2), 0, 0]) @ frame.pose)) == first


def test_a_new_crop_applies_at_once(tracker, spy):
    started(tracker, spy)
    assert sorted(by_truth(tracker, shot(seed=1), crop=(-1, -0.04, -1, 1, 0, 2))) == [1]


def test_the_caller_may_reuse_its_arrays(tracker, spy):
    for _ in range(7):
        tracker.update(shot().cloud())
    cloud, spy.calls = shot()._replace(rgb=shot().rgb.copy()).cloud(), 0
    first = tracker.update(cloud)
    cloud.points[:] = cloud.rgb[:] = 0
    for each in first:
        each.points[:] = 0
    assert sorted(ids(by_truth(tracker, shot(seed=1))).values()) == [each.track_id for each in first]
    assert spy.calls == 1


def test_a_cloud_without_a_camera_is_segmented_every_time(tracker, spy):
    points = shot().points[~np.isnan(shot().points[:, 0])]
    assert len({tuple(each.track_id for each in tracker.update(Cloud(points))) for _ in range(2)}) == 1
    assert spy.calls == 2

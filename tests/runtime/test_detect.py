import json

import numpy as np
import pytest
from PIL import Image

from benchmarks.segmentation import SCENES, kinect_scene, match
from pointuq_edge import PointUQError
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.solids import box, random_rotation, solid, superquadric
from pointuq_edge.simulation.tabletop import INTRINSICS, photograph, placed
from tests.support import pcd_bytes, write_scans

BOX, CAN, BALL = box(0.2, 0.12, 0.08), solid([0.04, 0.04], [0, 0.12]), superquadric([0.1, 0.1, 0.1])
APART = [placed(BOX, -0.2, 0, turn=0.5), placed(CAN, 0.05, 0.05), placed(BALL, 0.25, -0.05)]


def frame_of(shapes, seed=0, **surroundings):
    return photograph(shapes, np.random.default_rng(seed), **surroundings)


def counts(found, truth):
    return match([each.indices for each in found], truth)


@pytest.fixture(scope="module")
def frame():
    return frame_of(APART)


def test_each_object_comes_with_its_label_points_and_box(robot, frame):
    found = robot.detect(frame.points)
    assert counts(found, frame.objects) == (3, 3, 0)
    assert sorted(each.prediction.label for each in found) == ["ball", "box", "can"]
    np.testing.assert_allclose(found[0].extents, [0.2, 0.12, 0.08], atol=0.02)
    for each in found:
        assert np.array_equal(each.points, frame.points[each.indices])
        assert np.linalg.det(each.rotation) == pytest.approx(1, abs=1e-5)
        assert (np.abs((each.points - each.centre) @ each.rotation) <= each.extents / 2 + 1e-5).all()


def test_touching_and_stacked_objects_are_split(robot):
    heap = frame_of([placed(BOX, 0, 0), placed(CAN, 0.03, 0, z=0.08), placed(BALL, 0.15, 0)])
    assert counts(robot.detect(heap.points), heap.objects) == (3, 3, 0)


def test_a_wall_and_a_floor_are_not_objects(robot):
    room = frame_of(APART, room=True)
    assert counts(robot.detect(room.points), room.objects) == (3, 3, 0)


@pytest.mark.parametrize("room", [False, True])
def test_an_empty_table_has_no_objects(robot, room):
    assert robot.detect(frame_of([], room=room).points) == []


def test_with_no_plane_all_the_points_are_split_into_objects(robot):
    floating = frame_of([*APART[1:], placed(BALL, -0.2, 0)], table=False)
    assert counts(robot.detect(floating.points), floating.objects) == (3, 3, 0)


@pytest.mark.parametrize("scene", [np.empty((0, 3)), np.full((99, 3), np.nan), np.ones((99, 3))])
def test_a_frame_with_nothing_in_it_has_no_objects(robot, scene):
    assert robot.detect(scene) == []


def test_an_unorganised_cloud_in_another_frame_gives_the_same_objects(robot, frame):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(np.isfinite(frame.points[:, 0])))
    scene = frame.points[rows] @ random_rotation(rng) + [650_000, 5_400_000, 100]
    assert counts(robot.detect(scene), frame.objects[rows]) == (3, 3, 0)


def test_a_depth_image_serves_as_a_scene(robot, frame):
    depth = np.nan_to_num(1000 * frame.points[:, 2]).round().astype(np.uint16).reshape(480, 640)
    assert counts(robot.detect(depth, intrinsics=INTRINSICS), frame.objects) == (3, 3, 0)


def test_range_and_crop_bound_the_workspace(robot, frame):
    assert [each.prediction.label for each in robot.detect(frame.points, crop=[0.15, 1, -1, 1, 0, 2])] == ["ball"]
    assert robot.detect(frame.points, max_range=0.3) == []
    with pytest.raises(PointUQError, match="each min the less"):
        robot.detect(frame.points, crop=[1, 0, 0, 1, 0, 1])


def test_enrolling_from_scenes_and_detecting_on_the_command_line(cli, tmp_path, frame):
    teapot = demo_objects.teapot()
    alone = [frame_of([placed(teapot, 0, 0, turn=turn)], seed=turn).points for turn in range(4)]
    folder = write_scans(tmp_path / "frames", [*alone, frame.points])
    refusal = cli("enroll", "--class", "teapot", folder)
    assert refusal.code == 1 and "looks like a whole scene" in refusal.err and "--scene" in refusal.err
    taught = cli("enroll", "--class", "teapot", "--scene", folder)
    assert taught.err.count("took an object of") == 4 and "4.pcd: skipped, as it shows 3 objects" in taught.err

    (tmp_path / "new.pcd").write_bytes(pcd_bytes(frame_of([APART[0], placed(teapot, 0.15, 0, turn=0.3)], 9).points))
    result = json.loads(cli("detect", tmp_path / "new.pcd", "--json", "--picture", tmp_path / "out.png").out)
    assert [each["label"] for each in result["objects"]] == ["box", "teapot"]
    assert np.ptp(np.asarray(Image.open(tmp_path / "out.png")), axis=2).max() > 50  # in colour


def test_real_scenes(data, robot):
    objects, found, spurious = np.sum(
        [counts(robot.detect(frame), truth) for frame, truth in map(kinect_scene, SCENES)], axis=0
    )
    assert objects == 62 and found >= 58 and spurious <= 16


def test_objects_taught_by_their_masks_are_named_as_detect_cuts_them(data, robot):
    from benchmarks.frames import frame_names
    from benchmarks.tracking import teach_walk, walk

    teach_walk(robot)
    assert walk(robot, frame_names("walk")[1:40:4])["no_tracking"]["wholly_right"] >= 80


def test_a_real_floor_with_a_far_background(data, robot):
    found = robot.detect(data / "formats/scenes/milk_cartoon_all_small_clorox.pcd", max_range=1.3)
    assert len(found) == 3

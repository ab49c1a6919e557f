import numpy as np
import pytest

from benchmarks.segmentation import SHELF_MARKS, heap_shares, match, ours, shelf
from pointuq_edge import Cloud
from pointuq_edge.geometry.scene.boxes import oriented_box
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.segment.background import find_background
from pointuq_edge.segment.built_in import BuiltInSegmenter
from pointuq_edge.simulation.demo_objects import stool
from pointuq_edge.simulation.paint import plain
from pointuq_edge.simulation.rooms import random_frame
from pointuq_edge.simulation.solids import box, solid, vessel
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed
from pointuq_edge.simulation.things import arranged

segment = BuiltInSegmenter()
CAN, BOX, BOWL = solid([0.04, 0.04], [0, 0.12]), box(0.16, 0.1, 0.07), vessel([0.04, 0.07, 0.08], [0, 0.03, 0.07])
THREE = [placed(BOX, -0.18, 0, turn=0.4), placed(CAN, 0, 0.05), placed(BOWL, 0.17, -0.03)]


def frame_of(shapes, kind="kinect", warp=0.0, **options):
    camera = Camera(kind, (400, 400, 199.5, 149.5), (300, 400), warp)
    return photograph(shapes, np.random.default_rng(0), camera=camera, **options)


def rows_in(cloud, up=None, max_range=None):
    return [each.indices for each in segment(Frame.of(cloud, Reading(max_range=max_range, up=up))).objects]


@pytest.mark.parametrize("kind", ["kinect", "stereo", "time_of_flight"])
def test_each_camera_gives_whole_objects_on_a_warped_table(kind):
    frame = frame_of(THREE, kind, warp=0.003, room=True)
    objects, supports, *_ = segment(Frame.of(frame.cloud(), Reading()))
    assert match([each.indices for each in objects], frame.objects) == (3, 3, 0)
    assert supports[0].normal @ frame.pose[2, :3] > 0.999
    can = max(objects, key=lambda each: np.mean(frame.objects[each.indices] == 2))
    assert oriented_box(frame.points[can.indices], can.up).extents[0] < 0.11


def test_the_order_of_the_rows_and_a_generous_range_change_nothing():
    frame = frame_of(THREE, "stereo", room=True)
    order = np.random.default_rng(0).permutation(len(frame.points))
    plain_rows, shuffled = rows_in(Cloud(frame.points)), rows_in(Cloud(frame.points[order]))
    assert [each.tolist() for each in plain_rows] == [sorted(order[each]) for each in shuffled]
    assert match(rows_in(frame.cloud(), max_range=1.3), frame.objects) == (3, 3, 0)


def test_each_level_of_a_shelf_is_a_support_and_its_walls_are_not_objects():
    boards = [placed(box(0.8, 0.35, 0.02), 0, 0, z - 0.02) for z in (0, 0.3)]
    walls = [placed(box(0.8, 0.01, 0.7), 0, 0.18), *(placed(box(0.02, 0.35, 0.7), x, 0) for x in (-0.41, 0.41))]
    shapes = [placed(CAN, -0.2, -0.08), placed(BOX, 0.15, -0.08), placed(CAN, 0.1, 0, 0.3)]
    frame = frame_of(shapes, table=False, fixtures=boards + walls, pose=looking_at([0, -1, 0.6], [0, 0, 0.2]))
    objects, supports, *_ = segment(Frame.of(frame.cloud(), Reading(pose=frame.pose)))
    assert match([each.indices for each in objects], frame.objects) == (3, 3, 0) and len(supports) == 2


def test_a_shiny_shelfs_lip_is_not_taken_for_its_board(data):
    assert sum(shelf(ours, name)["objects_of_4"] for name in SHELF_MARKS) >= 11  # one in each view is as low as the lip


def test_a_totes_sides_are_not_objects():
    tote = vessel([0.3, 0.32], [0, 0.18], np.inf, 0.65)
    frame = frame_of(THREE, table=False, fixtures=[tote], pose=looking_at([0, -0.2, 0.9]))
    assert match(rows_in(frame.cloud()), frame.objects) == (3, 3, 0)


def test_the_tops_of_equally_tall_things_are_no_second_support():
    tub = solid([0.065, 0.065], [0, 0.07])
    tubs = [placed(tub, x, y) for x in (-0.27, -0.09, 0.09, 0.27) for y in (-0.18, 0, 0.18)]
    frame = frame_of(tubs, pose=looking_at([0, -0.6, 0.8]))
    objects, supports, *_ = segment(Frame.of(frame.cloud(), Reading()))
    assert match([each.indices for each in objects], frame.objects) == (12, 12, 0) and len(supports) == 1


def test_colour_fills_in_a_plate_whose_middle_is_lost_in_the_noise():
    frame = frame_of([placed(vessel([0.09, 0.12], [0, 0.02]), 0, 0, 0.0005)], paints=[plain([60, 90, 200])])
    ring, plate = (rows_in(cloud)[0] for cloud in (Cloud(frame.points), frame.cloud()))
    assert len(ring) < 0.6 * np.count_nonzero(frame.objects) < 0.65 * np.count_nonzero(frame.objects[plate])


@pytest.mark.parametrize("shift", [-2, 2])
def test_the_table_behind_a_leg_stays_out_of_the_box_when_colour_is_out_of_register(shift):
    camera = Camera("kinect", (800, 800, 149.5, 149.5), (300, 300), colour_shift=(shift, shift))
    scene = {"paints": [plain([150, 90, 180])], "pose": looking_at([0, -0.8, 0.5], [0, 0, 0.08]), "camera": camera}
    frame = photograph([placed(0.34 * stool(), 0, 0, turn=0.3)], np.random.default_rng(0), **scene)
    found = segment(Frame.of(frame.cloud(), Reading())).objects[0]
    assert 0.1 < oriented_box(found.points, found.up).extents[0] < 0.135


def test_colour_finds_a_knife_that_depth_misses_but_not_print_a_seam_or_a_shadow():
    def table(points):
        x, y, _ = points.T
        is_printed, is_seam = (np.abs(x + 0.25) < 0.06) & (np.abs(y + 0.15) < 0.05), np.abs(y - 0.2) < 0.003
        shade = 1 - 0.7 * np.exp(-(((x - 0.25) / 0.1) ** 2) - ((y + 0.15) / 0.025) ** 2)
        return np.where((is_printed | is_seam)[:, None], 0.03, shade[:, None] * [0.6, 0.45, 0.3])

    knife = placed(box(0.2, 0.015, 0.0005), 0, -0.1, turn=0.7)
    frame = frame_of([knife, placed(CAN, -0.1, 0.08)], paints=[plain([70, 70, 80]), plain([200, 30, 30]), table])
    assert match(rows_in(Cloud(frame.points)), frame.objects) == (2, 1, 0)
    scene = segment(Frame.of(frame.cloud(), Reading()))
    assert match([each.indices for each in scene.objects], frame.objects) == (2, 2, 0)
    assert scene.doubt > 0.5  # SAM would draw the knife better
    places = frame.points[list(scene.proposals)] @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    assert (np.linalg.norm(places - [-0.25, -0.15, 0], axis=1) < 0.08).any()  # the print may be a card


def test_a_heap_that_hides_its_totes_floor_is_found_without_the_walls():
    rng, tote = np.random.default_rng(1), vessel([0.24, 0.26], [0, 0.25], np.inf, 0.75)
    shapes = arranged(rng, 70, (0.235, 0.175), 1, True, lambda rng: solid([0.035] * 2, [0, 0.11]), 0.14)
    frame = frame_of(shapes, table=False, fixtures=[tote], pose=looking_at([0, -0.1, 0.95]))
    assert find_background(Frame.of(frame.cloud(), Reading()), segment.config).container is not None
    assert min(heap_shares(rows_in(frame.cloud()), frame.objects > 0)) > 0.9


def test_alternatives_recut_the_objects_that_they_replace_and_a_plain_table_leaves_no_doubt():
    kinds = set()
    for seed in range(3):
        frame = Frame.of(random_frame(np.random.default_rng(seed), "pile").cloud(), Reading())
        scene = segment(frame)
        assert (np.diff([each.probability for each in scene.alternatives]) <= 0).all()
        taken = np.concatenate([each.indices for each in scene.objects])
        assert len(np.unique(taken)) == len(taken)
        for each in scene.alternatives:
            kinds.add((len(each.replaces), len(each.rows)))
            rows = np.concatenate([seen.indices for seen in each.cut(frame)])
            replaced = {row for seen in each.replaces for row in seen.indices.tolist()}
            assert all(seen in scene.objects for seen in each.replaces) and scene.doubt >= each.probability - 1e-6
            assert replaced == set(rows.tolist()) if replaced else not np.isin(rows, taken).any()
    assert kinds >= {(2, 1), (1, 2)}
    assert segment(Frame.of(frame_of(THREE[:2]).cloud(), Reading())).doubt < 0.2


def test_a_sparse_outdoor_cloud_gives_the_clumps_on_its_ground():
    rng = np.random.default_rng(0)
    ground = rng.uniform([-30, -30, -1.71], [30, 30, -1.69], (300_000, 3))
    posts = [rng.uniform([x, 5, -1.7], [x + 0.5, 5.5, 0], (3000, 3)) for x in range(-20, 21, 10)]
    truth = np.repeat(np.arange(6), [len(ground), *map(len, posts)])
    assert match(rows_in(Cloud(np.vstack([ground, *posts]))), truth) == (5, 5, 0)


@pytest.mark.parametrize("by_masks", [False, True])
def test_rounded_coordinates_lose_no_object_and_a_tiny_one_fails_no_frame(robot, by_masks):
    frame = frame_of([*THREE, placed(box(0.02, 0.02, 0.02), 0, -0.15)])
    masks = frame.objects.reshape(300, 400) if by_masks else None
    found = robot.detect(Cloud(frame.points.round(2).reshape(300, 400, 3)), masks=masks)
    assert match([each.indices for each in found], frame.objects, [1, 2, 3])[1] == 3


@pytest.mark.parametrize("by_masks", [False, True])
def test_a_black_colour_image_counts_as_none(robot, by_masks):
    frame = frame_of(THREE)
    points, masks = frame.points.reshape(300, 400, 3), frame.objects.reshape(300, 400) if by_masks else None
    dark = np.random.default_rng(0).integers(0, 6, points.shape, np.uint8)
    covered, colourless = (robot.detect(Cloud(points, rgb), masks=masks) for rgb in (dark, None))
    assert [each.indices.tolist() for each in covered] == [each.indices.tolist() for each in colourless]


def test_training_learns_to_tell_one_thing_from_two():
    pytest.importorskip("torch")
    from pointuq_edge.training import segmenter

    scenes = segmenter.scenes_of(random_frame(np.random.default_rng(seed), "table") for seed in range(3))
    affinity = segmenter.train(scenes, steps=150).affinity
    met = [each for scene in scenes for each in segmenter.pair_examples(scene, affinity, np.random.default_rng(0))[0]]
    scores, same = np.vstack([affinity(each.features) for each in met]), np.vstack([each.answers for each in met])
    assert scores[same].mean() > scores[~same].mean() + 0.3

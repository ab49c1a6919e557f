"""Recognition mends a wrong cut. The segmenter here is told what to get wrong."""

from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, Recognizer
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.segment.contract import Alternative, Scene
from pointuq_edge.simulation.solids import box, rotation, solid
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph, placed

CAMERA = Camera("time_of_flight", (400, 400, 159.5, 119.5), (240, 320))
SHAPES = {"carton": box(0.1, 0.05, 0.07), "cone": solid([0.045, 0.015], [0, 0.11]), "crate": box(0.3, 0.2, 0.07)}
PAIR = (("carton", -0.05, 0, 0.4), ("cone", 0.055, 0, 0))
ROW = tuple(("carton", 0.085 * x, 0.11 * y, 0.9 + 0.25 * x * y) for y in (-1, 0, 1) for x in (-1, 0, 1))


@pytest.fixture(scope="module")
def taught():
    with Recognizer(store=":memory:", use_rgb=False) as robot:
        for name in ("carton", "cone"):
            corners = SHAPES[name].reshape(-1, 3)
            robot.enroll(name, [Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3))], instance=True)
        yield robot


def table(things):
    """The frame, and each thing's rows."""
    shapes = [placed(SHAPES[name] @ rotation(2, turn), x, y) for name, x, y, turn in things]
    shot = photograph(shapes, np.random.default_rng(0), pose=looking_at([0.1, -0.4, 0.55]), camera=CAMERA)
    frame = Frame.of(Cloud.from_depth(shot.depth, CAMERA.intrinsics, depth_kind="z"), Reading())
    return frame, [np.flatnonzero(shot.objects == number + 1) for number in range(len(things))]


def detect(robot, frame, segments, instead=None):
    """`instead` is an alternative to the first segment."""
    objects = [Observation.cut_from(frame, np.sort(rows), None, None) for rows in segments]
    scene = Scene(objects, [], [Alternative((objects[0],), instead, 0.3)] if instead else [])
    return replace(robot.pipeline, segmenter=lambda frame: scene).detect(frame, "all")


def names_of(found, truths):
    """Of the detection that is each true object, at an IoU of 0.8."""
    return [
        next(
            (
                each.prediction.label
                for each in found
                if len(np.intersect1d(each.indices, rows)) > 0.8 * len(np.union1d(each.indices, rows))
            ),
            "missed",
        )
        for rows in truths
    ]


def test_a_part_rejoins_its_whole(taught):
    frame, (carton, cone) = table(PAIR)
    found = detect(taught, frame, [carton, *np.split(cone, [len(cone) // 4])])
    assert len(found) == 2
    assert names_of(found, [carton, cone]) == ["carton", "cone"]


@pytest.mark.parametrize("is_offered", [True, False])
def test_two_touching_products_come_apart(taught, is_offered):
    frame, truths = table(PAIR)
    found = detect(taught, frame, [np.concatenate(truths)], tuple(truths) if is_offered else None)
    assert names_of(found, truths) == ["carton", "cone"]


def test_a_wrong_alternative_is_refused(taught):
    frame, truths = table(PAIR)
    found = detect(taught, frame, truths, tuple(np.array_split(truths[0], 2)))
    assert [len(each.indices) for each in found] == sorted(map(len, truths), reverse=True)


def test_each_copy_in_a_heap_is_found_once(taught):
    frame, truths = table(ROW)
    found = detect(taught, frame, [np.concatenate(truths[:6]), *truths[6:]])
    assert names_of(found, truths) == ["carton"] * 9
    assert sum(each.pose is not None for each in found) == 9
    rows = np.concatenate([each.indices for each in found])
    assert len(rows) == len(set(rows))


def test_a_large_stranger_beside_copies_is_not_tiled_with_them(taught):
    frame, truths = table((("crate", 0, -0.06, 0), *ROW[6:]))
    assert [name == "carton" for name in names_of(detect(taught, frame, truths), truths)] == [False, True, True, True]
    assert len(detect(taught, frame, truths)) == 4


def test_a_clear_frame_is_described_once(taught, monkeypatch):
    frame, truths = table(ROW[6:])
    described, describe = [], Pipeline.describe
    monkeypatch.setattr(
        Pipeline, "describe", lambda self, objects: described.extend(objects) or describe(self, objects)
    )
    assert names_of(detect(taught, frame, truths), truths) == ["carton"] * 3
    assert len(described) == 3


def test_masks_are_left_alone(taught):
    frame, (carton, cone) = table(PAIR)
    masks = np.zeros(CAMERA.shape, np.uint8)
    masks.flat[carton], masks.flat[cone], masks.flat[cone[: len(cone) // 4]] = 1, 2, 3
    cloud = Cloud.from_depth(frame.points[:, 2].reshape(CAMERA.shape), CAMERA.intrinsics, depth_kind="z")
    assert sorted(each.mask_id for each in taught.detect(cloud, masks=masks)) == [1, 2, 3]


def test_with_nothing_enrolled_the_cut_stands(robot):
    frame, truths = table(PAIR)
    assert len(detect(robot, frame, [np.concatenate(truths)], tuple(truths))) == 1

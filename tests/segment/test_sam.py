"""The choice among masks, with a stand-in for SAM that offers the true things, and what SAM offers beside them."""

from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Tracker
from pointuq_edge.config import Config
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.segment.built_in import BuiltInSegmenter
from pointuq_edge.segment.contract import Alternative, Scene
from pointuq_edge.segment.masks import grown
from pointuq_edge.segment.sam.contract import Proposal
from pointuq_edge.segment.sam.segmenter import SamSegmenter
from tests.sequences import CAMERA, shot

TEAPOT, CAN, CARTON = (shot().objects.reshape(CAMERA.shape) == number for number in (1, 2, 3))
TABLE = ~(TEAPOT | CAN | CARTON)
ROWS, COLUMNS = np.indices(CAMERA.shape)
PATCH = (abs(ROWS - 135) < 6) & (abs(COLUMNS - 60) < 12)  # of the bare table
SPOT = 135 * CAMERA.shape[1] + 60
WHOLES = [(TEAPOT, 0.9), (CAN, 0.9), (CARTON, 0.9), (TABLE, 0.95)]


class Offering:
    def __init__(self, *more):
        self.offers, self.pictures, self.pixels = [*WHOLES, *more], 0, []

    def __call__(self, image):
        self.pictures += 1
        return self.ask

    def ask(self, pixels):
        self.pixels += pixels
        return [[Proposal(mask, quality, 1.0) for mask, quality in self.offers if mask[v, u]] for u, v in pixels]


@pytest.fixture(scope="module")
def frame():
    return Frame.of(shot().cloud(), Reading())


@pytest.fixture(scope="module")
def scene_of(frame):
    """What a built-in segmenter that cut along these masks would give."""
    supports = BuiltInSegmenter()(frame).supports

    def scene(*masks, **more):
        cuts = (Observation.cut_from(frame, np.flatnonzero(mask), None, None) for mask in masks)
        return Scene.of(cuts, supports)._replace(**more)

    return scene


def segmenter(sam, **settings):
    return SamSegmenter(BuiltInSegmenter(), sam, Config(sam=replace(Config().sam, **settings)))


def found_in(objects):
    """The teapot is 1, the can 2, the carton 3, the patch 4, and anything else 0."""
    return sorted(match_objects([seen.indices for seen in objects], shot().objects + 4 * PATCH.ravel(), 0.8))


def painted(frame, mask, colour):
    return replace(frame, rgb=np.where(mask.reshape(-1, 1), colour, frame.rgb).astype(np.uint8))


def middle_of(mask):
    return int(np.median(COLUMNS[mask])), int(np.median(ROWS[mask]))


def test_it_is_a_segmenter(frame):
    assert found_in(segmenter(Offering())(frame).objects) == [1, 2, 3]


def test_merged_things_come_apart_and_pieces_join(frame, scene_of):
    left = middle_of(TEAPOT)[0] > COLUMNS
    scene = scene_of(CAN | CARTON, TEAPOT & left, TEAPOT & ~left)
    sam = Offering((CAN | CARTON, 0.5))
    assert found_in(segmenter(sam).refine(frame, scene).objects) == [1, 2, 3]


def test_a_mask_neither_joins_nor_divides_what_depth_is_sure_of(frame, scene_of):
    scene, top = scene_of(TEAPOT, CAN, CARTON), middle_of(CARTON)[1] > ROWS
    sam = Offering()
    sam.offers = [(TEAPOT | CAN, 1.0), (CARTON & top, 1.0), (CARTON & ~top, 1.0)]
    assert segmenter(sam).refine(frame, scene).objects == scene.objects
    assert found_in(segmenter(sam, solid_height=np.inf).refine(frame, scene).objects) != [1, 2, 3]


def test_a_label_is_no_object_however_sure_sam_is_of_it(frame, scene_of):
    label, scene = ~grown(~CARTON, 6), scene_of(TEAPOT, CAN, CARTON)
    sam = Offering((label, 1.0))
    sam.offers[2] = CARTON, 0.35
    assert segmenter(sam).refine(frame, scene).objects == scene.objects
    assert segmenter(sam, solid_height=np.inf).refine(frame, scene).objects == scene.objects
    assert 3 not in found_in(segmenter(sam, solid_height=np.inf, smooth_edge_weight=0).refine(frame, scene).objects)


def test_a_segment_that_is_only_table_goes_unless_it_was_not_asked_about(frame, scene_of):
    scene = scene_of(TEAPOT, CAN, CARTON, PATCH)
    assert found_in(segmenter(Offering()).refine(frame, scene).objects) == [1, 2, 3]
    sam = Offering()
    assert found_in(segmenter(sam, most_prompts=3).refine(frame, scene).objects) == [1, 2, 3, 4]
    assert len(sam.pixels) <= 3


def test_a_flat_thing_must_stand_out_or_be_clicked(frame, scene_of):
    scene, sam = scene_of(TEAPOT, CAN, CARTON, proposals=[SPOT]), segmenter(Offering((PATCH, 0.9)))
    shaded = painted(frame, PATCH, 0.7 * frame.rgb)
    assert found_in(sam.refine(painted(frame, PATCH, (20, 40, 220)), scene).objects) == [1, 2, 3, 4]
    assert found_in(sam.refine(shaded, scene).objects) == [1, 2, 3]
    assert found_in([sam.clicked(shaded, scene, middle_of(PATCH))]) == [4]


def test_a_reflection_under_a_thing_is_no_object(frame, scene_of):
    below = np.roll(CAN, 10, axis=0) & TABLE & np.isfinite(shot().depth)
    column, row = middle_of(below)
    scene = scene_of(TEAPOT, CAN, CARTON, proposals=[row * CAMERA.shape[1] + column])
    shown, sam = painted(frame, below, (20, 10, 10)), Offering((below, 0.9))
    assert found_in(segmenter(sam).refine(shown, scene).objects) == [1, 2, 3]
    assert len(segmenter(sam, most_contact=1).refine(shown, scene).objects) == 4


def test_a_click_takes_one_of_two_merged_things_and_never_the_table(frame, scene_of):
    scene, sam = scene_of(TEAPOT, CAN | CARTON), segmenter(Offering())
    assert found_in([sam.clicked(frame, scene, middle_of(CAN))]) == [2]
    assert sam.clicked(frame, scene, middle_of(PATCH)) is None


def test_nothing_is_asked_about_what_has_settled(frame, scene_of):
    scene, sam, doubts = scene_of(TEAPOT, CAN, CARTON, proposals=[SPOT]), Offering(), []
    split = [Alternative((seen,), tuple(np.array_split(seen.indices, 2)), 0.25) for seen in scene.objects]
    scene = scene._replace(alternatives=split)
    gated = replace(segmenter(sam), is_worth_asking=lambda doubt: not doubts.append(doubt))
    assert gated.refine(frame, scene, np.ones(len(frame.points), bool)) is scene and not sam.pictures
    assert gated.refine(frame, scene, ~CAN.ravel()).objects == scene.objects
    assert sam.pixels and all(CAN[v, u] for u, v in sam.pixels)
    assert doubts == [0.25]


@pytest.mark.parametrize("asked", [True, False])
def test_a_tracker_asks_once_and_keeps_only_what_sam_has_confirmed(frame, scene_of, robot, asked):
    class Scripted(BuiltInSegmenter):
        def steps(self, *_):
            yield
            return next(scenes)

    scenes = iter([scene_of(TEAPOT, CAN | CARTON, PATCH), *[scene_of(TEAPOT, CAN | CARTON)] * 8])
    gated = replace(segmenter(sam := Offering()), is_worth_asking=lambda doubt: asked)
    robot.pipeline = replace(robot.pipeline, segmenter=Scripted(), sam=gated)
    tracker = Tracker(robot)
    found = [tracker.update(frame) for _ in range(8)][-1]
    assert found_in(found) == ([1, 2, 3] if asked else [0, 1])
    assert sam.pictures == asked


@pytest.mark.parametrize("lack", ["colour", "light", "grid"])
def test_a_frame_without_a_picture_stays_the_built_in_segmenters(frame, scene_of, lack):
    changes = {"colour": {"rgb": None}, "light": {"rgb": 0 * frame.rgb}, "grid": {"shape": None}}[lack]
    scene, sam = scene_of(TEAPOT, CAN | CARTON), Offering()
    assert segmenter(sam).refine(replace(frame, **changes), scene) is scene
    assert not sam.pictures

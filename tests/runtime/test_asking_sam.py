"""When a robot asks SAM. The tiny one's masks mean nothing, so tests/segment has the choice among them."""

import json

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, PointUQError, Recognizer
from pointuq_edge.config import Config
from pointuq_edge.runtime.consulting import frame_gate
from tests.sequences import CAMERA, shot


def was_asked(found):
    return "sam-asked" in [remark.code for remark in found.remarks]


@pytest.mark.parametrize(("mode", "asked"), [("always", True), ("in_doubt", False), ("never", False)])
def test_a_plain_table_is_asked_about_only_always(with_tiny_sam, mode, asked):
    with Recognizer(with_tiny_sam(), segmenter=mode) as robot:
        assert was_asked(robot.detect(shot().cloud())) == asked
        assert not was_asked(robot.detect(shot().cloud(), rgb=False))
        assert not was_asked(robot.detect(shot().cloud(), masks=shot().objects.reshape(CAMERA.shape)))


def test_the_budget_goes_to_the_frames_most_in_doubt():
    doubts = np.random.default_rng(0).uniform(size=400)
    free, limited = (frame_gate("in_doubt", budget, Config()) for budget in (None, 0.1))
    assert list(map(free, doubts)) == (doubts > Config().sam.least_doubt).tolist()
    asked = np.array(list(map(limited, doubts)))
    assert np.all(asked.cumsum() <= 1 + 0.1 * np.arange(1, 401)) and asked.sum() > 25
    assert doubts[asked].mean() > 0.85


def test_a_mode_is_checked_and_a_budget_must_limit_something(with_tiny_sam):
    with pytest.raises(PointUQError, match="segmenter is 'often'"):
        Recognizer(segmenter="often")
    with pytest.raises(PointUQError, match="a budget limits segmenter='in_doubt'"):
        Recognizer(with_tiny_sam(), segmenter="always", budget=0.2)
    Recognizer(with_tiny_sam(), consult="never", budget=0.2).close()


def test_the_command_takes_the_mode(with_tiny_sam, cli, tmp_path):
    Image.fromarray(np.nan_to_num(1000 * shot().depth).astype(np.uint16)).save(depth := tmp_path / "depth.png")
    Image.fromarray(shot().rgb).save(rgb := tmp_path / "rgb.png")
    frame = depth, "--rgb", rgb, "--intrinsics", ",".join(map(str, CAMERA.intrinsics))
    answer = json.loads(cli("detect", *frame, "--model", with_tiny_sam(), "--segmenter", "always", "--json").out)
    assert "sam-asked" in [remark["code"] for remark in answer["remarks"]]


@pytest.mark.parametrize("with_sam", [False, True])
def test_a_click_teaches_the_object_under_it(with_tiny_sam, with_sam):
    row, column = np.median(np.argwhere(shot().objects.reshape(CAMERA.shape) == 3), axis=0).astype(int)
    with Recognizer(with_tiny_sam() if with_sam else None) as robot:
        seen = robot.object_at(shot().cloud(), (column, row))
        assert np.mean(shot().objects[seen.indices] == 3) > 0.9
        assert robot.enroll("carton", [seen]) == 1


@pytest.mark.parametrize(
    ("pixel", "cause"), [((60, 135), "no object at"), ((-1, 5), "outside"), ((1.5, 2), "whole"), ("12", "whole")]
)
def test_a_click_on_nothing_is_refused(robot, pixel, cause):
    with pytest.raises(PointUQError, match=cause):
        robot.object_at(shot().cloud(), pixel)
    with pytest.raises(PointUQError, match="not an image"):
        robot.object_at(Cloud(shot().points), (1, 1))

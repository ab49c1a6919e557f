"""Colour, instances, strangers and masks, on simulated cans that differ only in their paint."""

import json

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer
from pointuq_edge.simulation.demo_objects import teapot
from pointuq_edge.simulation.paint import Light, plain
from pointuq_edge.simulation.scanner import Scanner
from pointuq_edge.simulation.solids import box, solid
from pointuq_edge.simulation.tabletop import photograph, placed

CAN = solid([0.033, 0.033], [0, 0.115])
RED, GREEN, BLUE = (200, 30, 40), (40, 160, 60), (30, 60, 190)


def scans(shape, colour, count, seed):
    rng, scanner = np.random.default_rng(seed), Scanner(shape)
    return [scanner.colour_scan(rng, "structured_light", plain(colour), Light.random(rng)) for _ in range(count)]


@pytest.fixture(scope="module")
def cans():
    return {"red": scans(CAN, RED, 10, 1), "green": scans(CAN, GREEN, 10, 2), "blue": scans(CAN, BLUE, 10, 3)}


def labels(robot, clouds, among="enrolled"):
    return [answer.label for answer in robot.classify_many(clouds, among)]


@pytest.fixture
def shop(robot, cans):
    robot.enroll_many({name: cans[name][:5] for name in ("red", "green")})
    return robot


def test_instances_are_told_apart_by_colour_and_another_label_gets_neither_name(shop, cans):
    for among in ("enrolled", "all"):
        assert labels(shop, cans["red"][5:] + cans["green"][5:], among) == ["red"] * 5 + ["green"] * 5
        strangers = shop.classify_many(cans["blue"], among)
        assert all(answer.label is None and answer.like in ("red", "green") for answer in strangers)


def test_unknown_is_an_outcome_that_the_ranking_leaves_over(shop, cans):
    known, stranger = shop.classify_many([cans["red"][5], cans["blue"][0]], "enrolled")
    assert known.confidence > 0.85 and stranger.confidence == pytest.approx(stranger.unknown)
    assert stranger.ranking[0][1] < 0.15 and known.like is None
    assert [sum(dict(answer.ranking).values()) + answer.unknown for answer in (known, stranger)] == pytest.approx(
        [1, 1]
    )


def test_a_dimmer_warmer_light_changes_no_label(shop, cans):
    relit = [Cloud(scan.points, (scan.rgb * [0.72, 0.66, 0.6]).astype(np.uint8)) for scan in cans["red"][5:]]
    assert labels(shop, relit) == ["red"] * 5


def test_a_kind_keeps_its_members_of_any_colour(robot, cans):
    robot.enroll_many({"tin": cans["red"][:5], "teapot": scans(teapot(), BLUE, 5, 4)}, instance=False)
    with_colour = robot.classify_many(cans["blue"], "enrolled")
    bare = robot.classify_many([scan.points for scan in cans["blue"]], "enrolled")
    assert [answer.label for answer in with_colour] == ["tin"] * 10
    assert [answer.novelty for answer in with_colour] == pytest.approx([answer.novelty for answer in bare], abs=1e-5)


def test_an_instance_that_colour_cannot_judge_is_named_by_shape(shop, cans):
    pots = scans(teapot(), BLUE, 8, 4)
    shop.enroll("teapot", [scan.points for scan in pots[:5]], instance=True)
    assert labels(shop, pots[5:]) == ["teapot"] * 3


def test_the_order_of_rows_changes_nothing_and_a_blank_colour_field_is_no_colour(shop, cans):
    scan = cans["red"][5]
    assert shop.classify(Cloud(scan.points[::-1], scan.rgb[::-1])) == shop.classify(scan)
    assert shop.classify(Cloud(scan.points, np.zeros_like(scan.rgb))) == shop.classify(scan.points)


def test_a_rejected_look_alike_is_unknown_and_the_kind_keeps_the_rest(robot, cans):
    robot.enroll("tin", cans["red"][:5], instance=False)
    robot.reject(cans["blue"][:3])
    assert labels(robot, cans["blue"][3:]) == [None] * 7
    assert labels(robot, cans["red"][5:]) == ["tin"] * 5


def test_enroll_suggests_instances_only_where_colour_alone_differs(robot, cans, caplog):
    robot.enroll_many({"red": cans["red"][:5], "teapot": scans(teapot(), BLUE, 5, 4)}, instance=False)
    assert "--instance" not in caplog.text
    robot.enroll("green", cans["green"][:5])
    assert "only colour tells 'green' from 'red'" in caplog.text


def test_evaluate_gives_each_cues_share_and_a_threshold_that_does_better(cli, cans, tmp_path):
    pytest.importorskip("torch", reason="the command needs the train extra")
    for name, clouds in cans.items():
        (folder := tmp_path / "mine" / name).mkdir(parents=True)
        for number, scan in enumerate(clouds):
            np.save(folder / f"{number}.npy", np.hstack([scan.points, scan.rgb]))
    command = ["evaluate", tmp_path / "mine", "--episodes", 3]
    kinds, instances = (json.loads(cli(*command, "--json", *more).out) for more in ([], ["--instance"]))
    assert instances["accuracy"] == 100 and instances["cues"]["colour"] > 50 > instances["cues"]["shape"]
    assert kinds["cues"]["gain_as_instances"] == pytest.approx(100 - kinds["accuracy"], abs=0.1)
    assert kinds["thresholds"]["in_use"]["strangers_named"] > 90
    best = instances["thresholds"]["recommended"]
    assert best["named_right"] > 90 and best["strangers_named"] < 10
    assert "recommended" in cli(*command, "--report", tmp_path / "report.html").out
    assert "Strangers named" in (tmp_path / "report.html").read_text()


@pytest.fixture(scope="module")
def table():
    shapes = [placed(CAN, -0.15, 0), placed(box(0.12, 0.03, 0.001), 0.1, 0)]
    frame = photograph(shapes, np.random.default_rng(0), room=True, paints=[plain(RED), plain(BLUE)])
    return frame.cloud(), frame.objects.reshape(frame.depth.shape)


def grown(mask, pixels):
    shifts = range(-pixels, pixels + 1)
    return np.any([np.roll(mask, (down, across), (0, 1)) for down in shifts for across in shifts], axis=0)


def test_masks_that_bleed_are_cleaned_and_a_flat_thing_is_kept(table):
    cloud, truth = table
    with Recognizer(store=":memory:") as robot:
        found = robot.detect(cloud, masks=np.array([grown(truth == number, 3) for number in (1, 2)]))
    assert sorted(each.mask_id for each in found) == [1, 2]
    for each in found:
        own = truth.ravel() == each.mask_id
        assert own[each.indices].mean() > 0.9 and own[each.indices].sum() > 0.85 * own.sum()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda masks: masks[::2, ::2], "640×480"),
        (lambda masks: masks.T, "640×480"),
        (lambda masks: masks / 3, "fractions"),
        (lambda masks: masks - 1, "negative"),
    ],
)
def test_masks_that_cannot_be_meant_are_refused(robot, table, spoil, cause):
    with pytest.raises(PointUQError, match=cause):
        robot.detect(table[0], masks=spoil(table[1]))

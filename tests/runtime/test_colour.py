"""Colour, instances, strangers and masks, on simulated cans that differ only in their paint."""

import json

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer, Tracker, collect_remarks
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
        for name in ("red", "green"):
            given = labels(shop, cans[name][5:], among)
            assert given.count(name) >= 4 and set(given) <= {name, None}
        strangers = shop.classify_many(cans["blue"], among)
        assert all(answer.label is None and answer.like in ("red", "green") for answer in strangers)


def test_unknown_is_an_outcome_that_the_ranking_leaves_over(shop, cans):
    known, stranger = shop.classify_many([cans["red"][5], cans["blue"][0]], "enrolled")
    assert known.confidence > 0.85 and stranger.confidence == pytest.approx(stranger.unknown)
    assert stranger.ranking[0][1] < 0.15 and known.like is None
    assert [sum(dict(answer.ranking).values()) + answer.unknown for answer in (known, stranger)] == pytest.approx(
        [1, 1]
    )


def test_scans_of_several_objects_make_a_kind_but_one_odd_scan_does_not(robot, cans):
    robot.enroll("tin", cans["red"][:4] + cans["green"][:1])
    assert robot.instances() == ["tin"] and set(labels(robot, cans["blue"])) == {None}
    with collect_remarks() as remarks:
        robot.enroll("tin", cans["green"][1:3])
    assert robot.instances() == [] and set(labels(robot, cans["blue"])) == {"tin"}
    assert "several-objects" in [remark.code for remark in remarks]
    robot.enroll("tin", [], instance=True)
    assert robot.instances() == ["tin"]


def test_among_limits_the_answer_while_other_taught_classes_compete(robot, cans):
    robot.enroll_many({"red": cans["red"][:5], "green": cans["green"][:5]}, instance=False)
    assert labels(robot, cans["red"][5:], ["red"]) == ["red"] * 5
    for answer in robot.classify_many(cans["green"][:5], ["red"]):
        assert (answer.label, answer.like, [name for name, _ in answer.ranking]) == (None, "red", ["red"])
        assert answer.unknown > 0.5


def test_colour_does_not_make_up_for_another_shape(robot, cans):
    robot.enroll("teapot", scans(teapot(), BLUE, 5, 4))
    assert set(labels(robot, cans["blue"])) == {None}


def test_a_taught_look_alike_makes_a_name_less_sure(robot, cans):
    def odds():
        (answer,) = robot.classify_many(cans["red"][5:6], "enrolled")
        return dict(answer.ranking)["red"] / answer.unknown

    robot.enroll("red", cans["red"][:5])
    alone = odds()
    robot.enroll("twin", cans["red"][6:9])
    assert odds() < alone / 1.5


def test_without_colour_twins_are_unknown_and_a_lone_class_is_less_sure(shop, cans):
    bare = [scan.points for scan in cans["red"][5:]]
    with collect_remarks() as remarks:
        assert all(each.label is None and each.like in ("red", "green") for each in shop.classify_many(bare))
    assert [remark.code for remark in remarks] == ["no-colour"]
    shop.forget("green")
    by_shape, by_colour = shop.classify_many([bare[1], cans["red"][6]], "enrolled")
    assert by_shape.label == by_colour.label == "red" and by_shape.confidence < by_colour.confidence


def test_a_meshs_colours_tell_look_alikes_apart_and_need_not_match_a_cameras(robot, cans):
    turn, height = np.random.default_rng(0).random((2, 3000))
    height = 1.3 * height - 0.15  # beyond the wall lie the lids
    radius = 0.033 * np.sqrt(1 - np.abs(height - height.clip(0, 1)) / 0.15)
    surface = np.column_stack(
        [radius * np.cos(2 * np.pi * turn), radius * np.sin(2 * np.pi * turn), 0.115 * height.clip(0, 1)]
    )
    dull = {"red": (140, 50, 40), "green": (60, 110, 50)}
    robot.enroll_many({name: [Cloud(surface, np.full((3000, 3), rgb, np.uint8))] for name, rgb in dull.items()})
    assert robot.instances() == ["green", "red"]
    assert labels(robot, cans["red"][:5]).count("red") >= 4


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
    assert labels(shop, pots[5:7]) == ["teapot"] * 2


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


def test_evaluate_gives_each_cues_share_and_a_threshold_that_does_better(cli, cans, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="the command needs the train extra")
    for name, clouds in cans.items():
        (folder := tmp_path / "mine" / name).mkdir(parents=True)
        for number, scan in enumerate(clouds):
            np.save(folder / f"{number}.npy", np.hstack([scan.points, scan.rgb]))
    command = ["evaluate", tmp_path / "mine", "--episodes", 3]
    kinds, instances = (json.loads(cli(*command, "--json", *more).out) for more in (["--kind"], []))
    assert instances["accuracy"] > 95 and instances["cues"]["colour"] > 50 > instances["cues"]["shape"]
    assert kinds["cues"]["gain_as_instances"] == pytest.approx(instances["accuracy"] - kinds["accuracy"], abs=0.2)
    assert kinds["thresholds"]["in_use"]["strangers_named"] > 90
    best = instances["thresholds"]["recommended"]
    assert best["named_right"] > 90 and best["strangers_named"] < 10
    strict = json.loads(cli(*command, "--json", "--precision", 1).out)
    assert (strict["among"], strict["instance"], strict["thresholds"]["recommended"]["precision"]) == ("all", None, 100)
    assert "recommended" in cli(*command, "--report", tmp_path / "report.html").out
    assert "Strangers named" in (tmp_path / "report.html").read_text()
    monkeypatch.setattr("pointuq_edge.evaluation.episodes.threshold_for_precision", lambda *_: None)
    assert "No threshold" in cli(*command, "--precision", 95, "--report", tmp_path / "report.html").out


@pytest.fixture(scope="module")
def table():
    shapes = [placed(CAN, -0.15, 0), placed(box(0.12, 0.03, 0.001), 0.1, 0)]
    frame = photograph(shapes, np.random.default_rng(0), room=True, paints=[plain(RED), plain(BLUE)])
    return frame.cloud(), frame.objects.reshape(frame.depth.shape)


def grown(mask, pixels):
    shifts = range(-pixels, pixels + 1)
    return np.any([np.roll(mask, (down, across), (0, 1)) for down in shifts for across in shifts], axis=0)


@pytest.mark.parametrize("blank", [(0, 0, 0), (255, 255, 255), (0, 135, 0)])
def test_a_blank_colour_image_is_no_colour(robot, table, blank):
    cloud, truth = table
    robot.enroll("can", [each for each in robot.detect(cloud, masks=truth) if each.mask_id == 1])
    noise = np.random.default_rng(0).integers(-4, 5, (*truth.shape, 3))
    dark = Cloud(cloud.points.reshape(*truth.shape, 3), (blank + noise).clip(0, 255).astype(np.uint8))
    found = robot.detect(dark, masks=truth == 1)
    assert found[0].prediction.label == "can" and "no-colour" in [remark.code for remark in found.remarks]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_sliver_is_refused_as_a_scan(robot, table, axis):
    cloud, truth = table
    places = np.indices(truth.shape)[axis]
    strip = (truth == 1) & np.isin(places - int(np.median(places[truth == 1])), (0, 1))
    with pytest.raises(PointUQError, match="only a sliver"):
        robot.enroll("edge", [cloud.points[strip.ravel()]])
    assert robot.classes() == []


def test_a_tracker_outlives_a_forgotten_name_and_its_answers_share_nothing(robot, table):
    cloud, truth = table
    for each in robot.detect(cloud, masks=truth):
        robot.enroll(f"thing {each.mask_id}", [each])
    tracker = Tracker(robot, among=["thing 1", "thing 2"])

    def names():
        found = tracker.update(cloud, masks=truth)
        for each in found:
            assert [name for name, _ in each.prediction.ranking if name not in robot.classes()] == []
            each.prediction.ranking.append(("scribble", 0.0))
        return {each.prediction.label for each in found}

    assert names() == names() == {"thing 1", "thing 2"}
    robot.forget("thing 2")
    assert names() == {"thing 1", None}
    robot.forget("thing 1")
    assert names() == {None}
    with pytest.raises(PointUQError, match="no class 'thnig'"):
        tracker.update(cloud, among=["thnig"])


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

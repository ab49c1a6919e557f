import sys

import pytest

from pointuq_edge import PointUQError, Recognizer
from tests.support import everyday_scans


def without_the_text_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)


def test_names_in_the_vocabulary_tell_shapes_apart_with_no_text_encoder(robot, monkeypatch):
    without_the_text_extra(monkeypatch)
    likeness = {"orange": "ball", "book": "box", "pencil": "rod"}
    for name in likeness:
        robot.enroll_name(name)
    for name, shape in likeness.items():
        assert [p.ranking[0][0] for p in robot.classify_many(everyday_scans(shape, 3), "enrolled")] == [name] * 3


def test_a_name_outside_the_vocabulary_asks_for_the_text_extra(cli, store, monkeypatch):
    without_the_text_extra(monkeypatch)
    result = cli("enroll", "--class", "sprocket flange", "--name-only")
    assert result.code == 1 and "[text]" in result.err and "sprocket flange" in result.err
    assert not store.exists()


def test_only_the_robot_that_enrolls_a_new_name_needs_the_extra(text_encoder, robot, tmp_path, monkeypatch):
    with Recognizer(store=tmp_path / "other.db") as other:
        other.enroll_name("A7", "a smooth round sphere")
        other.enroll_name("B2", "a long thin straight stick")
    without_the_text_extra(monkeypatch)
    assert robot.merge(tmp_path / "other.db").names == 2
    assert robot.merge(tmp_path / "other.db").names == 0
    scans = everyday_scans("ball", 1) + everyday_scans("rod", 1)
    assert [p.ranking[0][0] for p in robot.classify_many(scans, "enrolled")] == ["A7", "B2"]


def test_scans_take_over_from_the_name(robot, cli, teapots):
    robot.enroll_name("stool")
    assert "name only" in cli("classes").out
    robot.enroll("stool", teapots[:3])
    assert "name only" not in cli("classes").out
    with Recognizer(store=":memory:") as never_named:
        never_named.enroll("stool", teapots[:3])
        assert robot.classify(teapots[4]) == never_named.classify(teapots[4])


def test_a_name_is_renamed_and_forgotten_and_others_see_it(robot, teapots):
    with Recognizer() as other:
        robot.enroll_name("stool")
        before = other.classify(teapots[0], "enrolled")
        robot.rename("stool", "凳子")
        after = other.classify(teapots[0], "enrolled")
        assert (after.ranking, after.novelty) == ([("凳子", before.ranking[0][1])], before.novelty)
        assert robot.forget("凳子") == 0
        assert other.classes() == [] and "凳子" not in dict(other.classify(teapots[0]).ranking)


def test_a_forgotten_name_stays_forgotten_after_a_merge(robot, tmp_path):
    with Recognizer(store=tmp_path / "other.db") as other:
        other.enroll_name("stool")
    robot.merge(tmp_path / "other.db")
    robot.forget("stool")
    robot.merge(tmp_path / "other.db")
    assert robot.classes() == []


def test_a_model_without_text_refuses_names_and_warns_of_kept_ones(robot, other_model, caplog):
    robot.enroll_name("stool")
    with Recognizer(other_model.bundle) as other, pytest.raises(PointUQError, match="no text encoder"):
        other.enroll_name("chair")
    assert "'stool' does not compete" in caplog.text

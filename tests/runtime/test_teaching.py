"""Colour, detections, instances and rejections, from `enroll` to the store and through merges."""

import itertools
import logging
import shutil
import time
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer
from pointuq_edge.config.scoring import Teaching
from pointuq_edge.config.storing import STORING
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.runtime.store.scans import StoredScan
from pointuq_edge.simulation import demo_objects
from tests.runtime.stores import cache_file, cluttered_frame, lose_cache, sql

RED, BLUE = (200, 30, 30), (30, 30, 200)
KITCHEN = "Küche"
DECOMPOSED = unicodedata.normalize("NFD", KITCHEN)


def painted(points, colour):
    return Cloud(points, np.tile(np.uint8(colour), (len(points), 1)))


def kept(robot, name):
    return [seen for _, seen in robot.observations(name)]


def competing(robot):
    return {model.name: model for model in robot.pipeline.gallery.candidates("enrolled").models}


@pytest.fixture(scope="module")
def frame():
    return cluttered_frame()


@pytest.fixture
def pair(tmp_path):
    with Recognizer(store=tmp_path / "a.db") as first, Recognizer(store=tmp_path / "b.db") as second:
        yield first, second


def test_a_detection_is_a_scan_for_any_recognizer_and_keeps_its_part_of_the_image(robot, frame):
    with Recognizer(store=":memory:") as other:
        found = other.detect(frame.cloud())[1]
    assert dict(robot.classify(found).ranking) == pytest.approx(dict(found.prediction.ranking), abs=1e-4)
    assert robot.enroll("thing", [found], instance=True) == 1
    (seen,) = kept(robot, "thing")
    assert np.array_equal(seen.crop.pixels, found.observation.crop.pixels)
    assert np.array_equal(seen.crop.mask, found.observation.crop.mask)
    assert robot.classify(found).label == "thing"


def test_cues_are_those_of_what_is_kept(robot, store):
    rng = np.random.default_rng(0)
    crop = ImageCrop(rng.integers(0, 256, (900, 600, 3), np.uint8), np.tri(900, 600, dtype=bool))
    robot.enroll("thing", [Observation(rng.random((9000, 3)) * [1, 1, 0.01] + 1, crop=crop)], scene=False)
    first, ((size,),) = sql(cache_file(), "SELECT * FROM arrays"), sql(store, "SELECT length(crop) FROM scans")
    (seen,) = kept(robot, "thing")
    assert seen.crop.mask.shape == (STORING.crop_pixels, 171) and size < 4 * STORING.crop_pixels**2
    assert seen.crop.mask.mean() == pytest.approx(crop.mask.mean(), abs=0.01)
    lose_cache()
    Recognizer().close()
    assert sql(cache_file(), "SELECT * FROM arrays") == first != []


def test_a_wire_keeps_its_mask_when_its_crop_is_shrunk(teapots):
    crop = ImageCrop(np.zeros((2000, 2000, 3), np.uint8), np.eye(2000, dtype=bool))
    mask = StoredScan.of(Observation(teapots[0], crop=crop)).observation().crop.mask
    assert mask.diagonal().all() and mask.sum() < 3 * STORING.crop_pixels


def test_scene_and_masks_cut_the_object_as_detect_does(robot, frame):
    cloud, masks = frame.cloud(), frame.objects.reshape(frame.camera.shape)
    found = robot.detect(cloud)[0]
    low, high = found.points.min(axis=0) - 0.09, found.points.max(axis=0) + 0.09
    around = np.column_stack([low, high]).ravel()
    robot.enroll("cut", [cloud], scene=True, crop=around)
    assert robot.enroll("cut", robot.detect(cloud, crop=around)[:1]) == 0

    (masked,) = robot.detect(cloud, masks=(masks == 2)[None])
    assert robot.enroll("masked", [cloud, cloud], masks=[masks * (masks == 2), masks * (masks == 3)]) == 2
    assert robot.enroll("masked", [masked]) == 0
    with pytest.raises(PointUQError, match="3 objects, numbered 1, 2, 3"):
        robot.enroll("all of them", [cloud], masks=masks)


def test_without_rgb_no_colour_is_used_or_kept(frame, teapots):
    with Recognizer(store=":memory:", use_rgb=False) as blind, Recognizer(store=":memory:") as seeing:
        blind.enroll("teapot", [painted(teapots[0], RED), seeing.detect(frame.cloud())[0]], instance=True)
        assert [(seen.rgb, seen.crop) for seen in kept(blind, "teapot")] == [(None, None)] * 2
        seeing.enroll("teapot", [painted(teapots[0], RED)], instance=True)
        bare = seeing.classify(teapots[1])
        assert (
            seeing.classify(painted(teapots[1], BLUE), rgb=False) == bare != seeing.classify(painted(teapots[1], BLUE))
        )


def test_the_same_points_in_two_colours_are_two_scans_and_the_first_has_the_plain_id(robot, teapots):
    robot.enroll_many({"red": [painted(teapots[0], RED)], "blue": [painted(teapots[0], BLUE)]}, instance=True)
    assert list(robot.scans("red")) == [StoredScan.of(Observation(teapots[0])).shape] != list(robot.scans("blue"))
    assert [robot.classify(painted(teapots[0], colour)).label for colour in (RED, BLUE)] == ["red", "blue"]
    assert robot.enroll("blue", [painted(teapots[0], BLUE), teapots[0]]) == 0
    with pytest.raises(PointUQError, match=r"already enrolled as 'blue'.*forget blue --scan \w{12}$"):
        robot.enroll("green", [painted(teapots[0], BLUE)])


def test_a_known_scan_gains_colour_and_never_loses_it(robot, teapots):
    robot.enroll("teapot", teapots[:1], instance=True)
    ids = robot.scans("teapot")
    with Recognizer() as other:
        before = other.classify(painted(teapots[0], BLUE), "enrolled").novelty
        assert robot.enroll("teapot", [painted(teapots[0], RED)]) == robot.enroll("teapot", teapots[:1]) == 0
        assert other.classify(painted(teapots[0], BLUE), "enrolled").novelty > before + 0.1
    assert robot.scans("teapot") == ids and (kept(robot, "teapot")[0].rgb == RED).all()


def test_merges_keep_both_colours_and_the_fuller_copy_in_any_order(tmp_path, teapots):
    taught = {
        "a": {"red": [painted(teapots[0], RED)], "pot": [painted(teapots[1], RED)]},
        "b": {"blue": [painted(teapots[0], BLUE)]},
        "c": {"blue": [painted(teapots[0], BLUE)], "red": [painted(teapots[0], RED)], "later pot": [teapots[1]]},
    }
    for name, classes in taught.items():
        with Recognizer(store=tmp_path / name) as robot:
            robot.enroll_many(classes)
    for order in itertools.permutations(taught):
        with Recognizer(store=":memory:") as robot:
            for name in order:
                robot.merge(tmp_path / name)
            assert not any(any(vars(robot.merge(tmp_path / name)).values()) for name in order)
            colours = {name: [tuple(seen.rgb[0]) for seen in kept(robot, name)] for name in robot.classes()}
        assert colours == {"red": [RED], "blue": [BLUE], "later pot": [RED]}


def test_an_instance_stays_one_until_it_is_switched(robot, teapots):
    robot.enroll("teapot", teapots[:1], instance=True)
    robot.enroll("teapot", teapots[1:2])
    robot.rename("teapot", "kettle")
    assert robot.instances() == ["kettle"] and competing(robot)["kettle"].instance
    with Recognizer() as other:
        assert other.enroll("kettle", [], instance=False) == 0
    assert robot.instances() == [] and not competing(robot)["kettle"].instance
    robot.enroll("teapot", teapots[2:3])  # the name that the instance once had
    assert robot.instances() == ["teapot"]
    with pytest.raises(PointUQError, match="'mug' has no scans yet"):
        robot.enroll("mug", [], instance=True)


def test_in_a_merge_the_later_choice_of_instance_wins_and_no_choice_yields(pair, tmp_path, teapots):
    first, second = pair
    first.enroll("teapot", teapots[:1], instance=True)
    second.enroll("teapot", teapots[1:2])
    assert first.merge(tmp_path / "b.db").switched_classes == []
    assert second.merge(tmp_path / "a.db").switched_classes == second.instances() == first.instances() == ["teapot"]
    second.enroll("teapot", [], instance=False)
    first.merge(tmp_path / "b.db")
    assert first.instances() == []


def test_a_rejected_scan_is_unknown_until_it_is_taken_back(robot, teapots):
    robot.enroll("teapot", teapots[:5])
    before = robot.classify(teapots[5])
    assert (robot.reject(teapots[5:7]), robot.reject(teapots[5:6])) == (2, 0)
    with Recognizer() as other:
        assert other.classify(teapots[5]).label is None and other.classify(teapots[0]).label == "teapot"
    assert robot.classes() == ["teapot"] and list(robot.rejected().values()) == ["scan 0", "scan 1"]
    assert (robot.forget_rejected("scan 1"), robot.forget_rejected(), robot.forget_rejected()) == (1, 1, 0)
    assert robot.classify(teapots[5]) == before and before.label == "teapot"


def test_the_last_word_on_a_scan_holds_and_is_reported(robot, teapots, caplog):
    caplog.set_level(logging.INFO, "pointuq_edge")
    robot.enroll("teapot", teapots[:2])
    assert robot.reject(teapots[:1]) == 1
    assert "was enrolled as 'teapot', and has left that class" in caplog.text
    assert robot.scan_counts() == {"teapot": 1} and len(competing(robot)["teapot"].examples) == 1
    assert robot.enroll("kettle", teapots[:1]) == 1
    assert "was rejected, and is now enrolled as 'kettle'" in caplog.text
    assert robot.rejected() == {} and robot.pipeline.gallery.candidates("all").rejected is None


def test_rejections_travel_by_merge_and_so_does_taking_them_back(pair, tmp_path, teapots):
    first, second = pair
    first.reject(teapots[:2])
    report = second.merge(tmp_path / "a.db")
    assert (report.rejected, report.added, second.rejected()) == (2, 0, first.rejected())
    second.enroll("teapot", teapots[:1])
    second.forget_rejected()
    report = first.merge(tmp_path / "b.db")
    assert (report.taken_back, report.added, first.rejected(), first.classes()) == (2, 1, {}, ["teapot"])


def test_a_merge_names_the_classes_that_it_removes(robot, store, tmp_path, teapots, dumbbells, caplog):
    robot.enroll_many({"teapot": teapots[:2], "dumbbell": dumbbells[:2]})
    with Recognizer(store=shutil.copy(store, tmp_path / "copy.db")) as other:
        other.forget("teapot")
        other.rename("dumbbell", "weight")
    report = robot.merge(tmp_path / "copy.db")
    assert "the merge removed the class 'teapot'" in caplog.text
    assert (report.added, report.renamed, report.removed, report.names) == (0, 2, 2, 0)
    assert (report.removed_classes, report.renamed_classes) == (["teapot"], {"dumbbell": "weight"})


def test_a_clock_in_1970_gets_a_warning_and_its_changes_still_follow_earlier_ones(
    pair, tmp_path, teapots, monkeypatch, caplog
):
    first, second = pair
    first.enroll("teapot", teapots[:1])
    second.merge(tmp_path / "a.db")
    with monkeypatch.context() as unset:
        unset.setattr(time, "time_ns", lambda: 40 * 10**9)
        second.rename("teapot", "kettle")
        second.enroll("kettle", teapots[1:2])
    assert caplog.text.count("clock says 1970") == 1
    first.merge(tmp_path / "b.db")
    assert "1 of its scans were changed while the clock was not set" in caplog.text
    assert first.scan_counts() == {"kettle": 2}


def test_names_that_look_the_same_are_one_class(robot, teapots):
    given = {KITCHEN: teapots[:1], DECOMPOSED: teapots[1:2], f" {KITCHEN}\u00a0": teapots[2:3]}
    assert list(robot.enroll_many(given)) == list(given)
    assert robot.scan_counts() == {KITCHEN: 3} and len(robot.scans(DECOMPOSED)) == 3
    assert robot.classify(teapots[0], [f"{DECOMPOSED} "]).label == KITCHEN
    robot.rename(DECOMPOSED, " mug ")
    assert robot.forget("mug\n") == 3


def test_advice_does_not_grow_with_the_square_of_the_classes(caplog):
    scan = np.random.default_rng(0).random((40, 3)) * [0.1, 0.1, 0.001] + 1
    with Recognizer(store=":memory:") as robot:
        scorer = robot.pipeline.scorer
        scorer.settings = replace(scorer.settings, teaching=Teaching(most_classes=3))
        robot.enroll_many({f"twin {number}": [scan + number / 100] for number in range(8)})
    assert caplog.text.count("is hard to tell from") == 3


def test_a_wrong_keyword_is_explained(robot, teapots):
    with pytest.raises(PointUQError, match=r"Recognizer\.classify has no keyword 'unit'.*Did you mean units\?"):
        robot.classify(teapots[0], unit="mm")
    with pytest.raises(TypeError, match="Recognizer has no keyword 'colour'"):
        Recognizer(colour=False)


@pytest.mark.parametrize("one", [lambda frame: frame.cloud(), lambda frame: frame.points.reshape(240, 320, 3)])
def test_a_frame_outside_a_list_is_not_taken_for_many_scans(robot, frame, one):
    with pytest.raises(PointUQError, match="Put it in a list"):
        robot.enroll("thing", one(frame))


def test_a_scans_id_covers_the_far_points_that_are_not_kept(robot, teapots):
    scan = np.vstack([teapots[0], teapots[0][:200] + np.array([0, 0, 30])])
    robot.enroll("teapot", [scan])
    assert list(robot.scans("teapot")) == [StoredScan.of(Observation(scan)).shape]
    assert len(kept(robot, "teapot")[0].points) <= len(teapots[0])


def test_a_mesh_is_one_scan_with_many_views_and_is_not_called_odd(robot, caplog):
    robot.enroll("teapot", [sample_surface(demo_objects.teapot(), 4096)])
    assert robot.scan_counts() == {"teapot": 1} and len(competing(robot)["teapot"].examples) > 10
    assert caplog.messages == []

from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, Detection, Prediction
from pointuq_edge.evaluation.frames import FrameScores, Truth
from pointuq_edge.evaluation.outlines import f_measures
from pointuq_edge.inputs.observation import Observation

# Three objects of 400 rows, the first with 300 more that have no depth, and a fourth too small to be required.
MASKS = np.repeat([1, 2, 3, 4, 0, 1], [400, 400, 400, 50, 450, 300])
FRAME = Cloud(np.where(np.arange(2000)[:, None] < 1700, np.ones(3), np.nan))
TRUTH = Truth(MASKS, {1: "mug", 2: "can", 3: "stranger", 4: "can"})


def found(start, stop, label, track=None):
    return Detection(
        Prediction(label, [], 0, 0, 1),
        Observation(np.empty(0), indices=np.arange(start, stop)),
        *[np.empty(0)] * 3,
        track_id=track,
    )


def test_figures_follow_their_definitions():
    scores = FrameScores(["mug", "can"])
    assert scores.add(FRAME, [found(0, 200, "mug", 1), found(400, 800, "can", 2), found(1200, 1250, "can", 3)], TRUTH)
    # The mug is under half found, the can has a new id and a wrong name, and a piece of the table is unknown.
    assert not scores.add(
        FRAME, [found(0, 199, "mug", 1), found(400, 800, "mug", 1), found(1300, 1400, None, 5)], TRUTH
    )
    assert scores.figures(in_sequence=True) == {
        **{"frames": 2, "objects": 6, "found": 50, "spurious_per_frame": 1, "wholly_right": 50},
        **{"precision": 60, "recall": 50, "f1": 54.5},
        **{"label_changes": 1, "ids_per_object": 1.5, "id_switches": 1, "shared_ids": 1},
    }
    assert scores.details()["confusions"] == [{"class": "can", "taken_for": "mug", "times": 1}]


def test_an_object_that_is_found_twice_is_a_fault():
    scores = FrameScores(["mug"])
    assert not scores.add(FRAME, [found(0, 200, "mug"), found(200, 400, "mug")], TRUTH)
    assert scores.figures()["spurious_per_frame"] == 1


def test_the_recommended_threshold_names_the_most_at_that_precision_and_base_names_are_not_scored():
    def offered(start, name, least):
        prediction = Prediction(name, [(name, 1.0)], 0, 0, 1, least_threshold=least)
        return replace(found(start, start + 400, name), prediction=prediction)

    scores = FrameScores(["mug", "can"], unscored=["box"])
    scores.add(FRAME, [offered(0, "mug", 0.2), offered(400, "can", 0.6), offered(800, "mug", 0.4)], TRUTH)
    assert scores.add(FRAME, [offered(0, "mug", 0.3), offered(400, "can", 0.7), offered(800, "box", 0.1)], TRUTH)
    assert scores.recommend(0.9) == {"threshold": 0.3, "precision": 100, "recall": 50}
    assert scores.recommend(0.8) == {"threshold": 0.7, "precision": 80, "recall": 100}
    assert FrameScores(["mug"]).recommend(0.5) is None


def test_the_f_measures_pair_one_to_one_and_forgive_a_pixel_of_boundary():
    masks = np.zeros((100, 200), int)
    masks[20:60, 20:60], masks[20:60, 120:160] = 1, 2
    first, second = (np.flatnonzero(masks == number) for number in (1, 2))
    assert f_measures([first + 1, second], masks) == (pytest.approx(1 - 40 / 3200), 1)
    assert f_measures([first], masks) == pytest.approx((2 / 3, 2 / 3))
    assert f_measures([np.append(first, second)], masks) == pytest.approx((0.5, 0.5))
    assert f_measures([], masks) == (0, 0) and f_measures([], 0 * masks) == (1, 1)

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.solids import box
from tests.support import everyday_scans, scans_of, write_scans


def labels(robot, scans, among="all"):
    return [answer.label for answer in robot.classify_many(scans, among)]


def test_five_scans_teach_a_class_and_a_later_class_does_not_disturb_it(robot, teapots, dumbbells):
    robot.enroll("teapot", teapots[:5])
    before = robot.classify(teapots[5], ["teapot", "ball"])
    robot.enroll("dumbbell", dumbbells[:5])
    assert labels(robot, teapots[5:] + dumbbells[5:]) == ["teapot"] * 3 + ["dumbbell"] * 3
    after = robot.classify(teapots[5], ["teapot", "ball"])
    assert after.novelty == before.novelty and dict(after.ranking) == pytest.approx(dict(before.ranking), abs=1e-3)


def test_one_scan_is_enough_and_unknown_works_with_that_one_class(robot, dumbbells):
    robot.enroll("dumbbell", dumbbells[:1])
    assert labels(robot, dumbbells[1:], "enrolled").count("dumbbell") >= 5
    stranger = robot.classify(everyday_scans("bowl", 1)[0], "enrolled")
    assert (stranger.label, stranger.ranking) == (None, [("dumbbell", pytest.approx(1 - stranger.unknown))])
    assert stranger.novelty > robot.threshold


def test_base_classes_are_known_with_nothing_enrolled(robot):
    assert robot.base_classes == list(EVERYDAY_SHAPES)
    right = [labels(robot, everyday_scans(name, 5, seed=7)).count(name) for name in robot.base_classes]
    assert min(right) >= 2 and sum(right) >= 0.75 * 5 * len(right)


def test_enrolling_under_a_base_name_refines_that_class_until_it_is_forgotten(robot, dumbbells):
    rods = everyday_scans("rod", 3)
    untaught = robot.classify(dumbbells[5])
    robot.enroll("rod", dumbbells[:5])
    assert "rod" not in labels(robot, rods), "an instance takes the name for itself"
    robot.enroll("rod", [], instance=False)
    assert labels(robot, [dumbbells[5], *rods]) == ["rod"] * 4
    assert sorted(name for name, _ in robot.classify(rods[0]).ranking) == robot.base_classes
    assert robot.forget("rod") == 5
    assert robot.classify(dumbbells[5]) == untaught
    assert untaught.label != "rod"


def test_size_tells_apart_what_shape_cannot():
    scans = scans_of(box(0.1, 0.06, 0.04), 8)
    for use_size in (True, False):
        with Recognizer(store=":memory:", use_size=use_size, threshold=np.inf) as robot:
            robot.enroll_many({"small": scans[:5], "large": [2 * scan for scan in scans[:5]]})
            chances = [dict(robot.classify(scale * scans[5], "enrolled").ranking)["small"] for scale in (1, 2)]
        assert chances[0] > 0.8 > 0.2 > chances[1] if use_size else chances == pytest.approx([0.5, 0.5], abs=1e-3)


def test_a_ranking_is_a_distribution_and_batches_agree_with_single_calls(robot, teapots, dumbbells):
    scans = teapots + dumbbells[:3]
    for scan, batched in zip(scans, robot.classify_many(scans), strict=True):
        probabilities = [probability for _, probability in batched.ranking]
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) + batched.unknown == pytest.approx(1)
        assert dict(robot.classify(scan).ranking) == pytest.approx(dict(batched.ranking), abs=1e-4)
    assert robot.classify_many([]) == []


def test_the_threshold_moves_the_line_to_unknown():
    (stool,) = scans_of(demo_objects.stool(), 1)
    with Recognizer(threshold=0) as strict, Recognizer(threshold=np.inf) as lenient:
        assert strict.classify(stool).label is None
        assert lenient.classify(stool).label == strict.classify(stool).ranking[0][0]


def test_paths_and_folders_serve_as_scans(robot, teapots, tmp_path):
    folder = write_scans(tmp_path / "mm", [1000 * scan for scan in teapots[:5]])
    assert robot.enroll("teapot", [folder], units="mm") == 5
    assert robot.classify(str(folder / "0.pcd"), units="mm").label == robot.classify(teapots[5]).label == "teapot"


ODD_SCANS = {
    "tiny": lambda points: points[:50],
    "flat": lambda points: points * [1, 1, 0],
    "collinear": lambda points: points[:, :1] * [1, 2, 3],
    "axis_aligned_line": lambda points: points * [1, 0, 0],
    "two_clumps": lambda points: 1e-7 * points + (points[:, :1] > 0.5),
    "vast": lambda points: 1e9 * points,
    "integers": lambda points: (100 * points).astype(np.int16),
    "column_major": np.asfortranarray,
}


@pytest.mark.parametrize("kind", ODD_SCANS)
def test_odd_scans_get_a_finite_answer_and_can_be_enrolled(robot, kind):
    scan = ODD_SCANS[kind](np.random.default_rng(0).random((600, 3)))
    robot.enroll(kind, [scan])
    answer = robot.classify(scan)
    assert answer.label == kind
    assert np.isfinite([answer.novelty, answer.entropy, answer.alpha, *dict(answer.ranking).values()]).all()


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        (np.empty((0, 3)), "no points"),
        (np.full((99, 3), np.nan), "NaN"),
        (np.zeros((99, 3)), r"\(0, 0, 0\)"),
        (np.ones((99, 3)), "only 1 of its 99"),
        (np.arange(300).reshape(100, 3) * 1e-14, "units"),
        (np.ones((99, 2)), r"shape \(99, 2\)"),
        ([[1, 2, 3], [4, 5]], "differ in length"),
        (None, "type object"),
    ],
)
def test_unusable_arrays_get_a_typed_error(robot, teapots, scan, cause):
    with pytest.raises(PointUQError, match=cause):
        robot.classify(scan)
    with pytest.raises(PointUQError, match=f"scan 1: .*{cause}"):
        robot.enroll("teapot", [teapots[0], scan])
    assert robot.classes() == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda robot, scan: robot.classify(scan, "enrolled"), "nothing is enrolled"),
        (lambda robot, scan: robot.classify(scan, "mug"), "list of class names"),
        (lambda robot, scan: robot.classify(scan, []), "list of class names"),
        (lambda robot, scan: robot.classify(scan, ["mug", "mgu"]), "no class 'mgu'"),
        (lambda robot, scan: robot.enroll("mug", scan), "Put it in a list"),
        (lambda robot, scan: robot.enroll("mug", []), "no scans"),
        (lambda robot, scan: robot.enroll(" ", [scan]), "cannot name a class"),
        (lambda robot, scan: robot.forget("mug"), "not enrolled"),
        (lambda robot, scan: (robot.close(), robot.classify(scan)), "closed"),
        (lambda robot, scan: Recognizer(backend="gpu"), "not a backend"),
        (lambda robot, scan: Recognizer(threshold=np.nan), "threshold"),
        (lambda robot, scan: Recognizer(threads=0), "threads"),
        (lambda robot, scan: Recognizer(gate="open"), "not a gate"),
    ],
)
def test_misuse_is_explained(robot, teapots, call, cause):
    with pytest.raises(PointUQError, match=cause):
        call(robot, teapots[0])


def test_threads_can_share_a_recognizer(robot, teapots):
    def teach_and_ask(number):
        robot.enroll(f"teapot {number}", [teapots[number]], instance=False)
        return robot.classify(teapots[number]).label

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(teach_and_ask, range(8))) == robot.classes() == [f"teapot {n}" for n in range(8)]


def test_no_returns_are_dropped_and_counted(robot, teapots):
    answer = robot.classify(np.vstack([teapots[0], [[np.nan] * 3, [np.inf, 0, 1], [0, 0, 0]]]))
    assert (answer, answer.dropped) == (robot.classify(teapots[0]), 3)


@pytest.mark.parametrize("factor", [100, 1000])
def test_a_scan_in_another_unit_gets_a_warning_or_an_error_and_not_a_wrong_label(robot, teapots, caplog, factor):
    robot.classify(factor * teapots[5])
    assert "--units" in caplog.text
    robot.enroll("teapot", teapots[:5])
    for scale in (factor, 1 / factor):
        with pytest.raises(PointUQError, match="units seem to differ"):
            robot.classify(scale * teapots[5])


def test_enrolling_warns_of_an_odd_scan_and_of_a_twin_class(robot, teapots, dumbbells, caplog):
    robot.enroll_many({"teapot": teapots[:4], "dumbbell": dumbbells[:4]})
    assert caplog.messages == []
    robot.enroll("teapot", everyday_scans("box", 1))
    assert ["scan 0: it is unlike the other scans of 'teapot'" in text for text in caplog.messages] == [True]
    robot.enroll("weight", dumbbells[4:])
    assert "'weight' is hard to tell from 'dumbbell'" in caplog.messages[-1]

import json
from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, Recognizer, Tracker
from pointuq_edge.config.scoring import Consulting
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.runtime.consulting import Budget
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.image_knowledge import with_image_rows
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.model.pictures import drawings_of, photos_of
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import enrolled_class, named_class
from pointuq_edge.runtime.scoring.scorer import Scorer
from tests.sequences import CAMERA, shot
from tests.support import write_scans


@pytest.fixture
def shown(monkeypatch):
    """Grows by one for each picture that an image model is shown."""
    pictures, embed = [], ImageModel.embed
    monkeypatch.setattr(ImageModel, "embed", lambda model, batch: pictures.extend(batch) or embed(model, batch))
    return pictures


@pytest.fixture
def twins(with_tiny_model, teapots, dumbbells):
    """Opens a robot that knows dumbbells, and two classes of the same teapot."""

    def opened(**options):
        robot = Recognizer(with_tiny_model("dinov2"), **options)
        robot.enroll_many({"tea": teapots[:3], "coffee": [scan + 1e-4 for scan in teapots[:3]], "dumbbell": dumbbells})
        return robot

    return opened


@pytest.mark.parametrize(
    ("consult", "expected"), [("in_doubt", [True, False]), ("always", [True] * 2), ("never", [False] * 2)]
)
def test_the_model_runs_only_for_the_scans_that_say_so(twins, shown, teapots, dumbbells, consult, expected):
    with twins(consult=consult) as robot:
        assert bool(shown) == (consult != "never")
        shown.clear()
        assert [each.consulted for each in robot.classify_many([teapots[5], dumbbells[0]], "enrolled")] == expected
    assert len(shown) == sum(expected)


def test_never_gives_the_answers_of_the_plain_bundle(twins, robot, teapots):
    with twins(consult="never") as large:
        ours, plain = large.classify(teapots[5]), robot.classify(teapots[5])
    assert dict(ours.ranking) == pytest.approx(dict(plain.ranking), abs=1e-3) and not plain.consulted


def test_a_budget_holds_however_much_is_in_doubt(twins, teapots):
    with twins(budget=0.25) as robot:
        consulted = np.cumsum([robot.classify(teapots[3 + n % 5], "enrolled").consulted for n in range(40)])
    assert (consulted <= 1 + 0.25 * np.arange(1, 41)).all() and consulted[-1] >= 8


def test_a_budget_goes_to_the_most_doubtful():
    budget, doubts = Budget(0.2, Consulting()), np.random.default_rng(0).random((100, 5))
    granted = np.concatenate([row[budget.grant(row, np.arange(5))] for row in doubts])
    assert 80 < len(granted) <= 101 and granted.mean() > 0.85
    assert not len(Budget(0, Consulting()).grant(np.ones(3), np.arange(3)))


@pytest.mark.parametrize("options", [{"budget": 40}, {"budget": "half"}, {"budget": 0.5, "consult": "always"}])
def test_a_budget_is_a_share_of_the_scans_in_doubt(options):
    with pytest.raises(PointUQError, match="budget"):
        Recognizer(**options)


def test_a_store_from_the_plain_model_is_embedded_once_behind_a_progress_bar(
    with_tiny_model, robot, cli, shown, tmp_path, teapots
):
    robot.enroll("teapot", teapots[:5])
    command = "classify", write_scans(tmp_path / "q", teapots[5:6]), "--model", with_tiny_model("dinov2"), "--json"
    first = cli(*command, "--consult", "always")
    assert json.loads(first.out)["consulted"] and len(shown) == 5 + 1
    again = cli(*command, "--consult", "always")
    assert (again.out, len(shown)) == (first.out, 7) and "embedding" in first.err and "embedding" not in again.err
    assert not json.loads(cli(*command, "--budget", 0).out)["consulted"]


def test_a_track_asks_once_about_each_view(with_tiny_model, shown):
    def update(frame):
        return tracker.update(frame.cloud(), frame.pose, masks=frame.objects.reshape(CAMERA.shape))

    with Recognizer(with_tiny_model("dinov2"), consult="always") as robot:
        tracker = Tracker(robot)
        for number in range(2 * Tracking.recheck_frames + 2):
            assert [each.prediction.consulted for each in update(shot(seed=number % 2))] == [True] * 3
        assert len(shown) == 3
        for _ in range(2):  # the third new view waits for the next frame
            update(shot(degrees=60))
        assert len(shown) == 6
        update(shot())
        assert len(shown) == 6


def test_a_scan_is_shown_in_the_form_that_its_rivals_have(with_tiny_model, shown, teapots):
    red = [Cloud(scan, np.full(scan.shape, (200, 0, 0), np.uint8)) for scan in teapots[:2]]
    with Recognizer(with_tiny_model("dinov2"), consult="always") as robot:
        robot.enroll_many({"from a camera": red[:1], "from a lidar": teapots[2:3]})
        for scan, among, reddish in [
            (red[1], ["from a camera"], [True, False]),  # the other class still competes
            (red[1], "enrolled", [True, False]),
            (teapots[1], "enrolled", [False]),
        ]:
            shown.clear()
            robot.classify(scan, among)
            assert [picture[..., 0].mean() > picture[..., 1].mean() + 5 for picture in shown] == reddish


def test_pictures_of_odd_objects_are_whole_squares(teapots):
    sliver = ImageCrop(np.arange(900, dtype=np.uint16).astype(np.uint8).reshape(1, 300, 3), np.ones((1, 300), bool))
    assert photos_of(Observation(teapots[0], crop=sliver), 56, False)[0].shape == (56, 56, 3)
    assert photos_of(Observation(teapots[0]), 56, False) == []
    line = np.linspace([0, 0, 1], [0, 0, 1.2], 40)
    assert drawings_of(Observation(line), 56, False)[0].shape == (56, 56, 3)
    stray = np.vstack([teapots[0], [np.nan] * 3, [9, 9, 9]])
    clean, spoilt = (drawings_of(Observation(each), 56, False)[0].astype(int) for each in (teapots[0], stray))
    assert np.abs(clean - spoilt).mean() < 3
    assert len(drawings_of(Observation(teapots[0] - teapots[0].mean(axis=0)), 56, False)) == 3


class TestEvidence:
    """One scan stands for every object, so that only the embeddings given here can decide."""

    @pytest.fixture(autouse=True)
    def setting(self, with_tiny_model, robot, teapots):
        self.knowledge = Bundle.load(with_tiny_model("siglip")).knowledge
        self.shape = robot.pipeline.embedder.cues([Observation(teapots[0])])

    def photos(self, embeddings):
        rows = unit(np.array(embeddings, np.float32))
        return with_image_rows(self.shape[np.zeros(len(rows), int)], np.hstack([rows, 0 * rows]))

    def test_what_varies_within_classes_counts_for_little(self):
        light, red, blue = np.eye(32)[:3]
        shots = {
            "red": [0.3 * red + x * light for x in (0, 0.3, 0.6)],
            "blue": [0.3 * blue + x * light for x in (0.5, 0.9, 2)],
        }
        classes = Candidates([enrolled_class(name, self.photos(each), self.knowledge) for name, each in shots.items()])
        query = self.photos([0.3 * red + 3 * light])
        assert (query.appearance["photo"] @ classes.prototypes.appearance["photo"].T).argmax() == 0  # blue, when raw
        assert Scorer(self.knowledge).decide(query, classes)[0].label == "red"

    def test_a_name_wins_by_its_meaning_and_loses_to_a_better_word(self):
        mug, bowl, drill = np.eye(32, dtype=np.float32)[:3]
        meanings = {"mug": mug, "bowl": bowl, "drill": drill}
        knowledge = replace(self.knowledge, image=replace(self.knowledge.image, meanings=meanings, blanks={}))
        names = [named_class(n, knowledge.vocabulary[n], False, knowledge, meanings[n]) for n in ("mug", "bowl")]
        faint = self.photos([0.12 * each + np.eye(32)[9] for each in (mug, bowl, drill)])
        assert [each.label for each in Scorer(knowledge).decide(faint, Candidates(names))] == ["mug", "bowl", None]

    def test_the_name_weighs_the_scans_of_a_prototype(self, robot, teapots):
        meaning, scans = (
            self.knowledge.meaning("teapot"),
            robot.pipeline.embedder.cues([*map(Observation, teapots[:2])]),
        )
        for nearer, signs in enumerate(([1, -1], [-1, 1])):
            seen = with_image_rows(scans, np.outer(signs, np.append(meaning, 0 * meaning)))
            prototype = enrolled_class("teapot", seen, self.knowledge).prototype
            assert (scans.descriptors @ prototype.descriptors[0]).argmax() == nearer


def test_the_text_tower_reads_names_that_another_model_stored(with_tiny_model, text_encoder, robot, teapots, caplog):
    robot.enroll_name("a7", "long round")
    with Recognizer(with_tiny_model("siglip")) as large:
        large.enroll_name("b8", "long round")
        large.enroll_name("teapot")
        large.enroll_name("mug")  # a base class
        assert large.classify(teapots[0], "enrolled").consulted
        meanings = {each.name: each.meaning for each in large.pipeline.gallery.candidates("enrolled").models}
    assert (
        meanings.keys() == {"a7", "b8", "teapot", "mug"}
        and meanings["mug"] is not None
        and "does not compete" not in caplog.text
    )
    assert np.allclose(meanings["a7"], large.pipeline.embedder.bundle.knowledge.text.read("a7", "long round"))
    assert not np.allclose(meanings["b8"], meanings["teapot"], atol=1e-3)


def test_bench_times_it_and_evaluate_consults_it(with_tiny_model, cli, class_folders):
    model = "--model", with_tiny_model("dinov2"), "--json"
    timed = json.loads(cli("bench", "--seconds", 0.05, *model).out)["backends"]["cpu"]["image_model_ms"]
    assert timed["photo"]["p50"] > 0 and timed["drawing"]["p50"] > 0
    shares = [
        json.loads(cli("evaluate", class_folders, "--episodes", 1, "--consult", consult, *model).out)["consulted"]
        for consult in ("never", "always")
    ]
    assert shares == [0, 100]


def test_adapt_asks_it_which_scans_a_name_fits(with_tiny_model, cli, tmp_path, teapots, dumbbells, monkeypatch):
    """The pictures are made to say the opposite of the truth, which the shapes alone never would."""
    pytest.importorskip("torch", reason="the command needs the train extra")
    from pointuq_edge.training.checkpoint import Checkpoint
    from pointuq_edge.training.towers import Towers

    said = iter(["dumbbell"] * 8 + ["teapot"] * 8)
    monkeypatch.setattr(Towers, "look", lambda towers, *_: towers.read(next(said)))
    folders = write_scans(tmp_path / "a", teapots), write_scans(tmp_path / "b", dumbbells)
    command = "adapt", *folders, "--class", "teapot", "--class", "dumbbell", "--only-these", "--out", tmp_path / "out"
    assert "no text tower" in cli(*command, "--image-model", with_tiny_model("dinov2").parent / "dinov2").err
    assert cli(*command, "--image-model", with_tiny_model("siglip").parent / "siglip").code == 0
    vocabulary = Checkpoint.load(tmp_path / "out").knowledge.vocabulary
    with Recognizer() as robot:
        real = robot.pipeline.embedder.cues([*map(Observation, teapots)]).descriptors
    assert (real @ vocabulary["dumbbell"] > real @ vocabulary["teapot"]).all()

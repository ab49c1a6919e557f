import json
import shutil

import numpy as np
import pytest

from pointuq_edge import Recognizer
from pointuq_edge.evaluation.metrics import auroc, calibration_error, harmonic
from tests.support import everyday_scans, write_scans

MARKUP = "<img src=x onerror=alert(1)>"


def test_metrics_on_cases_worked_by_hand():
    assert harmonic(0.9, 0.3) == pytest.approx(0.45)
    assert auroc(np.array([2, 3]), np.array([1, 2])) == 3.5 / 4
    confidence, right = np.array([0.9, 0.9, 0.5, 0.5]), np.array([True, True, False, False])
    assert calibration_error(confidence, right) == pytest.approx(0.3)


def test_episodes_find_the_pair_that_is_confused_and_names_stay_text(cli, store, tmp_path, teapots, dumbbells):
    for name, scans in {"teapot": teapots, "dumbbell": dumbbells[:4], MARKUP: dumbbells[4:]}.items():
        write_scans(tmp_path / "mine" / name, scans)
    result = cli("evaluate", tmp_path / "mine", "--shots", 2, "--json", "--report", tmp_path / "report.html")
    figures, page = json.loads(result.out), (tmp_path / "report.html").read_text()
    assert figures["per_class"]["teapot"] == 100
    assert {figures["confusions"][0][side] for side in ("class", "taken_for")} == {"dumbbell", MARKUP}
    assert "&lt;img src=x" in page and not any(tag in page for tag in ("<img", "<script", "<link"))
    assert "lower --shots to 3" in cli("evaluate", tmp_path / "mine").err
    assert not store.exists()


def test_a_protocol_scores_as_a_recognizer_does(cli, other_model, tmp_path):
    stages = [["ball", "box", "wine_glass"], ["can", "cup"], ["mug"]]
    (tmp_path / "mini.json").write_text(json.dumps({"title": "Mini", "stages": stages}))
    names = [name for stage in stages for name in stage]
    for name in names:
        for seed, split in enumerate(("train", "test"), 1):
            write_scans(tmp_path / "set" / name / split, everyday_scans(name, 5, seed))
    command = ["evaluate", tmp_path / "set", "--protocol", tmp_path / "mini.json", "--model", other_model.bundle]
    figures = json.loads(cli(*command, "--json", "--report", tmp_path / "report.html").out)
    assert [stage["scans"] for stage in figures["stages"]] == [15, 25, 30]

    with Recognizer(other_model.bundle) as robot:
        robot.enroll_many({name: [tmp_path / "set" / name / "train"] for name in names[3:]})
        right = [robot.classify(f).ranking[0][0] == n for n in names for f in (tmp_path / "set" / n / "test").iterdir()]
    last = figures["stages"][-1]
    assert [last["base"], last["new"]] == pytest.approx(100 * np.reshape(right, (2, 15)).mean(axis=1), abs=0.06)

    assert "base classes are not those of Mini" in cli(*command[:-2]).err
    shutil.rmtree(tmp_path / "set" / "cup")
    assert "the data lacks cup" in cli(*command).err

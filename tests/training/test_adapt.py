import json

import pytest

from pointuq_edge import Recognizer
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.simulation import demo_objects
from pointuq_edge.training.checkpoint import Checkpoint
from tests.support import everyday_scans, scans_of, write_scans


@pytest.mark.usefixtures("few_probes")
def test_adapted_names_know_their_objects_and_no_weight_changes(cli, text_encoder, tmp_path, teapots, dumbbells):
    shapes = {"teapot": demo_objects.teapot(), "dumbbell": demo_objects.dumbbell()}
    pool = [scan for shape in shapes.values() for scan in scans_of(shape, 20, seed=1)] + everyday_scans("box", 10)
    classes = ["--class", "teapot", "--class", "dumbbell"]
    result = cli("adapt", write_scans(tmp_path / "pool", pool), *classes, "--out", tmp_path / "adapted", "--json")
    assert json.loads(result.out)["scans"] == 50
    assert Checkpoint.load(tmp_path / "adapted").fingerprint() == Checkpoint.load(DEFAULT_CHECKPOINT).fingerprint()
    assert cli("export", tmp_path / "adapted", "--out", tmp_path / "bundle").code == 0

    def right(model):
        with Recognizer(model) as robot:
            for name in shapes:
                robot.enroll_name(name)
            tops = [answer.ranking[0][0] for answer in robot.classify_many(teapots + dumbbells + boxes)]
        return sum(map(str.__eq__, tops, ["teapot"] * 8 + ["dumbbell"] * 8 + ["box"] * 8))

    boxes = everyday_scans("box", 8, seed=1)
    assert right(None) < right(tmp_path / "bundle") >= 22


def test_bad_requests_are_explained_and_write_nothing(cli, text_encoder, tmp_path, teapots):
    command = ["adapt", write_scans(tmp_path / "pool", teapots[:3]), "--out", tmp_path / "out", "--class"]
    assert "5 or more" in cli(*command, "teapot").err
    assert "'mug' is a base class" in cli(*command, "Mug").err
    assert "not a loss" in cli(*command, "teapot", "--loss", "magic").err
    assert not (tmp_path / "out").exists()

import json
import shutil

import numpy as np
import pytest

from pointuq_edge import Recognizer
from tests.support import everyday_scans, write_scans

SEEN, UNSEEN = [f"seen {n}" for n in range(24)], ["<b>a</b>", "b", "c"]


def write_protocol(file, seen, unseen):
    file.write_text(json.dumps({"title": "Mini", "zero_shot": True, "stages": [seen, unseen]}))
    return file


@pytest.fixture
def on_features(cli, tmp_path):
    """Features that are a linear image of their class's word vector, so that names can be learnt."""
    rng, names = np.random.default_rng(0), SEEN + UNSEEN
    words = rng.normal(size=(len(names), 12))
    features = np.repeat(words @ rng.normal(size=(12, 32)), 100, axis=0) + rng.normal(size=(100 * len(names), 32))
    split = (["train"] * 90 + ["test"] * 10) * len(names)
    np.savez(tmp_path / "set.npz", features=features, labels=np.repeat(names, 100), split=split)
    protocol = write_protocol(tmp_path / "mini.json", SEEN, UNSEEN)

    def run(*options, vectors=words):
        np.savez(tmp_path / "words.npz", names=names[: len(vectors)], vectors=vectors)
        return cli("evaluate", tmp_path / "set.npz", "--protocol", protocol, "--text", tmp_path / "words.npz", *options)

    run.words = words
    return run


@pytest.mark.parametrize(
    "options",
    ["", "--direction f2s", "--projection mlp", "--loss balanced", "--loss triplet --loss hubness --loss unbiased"],
)
def test_each_method_finds_the_unseen_classes(on_features, options):
    figures = json.loads(on_features("--json", "--name-bonus", 0.1, *options.split()).out)
    assert figures["zsl"] >= 60 and figures["harmonic"] >= 60  # chance is 33 and 4


def test_the_answers_come_from_the_names_and_not_from_the_labels(on_features):
    swapped = np.vstack([on_features.words[:-3], np.roll(on_features.words[-3:], 1, axis=0)])
    assert json.loads(on_features("--json", "--loss", "balanced", vectors=swapped).out)["zsl"] == 0
    assert "no vector for c" in on_features(vectors=on_features.words[:-1]).err


def test_the_report_keeps_names_as_text(on_features, tmp_path):
    assert "HUBNESS SKEW" in on_features("--report", tmp_path / "report.html").out
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;a" in page and UNSEEN[0] not in page


def test_a_protocol_scores_as_a_recognizer_does(cli, robot, text_encoder, tmp_path, teapots, dumbbells):
    scans = {name: everyday_scans(name, 2) for name in robot.base_classes} | {"teapot": teapots, "dumbbell": dumbbells}
    for name, own in scans.items():
        for split in ("train", "test"):
            write_scans(tmp_path / "set" / name / split, own)
    protocol = write_protocol(tmp_path / "mini.json", robot.base_classes, ["teapot", "dumbbell"])
    result = cli("evaluate", tmp_path / "set", "--protocol", protocol, "--json", "--report", tmp_path / "report.html")
    assert result.code == 0, result.err
    figures = json.loads(result.out)

    with Recognizer(use_size=False) as named:
        named.enroll_name("teapot")
        named.enroll_name("dumbbell")
        right = [p.ranking[0][0] == name for name, own in scans.items() for p in named.classify_many(own)]
    assert [figures["seen"], figures["unseen"]] == pytest.approx(
        [100 * np.mean(right[:-16]), 100 * np.mean(right[-16:])], abs=0.06
    )

    shutil.rmtree(tmp_path / "set" / "teapot" / "test")
    assert "no test scans of 'teapot'" in cli("evaluate", tmp_path / "set", "--protocol", protocol).err

"""Files that a release wrote, from simulated scans and with a tiny network. They must open for good."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pointuq_edge import Recognizer
from pointuq_edge.runtime.store.store import Store
from tests.segment.test_built_in import THREE, frame_of

RELEASED = Path(__file__).parents[1] / "released"
FORMAT_1, FORMAT_2, FORMAT_3 = (RELEASED / f"format_{number}" for number in (1, 2, 3))
SCAN = np.load(FORMAT_1 / "teapot.npy")


@pytest.fixture
def old_store(tmp_path):
    return shutil.copy(FORMAT_1 / "store.db", tmp_path)


def assert_answers_as_it_did(bundle, release, scratch):
    recorded = json.loads((release / "answer.json").read_text("utf-8"))
    with Recognizer(bundle, shutil.copy(release / "store.db", scratch), consult="always", fit=False) as robot:
        answer = robot.classify(SCAN)
        novelties = {name: robot.classify(SCAN, [name]).novelty for name, _ in answer.ranking}
    assert answer.label == recorded["label"]
    assert novelties == pytest.approx(recorded["novelties"], abs=1e-3)
    in_todays_order = [recorded["novelties"][name] for name in novelties]  # classes that tie may swap
    assert in_todays_order == pytest.approx(list(recorded["novelties"].values()), abs=1e-3)
    return answer


def test_the_format_1_store_and_bundle_answer_as_they_did(tmp_path):
    assert_answers_as_it_did(FORMAT_1 / "bundle", FORMAT_1, tmp_path)


def test_the_format_2_store_and_bundle_answer_as_they_did_with_their_image_model(tmp_path):
    pytest.importorskip("tokenizers")
    assert assert_answers_as_it_did(FORMAT_2 / "bundle", FORMAT_2, tmp_path).consulted


def test_the_format_3_store_and_bundle_answer_as_they_did_in_int8(tmp_path):
    assert_answers_as_it_did(FORMAT_3 / "bundle", FORMAT_3, tmp_path)


def test_the_format_3_bundle_brings_its_own_settings_and_segmenter():
    with Recognizer(FORMAT_3 / "bundle") as robot:
        assert robot.pipeline.config.tracking.kept_views == 6
        assert len(robot.detect(frame_of(THREE).cloud())) == 3


def test_the_store_opens_whole_with_todays_model(old_store):
    with Recognizer(store=old_store) as robot:
        assert robot.scan_counts() == {"dumbbell": 2, "stool": 0, "茶壶": 3}
        assert robot.classify(SCAN).label == "茶壶"


def test_the_format_2_store_opens_whole(tmp_path):
    def summary(seen):
        crop = seen.crop and [seen.crop.pixels.sum(), seen.crop.mask.sum()]
        return [len(seen.points), None if seen.rgb is None else seen.rgb.sum(), crop]

    with Recognizer(store=shutil.copy(FORMAT_2 / "store.db", tmp_path)) as robot:
        kept = {name: dict(robot.observations(name)) for name in [*robot.classes(), None]}
        held = {name or "(rejected)": {key: summary(seen) for key, seen in kept[name].items()} for name in kept}
        assert held == json.loads((FORMAT_2 / "store.json").read_text("utf-8"))
        assert robot.instances() == ["Dose", "blue teapot", "red teapot", "哑铃"]
        assert all(robot.classify(seen).label == name for name in kept for seen in kept[name].values())


def test_the_format_1_checkpoint_exports(tmp_path, cli):
    pytest.importorskip("torch")
    assert cli("export", FORMAT_1 / "checkpoint", "--target", "cpu", "--out", tmp_path / "bundle").code == 0
    assert_answers_as_it_did(tmp_path / "bundle", FORMAT_1, tmp_path)


def test_the_format_2_checkpoint_exports_the_model_of_its_bundle(tmp_path, cli):
    pytest.importorskip("torch")
    assert cli("export", FORMAT_2 / "checkpoint", "--target", "cpu", "--out", tmp_path / "bundle").code == 0
    with Recognizer(tmp_path / "bundle") as today, Recognizer(FORMAT_2 / "bundle", consult="never") as released:
        assert dict(today.classify(SCAN).ranking) == pytest.approx(dict(released.classify(SCAN).ranking), abs=1e-3)
        assert today.classify(SCAN).novelty == pytest.approx(released.classify(SCAN).novelty, abs=1e-3)


def all_that_is_held(store):
    """Sums stand for the arrays."""

    def total(array):
        return None if array is None else round(float(np.sum(array)), 4)

    def summary(seen):
        mesh, crop = seen.mesh, seen.crop or (None, None)
        shapes = [] if mesh is None else [mesh.points, mesh.faces, mesh.texture.corners, *mesh.texture.images]
        arrays = [seen.points, seen.rgb, *crop, seen.pose, seen.up, *shapes]
        return [seen.camera and seen.camera[:4], seen.window, *map(total, arrays)]

    classes = {
        name: {
            "instance": held.instance,
            "named": held.named and held.named.id,
            "scans": [[key, seen.source, *summary(seen)] for key, seen in store.observations(name)],
            "poses": {
                key: total(pose) for key, pose in (held.picks | {k: p.pose for k, p in held.placements.items()}).items()
            },
        }
        for name, held in store.listing()[1].items()
    }
    return json.loads(json.dumps({"classes": classes, "history": [change.summary for change in store.history()]}))


def test_the_format_3_store_opens_whole_with_its_history(tmp_path):
    store = Store(Path(shutil.copy(FORMAT_3 / "store.db", tmp_path)))
    assert all_that_is_held(store) == json.loads((FORMAT_3 / "store.json").read_text("utf-8"))
    with Recognizer(store=store.path) as robot:
        assert [robot.classify(seen).label for _, seen in robot.observations("Dose")] == ["Dose"]
        assert robot.undo().summary == "forget '茶壶'" and robot.classify(SCAN).label == "茶壶"

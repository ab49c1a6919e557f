import numpy as np
import pytest

from pointuq_edge import PointUQError
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.training.datasets import open_dataset
from pointuq_edge.training.zero_shot.words import load_words
from tests.inputs.samples import MESHES

CLOUDS = np.random.default_rng(0).normal(size=(5, 60, 3)).astype(np.float16)
LABELS = ["b", "a", "b", "a", "c"]


def labels_of(path):
    dataset = open_dataset(path, "m")
    return [dataset.classes[label] for _, label, _ in dataset.preprocess(Preprocessing())]


def test_modelnet_folders_are_read_and_their_test_split_is_not(tmp_path):
    for name in ("chair", "desk"):
        for split, content in (("train", MESHES["glued.off"]), ("test", b"unreadable")):
            (tmp_path / name / split).mkdir(parents=True)
            for number in (1, 2):
                (tmp_path / name / split / f"{name}_{number}.off").write_bytes(content)
    assert labels_of(tmp_path) == ["chair", "chair", "desk", "desk"]


@pytest.mark.parametrize(
    "clouds", [{"points": CLOUDS}, {"points": CLOUDS.reshape(-1, 3), "offsets": [0, 40, 120, 180, 250, 300]}]
)
def test_both_npz_forms_are_read_and_their_test_split_is_not(tmp_path, clouds):
    np.savez(tmp_path / "set.npz", **clouds, labels=LABELS, split=["train"] * 4 + ["test"])
    assert labels_of(tmp_path / "set.npz") == LABELS[:4]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"points": CLOUDS}, "not a data set"),
        ({"points": CLOUDS, "labels": LABELS[:4]}, "5 clouds"),
        ({"points": CLOUDS, "labels": LABELS, "split": ["train"] * 4 + ["Test"]}, "'Test' is not a split"),
        ({"points": CLOUDS, "labels": LABELS}, "'c' has one scan"),
        ({"points": CLOUDS, "labels": ["a"] * 5}, "two classes"),
        ({"points": CLOUDS[0], "labels": LABELS, "offsets": [0, 10, 20, 30, 40, 99]}, "offsets"),
        ({"points": CLOUDS[0], "labels": LABELS, "offsets": []}, "offsets"),
        ({"points": CLOUDS[:4] * np.nan, "labels": LABELS[:4]}, "cloud 0: all 60"),
    ],
)
def test_bad_data_sets_are_explained(tmp_path, arrays, cause):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(PointUQError, match=f"set.npz.*{cause}"):
        labels_of(tmp_path / "set.npz")


def test_the_public_sets_open(data):
    assert len(open_dataset(data / "cad" / "modelnet40.npz", "m").classes) == 40
    assert len(labels_of(data / "cad" / "mcgill.npz")) == 457
    assert load_words(str(data / "words" / "glove.npz"), ["tv_stand"]).vectors["tv stand"].shape == (300,)


def test_the_text_encoder_puts_like_names_together(text_encoder):
    vectors = load_words(text_encoder, ["Coffee_Mug"], describe=False).vectors
    assert max(("cup", "car", "hammer", "tree"), key=lambda name: vectors[name] @ vectors["coffee mug"]) == "cup"

import logging
import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks.common import DATA
from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.cli.app import main
from pointuq_edge.remarks import times_logged
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.runtime.model.text import encode_texts
from pointuq_edge.simulation import demo_objects
from pointuq_edge.training.options import DEFAULT_TEXT_ENCODER
from tests.support import probing_briefly, scans_of, write_class_folders


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """The default store and the engine cache, moved so that no test can touch the user's."""
    monkeypatch.setenv("POINTUQ_STORE", str(tmp_path / "default" / "store.db"))
    monkeypatch.setenv("POINTUQ_CACHE", str(tmp_path / "cache"))
    return tmp_path / "default" / "store.db"


@pytest.fixture(autouse=True)
def nothing_logged_yet():
    times_logged.cache_clear()
    logging.getLogger("pointuq_edge").setLevel(logging.NOTSET)  # a command lowers it, to print notes


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"the data sets are not in {DATA}; set POINTUQ_DATA")
    return DATA


@pytest.fixture(scope="session")
def text_encoder():
    """Its name. Training reads the same 300 descriptions on every run, so here each text is encoded only once."""
    known = {}

    def remembering(model, texts):
        if new := [text for text in texts if (model, text) not in known]:
            known.update(zip([(model, text) for text in new], encode_texts(model, new), strict=True))
        return np.array([known[model, text] for text in texts])

    try:
        encode_texts(DEFAULT_TEXT_ENCODER, ["mug"])
    except PointUQError as error:
        pytest.skip(str(error))
    with patch("pointuq_edge.training.zero_shot.words.encode_texts", remembering):
        yield DEFAULT_TEXT_ENCODER


@pytest.fixture(scope="session")
def teapots():
    return scans_of(demo_objects.teapot(), 8)


@pytest.fixture(scope="session")
def dumbbells():
    return scans_of(demo_objects.dumbbell(), 8)


@pytest.fixture
def robot():
    with Recognizer() as recognizer:
        yield recognizer


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pointuq-edge", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err)

    return run


@pytest.fixture
def few_probes():
    with probing_briefly():
        yield


@pytest.fixture(scope="session")
def class_folders(tmp_path_factory):
    return write_class_folders(tmp_path_factory.mktemp("classes"), ["ball", "box", "wine_glass"], 12)


@pytest.fixture(scope="session")
def other_model(tmp_path_factory, class_folders):
    """A second model, really trained and exported."""
    pytest.importorskip("torch")
    from pointuq_edge.export.exporter import export_bundle
    from pointuq_edge.training.options import TrainOptions
    from pointuq_edge.training.train import train

    folder = tmp_path_factory.mktemp("other_model")
    train(class_folders, DEFAULT_CHECKPOINT, folder / "checkpoint", TrainOptions(steps=30, batch_size=16, text="none"))
    with probing_briefly():
        export_bundle(folder / "checkpoint", folder / "bundle")
    return SimpleNamespace(checkpoint=folder / "checkpoint", bundle=folder / "bundle")


@pytest.fixture(scope="session")
def with_tiny_model(tmp_path_factory):
    """Gives the bundle of the shipped model with one of the tiny image models, for a target."""
    from tests.tiny_image_models import save_tiny_model

    folder = tmp_path_factory.mktemp("image_models")

    def bundle(kind, target="cpu"):
        model, out = folder / kind, folder / f"{kind}-{target}"
        if not out.exists():
            name = str(model) if model.exists() else save_tiny_model(kind, model)
            from pointuq_edge.export.exporter import export_bundle

            with probing_briefly():
                export_bundle(DEFAULT_CHECKPOINT, out, target, image_model=name)
        return out

    return bundle


@pytest.fixture(scope="session")
def with_tiny_sam(tmp_path_factory):
    """Gives the bundle of the shipped model with a tiny SAM 2, for a target."""
    from tests.tiny_image_models import save_tiny_sam

    folder = tmp_path_factory.mktemp("sam")
    model = save_tiny_sam(folder / "model")

    def bundle(target="cpu"):
        from pointuq_edge.export.exporter import export_bundle

        if not (folder / target).exists():
            with probing_briefly():
                export_bundle(DEFAULT_CHECKPOINT, folder / target, target, segmenter=model)
        return folder / target

    return bundle

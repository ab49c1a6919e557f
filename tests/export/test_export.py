import json
import shutil

import onnx
import pytest
import torch

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.export.exporter import export_bundle
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.network import Architecture, Backbone, Network
from tests.support import contents

pytestmark = pytest.mark.usefixtures("few_probes")


def test_a_bare_export_gives_the_shipped_bundles_answers(cli, robot, teapots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = json.loads(cli("export", "--json").out)
    out = tmp_path / result["bundle"]
    assert Bundle.load(out).fingerprint == Bundle.load(DEFAULT_BUNDLE).fingerprint
    assert Bundle.load(out).knowledge.settings == Bundle.load(DEFAULT_BUNDLE).knowledge.settings
    assert onnx.load(out / "encoder.onnx").opset_import[0].version == 17
    assert result["for_cpu"]["precision"] == "int8" == Bundle.load(out).for_cpu.precision
    with Recognizer(out) as exported:
        expected = dict(robot.classify(teapots[0]).ranking)
        assert dict(exported.classify(teapots[0]).ranking) == pytest.approx(expected, abs=1e-4)


def test_a_graph_that_froze_a_value_of_the_traced_clouds_writes_no_bundle(other_model, tmp_path, monkeypatch):
    shutil.copytree(other_model.bundle, tmp_path / "earlier")
    before = contents(tmp_path)
    forward = Network.forward
    monkeypatch.setattr(Network, "forward", lambda self, xyz, *rest: forward(self, xyz / float(xyz.max()), *rest))
    for out in ("new", "earlier"):
        with pytest.raises(PointUQError, match="differs from PyTorch"):
            export_bundle(DEFAULT_CHECKPOINT, tmp_path / out)
    assert contents(tmp_path) == before
    assert [entry.name for entry in tmp_path.iterdir()] == ["earlier"]


def test_weights_that_give_nan_write_no_bundle(other_model, tmp_path):
    checkpoint = Checkpoint.load(other_model.checkpoint)
    checkpoint.backbone.descriptor.bias.fill_(torch.nan)
    checkpoint.save(tmp_path / "broken")
    with pytest.raises(PointUQError, match="by nan"):
        export_bundle(tmp_path / "broken", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_an_encoder_alone_is_sent_to_train(tmp_path):
    Checkpoint(Backbone(Architecture()), Preprocessing(), {}).save(tmp_path / "encoder")
    with pytest.raises(PointUQError, match="train --encoder"):
        export_bundle(tmp_path / "encoder", tmp_path / "bundle")

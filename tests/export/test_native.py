"""The int8 encoder of our own kernels."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.export import native
from pointuq_edge.export.folding import folded
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.geometry.kernels import INSTRUCTION_SETS
from pointuq_edge.runtime.model.backends import gpu_backends_at_hand, onnx_runtime, open_backend, relative_error
from pointuq_edge.runtime.model.backends.cpu import CpuBackend
from pointuq_edge.runtime.model.backends.native import NativeBackend
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.network import Architecture, Backbone, Network

SHIPPED = Bundle.load(DEFAULT_BUNDLE)


@pytest.fixture
def inputs(teapots, dumbbells):
    scans = [*teapots[:3], *dumbbells[:2], teapots[3][:20]]
    return SHIPPED.preprocessing.group([SHIPPED.preprocessing.sample(scan).points for scan in scans])


def test_the_cpu_gets_int8_and_a_gpu_the_float32_graph(inputs, monkeypatch):
    exact = CpuBackend(SHIPPED.graph, 1).run(inputs)
    assert SHIPPED.tolerance < relative_error(open_backend(SHIPPED, "cpu", 1).run(inputs), exact) < 0.15
    monkeypatch.setattr(onnx_runtime, "is_gpu_build", lambda: True)
    assert gpu_backends_at_hand(SHIPPED) == ["cuda"]


def test_with_no_rounding_the_kernels_compute_the_graph(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(native, "_EXACT", "")
    native.write_layers(folded(Checkpoint.load(DEFAULT_CHECKPOINT).model), tmp_path / "layers.npz")
    found = NativeBackend(tmp_path / "layers.npz", 1).run(inputs)
    assert relative_error(found, CpuBackend(SHIPPED.graph, 1).run(inputs)) < 1e-4


@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
def test_no_instruction_set_batch_or_thread_changes_a_bit(inputs, instructions):
    together = np.hstack(NativeBackend(SHIPPED.for_cpu.graph, 2, instructions).run(inputs))
    alone = NativeBackend(SHIPPED.for_cpu.graph, 1)
    for row, found in enumerate(together):
        assert np.array_equal(np.hstack(alone.run({k: v[row : row + 1] for k, v in inputs.items()}))[0], found)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("neighbours_1", lambda rows: rows + 256),
        ("neighbours_2", lambda rows: rows.repeat(5, axis=1)),
        ("patches", lambda rows: rows[:, :100]),
        ("centres", lambda rows: rows[:1]),
    ],
)
def test_inputs_that_do_not_fit_are_refused(inputs, name, spoil):
    with pytest.raises(ValueError, match=r"outside|nested|patch|rows"):
        open_backend(SHIPPED, "cpu", 1).run(inputs | {name: np.ascontiguousarray(spoil(inputs[name]))})


@pytest.mark.parametrize(
    ("architecture", "fusion"),
    [
        (Architecture(), "none"),
        (Architecture(widths=(24, 32, 48)), "attention"),
        (Architecture((16, 32, 64), encoder="pointnet"), "attention"),
    ],
)
def test_other_networks_are_left_to_onnx_runtime(architecture, fusion):
    assert not native.runs_natively(folded(Network(Backbone(architecture), 2, fusion)))


def test_an_int8_encoder_that_drifts_too_far_is_left_out(tmp_path, cli, few_probes, monkeypatch):
    load = Recipe.load
    monkeypatch.setattr(Recipe, "load", lambda target: replace(load(target), max_feature_error=0.001))
    result = cli("export", "--out", tmp_path / "bundle", "--json")
    assert json.loads(result.out)["for_cpu"] is None and "in float32" in " ".join(result.err.split())
    assert Bundle.load(tmp_path / "bundle").for_cpu.precision == "fp32"
    assert not (tmp_path / "bundle" / SHIPPED.for_cpu.graph_name).exists()


def test_damaged_layers_are_refused(tmp_path):
    shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (tmp_path / "bundle" / SHIPPED.for_cpu.graph_name).write_bytes(b"")
    with pytest.raises(PointUQError, match="damaged"):
        Recognizer(tmp_path / "bundle")

import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.export.exporter import export_bundle
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.runtime.model.backends import (
    cuda,
    engine_cache,
    open_backend,
)
from pointuq_edge.runtime.model.backends.cuda_runtime import describe_gpu
from pointuq_edge.runtime.model.backends.onnx_runtime import is_gpu_build
from pointuq_edge.runtime.model.backends.padding import PaddedBackend
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from tests.export.operators import ENCODER

GPU_TARGETS = {"jetson-orin": "fp16", "jetson-orin-int8": "int8"}
TARGETS = {"cpu-int8": "int8", **GPU_TARGETS}


def has_gpu():
    try:
        return bool(describe_gpu())
    except PointUQError:
        return False


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("targets")

    def bundle_for(target):
        if not (folder / target).exists():
            export_bundle(DEFAULT_CHECKPOINT, folder / target, target)
        return Bundle.load(folder / target)

    return bundle_for


@pytest.mark.parametrize("target", TARGETS)
def test_a_store_works_at_every_precision(exported, target, robot, teapots, dumbbells):
    robot.enroll_many({"teapot": teapots[:5], "dumbbell": dumbbells[:5]})
    bundle = exported(target)
    assert (bundle.precision, bundle.fingerprint) == (TARGETS[target], Bundle.load(DEFAULT_BUNDLE).fingerprint)
    assert bundle.graph.stat().st_size < 0.8 * (DEFAULT_BUNDLE / "encoder.onnx").stat().st_size
    with Recognizer(bundle.folder, backend="cpu") as other:
        assert [p.label for p in other.classify_many(teapots[5:] + dumbbells[5:])] == ["teapot"] * 3 + ["dumbbell"] * 3


@pytest.mark.parametrize("target", ["cuda", "jetson-thor"])
def test_every_gpu_has_the_same_recipe_in_float16(target):
    assert Recipe.load(target) == replace(Recipe.load("jetson-orin"), name=target)


def test_float16_leaves_the_norms_in_float32(exported):
    graph = onnx.shape_inference.infer_shapes(onnx.load(exported("jetson-orin").graph)).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    assert onnx.TensorProto.FLOAT16 in types.values()
    norms = [node for node in graph.node if node.op_type in ("ReduceL2", "Softmax")]
    assert {types[node.input[0]] for node in norms} == {onnx.TensorProto.FLOAT}


def test_int8_for_tensorrt_is_signed_and_symmetric(exported):
    graph = onnx.load(exported("jetson-orin-int8").graph).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    zeros = [constants[node.input[2]] for node in graph.node if node.op_type.endswith("uantizeLinear")]
    assert len(zeros) > 30 and all(zero.dtype == np.int8 and not zero.any() for zero in zeros)


def test_int8_for_a_cpu_cannot_saturate_without_vnni_and_runs_as_integers(exported, tmp_path):
    """AVX2 adds two products of a byte and a weight in 16 bits."""
    path = exported("cpu-int8").graph
    constants = map(numpy_helper.to_array, onnx.load(path).graph.initializer)
    assert 2 * 255 * max(int(np.abs(each).max()) for each in constants if each.dtype == np.int8) < 2**15
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    assert "DequantizeLinear" not in {node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node}


def test_a_bundle_that_drifts_too_far_is_refused(tmp_path, cli, few_probes):
    recipe = 'device = "cpu"\nprecision = "int8"\nmax_feature_error = 0.001\nmin_label_agreement = 0.9\n'
    (tmp_path / "strict.toml").write_text(recipe)
    result = cli("export", "--target", tmp_path / "strict.toml", "--out", tmp_path / "bundle")
    assert result.code == 1 and "no bundle was written" in result.err and not (tmp_path / "bundle").exists()
    assert "Use one of any, cpu, cpu-int8, cuda" in cli("export", "--target", "orin").err


@pytest.mark.parametrize("target", GPU_TARGETS)
def test_gpu_targets_hold_only_tensorrts_operators(exported, target):
    assert {node.op_type for node in onnx.load(exported(target).graph).graph.node} <= ENCODER


@pytest.mark.parametrize("target", GPU_TARGETS)
def test_tensorrt_builds_an_engine_and_a_damaged_one_is_never_used(exported, target, cli):
    pytest.importorskip("tensorrt_rtx")
    bundle = exported(target)
    with pytest.raises(PointUQError, match="build-engine"):
        engine_cache.cached_engine(bundle, may_build=False)
    path = engine_cache.engine_path(bundle.graph)
    assert json.loads(cli("build-engine", bundle.folder, "--json").out)["engine"] == str(path)
    assert len(engine_cache.cached_engine(bundle, may_build=False)) > 1e6
    assert not engine_cache.has_engines(DEFAULT_BUNDLE / "encoder.onnx")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(PointUQError, match="build-engine"):
        engine_cache.cached_engine(bundle, may_build=False)


def assert_answers_as_the_cpu(backend, bundle, scans, tolerance):
    points = [bundle.preprocessing.sample(scan).points for scan in scans]
    for count in (16, 1, 3, 5, 1):
        inputs = bundle.preprocessing.group(points[-count:])
        for found, expected in zip(backend.run(inputs), open_backend(bundle, "cpu", 1).run(inputs), strict=True):
            assert found.shape == expected.shape and np.linalg.norm(found - expected, axis=1).max() < tolerance


def test_bound_buffers_and_padding_give_the_plain_answers(teapots, dumbbells):
    """The CUDA backend's own code, with its buffers on the CPU."""
    bundle = replace(Bundle.load(DEFAULT_BUNDLE), cpu_encoder=None)
    session = onnxruntime.InferenceSession(bundle.graph, providers=["CPUExecutionProvider"])
    backend = PaddedBackend({size: cuda.bound_runner(session, bundle, size, "cpu") for size in bundle.batch_sizes})
    assert_answers_as_the_cpu(backend, bundle, teapots + dumbbells, 1e-4)


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
@pytest.mark.parametrize("backend", ["cuda", "tensorrt"])
def test_asking_for_a_gpu_never_gives_the_cpu(backend):
    with pytest.raises(PointUQError, match=r"(?i)cuda|tensorrt"):
        Recognizer(backend=backend)


def test_auto_says_when_a_gpu_bundle_runs_on_the_cpu_and_builds_no_engine(exported, caplog):
    bundle = exported("jetson-orin")
    with Recognizer(bundle.folder) as robot:
        assert (robot.backend == "cpu") == ("runs on the CPU" in caplog.text)
    assert not engine_cache.has_engines(bundle.graph)


@pytest.mark.gpu
@pytest.mark.skipif(not has_gpu(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(
    ("name", "target"), [("cuda", "jetson-orin"), *(("tensorrt", target) for target in GPU_TARGETS)]
)
def test_a_gpu_answers_as_the_cpu_does(exported, name, target, teapots, dumbbells):
    if name == "cuda" and not is_gpu_build():
        pytest.skip("needs onnxruntime-gpu")
    bundle = exported(target)
    backend = open_backend(bundle, name, 1)
    assert_answers_as_the_cpu(backend, bundle, teapots + dumbbells, bundle.tolerance)
    backend.close()

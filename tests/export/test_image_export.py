import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.export import image_graphs
from pointuq_edge.export.exporter import export_bundle
from pointuq_edge.runtime.model.backends import cuda, engine_cache, open_backend
from pointuq_edge.runtime.model.backends.engine_builder import build_engine
from pointuq_edge.runtime.model.backends.padding import PaddedBackend
from pointuq_edge.runtime.model.bundle import IMAGE_FILES, Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.training.towers import load_towers
from tests.export.operators import ENCODER, IMAGE_MODELS
from tests.sequences import CAMERA, shot
from tests.support import write_scans
from tests.tiny_image_models import save_tiny_model

transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
# Between them, each architecture meets each precision.
EXPORTS = [("dinov2", "cpu"), ("dinov2", "jetson-orin"), ("dinov2", "jetson-orin-int8"), ("siglip", "cpu")]
EXPORTS += [("siglip2", "cuda"), ("siglip", "cpu-int8"), ("dinov2_with_registers", "cpu")]
pytestmark = pytest.mark.usefixtures("few_probes")


def as_the_library_has_it(folder, pictures):
    model = transformers.AutoModel.from_pretrained(folder)
    is_dinov2 = model.config.model_type.startswith("dinov2")
    mean, deviation = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)) if is_dinov2 else (0.5, 0.5)
    pixels = torch.from_numpy((pictures / 255 - mean) / deviation).float().permute(0, 3, 1, 2)
    with torch.no_grad():
        return torch.nn.functional.normalize(getattr(model, "vision_model", model)(pixels).pooler_output).numpy()


@pytest.mark.parametrize(("kind", "target"), EXPORTS)
def test_the_graph_answers_as_the_library_does_at_its_precision(with_tiny_model, kind, target):
    bundle = Bundle.load(with_tiny_model(kind, target))
    pictures = image_graphs.simulated_pictures(1, bundle.knowledge.image.side, seed=5)
    (found,) = open_backend(bundle.image, "cpu", 1).run({"pictures": pictures})
    error = np.linalg.norm(found - as_the_library_has_it(bundle.knowledge.image.model, pictures), axis=1).max()
    assert error < {"fp32": 1e-4, "fp16": 0.01, "int8": 0.1}[bundle.precision]
    graph = onnx.load(bundle.image.graph)
    kept_as = {"fp32": onnx.TensorProto.FLOAT, "fp16": onnx.TensorProto.FLOAT16, "int8": onnx.TensorProto.INT8}
    assert any(each.data_type == kept_as[bundle.precision] and len(each.dims) == 2 for each in graph.graph.initializer)
    assert graph.ir_version <= 9  # JetPack 6's ONNX Runtime reads no later one


def test_siglip_2_reads_a_name_as_the_library_does(with_tiny_model):
    bundle = Bundle.load(with_tiny_model("siglip2", "cuda"))
    folder = bundle.knowledge.image.model
    tokenizer = transformers.Siglip2Tokenizer.from_pretrained(folder)
    tokens = tokenizer(["a photo of an Oat Box, Red."], padding="max_length", max_length=40, return_tensors="pt")
    assert tokens.input_ids[0, -1] == 0
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(folder).text_model(tokens.input_ids).pooler_output[0]
    np.testing.assert_allclose(bundle.knowledge.text.read("Oat Box", "Red"), expected / expected.norm(), atol=2e-3)


@pytest.mark.parametrize(("kind", "target"), [each for each in EXPORTS if each[1] != "cpu-int8"])
def test_the_graphs_that_a_gpu_may_run_hold_only_tensorrts_operators(with_tiny_model, kind, target):
    graph = onnx.load(Bundle.load(with_tiny_model(kind, target)).image.graph).graph
    assert {node.op_type for node in graph.node} <= ENCODER | IMAGE_MODELS


def test_build_engine_builds_one_for_each_graph(with_tiny_model, cli):
    pytest.importorskip("tensorrt_rtx")
    bundle = Bundle.load(with_tiny_model("dinov2", "jetson-orin-int8"))
    built = json.loads(cli("build-engine", bundle.folder, "--json").out)
    assert built["image_engine"] == str(engine_cache.engine_path(bundle.image.graph)) != built["engine"]
    assert engine_cache.cached_engine(bundle.image, may_build=False)


@pytest.mark.parametrize(("kind", "target"), [("dinov2", "jetson-orin"), ("siglip2", "cuda")])
def test_tensorrt_builds_each_architecture_in_float16(with_tiny_model, kind, target):
    pytest.importorskip("tensorrt_rtx")
    image = Bundle.load(with_tiny_model(kind, target)).image
    assert build_engine(image)


def test_the_cuda_backends_buffers_fit_the_image_model(with_tiny_model):
    image = Bundle.load(with_tiny_model("dinov2")).image
    session = onnxruntime.InferenceSession(image.graph, providers=["CPUExecutionProvider"])
    backend = PaddedBackend({size: cuda.bound_runner(session, image, size, "cpu") for size in image.batch_sizes})
    inputs, (expected,) = image.self_check()
    np.testing.assert_allclose(backend.run(inputs)[0], expected, atol=1e-4)


@pytest.mark.parametrize("name", sorted(IMAGE_FILES))
def test_a_damaged_part_is_refused_and_named(with_tiny_model, tmp_path, name):
    folder = shutil.copytree(with_tiny_model("siglip"), tmp_path / "bundle")
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(PointUQError, match=f"{name}: the bundle is damaged"):
        Recognizer(folder)


def test_a_tower_that_drifts_leaves_no_bundle(tmp_path, monkeypatch):
    def spoilt(tower):
        tower = load_towers(model).image
        tower.deviation *= 2
        return tower

    model = save_tiny_model("dinov2", tmp_path / "model")
    monkeypatch.setattr(image_graphs, "tower_in_half_precision", spoilt)
    with pytest.raises(PointUQError, match="image tower differs from PyTorch"):
        export_bundle(DEFAULT_CHECKPOINT, tmp_path / "bundle", "cuda", image_model=model)
    assert not (tmp_path / "bundle").exists()


def test_other_models_and_sizes_are_refused_with_what_to_give(cli, tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    (tmp_path / "empty").mkdir()
    tiny, out = save_tiny_model("dinov2", tmp_path / "tiny"), ("--out", tmp_path / "bundle")
    assert "it is a bert model. Give a DINOv2" in cli("export", "--image-model", tmp_path / "bert", *out).err
    assert "cannot be loaded" in cli("export", "--image-model", tmp_path / "empty", *out).err
    assert "a multiple of 7" in cli("export", "--image-model", tiny, "--image-size", 50, *out).err
    assert "needs an image model" in cli("export", "--image-size", 56, *out).err


def test_the_robot_needs_neither_pytorch_nor_the_hub(with_tiny_model, tmp_path, teapots):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "huggingface_hub", "onnx"]))
from pointuq_edge import Recognizer
with Recognizer(sys.argv[1], ":memory:") as robot:
    robot.enroll_name("a7", "round")
    assert robot.classify(sys.argv[2], "enrolled").consulted
"""
    scan = write_scans(tmp_path, teapots[:1]) / "0.pcd"
    subprocess.run([sys.executable, "-c", script, with_tiny_model("siglip"), scan], check=True)


def test_it_is_shown_the_base_classes_at_training_or_at_export(cli, class_folders, tmp_path):
    model, trained = save_tiny_model("dinov2", tmp_path / "model"), tmp_path / "trained"
    brief = "--steps", 5, "--batch-size", 8, "--text", "none"
    assert cli("train", class_folders, *brief, "--image-model", model, "--out", trained).code == 0
    export_bundle(trained, tmp_path / "kept", image_model=model)
    export_bundle(trained, tmp_path / "anew", data=class_folders, image_model=model, image_size=42)
    assert (
        "go unused" in cli("export", trained, "--image-model", model, "--image-size", 42, "--out", tmp_path / "b").err
    )
    assert not Bundle.load(tmp_path / "b").knowledge.examples.appearance
    assert Bundle.load(tmp_path / "anew").knowledge.examples.appearance["drawing"].any(axis=1).all()
    with Recognizer(tmp_path / "kept", consult="always") as robot:
        assert robot.classify(class_folders / "box" / "0.pcd").ranking[0][0] == "box"
    knowledge = Bundle.load(tmp_path / "kept").knowledge
    drawings, labels = knowledge.examples.appearance["drawing"], knowledge.example_labels
    likeness = drawings @ drawings.T - 2 * np.eye(len(labels))
    assert np.mean(labels[likeness.argmax(axis=1)] == labels) > 0.9


def test_the_real_dinov2_in_int8_knows_a_thing_from_another_side(tmp_path):
    try:
        export_bundle(DEFAULT_CHECKPOINT, tmp_path / "bundle", "cpu-int8", image_model="facebook/dinov2-small")
    except PointUQError as error:
        if "cannot be loaded" not in str(error):
            raise
        pytest.skip(str(error))
    with Recognizer(tmp_path / "bundle", ":memory:", consult="always") as robot:
        first, later = (
            sorted(robot.detect(frame.cloud(), masks=frame.objects.reshape(CAMERA.shape)), key=lambda d: d.mask_id)
            for frame in (shot(), shot(degrees=40))
        )
        taught, asked = (np.array([robot.pipeline.image_model.row(d.observation) for d in ds]) for ds in (first, later))
        assert (asked[:, :384] @ taught[:, :384].T).argmax(axis=1).tolist() == [0, 1, 2]  # by the photo alone
        robot.enroll_many({str(d.mask_id): [d] for d in first}, instance=True)
        answers = robot.classify_many(later, "enrolled")
    assert [(each.ranking[0][0], each.consulted) for each in answers] == [("1", True), ("2", True), ("3", True)]

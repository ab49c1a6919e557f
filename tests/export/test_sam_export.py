import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.export import sam_graphs
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.runtime.model.backends import cuda, relative_error
from pointuq_edge.runtime.model.bundle import SAM_FILES, Bundle
from pointuq_edge.runtime.model.sam_model import SamModel, as_picture
from tests.export.operators import ENCODER, IMAGE_MODELS, SAM
from tests.sequences import shot

transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
TARGETS = {"cpu": onnx.TensorProto.FLOAT, "cuda": onnx.TensorProto.FLOAT16}


@pytest.mark.parametrize("target", TARGETS)
def test_the_robot_gets_the_masks_that_the_library_gives(with_tiny_sam, target):
    sam, image = Bundle.load(with_tiny_sam(target)).sam, shot().rgb
    pixels = [(20, 30), (200, 40), (120, 90), (60, 170), (239, 0)]  # more than one run takes
    found = SamModel(sam, "cpu", 1)(image)(pixels)

    shown = (as_picture(image, 64) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    points = torch.tensor((np.array(pixels) + 0.5) * (64 / 240, 64 / 180) - 0.5).float()[None, :, None]
    with torch.no_grad():
        library = transformers.Sam2Model.from_pretrained(sam.model)
        expected = library(torch.tensor(shown).float().permute(0, 3, 1, 2), input_points=points)
    masks = torch.nn.functional.interpolate(expected.pred_masks[0], image.shape[:2], mode="bilinear").numpy() > 0
    assert 0.1 < masks.mean() < 0.9 and np.mean(masks[0] != masks[1]) > 0.02
    assert np.mean([[each.mask for each in row] for row in found] != masks) < 0.003
    np.testing.assert_allclose([[each.quality for each in row] for row in found], expected.iou_scores[0], atol=0.005)


@pytest.mark.parametrize("target", TARGETS)
def test_the_graphs_have_their_precision_and_only_tensorrts_operators(with_tiny_sam, target):
    for model in Bundle.load(with_tiny_sam(target)).models[1:]:
        graph = onnx.load(model.graph)
        assert {node.op_type for node in graph.graph.node} - ENCODER - IMAGE_MODELS <= SAM
        assert {each.data_type for each in graph.graph.initializer if len(each.dims) == 2} >= {TARGETS[target]}
        assert graph.ir_version <= 9


def test_build_engine_builds_one_for_each_of_its_graphs(with_tiny_sam, cli):
    pytest.importorskip("tensorrt_rtx")
    built = json.loads(cli("build-engine", with_tiny_sam("cuda"), "--json").out)
    assert len({built[name] for name in ("engine", "sam_encoder_engine", "sam_decoder_engine")}) == 3


def test_the_cuda_backends_buffers_fit_its_graphs(with_tiny_sam):
    for model in Bundle.load(with_tiny_sam()).models[1:]:
        session = onnxruntime.InferenceSession(model.graph, providers=["CPUExecutionProvider"])
        inputs, expected = model.self_check()
        for size in model.batch_sizes:
            assert relative_error(cuda.bound_runner(session, model, size, "cpu")(inputs), expected) < 1e-4


@pytest.mark.parametrize("name", sorted(SAM_FILES))
def test_a_damaged_part_is_refused_and_named(with_tiny_sam, tmp_path, name):
    folder = shutil.copytree(with_tiny_sam(), tmp_path / "bundle")
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(PointUQError, match=f"{name}: the bundle is damaged"):
        Recognizer(folder)


def test_graphs_that_drift_are_refused(with_tiny_sam, tmp_path):
    sam = sam_graphs.load_sam(Bundle.load(with_tiny_sam()).sam.model)
    sam.vision_encoder.backbone.register_forward_pre_hook(lambda _, given: (1.1 * given[0],))  # the graph skips it
    with pytest.raises(PointUQError, match="its graphs differ from PyTorch"):
        sam_graphs.write_sam(sam, Recipe.load("cpu"), tmp_path)


def test_other_models_are_refused_with_what_to_give(cli, tmp_path):
    transformers.SamConfig().save_pretrained(tmp_path / "first")
    (tmp_path / "empty").mkdir()
    out = "--out", tmp_path / "bundle"
    assert "it is a sam model. Give a SAM 2" in cli("export", "--segmenter", tmp_path / "first", *out).err
    assert "cannot be loaded" in cli("export", "--segmenter", tmp_path / "empty", *out).err
    assert not (tmp_path / "bundle").exists()

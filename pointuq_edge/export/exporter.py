"""Writes a bundle, and keeps it only if it answers as PyTorch does."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from pointuq_edge.config import Config
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.errors import ModelError, PointUQError
from pointuq_edge.export.configure import write_config
from pointuq_edge.export.encoder_graph import EncoderWriter
from pointuq_edge.export.image_graphs import ImageExport, error_limit, write_towers
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.export.sam_graphs import SamExport, load_sam, write_sam
from pointuq_edge.files import check_replaceable, staged_folder
from pointuq_edge.remarks import note
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.bundle import (
    BUNDLE_FILES,
    BUNDLE_FORMAT,
    GRAPH,
    IMAGE_FILES,
    SAM_FILES,
    SELF_CHECK,
    Bundle,
    CpuEncoder,
)
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.image_head import with_base_drawings, with_image_model, with_text_tower
from pointuq_edge.training.network import Network
from pointuq_edge.training.towers import Towers, load_towers

_FILES = BUNDLE_FILES | IMAGE_FILES | SAM_FILES | {CpuEncoder.graph_name}
# A recipe limits the error over many scans, and the self-check looks at single ones.
_ONE_SCAN_SLACK = 4
# Where a graph ranks neighbours itself, rounding swaps a near tie in about one scan of twenty, and moves it.
_TIE_ERROR = 0.0125
_ADVICE = {
    "fp32": "Train it again, or use the versions in constraints.txt.",
    "fp16": "Export for cpu, which the GPU backends run too.",
    "int8": "Calibrate on scans like yours with --data, or choose a target of higher precision.",
}


class CpuExport(NamedTuple):
    precision: str
    graph_bytes: int
    feature_error: float
    label_agreement: float
    tolerance: float


class Export(NamedTuple):
    target: str
    precision: str
    graph_bytes: int
    feature_error: float
    label_agreement: float
    image: ImageExport | None = None
    segmenter: SamExport | None = None
    for_cpu: CpuExport | None = None


def export_bundle(
    source: Path,
    out: Path,
    target: str = "any",
    data: Path | None = None,
    units: str = "m",
    image_model: str | None = None,
    image_size: int | None = None,
    segmenter: str | None = None,
) -> Export:
    """Export the checkpoint in `source`. Scans from `data`, or simulated ones, calibrate and check the graph.

    An `image_model` is a Hugging Face name or folder. It is shown the base classes too, if `data` has them.
    A `segmenter` is a SAM 2, given likewise.
    """
    recipe, checkpoint = Recipe.load(target), Checkpoint.load(source)
    network, knowledge, preprocessing = checkpoint.model, checkpoint.knowledge, checkpoint.preprocessing
    if not isinstance(network, Network) or knowledge is None:
        raise ModelError(f"{source}: it holds an encoder alone. Run `pointuq-edge train --encoder {source}` first.")
    if image_model is None and image_size is not None:
        raise PointUQError("an image size needs an image model. Name one with --image-model.")
    check_replaceable(out, _FILES)
    towers = None if image_model is None else load_towers(image_model, image_size)
    sam = None if segmenter is None else load_sam(segmenter)
    image_limit, knowledge = error_limit(recipe), knowledge.without_image_model()
    if network.backbone.encoder.finds_neighbours:
        recipe = replace(recipe, max_feature_error=max(recipe.max_feature_error, _TIE_ERROR))
    encoder = EncoderWriter(network, preprocessing, knowledge, data, units)

    with staged_folder(out, _FILES) as staged:
        drift = encoder.write(recipe, staged / GRAPH)
        if not drift.is_within(recipe):
            raise ModelError(
                f"{source}: {drift.against(recipe)}, so no bundle was written. {_ADVICE[recipe.precision]}"
            )
        encoder.write_self_check(staged / SELF_CHECK)
        for_cpu = _write_for_cpu(encoder, staged / CpuEncoder.graph_name) if recipe.native_int8 else None
        image = None
        if towers is not None:
            image, knowledge = write_towers(towers, recipe, staged), _head_for(towers, checkpoint, data, units)
        knowledge.save(staged)
        write_config(staged, Config())
        manifest = {
            "fingerprint": checkpoint.fingerprint(),
            "target": recipe.name,
            "device": recipe.device,
            "precision": recipe.precision,
            "preprocessing": asdict(preprocessing),
            "tolerance": _ONE_SCAN_SLACK * recipe.max_feature_error,
        }
        if for_cpu is not None:
            manifest["for_cpu"] = {"precision": for_cpu.precision, "tolerance": for_cpu.tolerance}
        if written := None if sam is None else write_sam(sam, recipe, staged):
            manifest["sam"] = {name: getattr(written, name) for name in ("model", "side", "precision", "tolerance")}
        BUNDLE_FORMAT.seal(staged, manifest | ({"image_tolerance": _ONE_SCAN_SLACK * image_limit} if image else {}))
        for model in Bundle.load(staged).models:
            open_backend(model, "cpu", threads=1).close()
    return Export(recipe.name, recipe.precision, (out / GRAPH).stat().st_size, *drift, image, written, for_cpu)


def _head_for(towers: Towers, checkpoint: Checkpoint, data: Path | None, units: str) -> BaseKnowledge:
    assert checkpoint.knowledge is not None
    if data is None:
        knowledge = with_image_model(checkpoint.knowledge, towers)
    else:
        knowledge = with_base_drawings(checkpoint, load_scans(data, units), towers)
    return knowledge if towers.text is None else with_text_tower(knowledge, towers, checkpoint.preprocessing.keep_frame)


def _write_for_cpu(encoder: EncoderWriter, path: Path) -> CpuExport | None:
    """It only saves time, so a bundle does without it if it has drifted."""
    if (drift := encoder.write_native(path)) is None:
        return None
    recipe = Recipe.load("cpu-int8")
    if drift.is_within(recipe):
        return CpuExport(recipe.precision, path.stat().st_size, *drift, _ONE_SCAN_SLACK * recipe.max_feature_error)
    path.unlink()
    note("no_cpu_graph", f"{drift.against(recipe)}, so the CPU will run it in float32")
    return None

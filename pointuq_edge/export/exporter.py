"""Writes a bundle, and keeps it only if it answers as PyTorch does."""

from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.errors import ModelError, PointUQError
from pointuq_edge.export.configure import write_config
from pointuq_edge.export.drift import Drift, measure_drift, probe_scans
from pointuq_edge.export.folding import folded
from pointuq_edge.export.graph import write_graph
from pointuq_edge.export.half import in_half_precision
from pointuq_edge.export.image_graphs import ImageExport, error_limit, write_towers
from pointuq_edge.export.int8 import quantise
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.export.sam_graphs import SamExport, load_sam, write_sam
from pointuq_edge.files import check_replaceable, staged_folder
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.backends.cpu import CpuBackend
from pointuq_edge.runtime.model.bundle import (
    BUNDLE_FILES,
    BUNDLE_FORMAT,
    GRAPH,
    IMAGE_FILES,
    SAM_FILES,
    SELF_CHECK,
    Bundle,
)
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.image_head import with_base_drawings, with_image_model, with_text_tower
from pointuq_edge.training.inference import Run, batches, embed, in_pytorch
from pointuq_edge.training.network import Network
from pointuq_edge.training.towers import Towers, load_towers

_FILES = BUNDLE_FILES | IMAGE_FILES | SAM_FILES
# A recipe limits the error over many scans, and the self-check looks at single ones.
_ONE_SCAN_SLACK = 4
# Where a graph ranks neighbours itself, rounding swaps a near tie in about one scan of twenty, and moves it.
_TIE_ERROR = 0.0125


class Export(NamedTuple):
    target: str
    precision: str
    graph_bytes: int
    feature_error: float
    label_agreement: float
    image: ImageExport | None = None
    segmenter: SamExport | None = None


def export_bundle(
    source: Path,
    out: Path,
    target: str = "cpu",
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
    groups = probe_scans(preprocessing, data, units, seed=0)
    probes = list(chain(*groups))
    exact = embed(in_pytorch(network), probes, preprocessing)

    with staged_folder(out, _FILES) as staged:
        deployed = folded(network)
        if recipe.precision == "fp16":
            deployed = in_half_precision(deployed)
        write_graph(deployed, preprocessing.group([probe.points[::-1] for probe in probes[:3]]), staged / GRAPH)
        if recipe.precision == "int8":
            calibration = list(chain(*probe_scans(preprocessing, data, units, seed=1)))
            quantise(staged / GRAPH, batches(calibration, preprocessing), recipe.device)

        runs: list[Run] = [CpuBackend(staged / GRAPH, threads=1).run]
        if recipe.precision == "fp16":  # on a CPU, ONNX Runtime widens float16, which hides its rounding
            runs.append(in_pytorch(deployed))
        errors, agreements = zip(
            *(
                measure_drift(embed(run, probes, preprocessing), exact, list(map(len, groups)), knowledge)
                for run in runs
            ),
            strict=True,
        )
        drift = Drift(float(np.max(errors)), min(agreements))
        _refuse_if_drifted(drift, recipe, source)

        rows = np.array([0, len(probes) - 1])
        example: dict[str, Any] = preprocessing.group([probes[row].points for row in rows])
        np.savez_compressed(
            staged / SELF_CHECK, **example, features=exact.features[rows], descriptors=exact.descriptors[rows]
        )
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
        if written := None if sam is None else write_sam(sam, recipe, staged):
            manifest["sam"] = {name: getattr(written, name) for name in ("model", "side", "precision", "tolerance")}
        BUNDLE_FORMAT.seal(staged, manifest | ({"image_tolerance": _ONE_SCAN_SLACK * image_limit} if image else {}))
        for model in Bundle.load(staged).models:
            open_backend(model, "cpu", threads=1).close()
    return Export(recipe.name, recipe.precision, (out / GRAPH).stat().st_size, *drift, image, written)


def _head_for(towers: Towers, checkpoint: Checkpoint, data: Path | None, units: str) -> BaseKnowledge:
    assert checkpoint.knowledge is not None
    if data is None:
        knowledge = with_image_model(checkpoint.knowledge, towers)
    else:
        knowledge = with_base_drawings(checkpoint, load_scans(data, units), towers)
    return knowledge if towers.text is None else with_text_tower(knowledge, towers, checkpoint.preprocessing.keep_frame)


def _refuse_if_drifted(drift: Drift, recipe: Recipe, source: Path) -> None:
    if drift.feature_error <= recipe.max_feature_error and drift.label_agreement >= recipe.min_label_agreement:
        return
    advice = {
        "fp32": "Train it again, or use the versions in constraints.txt.",
        "fp16": "Export for cpu, which the GPU backends run too.",
        "int8": "Calibrate on scans like yours with --data, or choose a target of higher precision.",
    }
    raise ModelError(
        f"{source}: for {recipe.name}, its graph differs from PyTorch by {drift.feature_error:.2g} (at most "
        f"{recipe.max_feature_error}) and agrees on {drift.label_agreement:.1%} of labels (at least "
        f"{recipe.min_label_agreement:.0%}), so no bundle was written. {advice[recipe.precision]}"
    )

"""Base-class training: AAE, the semantic classifier and the text projection, on top of a backbone."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pointuq_edge.config.scoring import Settings
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol
from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.knowledge import BaseKnowledge, plain_name
from pointuq_edge.training.base_classes import build_knowledge, embed
from pointuq_edge.training.calibration import calibrate
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.datasets import everyday_dataset, open_dataset
from pointuq_edge.training.descriptor import fit_descriptor
from pointuq_edge.training.devices import process_count, process_number, training_device
from pointuq_edge.training.fitting import fit_network
from pointuq_edge.training.image_head import with_base_drawings
from pointuq_edge.training.network import Network
from pointuq_edge.training.open_set import fit_on_products
from pointuq_edge.training.options import BACKBONES, FUSIONS, TrainOptions
from pointuq_edge.training.run_folder import RunFolder
from pointuq_edge.training.samples import SampleSet
from pointuq_edge.training.towers import load_towers
from pointuq_edge.training.zero_shot.naming import with_names
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.words import Words, load_words

_HELD_OUT = 0.15
_FEWEST_SHAPES = 100  # a smaller run is a trial, and keeps the scorer's default weights
_MOST_EMBEDDED = 20_000
# A few base classes say little of how new ones differ, so a descriptor fitted to them keeps more, and whitens less.
_DESCRIPTOR_WIDTH, _SHRINKAGE = 512, 0.5


def train(
    data: Path | None, encoder: Path, out: Path, options: TrainOptions, device_name: str = "cpu"
) -> Checkpoint | None:
    """Write a checkpoint that `export` takes. An interrupted run carries on when called again.

    `data` None is the simulated everyday shapes. Under torchrun, all processes but the first return None.
    """
    _check(options, data)
    with training_device(device_name) as device:
        if options.backbone is None:
            return _train(data, Checkpoint.load(encoder), out, options, device)
        torch.manual_seed(options.seed)
        start = Checkpoint.untrained(options.backbone, options.points)
        return _train(data, start, out, replace(options, fine_tune=True), device)


def _check(options: TrainOptions, data: Path | None) -> None:
    if options.fusion not in FUSIONS:
        raise PointUQError(f"{options.fusion!r} is not a fusion. Use one of {', '.join(FUSIONS)}.")
    if options.backbone not in (None, *BACKBONES):
        raise PointUQError(f"{options.backbone!r} is not a backbone. Use one of {', '.join(BACKBONES)}.")
    if data is None and options.protocol is not None:
        raise PointUQError("a protocol needs its data set. Give its path.")
    if data is None and options.image_model is not None:
        raise PointUQError("the simulated classes need no pictures. Give --image-model to `export` alone.")


def _train(
    data: Path | None, start: Checkpoint, out: Path, options: TrainOptions, device: torch.device
) -> Checkpoint | None:
    if options.keep_frame and not (start.preprocessing.keep_frame or options.fine_tune):
        raise PointUQError(
            "this encoder has only seen scans in their principal axes. To keep the frame, add --fine-tune."
        )
    if options.point_augment and start.preprocessing.patches:
        raise PointUQError(
            "PointAugment needs an encoder that reads bare points. Add --backbone pointnet, dgcnn or pointconv."
        )
    preprocessing = replace(start.preprocessing, keep_frame=options.keep_frame or start.preprocessing.keep_frame)
    protocol = None if options.protocol is None else Protocol.load(options.protocol)
    dataset = open_dataset(data, options.units, protocol) if data else everyday_dataset(options.shapes, options.seed)
    ancestors = start.lineage()  # before training changes its weights
    if protocol is not None:
        _warn_of_seen_classes(protocol, ancestors)
    run = RunFolder(out, asdict(options) | {"data": dataset.stamp, "encoder": start.fingerprint()})
    words = None if options.text == "none" else load_words(options.text, dataset.classes)
    towers = None if options.image_model is None else load_towers(options.image_model)
    samples = run.samples(dataset.preprocess, preprocessing)
    held_out = _hold_out(samples, np.random.default_rng(options.seed))
    rows = np.flatnonzero(~held_out)

    torch.manual_seed(options.seed)
    if options.fine_tune:
        start.backbone.reset_descriptor(_DESCRIPTOR_WIDTH)
    network = Network(start.backbone, len(dataset.classes), options.fusion).to(device)
    fit_network(network, samples, rows, preprocessing, options, run.progress)
    if process_number() > 0:
        return None
    knowledge, accuracy = _finish(network, dataset.classes, samples, held_out, words, preprocessing, options)
    if data is None and options.shapes >= _FEWEST_SHAPES:
        knowledge = fit_on_products(network, preprocessing, knowledge, options.shapes, options.seed)
    record = asdict(options) | {"data": data.name if data else dataset.stamp, "processes": process_count()}
    recipe = {step: settings for step, settings in start.recipe.items() if step == "pretrain"}
    recipe["train"] = record | {"held_out_accuracy": round(accuracy, 4)}
    checkpoint = Checkpoint(network, preprocessing, recipe, knowledge, ancestors)
    if towers is not None and data is not None:
        checkpoint = replace(
            checkpoint, knowledge=with_base_drawings(checkpoint, load_scans(data, options.units), towers)
        )
    return run.finish(checkpoint)


def _warn_of_seen_classes(protocol: Protocol, ancestors: tuple[dict[str, Any], ...]) -> None:
    """Only fine-tuning leaves a trace of a class in the encoder, which is all that is inherited."""
    tuned = [each for each in ancestors if each["recipe"]["train"]["fine_tune"]]
    learnt = {plain_name(name) for each in tuned for name in each["classes"]}
    if seen := [name for name in protocol.new_classes if plain_name(name) in learnt]:
        cause = f"this encoder was fine-tuned on {', '.join(seen)}, which {protocol.title} holds to be new"
        warn("seen_classes", f"{cause}. For a fair score, give another --encoder")


def _finish(
    network: Network,
    classes: list[str],
    samples: SampleSet,
    held_out: np.ndarray,
    words: Words | None,
    preprocessing: Preprocessing,
    options: TrainOptions,
) -> tuple[BaseKnowledge, float]:
    """Fit all that needs no gradient. Returns the knowledge, and its classifier's accuracy on the held-out scans."""
    chosen = _at_most(samples.labels, held_out, _MOST_EMBEDDED // len(classes))
    labels, objects, held_out = samples.labels[chosen], samples.objects[chosen], held_out[chosen]
    if options.fine_tune:
        fit_descriptor(network.backbone, samples, chosen[~held_out], labels[~held_out], preprocessing, _SHRINKAGE)
    scans = embed(network, samples, chosen, preprocessing)
    settings = Settings(use_size=options.use_size, enrolled_bonus=options.enrolled_bonus, name_bonus=options.name_bonus)
    classifier = network.cpu().classifier().detach().numpy()
    knowledge = build_knowledge(classifier, classes, scans[~held_out], labels[~held_out], settings, options.seed)
    if words is not None:
        knowledge = with_names(knowledge, words, Method(), options.seed)
    knowledge = calibrate(knowledge, scans, labels, objects, held_out, options.seed)
    answers = knowledge.class_probabilities(scans.features[held_out]).argmax(axis=1)
    return knowledge, float(np.mean(answers == labels[held_out]))


def _at_most(labels: np.ndarray, held_out: np.ndarray, count: int) -> np.ndarray:
    """The first rows of each class on either side. This bounds the memory, whatever the size of the data."""
    sides = ((~held_out, max(count, 16)), (held_out, max(count // 3, 8)))
    rows = [np.flatnonzero((labels == label) & side)[:most] for label in np.unique(labels) for side, most in sides]
    return np.sort(np.concatenate(rows))


def _hold_out(samples: SampleSet, rng: np.random.Generator) -> np.ndarray:
    """Marks the scans to calibrate on. Every class is on both sides, and no object is."""
    held_out = np.zeros(len(samples), bool)
    for label in np.unique(samples.labels):
        objects = rng.permutation(np.unique(samples.objects[samples.labels == label]))
        held_out |= np.isin(samples.objects, objects[: max(1, round(_HELD_OUT * len(objects)))])
    return held_out

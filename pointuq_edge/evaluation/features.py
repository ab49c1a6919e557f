"""A file of precomputed features, from images or from an encoder that we do not ship, in place of a model."""

import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.datasets.protocol import Protocol
from pointuq_edge.errors import ScanError
from pointuq_edge.evaluation.embedded import EmbeddedSet
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.knowledge import BaseKnowledge, plain_name
from pointuq_edge.training.base_classes import build_knowledge
from pointuq_edge.training.network import Architecture


def holds_features(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return "features.npy" in archive.namelist()
    except (OSError, BadZipFile):
        return False


def load_features(path: Path, protocol: Protocol, seed: int) -> tuple[EmbeddedSet, BaseKnowledge]:
    """The test rows, and the knowledge drawn from the seen classes' training rows."""
    features, labels, is_test = _read(path)
    seen, unseen = protocol.stages[0], protocol.new_classes
    spelling = {plain_name(name): name for name in seen + unseen}
    labels = np.array([spelling.get(plain_name(label), "") for label in labels])
    training, tests = np.isin(labels, seen) & ~is_test, (labels != "") & is_test
    for part, classes, rows in (("train", seen, training), ("test", seen + unseen, tests)):
        if missing := sorted(set(classes) - set(labels[rows])):
            raise ScanError(f"{path}: it has no {part} rows of {', '.join(missing)}. Check its labels and its split.")

    vectors = unit(features - features[training].mean(axis=0))
    everything = Cues(vectors, vectors, np.zeros((len(vectors), 3), np.float32))
    numbers = np.array([seen.index(label) for label in labels[training]])
    means = unit(np.array([vectors[training][numbers == number].mean(axis=0) for number in range(len(seen))]))
    # No classifier was trained, so the gate stays with geometry.
    settings = Settings(use_size=False, alpha_floor=1)
    knowledge = build_knowledge(Architecture.logit_scale * means, seen, everything[training], numbers, settings, seed)
    return EmbeddedSet([], labels[tests], everything[tests]), knowledge


def _read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    try:
        with np.load(path) as arrays:
            features = arrays["features"].astype(np.float32)
            labels, split = arrays["labels"].astype(str), arrays["split"].astype(str)
        if features.ndim != 2 or not np.isfinite(features).all():
            raise ValueError("the features must be a finite table")
        if not labels.shape == split.shape == (len(features),) or not np.isin(split, ("train", "test", "val")).all():
            raise ValueError("each row needs a label, and a split of train or test")
    except (OSError, ValueError, KeyError, BadZipFile, zlib.error) as error:
        raise ScanError(f"{path}: its features cannot be used ({error}). Give features, labels and split.") from error
    return features, labels, split != "train"

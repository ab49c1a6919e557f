"""The three kinds of evaluation, from paths to figures."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol
from pointuq_edge.errors import PointUQError
from pointuq_edge.evaluation.embedded import Answers, EmbeddedSet
from pointuq_edge.evaluation.episodes import Trial, check_enough, confusions, draw_episodes
from pointuq_edge.evaluation.features import holds_features, load_features
from pointuq_edge.evaluation.incremental import choose_shots, protocol_scans, run_protocol
from pointuq_edge.evaluation.labelled_frames import settings_of
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.evaluation.zero_shot import run_zero_shot
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.consulting import check_modes
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.scoring.prototypes import base_classes_of
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.training.options import DEFAULT_TEXT_ENCODER
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.words import load_words, words_of_model


@dataclass(frozen=True)
class Options:
    protocol: str | None = None
    new_data: Path | None = None
    shots: int = 5
    episodes: int = 20
    seed: int | None = None  # under a protocol, None takes the official shots
    among: str = "all"  # in episodes
    threshold: float | None = None
    use_size: bool | None = None
    gate: str = "calibrated"
    units: str = "m"
    # For zero-shot protocols.
    method: Method = field(default_factory=Method)
    text: str | None = None
    describe: bool = True
    name_bonus: float | None = None
    consult: str = "in_doubt"  # for a bundle with an image model
    instance: bool | None = None  # in episodes
    use_rgb: bool = True
    precision: float | None = None  # in episodes: the share of right names that a recommended threshold must give
    fit: bool = True  # in episodes


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    answers: Answers
    embedded: EmbeddedSet
    base_classes: list[str]
    preprocessing: Preprocessing | None  # None for precomputed features


@contextmanager
def open_model(folder: Path, backend: str = "auto") -> Iterator[Embedder]:
    """A bundle, or a checkpoint, which is exported first so that it too runs as on the robot."""
    with tempfile.TemporaryDirectory() as scratch:
        if (folder / "checkpoint.json").is_file():
            from pointuq_edge.export.exporter import export_bundle

            export_bundle(folder, folder := Path(scratch) / "bundle")
        embedder = Embedder(Bundle.load(folder), backend, threads=1)
        with closing(embedder.backend):
            yield embedder


def evaluate(data: Path, model: Path, backend: str, options: Options) -> Evaluation:
    check_modes(consult=options.consult)
    protocol = None if options.protocol is None else Protocol.load(options.protocol)
    if protocol is not None and protocol.zero_shot:
        return _zero_shot(protocol, data, model, backend, options)
    by_name = options.method, options.text, options.describe, options.name_bonus
    if holds_features(data) or by_name != (Method(), None, True, None):
        raise PointUQError("features, and the options for names, need a zero-shot protocol. Name one with --protocol.")
    with open_model(model, backend) as embedder:
        bundle, scorer = (
            embedder.bundle,
            Scorer(embedder.bundle.knowledge, options.threshold, options.use_size, options.gate),
        )
        run = _episodes if protocol is None else partial(_stages, protocol)
        figures, answers, embedded = run(data, embedder, scorer, options)
    setting = {"model": bundle.fingerprint, "shots": options.shots, "gate": options.gate, "size": scorer.use_size}
    figures = setting | figures | {"confusions": confusions(answers)}
    if bundle.image is not None:
        figures["consulted"] = percent(answers.consulted)
    return Evaluation(figures, answers, embedded, bundle.knowledge.classes, bundle.preprocessing)


def _zero_shot(protocol: Protocol, data: Path, model: Path, backend: str, options: Options) -> Evaluation:
    if options.use_size or options.gate != "calibrated":
        raise PointUQError("zero-shot protocols use no size, and the calibrated gate. Leave out --size and --gate.")
    seed, bundle = options.seed or 0, None
    if holds_features(data):
        tests, knowledge = load_features(data, protocol, seed)
        words = load_words(
            options.text or DEFAULT_TEXT_ENCODER, knowledge.classes + protocol.new_classes, describe=options.describe
        )
    else:
        with open_model(model, backend) as embedder:
            bundle, knowledge = embedder.bundle, embedder.bundle.knowledge
            protocol, scans = protocol_scans(protocol, knowledge, data, options.new_data, options.units)
            words = words_of_model(knowledge, options.text, knowledge.classes + protocol.new_classes, options.describe)
            tests = EmbeddedSet.of(scans, embedder, options.consult)
    if (bonus := options.name_bonus) is not None:
        knowledge = replace(knowledge, settings=replace(knowledge.settings, name_bonus=bonus, adapted_bonus=bonus))
    figures, answers = run_zero_shot(tests, protocol.new_classes, knowledge, words, options.method, seed)
    setting = {"title": protocol.title, "model": bundle and bundle.fingerprint, "text": Path(words.source).name}
    figures = setting | asdict(options.method) | {"seed": seed, **figures, "published": protocol.published}
    preprocessing = None if bundle is None else bundle.preprocessing
    return Evaluation(figures | {"confusions": confusions(answers)}, answers, tests, knowledge.classes, preprocessing)


def _episodes(data: Path, embedder: Embedder, scorer: Scorer, options: Options) -> tuple[dict, Answers, EmbeddedSet]:
    if options.new_data is not None:
        raise PointUQError("--new-data belongs to a cross-dataset protocol. Name one with --protocol.")
    if options.among not in ("all", "enrolled"):
        raise PointUQError(f"among is {options.among!r}. Give all or enrolled.")
    scans, knowledge, seed = load_scans(data, options.units), embedder.bundle.knowledge, options.seed or 0
    check_enough(scans, options.shots)
    embedded = EmbeddedSet.of(scans, embedder, options.consult, options.use_rgb)
    embedded = replace(embedded, fitting=embedder.bundle.config if options.fit else None)
    episodes = draw_episodes(embedded.labels, options.shots, options.episodes, seed)
    rivals = base_classes_of(knowledge) if options.among == "all" else []
    figures, answers = Trial(embedded, episodes, rivals, knowledge, scorer, options.instance).run(options.precision)
    setting = {"episodes": options.episodes, "seed": seed, "instance": options.instance} | settings_of(
        scorer, options.among
    )
    return {"title": data.resolve().name, **setting, **figures}, answers, embedded


def _stages(
    protocol: Protocol, data: Path, embedder: Embedder, scorer: Scorer, options: Options
) -> tuple[dict, Answers, EmbeddedSet]:
    knowledge = embedder.bundle.knowledge
    protocol, scans = protocol_scans(protocol, knowledge, data, options.new_data, options.units)
    chosen = set(choose_shots(scans, options.shots, options.seed))
    embedded = EmbeddedSet.of(
        [scan for row, scan in enumerate(scans) if row in chosen or scan.split == "test"], embedder, options.consult
    )
    shots = np.flatnonzero([scan.split != "test" for scan in embedded.scans])
    figures, answers = run_protocol(protocol, embedded, shots, knowledge, scorer)
    return (
        {"title": protocol.title, "seed": options.seed, **figures, "published": protocol.published},
        answers,
        embedded,
    )

"""The two kinds of evaluation, from paths to figures."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol
from pointuq_edge.errors import PointUQError
from pointuq_edge.evaluation.embedded import Answers, EmbeddedSet
from pointuq_edge.evaluation.episodes import check_enough, confusions, run_episodes
from pointuq_edge.evaluation.incremental import choose_shots, protocol_scans, run_protocol
from pointuq_edge.runtime.bundle import Bundle
from pointuq_edge.runtime.decision import Decider
from pointuq_edge.runtime.embedder import Embedder
from pointuq_edge.runtime.gallery import base_entries


@dataclass(frozen=True)
class Options:
    protocol: str | None = None
    new_data: Path | None = None
    shots: int = 5
    episodes: int = 20
    seed: int | None = None  # under a protocol, None takes the official shots
    among: str = "enrolled"  # in episodes; "all" lets the base classes compete
    threshold: float | None = None
    use_size: bool | None = None
    gate: str = "calibrated"
    units: str = "m"


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    answers: Answers
    embedded: EmbeddedSet
    bundle: Bundle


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


def evaluate(data: Path, embedder: Embedder, options: Options) -> Evaluation:
    decider = Decider(embedder.bundle.head, options.threshold, options.use_size, options.gate)
    run = _episodes if options.protocol is None else _protocol
    figures, answers, embedded = run(data, embedder, decider, options)
    setting = {
        "model": embedder.bundle.fingerprint,
        "shots": options.shots,
        "gate": options.gate,
        "size": decider.use_size,
    }
    return Evaluation(setting | figures | {"confusions": confusions(answers)}, answers, embedded, embedder.bundle)


def _episodes(data: Path, embedder: Embedder, decider: Decider, options: Options) -> tuple[dict, Answers, EmbeddedSet]:
    if options.new_data is not None:
        raise PointUQError("--new-data belongs to a cross-dataset protocol. Name one with --protocol.")
    if options.among not in ("all", "enrolled"):
        raise PointUQError(f"among is {options.among!r}. Give all or enrolled.")
    scans, head, seed = load_scans(data, options.units), embedder.bundle.head, options.seed or 0
    check_enough(scans, options.shots)
    embedded, rivals = EmbeddedSet.of(scans, embedder), base_entries(head) if options.among == "all" else []
    figures, answers = run_episodes(embedded, options.shots, options.episodes, seed, rivals, head, decider)
    setting = {"episodes": options.episodes, "seed": seed, "among": options.among}
    return {"title": data.resolve().name, **setting, **figures}, answers, embedded


def _protocol(data: Path, embedder: Embedder, decider: Decider, options: Options) -> tuple[dict, Answers, EmbeddedSet]:
    head = embedder.bundle.head
    protocol, scans = protocol_scans(Protocol.load(str(options.protocol)), head, data, options.new_data, options.units)
    chosen = set(choose_shots(scans, options.shots, options.seed))
    embedded = EmbeddedSet.of(
        [scan for row, scan in enumerate(scans) if row in chosen or scan.split == "test"], embedder
    )
    shots = np.flatnonzero([scan.split != "test" for scan in embedded.scans])
    figures, answers = run_protocol(protocol, embedded, shots, head, decider)
    return (
        {"title": protocol.title, "seed": options.seed, **figures, "published": protocol.published},
        answers,
        embedded,
    )

"""Few-shot class-incremental protocols: enroll each stage's classes, then test on all classes so far."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol, of_classes
from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.errors import PointUQError
from pointuq_edge.evaluation.embedded import Answers, EmbeddedSet
from pointuq_edge.evaluation.metrics import calibration_error, harmonic, percent
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.knowledge import BaseKnowledge, plain_name
from pointuq_edge.runtime.scoring.prototypes import base_classes_of
from pointuq_edge.runtime.scoring.scorer import Scorer


def protocol_scans(
    protocol: Protocol, knowledge: BaseKnowledge, data: Path, new_data: Path | None, units: str
) -> tuple[Protocol, list[LabelledScan]]:
    """The protocol as far as the data allows, and its scans: all of the new classes', and the base classes' tests."""
    protocol = protocol.with_base_classes_among(knowledge.classes)
    if set(map(plain_name, knowledge.classes)) != set(map(plain_name, protocol.stages[0])):
        raise PointUQError(
            f"the model's base classes are not those of {protocol.title}. "
            "Make one with `pointuq-edge train DATA --protocol NAME`, and pass it as --model."
        )
    if protocol.cross_dataset != (new_data is not None):
        advice = "Name the second with --new-data." if protocol.cross_dataset else "Leave out --new-data."
        raise PointUQError(f"{protocol.title} uses {1 + protocol.cross_dataset} data sets. {advice}")
    first = load_scans(data, units)
    second = first if new_data is None else load_scans(new_data, units)
    present = {plain_name(scan.label) for scan in second}
    stages = [[name for name in stage if plain_name(name) in present] or stage for stage in protocol.stages[1:]]
    base, new = of_classes(first, knowledge.classes, data), of_classes(second, chain(*stages), new_data or data)
    if protocol.zero_shot:  # nothing trains on the new classes, so a data set with no split is all tests
        new = [replace(scan, split=scan.split or "test") for scan in new]
    if missing := sorted(set(protocol.new_classes) - set(chain(*stages))):
        warn("classes-missing", f"the data lacks {', '.join(missing)}, so figures do not compare with published ones")
        protocol = replace(protocol, title=f"{protocol.title}, without {', '.join(missing)}")
    if untested := sorted({scan.label for scan in base + new} - {s.label for s in base + new if s.split == "test"}):
        raise PointUQError(f"there are no test scans of {untested[0]!r}. Give each class a train and a test part.")
    scans = [scan for scan in base if scan.split == "test"]
    scans += [scan for scan in new if scan.split == "test" or not protocol.zero_shot]
    return replace(protocol, stages=[knowledge.classes, *stages]), scans


def choose_shots(scans: list[LabelledScan], shots: int, seed: int | None) -> list[int]:
    """Rows of each class's first training scans by name, which are ModelNet's official shots, or of random ones."""
    rng = np.random.default_rng(seed)
    chosen: list[int] = []
    members: dict[str, list[int]] = {}
    for row in sorted(range(len(scans)), key=lambda row: (scans[row].label, scans[row].name, scans[row].file)):
        if scans[row].split != "test":
            members.setdefault(scans[row].label, []).append(row)
    for label, rows in members.items():
        if len(rows) < shots:
            raise PointUQError(f"{label!r} has {len(rows)} training scans. Add more, or lower --shots from {shots}.")
        chosen += rows[:shots] if seed is None else rng.choice(rows, shots, replace=False).tolist()
    return chosen


def run_protocol(
    protocol: Protocol, embedded: EmbeddedSet, shots: np.ndarray, knowledge: BaseKnowledge, scorer: Scorer
) -> tuple[dict[str, Any], Answers]:
    """The figures, in percent, and the last stage's answers."""
    tests = np.flatnonzero([scan.split == "test" for scan in embedded.scans])
    models, seen, stages = base_classes_of(knowledge), [], []
    for classes in protocol.stages:
        seen += classes
        models += embedded.enroll(shots[np.isin(embedded.labels[shots], classes)], knowledge)
        answers = embedded.ask(tests[np.isin(embedded.labels[tests], seen)], models, scorer)
        stages.append({"classes": len(seen), "scans": len(answers.rows), **stage_figures(answers, knowledge.classes)})
    first, last = stages[0]["all"], stages[-1]["all"]
    delta = percent(abs(last - first) / first) if first else None
    return {
        "stages": stages,
        "delta": delta,
        "ece": percent(calibration_error(answers.confidence, answers.right)),
    }, answers


def stage_figures(answers: Answers, base_classes: list[str]) -> dict[str, Any]:
    is_base = np.isin(answers.truth, base_classes)
    figures = {"all": percent(answers.right), "base": percent(answers.right[is_base]), "new": None, "harmonic": None}
    if is_base.all():
        return figures
    base, new = answers.right[is_base].mean(), answers.right[~is_base].mean()
    return figures | {"new": percent(new), "harmonic": percent(harmonic(base, new))}

"""Chooses ModelNet40's enrolled bonus on the base classes alone: python -m benchmarks.modelnet_bonus

It rehearses the protocol on their training shapes. The smallest six play the new classes, as the protocol's own new
classes are the smallest, and a model is fine-tuned briefly on the rest. The bonus with the best accuracy wins.
"""

import json
from pathlib import Path

import numpy as np

from benchmarks.common import ROOT, record
from benchmarks.modelnet import MODELNET, SEEDS, Model
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol, of_classes
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.training.options import TrainOptions
from pointuq_edge.training.train import train

FOLDER = ROOT / "runs" / "modelnet40-rehearsal"
PRETEND_NEW, STEPS, BONUSES = 6, 400, np.arange(13) / 40


def write_rehearsal(data: Path, protocol: Path) -> None:
    """Of every five training shapes of a base class, two are for training and one is a query."""
    scans = of_classes(load_scans(MODELNET), Protocol.load("modelnet40").stages[0], MODELNET)
    training = [scan for scan in scans if scan.split == "train"]
    splits = np.resize(["train", "", "test", "train", ""], len(training))
    kept = [scan for scan, split in zip(training, splits, strict=True) if split]
    labels = [scan.label for scan in kept]
    np.savez(data, points=np.float16([scan.read() for scan in kept]), labels=labels, split=splits[splits != ""])
    by_size = sorted(set(labels), key=lambda name: (labels.count(name), name))
    protocol.write_text(json.dumps({"title": "Rehearsal", "stages": [by_size[PRETEND_NEW:], by_size[:PRETEND_NEW]]}))


def rehearsal() -> Model:
    data, protocol, checkpoint = FOLDER / "shapes.npz", FOLDER / "protocol.json", FOLDER / "checkpoint"
    if not checkpoint.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_rehearsal(data, protocol)
        options = TrainOptions(
            STEPS, learning_rate=0.003, fine_tune=True, keep_frame=True, use_size=False, protocol=str(protocol)
        )
        train(data, DEFAULT_CHECKPOINT, checkpoint, options)
    return Model(checkpoint, str(protocol), data)


def main() -> None:
    model, rows = rehearsal(), {}
    for bonus in BONUSES.tolist():
        runs = [model.last(model.changed(enrolled_bonus=bonus), seed=seed) for seed in SEEDS]
        rows[bonus] = {name: round(float(np.mean([run[name] for run in runs])), 2) for name in runs[0]}
    chosen = max(rows, key=lambda bonus: rows[bonus]["all"])
    record(
        "modelnet_bonus", {"pretend_new": model.protocol.new_classes, "chosen": chosen, "rows": rows}, model.checkpoint
    )


if __name__ == "__main__":
    main()

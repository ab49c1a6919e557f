"""The encoders side by side, on ModelNet 30/10: python -m benchmarks.backbones

The rivals are trained first, into runs/, unless they are there already. Each takes about 45 minutes of a slow core.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import ROOT, median_ms, pin_to_one_core, record
from benchmarks.modelnet import MODELNET
from benchmarks.zero_shot import BALANCED, CHECKPOINT, Task
from pointuq_edge.evaluation.evaluate import open_model
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.runtime.scoring.prototypes import base_classes_of
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.options import TrainOptions
from pointuq_edge.training.train import train
from pointuq_edge.training.zero_shot.options import Method

SHARED = TrainOptions(
    batch_size=32, keep_frame=True, use_size=False, protocol="zsl-modelnet", points=256, name_bonus=0.35
)
RIVALS = {
    "pointnet": replace(SHARED, backbone="pointnet", steps=3600),
    "pointnet-pointaugment": replace(SHARED, backbone="pointnet", steps=1400, point_augment=True),
    "dgcnn": replace(SHARED, backbone="dgcnn", steps=1800),
    "pointconv": replace(SHARED, backbone="pointconv", steps=2200),
}


def trained(name: str) -> Path:
    if not (out := ROOT / "runs" / f"seen30-{name}").exists():
        train(MODELNET, DEFAULT_CHECKPOINT, out, RIVALS[name])
    return out


def measure(folder: Path) -> dict:
    checkpoint, task = Checkpoint.load(folder), Task(folder)
    seen = np.flatnonzero(np.isin(task.tests.labels, task.knowledge.classes))
    clouds = [task.tests.scans[row].read() for row in seen[::8]]
    with open_model(folder, "cpu") as embedder:
        latency = median_ms(lambda cloud: embedder.embed([embedder.sample(cloud)]), clouds)
    return {
        "parameters": sum(parameter.numel() for parameter in checkpoint.model.parameters()),
        "steps": checkpoint.recipe["train"]["steps"],
        "seen_alone": percent(task.tests.ask(seen, base_classes_of(task.knowledge), Scorer(task.knowledge)).right),
        "inductive": task.run(Method()),
        "balanced": task.run(BALANCED),
        "median_ms": latency,
    }


def main() -> None:
    folders = {"patchnet": CHECKPOINT} | {name: trained(name) for name in RIVALS}
    pin_to_one_core()
    results = {name: measure(folder) for name, folder in folders.items()}
    record("backbones", results, CHECKPOINT)


if __name__ == "__main__":
    main()

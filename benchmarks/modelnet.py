"""ModelNet40's incremental protocol, and the paper's ablations: python -m benchmarks.modelnet"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, ROOT, record
from pointuq_edge.datasets.protocol import Protocol
from pointuq_edge.evaluation.embedded import EmbeddedSet
from pointuq_edge.evaluation.evaluate import open_model
from pointuq_edge.evaluation.incremental import choose_shots, protocol_scans, run_protocol
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.training.checkpoint import Checkpoint

MODELNET, CHECKPOINT = DATA / "cad" / "modelnet40.npz", ROOT / "benchmarks" / "models" / "modelnet40-base20"
SEEDS = range(5)


class Model:
    def __init__(self, checkpoint: Path, protocol: str = "modelnet40", data: Path = MODELNET) -> None:
        self.checkpoint = checkpoint
        with open_model(checkpoint, "cpu") as embedder:
            self.knowledge = embedder.bundle.knowledge
            self.protocol, scans = protocol_scans(Protocol.load(protocol), self.knowledge, data, None, "m")
            self.embedded = EmbeddedSet.of(scans, embedder)

    def run(
        self, knowledge: BaseKnowledge | None = None, gate: str = "calibrated", shots: int = 5, seed: int | None = None
    ) -> dict:
        knowledge, rows = knowledge or self.knowledge, np.array(choose_shots(list(self.embedded.scans), shots, seed))
        return run_protocol(self.protocol, self.embedded, rows, knowledge, Scorer(knowledge, gate=gate))[0]

    def last(self, *arguments, **options) -> dict[str, float]:
        figures = self.run(*arguments, **options)
        return {name: figures["stages"][-1][name] for name in ("all", "base", "new", "harmonic")} | {
            "ece": figures["ece"]
        }

    def changed(self, **settings: float) -> BaseKnowledge:
        return replace(self.knowledge, settings=replace(self.knowledge.settings, **settings))


def ablations(model: Model) -> dict:
    rows = {"full": model.last(), "no gate: geometry alone": model.last(model.changed(alpha_floor=1))}
    rows["no gate: α fixed at 0.5"] = model.last(model.changed(alpha_floor=0, gate_slope=0))
    for slope in (0.5, 2, 8):
        rows[f"our gate, λ = {slope}"] = model.last(model.changed(gate_slope=slope))
        rows[f"paper's gate, λ = {slope}"] = model.last(model.changed(paper_lambda=slope), "paper")
    # Without word vectors, all of a prototype's scans weigh the same.
    prototypes = {
        "mean": replace(model.changed(core_scans=10**6), vocabulary={}),
        "cluster": replace(model.knowledge, vocabulary={}),
        "semantic-weighted": model.knowledge,
    }
    for shots in (5, 20):
        rows |= {
            f"{name} prototypes, {shots} shots": model.last(knowledge, shots=shots)
            for name, knowledge in prototypes.items()
        }
    rows |= {f"shots: {shots}": model.last(shots=shots) for shots in (1, 2)}
    seeded = [model.last(seed=seed) for seed in SEEDS]
    for name, summary in {"mean": np.mean, "deviation": np.std}.items():
        rows[f"random shots, {name}"] = {k: round(float(summary([run[k] for run in seeded])), 1) for k in seeded[0]}
    return rows


def main() -> None:
    checkpoint, model = Checkpoint.load(CHECKPOINT), Model(CHECKPOINT)
    parameters = sum(parameter.numel() for parameter in checkpoint.model.parameters())
    record("modelnet", {"parameters": parameters, **model.run(), "ablations": ablations(model)}, CHECKPOINT)


if __name__ == "__main__":
    main()

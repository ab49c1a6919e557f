"""AAE against the fixed rules of the paper's ablation, on ModelNet40: python -m benchmarks.fusions

Each is trained first, into runs/, unless it is there already.
"""

from dataclasses import replace

from benchmarks.common import ROOT, record
from benchmarks.modelnet import CHECKPOINT, MODELNET, Model
from pointuq_edge.training.options import FUSIONS, TrainOptions
from pointuq_edge.training.train import train

OPTIONS = TrainOptions(steps=600, use_size=False, protocol="modelnet40", enrolled_bonus=0.175)


def with_fusion(fusion: str) -> Model:
    """On the committed encoder, frozen, as the paper trains AAE."""
    out = ROOT / "runs" / f"modelnet40-{fusion}"
    if not out.exists():
        train(MODELNET, CHECKPOINT, out, replace(OPTIONS, fusion=fusion))
    return Model(out)


def main() -> None:
    rows = {}
    for fusion in FUSIONS:
        rival = with_fusion(fusion)
        rows[fusion] = rival.last()
        rows[f"{fusion}, paper's gate"] = rival.last(gate="paper")
        rows[f"{fusion}, no gate"] = rival.last(rival.changed(alpha_floor=1))
    record("fusions", rows, CHECKPOINT)


if __name__ == "__main__":
    main()

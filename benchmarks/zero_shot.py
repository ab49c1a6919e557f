"""Classes from their names, on ModelNet 30/10, McGill and real scans: python -m benchmarks.zero_shot"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, ROOT, load_objects, record
from benchmarks.episodes import embed, mean_per_class
from benchmarks.modelnet import MODELNET
from benchmarks.real_scans import simulated_base_shapes
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol, of_classes
from pointuq_edge.evaluation.embedded import EmbeddedSet
from pointuq_edge.evaluation.evaluate import open_model
from pointuq_edge.evaluation.incremental import choose_shots, protocol_scans
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.evaluation.zero_shot import run_zero_shot
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.model.knowledge import plain_name
from pointuq_edge.runtime.scoring.prototypes import base_classes_of, named_class
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.training.options import DEFAULT_TEXT_ENCODER
from pointuq_edge.training.zero_shot.options import LOSSES, PAPER_LOSSES, Method
from pointuq_edge.training.zero_shot.words import load_words

CHECKPOINT, SEEDS = ROOT / "benchmarks" / "models" / "modelnet40-seen30", range(5)
BALANCED = Method(losses=("balanced",))
METHODS = {
    "s2f": Method(),
    "f2s": Method("f2s"),
    "s2f, mlp": Method(projection="mlp"),
    **{loss: Method(losses=(loss,)) for loss in LOSSES},
    "the paper's three": Method(losses=PAPER_LOSSES),
    "the paper's three, mlp": Method(projection="mlp", losses=PAPER_LOSSES),
}
TEXTS = {
    "bare names": DEFAULT_TEXT_ENCODER,
    "word2vec": str(DATA / "words" / "w2v.npz"),
    "glove": str(DATA / "words" / "glove.npz"),
}
STRANGERS = ("stool", "teapot", "drill", "shoe", "apple")


def over_seeds(runs: Sequence[dict[str, float]]) -> dict[str, str]:
    columns = {name: [run[name] for run in runs] for name in runs[0]}
    return {name: f"{np.mean(values):.1f} ± {np.std(values):.1f}" for name, values in columns.items()}


class Task:
    """A protocol's test scans, embedded once."""

    def __init__(self, checkpoint: Path, protocol: str = "zsl-modelnet", new_data: Path | None = None) -> None:
        with open_model(checkpoint, "cpu") as embedder:
            self.knowledge = embedder.bundle.knowledge
            chosen, scans = protocol_scans(Protocol.load(protocol), self.knowledge, MODELNET, new_data, "m")
            self.unseen, self.tests = chosen.new_classes, EmbeddedSet.of(scans, embedder)

    def run(self, method: Method, text: str | None = None) -> dict[str, str]:
        """With no `text`, the text encoder reads each name with its description."""
        words = load_words(text or DEFAULT_TEXT_ENCODER, self.knowledge.classes + self.unseen, describe=text is None)
        return over_seeds(
            [run_zero_shot(self.tests, self.unseen, self.knowledge, words, method, seed)[0] for seed in SEEDS]
        )


def from_scans(task: Task) -> dict[str, dict]:
    """The same unseen classes, enrolled from a few random training scans."""
    pool, results = of_classes(load_scans(MODELNET, "m"), task.unseen, MODELNET), {}
    queries = np.flatnonzero(np.isin(task.tests.labels, task.unseen))
    with open_model(CHECKPOINT, "cpu") as embedder:
        for shots in (1, 5):
            drawn = [EmbeddedSet.of([pool[row] for row in choose_shots(pool, shots, s)], embedder) for s in SEEDS]
            entries = [scans.enroll(np.arange(len(scans.labels)), task.knowledge) for scans in drawn]
            runs = [{"zsl": percent(task.tests.ask(queries, each, Scorer(task.knowledge)).right)} for each in entries]
            results[f"shots: {shots}"] = over_seeds(runs)
    return results


def default_model() -> dict[str, dict]:
    """The kitchen's classes by name and by scans, and what five names of absent things cost the base classes."""
    with open_model(DEFAULT_BUNDLE, "cpu") as embedder:
        knowledge, simulated = embedder.bundle.knowledge, simulated_base_shapes(embedder)
        scans = embed(*load_objects("kitchen.npz", "labels"), embedder)
    names, rows, scorer = np.unique(scans.labels).tolist(), np.arange(len(scans.labels)), Scorer(knowledge)

    def by_name(classes: Sequence[str]) -> list:
        return [named_class(name, knowledge.vocabulary[plain_name(name)], False, knowledge) for name in classes]

    def accuracy(entries: list, queries: np.ndarray = rows) -> float:
        answers = scans.ask(queries, entries, scorer)
        return mean_per_class(answers.truth, answers.top)

    kitchen = {"classes": len(names), "names": percent(accuracy(by_name(names)))}
    for shots in (1, 5):
        draws = [np.array(choose_shots(list(scans.scans), shots, seed)) for seed in SEEDS]
        kitchen[f"shots: {shots}"] = percent(
            [accuracy(scans.enroll(d, knowledge), np.setdiff1d(rows, d)) for d in draws]
        )
    everything, base = np.arange(len(simulated.labels)), base_classes_of(knowledge)
    candidate_sets = {"before": base, "after": base + by_name(STRANGERS)}
    kept = {when: percent(simulated.ask(everything, entries, scorer).right) for when, entries in candidate_sets.items()}
    return {"kitchen": kitchen, "base_accuracy": kept}


def main() -> None:
    modelnet, mcgill = Task(CHECKPOINT), Task(CHECKPOINT, "zsl-mcgill", DATA / "cad" / "mcgill.npz")
    both = {"s2f": Method(), "balanced": BALANCED}
    rows = {name: modelnet.run(method) for name, method in METHODS.items()}
    rows |= {f"{name}, {text}": modelnet.run(both[name], TEXTS[text]) for name in both for text in TEXTS}
    results = {
        "modelnet": rows | from_scans(modelnet),
        "mcgill": {name: mcgill.run(method) for name, method in both.items()},
        "default_model": default_model(),
    }
    record("zero_shot", results, CHECKPOINT)


if __name__ == "__main__":
    main()

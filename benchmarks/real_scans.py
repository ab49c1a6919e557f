"""Five-shot accuracy and unknowns on real scans, beside PCL's descriptors: python -m benchmarks.real_scans"""

import logging
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import load_objects, record
from benchmarks.episodes import embed, embed_task, load_tasks, mean_per_class, run_task
from benchmarks.peers import pcl_descriptors
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.embedded import EmbeddedSet
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.export.exporter import export_bundle
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.prototypes import base_classes_of
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.scanner import Scanner

TUNING_TASKS = ("kitchen", "new_viewpoint")
# The base class that each real label is a kind of.
KINDS = {
    **dict.fromkeys(("box", "book", "cereal_box", "milk_carton"), "box"),
    **dict.fromkeys(("can", "chips_can", "food_can", "cookie_tin"), "can"),
    **{"bottle": "bottle", "bowl": "bowl", "cup": "cup", "mug": "mug", "pot": "pan"},
}


def with_mean(by_task: dict[str, dict]) -> dict:
    return by_task | {"mean": round(float(np.mean([figures["accuracy"] for figures in by_task.values()])), 1)}


def peer(kind: str, tasks: dict[str, dict]) -> dict[str, dict]:
    """The nearest scan by χ². With size, its weight is the best on the tasks that our own settings were chosen on."""
    gaps = {}
    for file in {task["file"] for task in tasks.values()}:
        scans, _ = load_objects(file, "labels")
        histograms = np.nan_to_num(pcl_descriptors(kind, scans)[1])
        histograms /= histograms.sum(axis=1, keepdims=True) + 1e-12
        sizes = np.array([Preprocessing().sample(scan).size for scan in scans])
        shape = [(np.square(histograms - row) / (histograms + row + 1e-12)).sum(axis=1) for row in histograms]
        gaps[file] = np.array(shape), np.linalg.norm(sizes[:, None] - sizes, axis=2)

    def accuracy(task: dict, size_weight: float) -> float:
        (shape, size), (_, labels) = gaps[task["file"]], load_objects(task["file"], task["label"])
        distances, shares = shape + size_weight * size, []
        for support in map(np.array, task["support"]):
            queries = np.setdiff1d(task["query"], support)
            shares.append(mean_per_class(labels[queries], labels[support[distances[queries][:, support].argmin(1)]]))
        return percent(shares)

    best = max(np.geomspace(0.01, 10, 13), key=lambda w: sum(accuracy(tasks[name], w) for name in TUNING_TASKS))
    return {
        label: with_mean({name: {"accuracy": accuracy(task, weight)} for name, task in tasks.items()})
        for label, weight in ((kind, 0), (f"{kind}_with_size", best))
    }


def simulated_base_shapes(embedder: Embedder) -> EmbeddedSet:
    rng, names = np.random.default_rng(99), list(EVERYDAY_SHAPES) * 50
    return embed([Scanner(EVERYDAY_SHAPES[name](rng)).random_scan(rng) for name in names], names, embedder)


def base_accuracy(task: dict, scans: EmbeddedSet, simulated: EmbeddedSet, knowledge: BaseKnowledge) -> dict[str, float]:
    """On simulated shapes of the kinds that the task does not enroll, before and after it is enrolled."""
    enrolled_kinds = [KINDS.get(label, "") for label in load_objects(task["file"], "labels")[1]]
    rows, base = np.flatnonzero(~np.isin(simulated.labels, enrolled_kinds)), base_classes_of(knowledge)
    candidate_sets = [base + scans.enroll(np.array(support), knowledge) for support in task["support"]]
    return {
        "base_before": percent(simulated.ask(rows, base, Scorer(knowledge)).right),
        "base_after": percent([simulated.ask(rows, entries, Scorer(knowledge)).right for entries in candidate_sets]),
    }


def named_untaught(embedder: Embedder) -> dict[str, dict]:
    """With nothing enrolled. An unknown counts as wrong."""
    clouds, labels = zip(*(load_objects(file, "labels") for file in ("kitchen.npz", "clutter.npz")), strict=True)
    scans, knowledge = (
        embed([*clouds[0], *clouds[1]], [KINDS[x] for x in np.concatenate(labels)], embedder),
        embedder.bundle.knowledge,
    )
    answers = scans.ask(np.arange(len(scans.labels)), base_classes_of(knowledge), Scorer(knowledge))
    named = answers.right & (answers.novelty <= knowledge.settings.threshold)
    rows = {kind: answers.truth == kind for kind in ("bowl", "bottle", "can", "box")}
    return {kind: {"scans": int(own.sum()), "named": percent(named[own])} for kind, own in rows.items()}


def on_the_robot(task: dict, instance: bool | None) -> dict[str, float]:
    """Fitting is slow, so this takes every second episode, and asks each about another quarter of the queries."""
    (scans, labels), shares = load_objects(task["file"], task["label"]), []
    for episode, support in enumerate(map(np.array, task["support"][::2])):
        queries, names = np.setdiff1d(task["query"], support)[episode % 4 :: 4], labels.astype(str)
        with Recognizer(store=":memory:") as robot:
            taught = {name: [scans[row] for row in support[names[support] == name]] for name in set(names[support])}
            robot.enroll_many(taught, instance=instance, scene=False)
            answers = robot.classify_many([scans[row] for row in queries], "enrolled")
        shares.append(mean_per_class(names[queries], np.array([each.ranking[0][0] for each in answers])))
    return {"accuracy": percent(shares)}


def at_precision(target: str, tasks: dict[str, dict]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        exported = export_bundle(DEFAULT_CHECKPOINT, Path(folder) / target, target)
        embedder = Embedder(Bundle.load(Path(folder) / target), "cpu", 1)
    knowledge = embedder.bundle.knowledge
    figures = {
        name: run_task(task, embed_task(task, embedder), knowledge, Scorer(knowledge)) for name, task in tasks.items()
    }
    return with_mean(figures) | {"export": exported._asdict()}


def main() -> None:
    logging.disable()
    tasks, embedder = load_tasks(), Embedder(Bundle.load(DEFAULT_BUNDLE), "cpu", 1)
    knowledge, simulated = embedder.bundle.knowledge, simulated_base_shapes(embedder)
    embedded = {name: embed_task(task, embedder) for name, task in tasks.items()}
    settings = {
        "default": (Scorer(knowledge), []),
        "size_off": (Scorer(knowledge, use_size=False), []),
        "base_competing": (Scorer(knowledge), base_classes_of(knowledge)),
        "paper_gate": (Scorer(knowledge, gate="paper"), []),
        "paper_gate_base_competing": (Scorer(knowledge, gate="paper"), base_classes_of(knowledge)),
    }
    results = {
        setting: with_mean({name: run_task(task, embedded[name], knowledge, *how) for name, task in tasks.items()})
        for setting, how in settings.items()
    }
    for name, task in tasks.items():
        results["base_competing"][name] |= base_accuracy(task, embedded[name], simulated, knowledge)
    for way, instance in {"robot_no_option": None, "robot_kinds": False}.items():
        results[way] = with_mean({name: on_the_robot(task, instance) for name, task in tasks.items()})
    results |= {target: at_precision(target, tasks) for target in ("cpu-int8", "jetson-orin", "jetson-orin-int8")}
    record("real_scans", results | peer("esf", tasks) | peer("vfh", tasks) | {"untaught": named_untaught(embedder)})


if __name__ == "__main__":
    main()

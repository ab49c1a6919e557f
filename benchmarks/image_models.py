"""What a large image model adds: python -m benchmarks.image_models [PART...]

Bundles and embeddings are kept in the user's cache folder. The first run takes about 25 minutes of one core, and
later ones a minute or two for each part.
"""

import hashlib
import json
import logging
import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks import look_alikes as household
from benchmarks.common import DATA, ROOT, median_ms, record
from benchmarks.dinov2_anchor import DINOV2, anchor_scores
from benchmarks.episodes import mean_per_class
from benchmarks.picture_cache import CACHE, remembering
from pointuq_edge import Recognizer
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol
from pointuq_edge.evaluation.embedded import EmbeddedSet
from pointuq_edge.evaluation.evaluate import Options, evaluate, open_model
from pointuq_edge.evaluation.incremental import choose_shots, protocol_scans
from pointuq_edge.evaluation.metrics import harmonic, percent
from pointuq_edge.evaluation.zero_shot import by_picture, named_classes
from pointuq_edge.runtime.consulting import doubt_of
from pointuq_edge.runtime.maths import entropy, sigmoid
from pointuq_edge.runtime.model.folder import CHECKSUMS, DEFAULT_BUNDLE, DEFAULT_CHECKPOINT
from pointuq_edge.runtime.model.image_knowledge import PHOTO, with_image_rows
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import base_classes_of
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.training.towers import FAMILIES
from pointuq_edge.training.zero_shot.naming import Unlabelled, with_names
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.words import words_of_model

SIGLIP, MODELNET = "google/siglip-base-patch16-224", DATA / "cad" / "modelnet40.npz"
BASE20, SEEN30 = (ROOT / "benchmarks" / "models" / f"modelnet40-{name}" for name in ("base20", "seen30"))
RESULTS, PLOT = ROOT / "benchmarks" / "results" / "image_models.json", ROOT / "docs" / "consulting.svg"
SHARES = np.linspace(0, 1, 21)
SHOTS, SEEN_TESTS = 10, 4  # for each class, in the ablations
load_household = cache(household.load_household)
_embed_afresh = ImageModel.embed


def bundle(checkpoint: Path, image_model: str, target: str = "cpu") -> Path:
    """Exported again only when the checkpoint or the image models' settings have changed."""
    recipe = (checkpoint / CHECKSUMS).read_text(), image_model, target, FAMILIES
    if not (folder := CACHE / hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]).exists():
        from pointuq_edge.export.exporter import export_bundle

        export_bundle(checkpoint, folder, target, image_model=image_model)
    return folder


def _embed_once(model: ImageModel, shown: list[np.ndarray]) -> np.ndarray:
    return remembering(f"{model.knowledge.model} {model.exported.precision}", partial(_embed_afresh, model))(shown)


def look_alike_episodes(model: Path) -> dict:
    """Each scan's answer is the same whether or not others are consulted, so two passes give every share."""
    data, gate, curves = load_household(), [], []
    queries, truth = [data.objects[key] for key in data.tests], np.array([data.names[key] for key in data.tests])
    objects = [each.observation for each in queries]
    for episode in data.episodes:
        with Recognizer(model, ":memory:") as robot:
            shots = {name: [data.objects[key] for key in keys] for name, keys in data.taught(episode).items()}
            robot.enroll_many(shots, instance=True)
            answers, pipeline = robot.classify_many(queries, "enrolled"), robot.pipeline
            candidates, cues = pipeline.gallery.candidates("enrolled"), pipeline.describe(objects)
            photos = with_image_rows(cues, np.array([pipeline.image_model.row(seen, [PHOTO]) for seen in objects]))
            quick, slow = (pipeline.scorer.score(each, candidates) for each in (cues, photos))
        never, always = (np.array(candidates.names)[each.logits.argmax(axis=1)] for each in (quick, slow))
        places = np.argsort(np.argsort(-doubt_of(quick, candidates, pipeline.scorer.settings.consulting))) / len(truth)
        curves.append([mean_per_class(truth, np.where(places < share, always, never)) for share in SHARES])
        top = np.array([answer.ranking[0][0] for answer in answers])
        gate.append((mean_per_class(truth, top), np.mean([answer.consulted for answer in answers])))
    curve, (accuracy, consulted) = [percent(each) for each in np.transpose(curves)], map(percent, np.transpose(gate))
    return {"never": curve[0], "in_doubt": accuracy, "consulted": consulted, "always": curve[-1], "by_share": curve}


def look_alikes() -> dict:
    data, model = load_household(), bundle(DEFAULT_CHECKPOINT, DINOV2)
    figures, truth = look_alike_episodes(model), np.array([data.names[key] for key in data.tests])
    anchor = [
        mean_per_class(truth, np.array(list(taught))[anchor_scores("household", taught, data.tests).argmax(axis=1)])
        for taught in map(data.taught, data.episodes)
    ]
    _plot(figures, percent(anchor))
    return figures | {"dinov2_alone": percent(anchor)}


def strangers_and_kinds() -> dict:
    data, model = load_household(), bundle(DEFAULT_CHECKPOINT, DINOV2)
    return {
        consult: {
            **household.strangers(data, model=model, consult=consult)["enrolled"],
            "kinds": household.kinds_from_one_member(data, model=model, consult=consult)["top"],
        }
        for consult in ("in_doubt", "always")
    }


def kinds_by_name() -> dict:
    data, figures = load_household(), {}
    queries, truth = (
        [data.objects[key] for key in data.tests],
        np.array([data.kinds[data.names[k]] for k in data.tests]),
    )
    for title, model in (("small model", DEFAULT_BUNDLE), ("siglip", bundle(DEFAULT_CHECKPOINT, SIGLIP))):
        with Recognizer(model, ":memory:") as robot:
            for kind in sorted(set(data.kinds.values())):
                robot.enroll_name(kind)
            asked = {among: robot.classify_many(queries, among) for among in ("enrolled", "all")}
        figures[title] = {
            "top": percent(mean_per_class(truth, np.array([each.ranking[0][0] for each in asked["enrolled"]]))),
            **{
                f"label among {among}": percent(mean_per_class(truth, np.array([each.label or "" for each in answers])))
                for among, answers in asked.items()
            },
        }
    return {"kinds": len(set(data.kinds.values())), **figures}


def modelnet() -> dict:
    results = {}
    for consult in ("never", "in_doubt"):
        figures = evaluate(MODELNET, bundle(BASE20, DINOV2), "cpu", Options("modelnet40", consult=consult)).figures
        results[consult] = figures["stages"][-1] | {name: figures[name] for name in ("consulted", "ece")}
    return results


def unseen_classes() -> dict:
    """Only the ten unseen classes compete. As in the paper, the unlabelled scans are their test scans."""
    with open_model(bundle(SEEN30, SIGLIP), "cpu") as embedder:
        knowledge = embedder.bundle.knowledge
        protocol, scans = protocol_scans(Protocol.load("zsl-modelnet"), knowledge, MODELNET, None, "m")
        unseen = protocol.new_classes
        tests = EmbeddedSet.of([scan for scan in scans if scan.label in unseen], embedder)
    rows, words = np.arange(len(tests.labels)), words_of_model(knowledge, None, knowledge.classes + unseen, False)
    pool = Unlabelled(unseen, tests.cues.descriptors, False, by_picture(tests, rows, words, unseen))
    adapted = with_names(knowledge, words, Method(losses=("balanced",)), 0, pool)
    return {
        f"{how}, {consult}": percent(asked.ask(rows, named_classes(unseen, head), Scorer(head)).right)
        for how, head in (("by name", knowledge), ("with adapt", adapted))
        for consult, asked in (("never", replace(tests, image_model=None)), ("in_doubt", tests))
    }


def ablations() -> dict:
    """Point-UQ's parts with a real text tower. The unseen classes get ten shots, and compete with the thirty seen."""
    scans, new = load_scans(MODELNET, "m"), Protocol.load("zsl-modelnet").new_classes
    of_new, place = [scan for scan in scans if scan.label in new], defaultdict(count)
    asked = [s for s in scans if s.split == "test" and (s.label in new or next(place[s.label]) < SEEN_TESTS)]
    with open_model(bundle(SEEN30, SIGLIP), "cpu") as embedder:
        head = embedder.bundle.knowledge
        shots = EmbeddedSet.of([of_new[row] for row in sorted(choose_shots(of_new, SHOTS, None))], embedder)
        tests = EmbeddedSet.of(asked, embedder, "always")
    cues, is_new = tests.all_cues(np.arange(len(asked))), np.isin(tests.labels, new)

    def classes(knowledge: BaseKnowledge) -> Candidates:
        return Candidates(base_classes_of(knowledge) + shots.enroll(np.arange(len(shots.labels)), knowledge))

    def figures(scores: np.ndarray) -> dict[str, float]:
        right = np.array(candidates.names)[scores.argmax(axis=1)] == tests.labels
        on_base, on_new = right[~is_new].mean(), right[is_new].mean()
        return {"base": percent(on_base), "new": percent(on_new), "harmonic": percent(harmonic(on_base, on_new))}

    def ours(temperature: float = 1.0, **settings: float) -> dict[str, float]:
        image = replace(head.image, weights=replace(head.image.weights, semantic_temperature=temperature))
        knowledge = replace(head, settings=replace(head.settings, **settings), image=image)
        return figures(Scorer(knowledge).score(cues, classes(knowledge)).logits)

    candidates, doubt = classes(head), entropy(head.class_probabilities(cues.features))[:, None]
    words = words_of_model(head, None, candidates.names, False).of(candidates.names)
    semantic = head.image.weights.meaning * head.image.likeness(cues, words)
    rows = {
        "ours": ours(),
        "mean prototypes": ours(np.inf, core_scans=SHOTS),
        "cluster prototypes": ours(np.inf),
        "semantic weights at SigLIP's own temperature": ours(0.01),
        "no gate": ours(alpha_floor=1),
    }
    for space, field in (("AAE's features", "features"), ("the descriptor", "descriptors")):
        geometric = getattr(cues, field) @ getattr(candidates.prototypes, field).T
        for gate, alpha in (("σ(2H)", sigmoid(2 * doubt)), ("0.5", 0.5), ("0.75", 0.75), ("1", 1)):
            rows[f"the paper's formula on {space}, α = {gate}"] = figures(alpha * geometric + (1 - alpha) * semantic)
    return rows


def bundles() -> dict:
    """Each one's size, and what a consultation on a photo takes beside the small model's answer, on one thread."""
    data, results = load_household(), {}
    objects = [data.objects[key].observation for key in data.tests[::25]]
    for name in (DINOV2, SIGLIP):
        for target in ("cpu", "cpu-int8"):
            with Recognizer(folder := bundle(DEFAULT_CHECKPOINT, name, target), ":memory:", "cpu") as robot:
                model = robot.pipeline.image_model
                model.embed = partial(_embed_afresh, model)
                results[f"{name}, {target}"] = {
                    "megabytes": round(sum(file.stat().st_size for file in folder.iterdir()) / 1e6),
                    "small_model_ms": median_ms(robot.classify, objects),
                    "consulting_ms": median_ms(partial(model.row, cues=[PHOTO]), objects),
                }
    return results


def _plot(figures: dict, anchor: float) -> None:
    import matplotlib.pyplot as plot

    plot.rcParams.update({"svg.hashsalt": "", "svg.fonttype": "none"})
    figure, axes = plot.subplots(figsize=(6, 3.6), layout="constrained")
    axes.plot(100 * SHARES, figures["by_share"], label="the most doubtful first")
    axes.plot([0, 100], [figures["never"], figures["always"]], "--", label="a random choice, on average")
    axes.plot(figures["consulted"], figures["in_doubt"], "ko", label='consult="in_doubt"')
    axes.axhline(anchor, color="grey", linestyle=":", label="DINOv2 alone, on every scan")
    axes.set(xlabel="scans on which DINOv2 is consulted, %", ylabel="look-alikes named right, %", xlim=(0, 100))
    axes.legend(frameon=False)
    figure.savefig(PLOT, metadata={"Date": None})


PARTS = [
    look_alikes,
    strangers_and_kinds,
    kinds_by_name,
    modelnet,
    unseen_classes,
    ablations,
    bundles,
]


def main(chosen: list[str]) -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    ImageModel.embed = _embed_once
    parts = {part.__name__: part for part in PARTS}
    if strange := set(chosen) - parts.keys():
        sys.exit(f"there is no part {strange.pop()!r}. Give any of {', '.join(parts)}.")
    results = json.loads(RESULTS.read_text("utf-8")) if chosen and RESULTS.exists() else {}
    results.pop("measured_on", None)
    record("image_models", results | {name: parts[name]() for name in chosen or parts})


if __name__ == "__main__":
    main(sys.argv[1:])

"""Look-alike objects, strangers and changing light, through the public interface: python -m benchmarks.look_alikes"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from benchmarks.common import DATA, record
from benchmarks.dinov2_anchor import anchor_scores
from benchmarks.episodes import mean_per_class
from benchmarks.frames import load_frame, notes
from pointuq_edge import Cloud, Detection, Recognizer
from pointuq_edge.evaluation.metrics import calibration_error, percent
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import enrolled_class
from pointuq_edge.runtime.scoring.scorer import Scorer

FEWEST_POINTS, GROWTH = 50, 3
Key = tuple[str, int]  # a frame, and the number of a mask in it


class Household(NamedTuple):
    objects: dict[Key, Detection]  # cut along the true masks
    grown: dict[Key, Detection]  # the same, from masks grown by three pixels
    tests: list[Key]
    names: dict[Key, str]
    kinds: dict[str, str]
    episodes: list[dict]

    def taught(self, episode: dict) -> dict[str, list[Key]]:
        return {
            name: [key for key in map(tuple, keys) if key in self.objects] for name, keys in episode["teach"].items()
        }


def load_household() -> Household:
    described, split = notes("household", "objects"), notes("household", "episodes")
    about = {(frame, int(number)): each for frame, masks in described.items() for number, each in masks.items()}
    objects, grown = {}, {}
    with Recognizer(store=":memory:") as robot:
        for name in described:
            frame = load_frame("household", name)
            numbers = range(1, frame.mask.max() + 1)
            wider = np.array([binary_dilation(frame.mask == n, np.ones((3, 3)), GROWTH) for n in numbers])
            for found, masks in ((objects, frame.mask), (grown, wider)):
                found |= {(name, each.mask_id): each for each in robot.detect(frame.cloud(), masks=masks)}
    enrolled = split["episodes"][0]["teach"]
    tests = [
        key
        for key, each in about.items()
        if key[0] in split["test"] and each["points"] >= FEWEST_POINTS and each["name"] in enrolled
    ]
    names, kinds = {key: each["name"] for key, each in about.items()}, {x["name"]: x["kind"] for x in about.values()}
    return Household(objects, grown, tests, names, kinds, split["episodes"])


def accuracies(
    classes: Mapping[str, Iterable], asked: Mapping[str, Sequence], truth: Sequence[str], **options: bool
) -> dict[str, float]:
    """For each set of queries, and for the first with no fit. Joining is slow, so the classes are enrolled once."""

    def accuracy(robot: Recognizer, queries: Sequence) -> float:
        top = [answer.ranking[0][0] for answer in robot.classify_many(queries, "enrolled")]
        return mean_per_class(np.array(truth), np.array(top))

    with TemporaryDirectory() as folder, Recognizer(store=Path(folder) / "store.db", **options) as robot:
        robot.enroll_many(classes, instance=True, scene=False)
        with Recognizer(store=robot.store_file, fit=False, **options) as unfitted:
            no_fit = accuracy(unfitted, next(iter(asked.values())))
        return {name: accuracy(robot, queries) for name, queries in asked.items()} | {"no_fit": no_fit}


def mean_of(runs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: percent([run[name] for run in runs]) for name in runs[0]}


def look_alikes(data: Household, **options: bool) -> dict[str, float]:
    cuts = {"true_masks": data.objects, "asked_with_grown_masks": data.grown}
    asked = {name: [cut[key] for key in data.tests] for name, cut in cuts.items()}
    draws = ({name: [data.objects[k] for k in keys] for name, keys in data.taught(e).items()} for e in data.episodes)
    return mean_of(
        [accuracies(classes, asked, [data.names[key] for key in data.tests], **options) for classes in draws]
    )


def dinov2(data: Household) -> float:
    truth, shares = np.array([data.names[key] for key in data.tests]), []
    for taught in map(data.taught, data.episodes):
        top = np.array(list(taught))[anchor_scores("household", taught, data.tests).argmax(axis=1)]
        shares.append(mean_per_class(truth, top))
    return percent(shares)


def strangers(data: Household, **options: bool) -> dict[str, dict]:
    """With base classes competing, a stranger may rightly be a "can". That counts under `named`, and not `taught`."""
    truth, answers = np.array([data.names[key] for key in data.tests]), defaultdict(list)
    for episode in data.episodes:
        with Recognizer(store=":memory:", **options) as robot:
            taught = data.taught(episode)
            robot.enroll_many(
                {name: [data.objects[k] for k in taught[name]] for name in episode["known"]}, instance=True
            )
            for among in ("enrolled", "all"):
                for name, answer in zip(
                    truth, robot.classify_many([data.objects[k] for k in data.tests], among), strict=True
                ):
                    answers[among].append((name, answer, episode["known"]))
    figures = {}
    for among, rows in answers.items():
        others = [(answer, known) for name, answer, known in rows if name not in known]
        named = [(name, answer) for name, answer, known in rows if answer.ranking[0][0] in known]
        confidence = np.array([a.ranking[0][1] for _, a in named])
        right = np.array([answer.ranking[0][0] == name for name, answer in named])
        figures[among] = {
            "known_named_right": percent([answer.label == name for name, answer, known in rows if name in known]),
            "strangers_named": percent([answer.label is not None for answer, _ in others]),
            "strangers_given_a_taught_name": percent([answer.label in known for answer, known in others]),
            "calibration_error": percent(calibration_error(confidence, right)),
            "right_at_confidence_0.9_or_more": percent(right[confidence >= 0.9]) if confidence.max() >= 0.9 else None,
        }
    return figures


def kinds_from_one_member(data: Household, **options: bool) -> dict[str, float]:
    """Every kind is taught from one of its objects, in turn, and asked about the others."""
    members, by_top, by_label = defaultdict(list), [], []
    for name in data.episodes[0]["teach"]:
        members[data.kinds[name]].append(name)
    for turn, episode in enumerate(data.episodes):
        chosen, taught = {kind: own[turn % len(own)] for kind, own in members.items()}, data.taught(episode)
        asked = [key for key in data.tests if data.names[key] not in chosen.values()]
        with Recognizer(store=":memory:", **options) as robot:
            robot.enroll_many(
                {kind: [data.objects[key] for key in taught[name]] for kind, name in chosen.items()}, instance=False
            )
            answers = robot.classify_many([data.objects[key] for key in asked], "enrolled")
        truth = np.array([data.kinds[data.names[key]] for key in asked])
        by_top.append(mean_per_class(truth, np.array([answer.ranking[0][0] for answer in answers])))
        by_label.append(mean_per_class(truth, np.array([answer.label or "" for answer in answers])))
    return {"top": percent(by_top), "label": percent(by_label)}


def ablations(data: Household) -> dict[str, float]:
    knowledge, keys = Bundle.load(DEFAULT_BUNDLE).knowledge, list(data.objects)
    with Recognizer(store=":memory:") as robot:
        cues = robot.pipeline.describe([data.objects[key].observation for key in keys])
    shapeless = replace(cues, descriptors=np.zeros_like(cues.descriptors))
    ungated = replace(knowledge, settings=replace(knowledge.settings, alpha_floor=1))
    half_gated = replace(knowledge, settings=replace(knowledge.settings, alpha_floor=0, gate_slope=0))

    def without(cue: str) -> dict[str, np.ndarray]:
        return {name: vectors for name, vectors in cues.appearance.items() if name != cue}

    rows = {
        "all cues": (cues, Scorer(knowledge)),
        "shape and size alone": (replace(cues, appearance={}), Scorer(knowledge)),
        "without colour": (replace(cues, appearance=without("colour")), Scorer(knowledge)),
        "without outline": (replace(cues, appearance=without("outline")), Scorer(knowledge)),
        "without breadth": (replace(cues, appearance=without("breadth")), Scorer(knowledge)),
        "without size": (cues, Scorer(knowledge, use_size=False)),
        "without shape": (shapeless, Scorer(ungated)),
        "colour and outline alone": (shapeless, Scorer(ungated, use_size=False)),
        "no gate: α = 1": (cues, Scorer(ungated)),
        "no gate: α = 0.5": (cues, Scorer(half_gated)),
        "the paper's gate": (cues, Scorer(knowledge, gate="paper")),
    }
    row_of, truth = {key: row for row, key in enumerate(keys)}, np.array([data.names[key] for key in data.tests])

    def score(seen, scorer: Scorer, episode: dict) -> float:
        shots = {name: seen[np.array([row_of[key] for key in own])] for name, own in data.taught(episode).items()}
        candidates = Candidates([enrolled_class(name, own, knowledge, True) for name, own in shots.items()])
        logits = scorer.score(seen[np.array([row_of[key] for key in data.tests])], candidates).logits
        return mean_per_class(truth, np.array(candidates.names)[logits.argmax(axis=1)])

    return {name: percent([score(*how, episode) for episode in data.episodes]) for name, how in rows.items()}


def groceries() -> dict[str, dict]:
    with np.load(DATA / "objects" / "groceries.npz") as arrays:
        points, colours = (np.split(arrays[name], arrays["offsets"][1:-1]) for name in ("points", "rgb"))
        labels, angles = arrays["labels"], arrays["angle"]
    rng, scans = np.random.default_rng(0), list(map(Cloud, points, colours))
    gains = np.exp(rng.normal(0, 0.3, (len(scans), 1)) + rng.normal(0, 0.08, (len(scans), 3)))
    relit = [
        Cloud(scan.points, (scan.rgb * gain).clip(0, 255).astype(np.uint8))
        for scan, gain in zip(scans, gains, strict=True)
    ]

    def score(lights: Mapping[str, list[Cloud]], **options: bool) -> dict[str, float]:
        runs = []
        for turned in ((angles - start) % 360 for start in (0, 90, 180, 270)):
            classes = {
                str(name): [scans[row] for row in np.flatnonzero((labels == name) & (turned <= 60))]
                for name in set(labels)
            }
            rows = np.flatnonzero((turned >= 120) & (turned <= 300))
            asked = {light: [clouds[row] for row in rows] for light, clouds in lights.items()}
            runs.append(accuracies(classes, asked, labels[rows], **options))
        return mean_of(runs)

    return {
        "colour": score({"same_light": scans, "another_light": relit}),
        "without_colour": score({"same_light": scans}, use_rgb=False),
    }


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    data = load_household()
    results = {
        "look_alikes": {
            "scans": len(data.tests),
            **look_alikes(data),
            "dinov2_small_on_masked_crops": dinov2(data),
        },
        "without_colour": look_alikes(data, use_rgb=False),
        "ablations": ablations(data),
        "strangers": strangers(data),
        "strangers_without_colour": strangers(data, use_rgb=False),
        "kinds": {"colour": kinds_from_one_member(data), "no_rgb": kinds_from_one_member(data, use_rgb=False)},
        "groceries": groceries(),
    }
    record("look_alikes", results)


if __name__ == "__main__":
    main()

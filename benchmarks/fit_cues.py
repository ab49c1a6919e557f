"""Fits the weights by which a model's fit counts towards a name: python -m benchmarks.fit_cues [KIND...]

They are a logistic regression over each object's proposals and "none of them". No frame that is scored is used. The
weights go into the package's settings and the shipped bundle. Run this after a change to the encoder or the segmenter.
Kinds of fit, such as `partial`, limit it to their weights.
"""

import json
import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.common import DATA, ROOT, load_objects
from benchmarks.frames import Frame, frame_names, load_frame, notes
from benchmarks.posed_scenes import posed_scene, reprinted
from benchmarks.tracking import NAMES, teach_walk
from pointuq_edge import Cloud, Recognizer
from pointuq_edge.config import Config
from pointuq_edge.config.fitting import Fitting
from pointuq_edge.config.scoring import Settings
from pointuq_edge.evaluation.bop import read_objects
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.export.configure import configure
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.inputs.intake import read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.pose.fitter import kind_of, terms_of
from pointuq_edge.runtime.scoring.evidence import match_classes
from pointuq_edge.runtime.scoring.fit_evidence import leads_of
from pointuq_edge.simulation.scanner import Scanner

WEIGHTS = ROOT / "pointuq_edge" / "config" / "fit_cues.json"
_WHOLE = ["constant", "geometry", "astray", "contradicted", "points"]
TERMS = {
    "whole": [*_WHOLE, "extent", "looks", "print", "other_print", "other_detail", "hue"],
    "whole_without_colour": [*_WHOLE, "explained"],
    "partial": ["constant", "geometry", "looks", "lead", "pattern", "print", "tint"],
    "partial_without_colour": ["constant", "geometry", "explained", "unseen", "confirmed", "noise"],
}
# Each source's share of the loss. Few real frames show the meshes' objects, so each of those counts for much.
SOURCES = {"simulated": 1.15, "left out": 0.08, "realsense": 0.4}
SOURCES |= {"repainted": 0.1, "heaps": 0.22, "strangers": 0.2, "groceries": 0.05}
SOURCES |= {"other room": 1.2, "same room": 1.2, "new sides": 0.4, "walk": 0.2, "kitchen": 0.8, "scanned": 1}
# Without colour, these count for less: they are mostly twins, or things that were half hidden when taught.
BY_SHAPE = SOURCES | {"repainted": 0, "heaps": 0.08, "other room": 0, "walk": 0}
# A pixel (column, row) on each of YCB-Video's objects in the RealSense frames, by its number. Model-labelled.
REALSENSE = {"1": {2: (470, 330), 4: (172, 190), 5: (283, 175), 9: (72, 305), 15: (390, 145)}}
REALSENSE["2"] = {2: (245, 70), 4: (145, 180), 5: (190, 160), 9: (165, 265), 15: (380, 118)}
_UNTAUGHT = 0.7  # objects with a proposal in colour, for each taught one, where half of all objects are taught
_MISLABELLED, _RIDGE = 0.005, 5e-4  # the ridge acts on terms of unit deviation


class Case(NamedTuple):
    """One object. Each proposal has its terms, with the other cues' `geometry`, `looks`, `lead` and `twins`."""

    source: str
    kind: str
    proposals: list[dict[str, float]]
    right: int  # which of them. Their number stands for none
    is_known: bool  # whether its class was enrolled, proposed or not
    name: str | None  # of that class


def cases_of(robot: Recognizer, source: str, objects: Sequence[Observation], names: Sequence, *scene) -> Iterator[Case]:
    """Each object with its colours and without. `scene` is their frame and its supports, if they have one."""
    pipeline, candidates = robot.pipeline, robot.pipeline.gallery.candidates("enrolled")
    described = pipeline.describe(objects)
    ways = [([each.without_colour() for each in objects], replace(described, appearance={}))]
    for seen, cues in ways + [(objects, described)] * (objects[0].rgb is not None):
        geometry = match_classes(cues, candidates, pipeline.scorer.settings, True).geometry
        similarities = pipeline.scorer.similarities(cues, candidates)
        others = {
            "geometry": geometry,
            "looks": np.minimum(similarities - geometry, pipeline.scorer.settings.clear_looks),
        }
        others["lead"] = leads_of(geometry, similarities, candidates, pipeline.scorer.settings)
        fitted, all_matches = pipeline.fit(seen, cues, candidates, *scene)
        for row, matches in enumerate(all_matches):
            terms = []
            for name, match in matches.items():
                at, twins = (row, candidates.instance_columns[name]), fitted.findings[row][name].twins
                terms.append(terms_of(match) | {term: each[at] for term, each in others.items()} | {"twins": twins})
            if terms:
                kind, right = kind_of(next(iter(matches.values()))), [*matches, names[row]].index(names[row])
                yield Case(source, kind, terms, right, names[row] in candidates.names, names[row])


def cases_in(robot: Recognizer, source: str, cloud: Cloud, masks: np.ndarray | None, names: dict) -> Iterator[Case]:
    """Of what the segmenter finds. `names` go by the numbers in the (H, W) `masks`, or else by pixels."""
    objects, supports, *_ = robot.pipeline.segment(frame := read_scene(cloud, Reading()))
    if masks is None:
        marked = [
            [name for (u, v), name in names.items() if v * cloud.shape[1] + u in each.indices] for each in objects
        ]
        objects, truths = zip(
            *((each, [*own, None][0]) for each, own in zip(objects, marked, strict=True) if len(own) < 2), strict=True
        )
    else:
        numbers = np.where(is_return(cloud.points), masks.ravel(), 0).astype(np.intp)
        truths = [names.get(number) for number in match_objects([each.indices for each in objects], numbers)]
    yield from cases_of(robot, source, objects, truths, frame, supports)


def tuning_frames() -> list[str]:
    return sorted(set(frame_names("household")) - set(notes("household", "episodes")["test"]))


def load_groceries() -> tuple[list[Observation], np.ndarray, np.ndarray]:
    """With their labels and angles."""
    with np.load(DATA / "objects" / "groceries.npz") as arrays:
        points, colours = (np.split(arrays[name], arrays["offsets"][1:-1]) for name in ("points", "rgb"))
        scans = [Observation(each.astype(np.float64), rgb) for each, rgb in zip(points, colours, strict=True)]
        return scans, arrays["labels"].astype(str), arrays["angle"]


def relit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In another exposure, white balance and contrast. Colours then move as far as between two of household's rooms."""
    gains, gamma = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.07, 3)), np.exp(rng.normal(0, 0.12))
    return (255 * (gains * (rgb / 255) ** gamma).clip(0, 1)).astype(np.uint8)


def with_meshes(rng: np.random.Generator) -> Iterator[Case]:
    """Their own objects, and strangers: the repainted, and many in `heaps` and `groceries`, have a mesh's shape."""
    things = read_objects(DATA / "bop" / "ycbv")
    meshes = {number: each.mesh for number, each in things.items()}
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({str(number): [each.file] for number, each in things.items()}, units="mm")
        for count in range(48):
            shown = meshes if count % 8 else {number: reprinted(mesh, rng) for number, mesh in meshes.items()}
            scene = posed_scene(shown, rng, flawed=True)
            masks = sum(truth.number * truth.mask for truth in scene.truths)
            for case in cases_in(robot, "simulated", scene.cloud, masks, {number: str(number) for number in things}):
                yield case
                if others := case.proposals[: case.right] + case.proposals[case.right + 1 :]:
                    yield case._replace(source="left out", proposals=others, right=len(others), is_known=False)
        for _ in range(20):
            twins = {
                number: Cloud(mesh.points * rng.normal(1, 0.06, 3), faces=mesh.faces) for number, mesh in meshes.items()
            }
            yield from cases_in(robot, "repainted", posed_scene(twins, rng, flawed=True).cloud, None, {})
        for name in frame_names("realsense"):
            marks = {pixel: str(number) for number, pixel in REALSENSE.get(name, {}).items()}
            yield from cases_in(robot, "realsense", load_frame("realsense", name).cloud(), None, marks)
        for source, data_set, names in (
            ("strangers", "household", tuning_frames()[::2]),
            ("strangers", "walk", frame_names("walk")[:41:2]),
            ("heaps", "heaps", [name for name in frame_names("heaps") if name.startswith("learn")]),
        ):
            for name in names:
                yield from cases_in(robot, source, load_frame(data_set, name).cloud(), None, {})
        scans = load_groceries()[0][::6]
        yield from cases_of(robot, "groceries", scans, [None] * len(scans))


def with_household(rng: np.random.Generator) -> Iterator[Case]:
    """Some frames are asked about at a time, with half of the objects taught from the rest.

    The frames of one room often show an object lying just as it was taught, and in the same light. So whole rooms are
    held out, and runs of frames, which are relit.
    """
    frames, scans = {name: load_frame("household", name) for name in tuning_frames()}, defaultdict(list)
    names = {
        frame: {int(number): each["name"] for number, each in things.items()}
        for frame, things in notes("household", "objects").items()
    }

    def cut_out(frame: Frame) -> list[tuple[Observation, str]]:
        with Recognizer(store=":memory:") as robot:
            found = [each for each in robot.detect(frame.cloud(), masks=frame.mask) if len(each.points) >= 50]
        return [
            (each.observation, names[frame.name][each.mask_id]) for each in found if each.mask_id in names[frame.name]
        ]

    for frame in frames.values():
        for seen, name in cut_out(frame):
            scans[name].append((frame.name, seen))
    rooms = [
        sorted((name for name in frames if name.startswith(room)), key=len) for room in ("mix_1", "mix_2", "office")
    ]
    folds = [("other room", [frames[name] for name in room]) for room in 2 * rooms]
    for run in np.array_split(np.concatenate(rooms), 7):
        folds.append(("same room", [frames[name]._replace(rgb=relit(frames[name].rgb, rng)) for name in run]))
    for source, asked in folds:
        held_out, masked = {frame.name for frame in asked}, [each for frame in asked for each in cut_out(frame)]
        usable = {name: [seen for frame, seen in own if frame not in held_out] for name, own in sorted(scans.items())}
        drawn = {name: [own[row] for row in rng.permutation(len(own))[:5]] for name, own in usable.items()}
        for half in np.array_split(rng.permutation([name for name, own in drawn.items() if len(own) > 2]), 2):
            with Recognizer(store=":memory:") as robot:
                robot.enroll_many({name: drawn[name] for name in half.tolist()}, instance=True)
                for frame in asked:
                    yield from cases_in(robot, source, frame.cloud(), frame.mask, names[frame.name])
                yield from cases_of(robot, source, *zip(*masked, strict=True))


def with_groceries(rng: np.random.Generator) -> Iterator[Case]:
    """Half of them are taught from one side, and all are asked about from the others, in another light."""
    scans, labels, angles = load_groceries()
    rows = np.flatnonzero((angles >= 90) & (angles % 30 == 0))
    asked = [replace(scans[row], rgb=relit(scans[row].rgb, rng)) for row in rows]
    with Recognizer(store=":memory:") as robot:
        for name in rng.permutation(np.unique(labels))[:16].tolist():
            robot.enroll(name, [scans[row] for row in np.flatnonzero((labels == name) & (angles <= 60))], instance=True)
        yield from cases_of(robot, "new sides", asked, labels[rows].tolist())


def with_walk(_: np.random.Generator) -> Iterator[Case]:
    """Its five objects are taught from one end of the frames that are not scored, and asked about at the other."""
    names = [name for name in frame_names("walk") if int(name) <= 160]
    for ordered in (names, names[::-1]):
        with Recognizer(store=":memory:") as robot:
            teach_walk(robot, ordered[:15:3])
            for frame in (load_frame("walk", name) for name in ordered[25:]):
                yield from cases_in(robot, "walk", frame.cloud(), frame.mask, NAMES)


def with_kitchen(rng: np.random.Generator) -> Iterator[Case]:
    """Half of the objects are taught, from one height or from all, and without colour."""
    (scans, labels), heights = load_objects("kitchen.npz", "instance"), load_objects("kitchen.npz", "elevation")[1]
    for usable in (heights == heights.min(), heights == heights.max(), heights >= 0, heights >= 0):
        own = [np.flatnonzero(usable & (labels == name)) for name in rng.permutation(np.unique(labels))[:5]]
        taught = [rng.permutation(rows)[:5] for rows in own if len(rows)]
        asked = rng.permutation(np.setdiff1d(np.arange(len(scans)), np.concatenate(taught)))[:100]
        with Recognizer(store=":memory:") as robot:
            robot.enroll_many({str(labels[rows[0]]): [scans[row] for row in rows] for rows in taught}, instance=True)
            yield from cases_of(robot, "kitchen", [Observation(scans[row]) for row in asked], labels[asked].tolist())


def with_scanner(rng: np.random.Generator) -> Iterator[Case]:
    """Simulated scans of the meshes, from any side and without colour. Half of them are taught at a time."""
    meshes = {str(number): each.mesh for number, each in read_objects(DATA / "bop" / "ycbv").items()}
    scanners = {name: Scanner(mesh.points[mesh.faces]) for name, mesh in meshes.items()}
    scans = {
        name: [each.scan(rng, sensor) for sensor in ("structured_light", "stereo") * 6]
        for name, each in scanners.items()
    }
    asked = [(Observation(scan), name) for name, own in scans.items() for scan in own[5:]]
    for half in np.array_split(rng.permutation(list(scans)), 2):
        with Recognizer(store=":memory:") as robot:
            robot.enroll_many({name: scans[name][:5] for name in half.tolist()}, instance=True)
            yield from cases_of(robot, "scanned", *zip(*asked, strict=True))


def shares_of(cases: Sequence[Case]) -> np.ndarray:
    """Each one's share of the loss.

    In household's rooms a few objects recur in most frames, and few of one room can be taught from the others. So,
    in colour, an object counts by the root of its cases, and the untaught get what they would if half were taught.
    """
    shares, sources = np.ones(len(cases)), np.array([case.source for case in cases])
    is_known = np.array([case.is_known for case in cases])
    counts = Counter((x.source, x.is_known, x.name) for x in cases)
    for source in set(sources):
        own = sources == source
        if source.endswith("room") and cases[0].kind == "partial":
            shares[own] = [counts[x.source, x.is_known, x.name] ** -0.5 for x in cases if x.source == source]
            shares[own & ~is_known] *= _UNTAUGHT * shares[own & is_known].sum() / shares[own & ~is_known].sum()
        shares[own] *= (BY_SHAPE if cases[0].kind.endswith("without_colour") else SOURCES)[source] / shares[own].sum()
    return shares


def regression(cases: Sequence[Case], terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the terms, in log odds against none of the proposals, and the chances that they give."""
    most = max(len(case.proposals) for case in cases)
    values, absent = np.zeros((len(cases), most + 1, len(terms))), np.zeros((len(cases), most + 1))
    for row, case in enumerate(cases):
        values[row, : len(case.proposals)] = [[each[term] for term in terms] for each in case.proposals]
        absent[row, len(case.proposals) + 1 :] = -np.inf
    rows, right, shares = np.arange(len(cases)), [case.right for case in cases], shares_of(cases)
    ridges = _RIDGE * np.var([[each[term] for term in terms] for case in cases for each in case.proposals], axis=0)

    twins = np.array([[case.proposals[0]["twins"]] for case in cases])

    def chances(weights: np.ndarray) -> np.ndarray:
        odds = values @ weights
        capped = odds - np.log1p(twins * np.exp(odds.clip(max=50))) * values[..., terms.index("constant")]
        return softmax(capped + absent, axis=1)

    def loss(weights: np.ndarray) -> float:
        return ridges @ weights**2 - np.average(np.log(chances(weights)[rows, right] + _MISLABELLED), weights=shares)

    weights = minimize(loss, np.zeros(len(terms)), method="BFGS").x
    return weights, chances(weights)


def show(kind: str, cases: Sequence[Case], chances: np.ndarray) -> None:
    """How these weights do on the cases that they were fitted to, of the objects that had a proposal."""

    def least(case: Case) -> float:
        if kind.startswith("partial") and case.proposals[0]["twins"] < Settings.few_twins:
            return Settings.least_odds
        return Settings.least_odds_of_whole if kind == "whole" else Settings.least_odds_by_shape

    for source in dict.fromkeys(case.source for case in cases):
        own = [
            (case, row[: len(case.proposals)])
            for case, row in zip(cases, chances, strict=True)
            if case.source == source
        ]
        right = [row.argmax() == case.right for case, row in own if row.max() > least(case) / (1 + least(case))]
        known = sum(case.is_known for case, _ in own)
        print(f"{kind}, {source}: {len(right)} of {len(own)} named, {sum(right)} rightly, of {known} known")


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    sources = {
        "whole": [with_meshes],
        "partial": [with_household, with_groceries, with_walk, with_kitchen, with_scanner],
    }
    kinds, cues = sys.argv[1:] or list(TERMS), dict(Fitting().cues)
    needed = [source for model, own in sources.items() if any(model in kind for kind in kinds) for source in own]
    cases = [case for source in needed for case in source(np.random.default_rng(0))]
    for kind in kinds:
        own, terms = [case for case in cases if case.kind == kind], TERMS[kind]
        weights, chances = regression(own, terms)
        cues[kind] = dict(zip(terms, weights.round(2).tolist(), strict=True))
        show(kind, own, chances)
    WEIGHTS.write_text(json.dumps(cues, indent=1) + "\n", "utf-8")
    configure(DEFAULT_BUNDLE, Config(fitting=Fitting(cues=cues)))


if __name__ == "__main__":
    main()

"""Fits the weights by which a model's fit counts towards a name, and prints them: python -m benchmarks.fit_cues

They are a logistic regression over each object's proposals and "none of them". No frame that is scored is used.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.common import DATA
from benchmarks.frames import frame_names, load_frame, notes
from benchmarks.posed_scenes import posed_scene
from pointuq_edge import Cloud, Recognizer
from pointuq_edge.evaluation.bop import read_objects
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.inputs.intake import read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.pose.fitter import kind_of, terms_of

_SHAPE = ["constant", "explained", "confirmed", "contradicted"]
TERMS = {
    "whole": [*_SHAPE, "points", "detail", "unmatched_detail", "tint"],
    "whole_without_colour": [*_SHAPE, "points"],
    "partial": ["constant", "explained", "unseen", "contradicted", "pattern", "detail", "tint", "brightness"],
    "partial_without_colour": [*_SHAPE, "unseen"],
}
# Each source's share of the loss. Few real frames show the meshes' objects, so each of those counts for much.
SOURCES = {"simulated": 1, "left out": 0.4, "realsense": 0.3, "strangers": 0.6, "household": 1.5, "new sides": 0.4}
# A pixel (column, row) on each of YCB-Video's objects in the RealSense frames, by its number. Model-labelled.
REALSENSE = {"1": {2: (470, 330), 4: (172, 190), 5: (283, 175), 9: (72, 305), 15: (390, 145)}}
REALSENSE["2"] = {2: (245, 70), 4: (145, 180), 5: (190, 160), 9: (165, 265), 15: (380, 118)}
_MISLABELLED, _RIDGE = 0.005, 3e-4


class Case(NamedTuple):
    """One object. Each proposal has its terms, with the similarity beyond the threshold as `share`."""

    source: str
    kind: str
    proposals: list[dict[str, float]]
    right: int  # which of them. Their number stands for none
    is_borderline: bool  # whether the other cues alone nearly give or withhold a name


def cases_of(robot: Recognizer, source: str, objects: Sequence[Observation], names: Sequence, *scene) -> Iterator[Case]:
    """Each object with its colours and without. `scene` is their frame and its supports, if they have one."""
    pipeline, candidates = robot.pipeline, robot.pipeline.gallery.candidates("enrolled")
    coloured = pipeline.describe(objects)
    for seen, cues in (
        (objects, coloured),
        ([each.without_colour() for each in objects], replace(coloured, appearance={})),
    ):
        beyond = pipeline.scorer.similarities(cues, candidates) + candidates.leniencies - (1 - robot.threshold)
        leasts = pipeline.scorer.score(cues, candidates).least_threshold
        for row, matches in enumerate(pipeline.fit(seen, cues, candidates, *scene)[1]):
            terms = [
                terms_of(match) | {"share": beyond[row, candidates.instance_columns[name]]}
                for name, match in matches.items()
            ]
            if terms:
                kind, right = kind_of(next(iter(matches.values()))), [*matches, names[row]].index(names[row])
                yield Case(source, kind, terms, right, abs(leasts[row] - robot.threshold) < 0.2)


def cases_in(robot: Recognizer, source: str, cloud: Cloud, masks: np.ndarray | None, names: dict) -> Iterator[Case]:
    """Of what the segmenter finds. `names` go by the numbers in the (H, W) `masks`, or else by pixels."""
    objects, supports = robot.pipeline.segment(frame := read_scene(cloud, Reading()))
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


def with_meshes(rng: np.random.Generator) -> Iterator[Case]:
    things = read_objects(DATA / "bop" / "ycbv")
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({str(number): [each.file] for number, each in things.items()}, units="mm")
        for _ in range(36):
            scene = posed_scene({number: each.mesh for number, each in things.items()}, rng)
            masks = sum(truth.number * truth.mask for truth in scene.truths)
            for case in cases_in(robot, "simulated", scene.cloud, masks, {number: str(number) for number in things}):
                yield case
                if others := case.proposals[: case.right] + case.proposals[case.right + 1 :]:
                    yield case._replace(source="left out", proposals=others, right=len(others))
        for name in frame_names("realsense"):
            marks = {pixel: str(number) for number, pixel in REALSENSE.get(name, {}).items()}
            yield from cases_in(robot, "realsense", load_frame("realsense", name).cloud(), None, marks)
        heaps = [name for name in frame_names("heaps") if name.startswith("learn")]
        for data_set, names in (
            ("household", tuning_frames()[::3]),
            ("walk", ["000", "080", "160"]),
            ("heaps", heaps[::2]),
        ):
            for frame in (load_frame(data_set, name) for name in names):
                yield from cases_in(robot, "strangers", frame.cloud(), frame.mask, {})


def with_household(rng: np.random.Generator) -> Iterator[Case]:
    """A third of the frames are asked about at a time, with two thirds of the objects taught from the rest."""
    frames, scans = {name: load_frame("household", name) for name in tuning_frames()}, defaultdict(list)
    names = {
        frame: {int(number): each["name"] for number, each in things.items()}
        for frame, things in notes("household", "objects").items()
    }
    with Recognizer(store=":memory:") as robot:
        for frame in frames.values():
            for found in robot.detect(frame.cloud(), masks=frame.mask):
                if len(found.points) >= 50 and found.mask_id in names[frame.name]:
                    scans[names[frame.name][found.mask_id]].append((frame.name, found))
    for asked in np.array_split(list(frames), 3):
        usable = {name: [found for frame, found in own if frame not in asked] for name, own in sorted(scans.items())}
        taught = {
            name: [own[row] for row in rng.permutation(len(own))[:5]]
            for name, own in usable.items()
            if len(own) > 2 and rng.random() < 0.55
        }
        with Recognizer(store=":memory:") as robot:
            robot.enroll_many(taught, instance=True)
            for frame in map(frames.get, asked):
                yield from cases_in(robot, "household", frame.cloud(), frame.mask, names[frame.name])
            cut_out = [
                (found.observation, name) for name, own in scans.items() for frame, found in own if frame in asked
            ]
            yield from cases_of(robot, "household", *zip(*cut_out, strict=True))


def with_groceries(rng: np.random.Generator) -> Iterator[Case]:
    """Half of them are taught from one side, and all are asked about from the others."""
    with np.load(DATA / "objects" / "groceries.npz") as arrays:
        points, colours = (np.split(arrays[name], arrays["offsets"][1:-1]) for name in ("points", "rgb"))
        labels, angles = arrays["labels"].astype(str), arrays["angle"]
    scans = [Observation(each.astype(np.float64), rgb) for each, rgb in zip(points, colours, strict=True)]
    asked = np.flatnonzero((angles >= 90) & (angles % 30 == 0))
    with Recognizer(store=":memory:") as robot:
        for name in rng.permutation(np.unique(labels))[:16].tolist():
            robot.enroll(name, [scans[row] for row in np.flatnonzero((labels == name) & (angles <= 60))], instance=True)
        yield from cases_of(robot, "new sides", [scans[row] for row in asked], labels[asked].tolist())


def regression(cases: Sequence[Case], terms: Sequence[str]) -> np.ndarray:
    """The weights of the terms, in log odds against none of the proposals."""
    most = max(len(case.proposals) for case in cases)
    values, absent = np.zeros((len(cases), most + 1, len(terms))), np.zeros((len(cases), most + 1))
    for row, case in enumerate(cases):
        values[row, : len(case.proposals)] = [[each[term] for term in terms] for each in case.proposals]
        absent[row, len(case.proposals) + 1 :] = -np.inf
    rows, right, sources = np.arange(len(cases)), [case.right for case in cases], [case.source for case in cases]
    shares = np.array([SOURCES[source] / sources.count(source) for source in sources])

    def loss(weights: np.ndarray) -> float:
        chances = softmax(values @ weights + absent, axis=1)[rows, right]
        return _RIDGE * weights @ weights - shares @ np.log(chances + _MISLABELLED)

    return minimize(loss, np.zeros(len(terms)), method="L-BFGS-B").x


def cue_of(cases: Sequence[Case], kind: str, width: float) -> dict[str, float]:
    """In units of similarity, of which `width` is one of log odds where a whole model decides."""
    terms = ["share", *TERMS[kind]]
    weights = regression(cases, terms)
    cue = dict(zip(terms, weights * width if kind.startswith("whole") else weights / weights[0], strict=True))
    if not kind.startswith("whole"):
        # The standards for instances were chosen without fits. They hold if the usual borderline case stays one.
        leaders = [case.proposals[0] for case in cases if case.is_borderline]
        cue["constant"] -= np.median([sum(cue[term] * each[term] for term in TERMS[kind]) for each in leaders])
    return {term: round(float(weight), 2) for term, weight in cue.items()}


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    rng = np.random.default_rng(0)
    cases = [*with_meshes(rng), *with_household(rng), *with_groceries(rng)]
    with Recognizer(store=":memory:") as robot:
        width = robot.pipeline.scorer.settings.by_mesh.width
    print(json.dumps({kind: cue_of([case for case in cases if case.kind == kind], kind, width) for kind in TERMS}))


if __name__ == "__main__":
    main()

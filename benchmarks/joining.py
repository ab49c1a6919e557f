"""Poses from scanned models, and how well scans are joined: python -m benchmarks.joining

With --tuning, it uses the turntable's other half and other simulated objects, and records nothing.
"""

import logging
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
from scipy.spatial import KDTree

from benchmarks.common import DATA, pin_to_one_core, record
from benchmarks.frames import load_frame, notes
from benchmarks.posed_scans import roughly, scanned
from pointuq_edge import Cloud, Detection, Recognizer
from pointuq_edge.config import Config
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.geometry.rigid import angle_between, shift_between, shift_by, turns_about
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.views import Aligner, PlacedView, View
from pointuq_edge.runtime.store.entries import MAIN, Place

TAUGHT, ASKED = np.arange(0, 121, 30), np.arange(15, 106, 30)
STEP, TABLE_AXIS = 15, np.array([0.067, -0.613, -0.787])
SIMULATED = 60


def enrolled(scans: Sequence, **keywords: object) -> tuple[Recognizer, list[Place]]:
    robot = Recognizer(store=":memory:")
    robot.enroll("it", scans, instance=True, **keywords)
    return robot, list(robot.pipeline.gallery.snapshot.enrolled["it"].stored.placements.values())


def groceries() -> dict[str, dict[int, Cloud]]:
    views: dict[str, dict[int, Cloud]] = {}
    with np.load(DATA / "objects" / "groceries.npz") as arrays:
        points, colours = (np.split(arrays[name], arrays["offsets"][1:-1]) for name in ("points", "rgb"))
        for name, angle, *cloud in zip(arrays["labels"], arrays["angle"], points, colours, strict=True):
            views.setdefault(str(name), {})[int(angle)] = Cloud(*cloud)
    return views


def turntable(start: int) -> dict:
    """All 31 are enrolled together, and a view that is not named rightly has no pose."""
    views, rows, by_object = groceries(), [], {}
    with Recognizer(store=":memory:") as robot:
        taught = {name: [own[angle] for angle in start + TAUGHT if angle in own] for name, own in views.items()}
        robot.enroll_many(taught, instance=True)
        for name, own in views.items():
            found = {angle: robot.locate(own[angle], "enrolled") for angle in start + ASKED if angle in own}
            shown = _angles_shown(own)
            turns = [(*_turn(found[a], found[b], name), b - a, shown[b] - shown[a]) for a, b in combinations(found, 2)]
            by_object[name] = sum(bool(abs(angle - stated) < 10) for angle, _, stated, _ in turns)
            rows += turns
        apart = sum(robot.sides(name).apart for name in views)
    angles, marked, stated, shown = np.array(rows).T

    def scored(angles: np.ndarray, truths: np.ndarray, is_sure: np.ndarray, limit: float = 10) -> dict:
        is_right = np.abs(angles - truths) < limit
        return {"right": percent(is_right), "wrong_unmarked": percent(is_sure & ~is_right)}

    is_sure = np.isfinite(angles) & (marked == 0)
    return {
        "turns": len(rows),
        **scored(angles, stated, is_sure),
        "within_20_degrees": scored(angles, stated, is_sure, 20),
        "against_the_angles_shown": scored(angles, shown, is_sure),
        "the_angles_shown_themselves": scored(shown, stated, np.ones_like(is_sure)),
        "marked": percent(marked > 0),
        "no_pose": percent(np.isinf(angles)),
        "scans_apart": apart,
        "right_of_6": by_object,
    }


def _angles_shown(views: dict[int, Cloud]) -> dict[int, int]:
    """For each stated angle, where the table stood. A view may repeat the one before, and a later one then skips."""
    pairs = [*pairwise(sorted(views))]
    changes = np.array([_colour_change(views[a], views[b]) for a, b in pairs])
    steps = [
        0 if change < 0.4 * np.median(changes) else _step(views[a], views[b]) if b - a == STEP else b - a
        for (a, b), change in zip(pairs, changes, strict=True)
    ]
    return dict(zip(sorted(views), np.cumsum([0, *steps]).tolist(), strict=True))


def _colour_change(a: Cloud, b: Cloud) -> float:
    """Along the camera's lines of sight, which need no pose. A repeated view changes a fifth as much as the others."""
    rows = KDTree(a.points[:, :2] / a.points[:, 2:]).query(b.points[:, :2] / b.points[:, 2:])[1]
    return np.minimum(np.abs(np.array(a.rgb, float)[rows] - b.rgb).mean(axis=1), 30).mean()


def _step(a: Cloud, b: Cloud) -> int:
    """One of the table's steps, unless aligning the two views about its axis shows two or three."""
    settings = Config().joining
    before, after = (View.of(each.points, each.rgb, (0, 0, 0), settings) for each in (a, b))
    turns = turns_about(TABLE_AXIS, np.zeros(3), np.radians([-45, -30, -15, 15, 30, 45]))
    poses = shift_by(before.centre) @ turns @ shift_by(-after.centre)
    for how in settings.rounds[1:]:
        poses = Aligner(after, [PlacedView(before, np.eye(4))], settings).align(poses, how).poses
    count = round(float(angle_between(poses[0], np.eye(4))) / STEP)
    return STEP * (count if count in (2, 3) else 1)


def _turn(a: Detection, b: Detection, name: str) -> tuple[float, bool]:
    """The angle between two poses, and whether either is marked."""
    if any(each.pose is None or each.prediction.label != name for each in (a, b)):
        return np.inf, False
    return float(angle_between(a.pose, b.pose)), a.ambiguous or b.ambiguous


def simulated(seed: int) -> dict:
    """Five scans 72° apart, and two more to ask about. A scan or a pose is right up to the object's symmetries."""
    rng, rows = np.random.default_rng(seed), {}
    for _ in range(SIMULATED):
        thing = scanned(rng, np.array([0, 72, 144, 216, 288, 36, 180]))
        if min(len(scan.points) for scan in thing.scans) < 200:
            continue
        scans, truths = thing.scans[:5], thing.truths
        ways = {
            "bare": [replace(scan, up=None) for scan in scans],
            "on_a_table": scans,
            "camera_circles": [replace(scan, pose=roughly(truths[row], rng)) for row, scan in enumerate(scans)],
            # The camera's poses are right, but somebody has turned the object between the scans.
            "object_turned_too": [
                replace(scan, pose=roughly(truths[2 * row % 5], rng)) for row, scan in enumerate(scans)
            ],
        }
        for way, given in ways.items():
            robot, places = enrolled(given)
            first, *others = [row for row, place in enumerate(places) if place.piece == MAIN]
            to_object, counts = truths[first] @ np.linalg.inv(places[first].pose), rows.setdefault(way, ([], []))
            for row in set(range(5)) - {first}:
                counts[0].append(
                    (row in others, row in others and not thing.is_right(row, to_object @ places[row].pose))
                )
            for row in (5, 6):
                found = robot.locate(thing.scans[row], "enrolled")
                is_right = found.pose is not None and thing.is_right(row, to_object @ np.linalg.inv(found.pose))
                counts[1].append(
                    (is_right, found.pose is not None and not is_right and not found.ambiguous, found.ambiguous)
                )
            robot.close()
    names = "joined", "joined_wrongly", "poses_right", "poses_wrong_unmarked", "poses_marked"
    return {
        way: dict(zip(names, map(percent, [*np.transpose(joins), *np.transpose(poses)]), strict=True))
        for way, (joins, poses) in rows.items()
    }


def walk() -> dict:
    """Its teaching frames. The camera's poses are the check, and are themselves a centimetre or two off."""
    poses, scans, results = notes("walk", "poses"), {}, {}
    with Recognizer(store=":memory:") as robot:
        for frame in (load_frame("walk", name) for name in ("000", "040", "080", "120", "160")):
            for found in robot.detect(frame.cloud(), masks=frame.mask, pose=poses[frame.name]):
                scans.setdefault(notes("walk", "objects")[str(found.mask_id)], []).append(found.observation)
    for name, own in sorted(scans.items()):
        results[name] = {
            "with_poses": _against_cameras(own, own),
            "without": _against_cameras([replace(scan, pose=None) for scan in own], own),
        }
    return results


def _against_cameras(given: Sequence[Observation], posed: Sequence[Observation]) -> dict:
    robot, places = enrolled(given)
    with robot:
        is_round = not robot.pipeline.library.model_of(
            robot.pipeline.gallery.snapshot.enrolled["it"]
        ).symmetries.is_trivial
    stands = np.array(
        [scan.pose @ np.linalg.inv(at.pose) for scan, at in zip(posed, places, strict=True) if at.piece == MAIN]
    )
    return {
        "joined": len(stands),
        "most_degrees_off": round(float(angle_between(stands, stands[0]).max())),
        "most_mm_off": round(1e3 * float(shift_between(stands, stands[0], np.zeros(3)).max())),
        "symmetric": is_round,
    }


def household() -> dict:
    """The first episode's scans, of objects that were put down anew each time. There are no true poses."""
    cut, scans, seconds = {}, {}, {}
    with Recognizer(store=":memory:") as robot:
        for name, pairs in notes("household", "episodes")["episodes"][0]["teach"].items():
            for frame in (load_frame("household", each) for each, _ in pairs if each not in cut):
                cut[frame.name] = {each.mask_id: each for each in robot.detect(frame.cloud(), masks=frame.mask)}
            scans[name] = [cut[frame][number] for frame, number in pairs if number in cut[frame]]
    for fit in (False, True):
        with Recognizer(store=":memory:", fit=fit) as robot:
            began = time.process_time()
            robot.enroll_many(scans, instance=True)
            seconds[fit] = (time.process_time() - began) / len(scans)
            apart = [robot.sides(name).apart for name in scans] if fit else []
    return {
        "joined": round(100 - 100 * sum(apart) / sum(len(own) - 1 for own in scans.values()), 1),
        "enroll_ms_a_class": round(1e3 * seconds[True]),
        "enroll_ms_a_class_without_fit": round(1e3 * seconds[False]),
    }


def main() -> None:
    pin_to_one_core()
    logging.disable()
    tuning = "--tuning" in sys.argv
    results = {"turntable": turntable(180 if tuning else 0), "simulated": simulated(1 if tuning else 2)}
    results |= {"walk": walk(), "household": household()}
    if tuning:
        print(*results.items(), sep="\n")
    else:
        record("joining", results)


if __name__ == "__main__":
    main()

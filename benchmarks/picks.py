"""Picks and `covered` in simulated scenes, against the truth: python -m benchmarks.picks

In the heaps nothing is enrolled, and the settings were chosen on other seeds. Taught picks are tried on YCB's meshes.
"""

import time
from collections import defaultdict

import numpy as np

from benchmarks.common import DATA, record
from benchmarks.posed_scenes import posed_scene
from pointuq_edge import Detection, Recognizer
from pointuq_edge._native import rasterise
from pointuq_edge.evaluation.bop import read_objects
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.geometry.rigid import moved
from pointuq_edge.runtime.picking.suction import tool_pose
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.solids import box
from pointuq_edge.simulation.tabletop import Camera, Frame, looking_at, photograph, placed

SEEDS, OBJECTS = range(1000, 1060), 6
FAR = 20.0  # metres. From there a camera's rays are as good as parallel
CUP, GAP, TILT = 0.01, 0.002, np.radians(20)  # a cup's radius, and the unevenness and slant that its lip makes up for
UNDER, SURE = 0.1, 0.4  # a share that counts as covered, and a score that counts as high
TABLE = placed(box(1.4, 1.2, 0.02), 0, 0, -0.02)


def depths(shape: np.ndarray, pose: np.ndarray, half_width: float, pixels: int) -> np.ndarray:
    """Along the pose's Z, from its own plane to the first surface. Infinite where there is none."""
    corners, focal = moved(shape, np.linalg.inv(pose)) + np.array([0, 0, FAR]), FAR * pixels / 2 / half_width
    camera = (focal, focal, (pixels - 1) / 2, (pixels - 1) / 2)
    return rasterise(corners.astype(np.float32), camera, pixels, pixels)[0].astype(float) - FAR


def tops(shape: np.ndarray) -> np.ndarray:
    return -depths(shape, np.diag([1.0, -1, -1, 1]), 0.5, 250)


def heap(rng: np.random.Generator) -> list[np.ndarray]:
    """Half are boxes. Each thing is lowered until it touches, and stays if that is on the table or on enough below."""
    shapes: list[np.ndarray] = []
    level = np.zeros((250, 250))
    while len(shapes) < OBJECTS:
        is_box = rng.random() < 0.5
        shape = box(*rng.uniform((0.07, 0.05, 0.02), (0.24, 0.16, 0.09))) if is_box else _everyday(rng)
        shape = placed(shape, *rng.normal(0, 0.12, 2).clip(-0.22, 0.22), turn=rng.uniform(0, np.pi))
        beneath = level[np.isfinite(top := tops(shape))]
        if beneath.max() < 0.16 and np.mean(beneath > beneath.max() - 0.002) > 0.45:
            shapes.append(shape + np.array([0, 0, lift := beneath.max() + 0.001]))
            level = np.maximum(level, top + lift)
    return shapes


def _everyday(rng: np.random.Generator) -> np.ndarray:
    return EVERYDAY_SHAPES[rng.choice(list(EVERYDAY_SHAPES))](rng)


def seals(pose: np.ndarray, target: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the cup meets the target first, where the pose says, square on, and all round its lip."""
    across, down = (np.indices((9, 9))[::-1] - 4) * (2 * CUP / 9)
    disc = np.hypot(across, down) <= CUP
    found, other = (depths(shape, pose, CUP, 9)[disc] for shape in (target, rest))
    if not (found < other).all():
        return False
    terms = np.column_stack([across[disc], down[disc], np.ones(len(found))])
    plane = np.linalg.lstsq(terms, found, rcond=None)[0]
    return np.ptp(found - terms @ plane) < GAP and np.hypot(*plane[:2]) < np.tan(TILT) and abs(plane[2]) < 0.006


def at_the_centroid(found: Detection) -> np.ndarray:
    """The anchor: the seen point nearest to the mean of all, along the normal of its 15 mm patch."""
    points = found.observation.points
    place = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    patch = points[np.linalg.norm(points - place, axis=1) < 0.015] - place
    normal = np.linalg.svd(patch - patch.mean(axis=0), full_matrices=False)[2][-1]
    return tool_pose(place, normal * np.sign(normal @ place), np.eye(3))


def score(found: list[Detection], frame: Frame, shapes: list[np.ndarray], tally: dict[str, list]) -> None:
    heights = np.array([tops(shape) for shape in shapes])
    truths = [np.mean((own < heights.max(axis=0))[np.isfinite(own)]) for own in heights]
    numbers = match_objects([each.indices for each in found], frame.objects)
    start = time.process_time()
    for each in found:
        _ = each.covered, each.picks
    tally["ms"] += [1e3 * (time.process_time() - start) / max(len(found), 1)]
    matched = [(each, number - 1) for each, number in zip(found, numbers, strict=True) if number]
    for each, row in matched:
        rest = np.concatenate([TABLE, *shapes[:row], *shapes[row + 1 :]])
        is_sealed = bool(each.picks) and seals(frame.pose @ each.picks[0].pose, shapes[row], rest)
        tally["offered"].append(bool(each.picks))
        tally["best_seals"].append(is_sealed)
        tally["centroid_seals"].append(seals(frame.pose @ at_the_centroid(each), shapes[row], rest))
        tally["scored_high"].append(is_high := bool(each.picks) and each.picks[0].score >= SURE)
        tally["scored_high_seals" if is_high else "scored_low_seals"].append(is_sealed)
        if is_high:
            middle = (shapes[row].min(axis=(0, 1)) + shapes[row].max(axis=(0, 1)))[:2] / 2
            tally["mm"].append(1e3 * np.linalg.norm((frame.pose @ each.picks[0].pose)[:2, 3] - middle))
        tally["covered_found" if truths[row] > UNDER else "free_taken_for_covered"].append(each.covered > UNDER)
        tally["covered_error"].append(abs(each.covered - truths[row]))
    if any(truths[row] > UNDER for _, row in matched):
        orders = {
            "least_covered_is_free": lambda each: (each.covered, -max((pick.score for pick in each.picks), default=0)),
            "highest_is_free": lambda each: -each.in_fixed_frame().points[:, 2].max(),
            "largest_is_free": lambda each: -len(each.points),
        }
        for name, order in orders.items():
            tally[name].append(truths[min(matched, key=lambda pair, order=order: order(pair[0]))[1]] <= UNDER)


def heaps(seeds: range = SEEDS) -> dict:
    tallies: dict[str, dict[str, list]] = {way: defaultdict(list) for way in ("true_masks", "built_in_segmenter")}
    with Recognizer(store=":memory:") as robot:
        for rng in map(np.random.default_rng, seeds):
            shapes, tilt = heap(rng), rng.uniform(0.6, 1.5)
            view = looking_at(rng.uniform(0.7, 1) * np.array([0, -np.cos(tilt), np.sin(tilt)]), (0, 0, 0.04))
            camera = Camera(rng.choice(["kinect", "stereo", "time_of_flight"]))
            frame = photograph(shapes, rng, False, fixtures=[TABLE], pose=view, camera=camera)
            for tally, masks in zip(tallies.values(), (frame.objects.reshape(camera.shape), None), strict=True):
                score(robot.detect(frame.cloud(), masks=masks, pose=view), frame, shapes, tally)
    medians = {"ms": "median_ms_an_object", "mm": "median_mm_from_the_middle"}
    return {
        way: {"objects": len(tally["offered"]), "covered_objects": len(tally["covered_found"])}
        | {name: percent(values) for name, values in sorted(tally.items()) if name not in medians}
        | {title: round(float(np.median(tally[name])), 1) for name, title in medians.items()}
        for way, tally in tallies.items()
    }


def taught_picks() -> dict:
    """Four picks on each mesh, square to its surface. One is right within 1 cm and 15° of a true equivalent."""
    objects, rng, tally = read_objects(DATA / "bop" / "ycbv"), np.random.default_rng(0), defaultdict(list)
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({each.name: [each.file] for each in objects.values()}, units="mm")
        for each in objects.values():
            corners = each.mesh.points[each.mesh.faces]
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            areas = np.linalg.norm(normals, axis=1)
            for row in rng.choice(len(areas), 4, p=areas / areas.sum()):
                robot.add_pick(each.name, tool_pose(corners[row].mean(axis=0), -normals[row] / areas[row], np.eye(3)))
        for seed in SEEDS[:30]:
            frame = posed_scene({number: each.mesh for number, each in objects.items()}, np.random.default_rng(seed))
            truths = {objects[truth.number].name: truth.pose for truth in frame.truths}
            for found in robot.detect(frame.cloud):
                if found.location is None or (label := found.prediction.label) not in truths:
                    continue
                equivalents = truths[label] @ found.location.model.symmetries.sampled(180)
                offered = {pick.name: pick for pick in found.picks}
                for name, taught in robot.picks(label).items():
                    pose, pick_score = (offered[name].pose, offered[name].score) if name in offered else (None, 0)
                    tally["all"].append(is_at(found.pose @ taught, equivalents @ taught))
                    if pose is not None:
                        tally["over_0.5" if pick_score > 0.5 else "lower"].append(is_at(pose, equivalents @ taught))
    return {name: {"picks": len(right), "right": percent(right)} for name, right in sorted(tally.items())}


def is_at(pose: np.ndarray, truths: np.ndarray) -> bool:
    is_near = np.linalg.norm(truths[:, :3, 3] - pose[:3, 3], axis=1) < 0.01
    return bool((is_near & (truths[:, :3, 2] @ pose[:3, 2] > np.cos(np.radians(15)))).any())


if __name__ == "__main__":
    record("picks", heaps() | {"taught": taught_picks()})

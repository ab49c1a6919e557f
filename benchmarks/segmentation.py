"""Objects found in whole frames, beside Open3D's plane and clusters: python -m benchmarks.segmentation

With --tuning, it scores only our method, on the frames that settings may be chosen on, and records nothing.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, pin_to_one_core, record
from benchmarks.frames import frame_names, load_frame, notes
from pointuq_edge import Cloud
from pointuq_edge.evaluation.frames import match_objects
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.evaluation.outlines import f_measures
from pointuq_edge.inputs.formats.pcd import pcd_fields
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.segment.built_in import BuiltInSegmenter
from pointuq_edge.simulation.rooms import photograph_room, tote

BUILT_IN = BuiltInSegmenter()
SCENES = sorted((DATA / "scenes").glob("*.pcd"))
# The usual settings for a table top. Clusters of under 50 voxels are dropped, as a user would drop them.
VOXEL, PLANE_DISTANCE, PLANE_ITERATIONS, CLUSTER_GAP, CLUSTER_CORE, SMALLEST_CLUSTER = 0.004, 0.01, 1000, 0.02, 10, 50
# Model-labelled pixels (u, v) of each shelf frame: its four objects, then the back wall and the two side walls.
SHELF_MARKS = {
    "12": [(157, 240), (278, 230), (403, 380), (480, 230), (373, 129), (80, 310), (528, 330)],
    "2": [(145, 270), (278, 330), (403, 441), (484, 270), (373, 230), (75, 350), (534, 350)],
    "7": [(151, 254), (278, 274), (403, 405), (480, 254), (373, 173), (80, 335), (530, 345)],
}
FEWEST_POINTS = {"household": 50, "walk": 300, "heaps": 500}
TOTE_FILLS, TOTES = (5, 15, 40), 10  # how many things are dropped in, and how many totes get each fill
# From a frame, and perhaps which way is up, to the rows of each object.
Method = Callable[[Cloud, np.ndarray | None], list[np.ndarray]]


def ours(frame: Cloud, up: np.ndarray | None = None) -> list[np.ndarray]:
    return [each.indices for each in BUILT_IN(Frame.of(frame, Reading(up=up))).objects]


def open3d_steps(scene: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The seconds of its three steps, the voxels off the plane, and their clusters. Converting is not counted."""
    import open3d

    open3d.utility.random.seed(0)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(scene[np.isfinite(scene).all(axis=1)]))
    start = time.perf_counter()
    voxels = cloud.voxel_down_sample(VOXEL)
    _, table = voxels.segment_plane(PLANE_DISTANCE, 3, PLANE_ITERATIONS)
    rest = voxels.select_by_index(table, invert=True)
    clusters = rest.cluster_dbscan(CLUSTER_GAP, CLUSTER_CORE)
    return time.perf_counter() - start, np.array(rest.points), np.array(clusters)


def in_open3d(frame: Cloud, up: np.ndarray | None = None) -> list[np.ndarray]:
    _, voxels, clusters = open3d_steps(frame.points)
    rows = np.flatnonzero(np.isfinite(frame.points).all(axis=1))
    corner = frame.points[rows].min(axis=0) - VOXEL / 2  # where Open3D starts its grid
    keys, wanted = (
        ((each - corner) / VOXEL).astype(np.int64) @ [1, 2**20, 2**40] for each in (voxels, frame.points[rows])
    )
    order = keys.argsort()
    nearest = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    labels = np.where(keys[nearest] == wanted, clusters[nearest], -1)
    return [rows[labels == n] for n in np.flatnonzero(np.bincount(clusters + 1)[1:] >= SMALLEST_CLUSTER)]


def match(found: Sequence[np.ndarray], truth: np.ndarray, wanted: Sequence[int] | None = None) -> tuple[int, int, int]:
    """Counts the `wanted` objects, those found at IoU ≥ 0.5, and the spurious. `truth` is 0 for rows of no object."""
    objects = set(np.unique(truth).tolist() if wanted is None else wanted) - {0}
    matches = match_objects(found, truth)
    return len(objects), len(objects & set(matches)), matches.count(0)


def kinect_scene(file: Path) -> tuple[Cloud, np.ndarray]:
    return next(read_scans(file, Reading())), pcd_fields(file)["label"].ravel().astype(int) // 10


def masked(method: Method, data_set: str, names: Sequence[str], use_rgb: bool = True) -> dict:
    """As IoU does, the F-measures count the pixels that have depth."""
    counts, closely, outlines = [], 0, []
    for name in names:
        frame = load_frame(data_set, name)
        truth = (frame.mask * (frame.depth > 0)).astype(int)
        wanted = np.flatnonzero(np.bincount(truth.ravel()) >= FEWEST_POINTS[data_set]).tolist()
        found = method(frame.cloud() if use_rgb else replace(frame.cloud(), rgb=None), None)
        counts.append(match(found, truth.ravel(), wanted))
        closely += len(set(match_objects(found, truth.ravel(), 0.75)) & set(wanted) - {0})
        outlines.append(f_measures(found, truth))
    figures, (overlap, boundary) = summary(counts), map(percent, np.transpose(outlines))
    return figures | {
        "percent_at_75": percent(closely / figures["objects"]),
        "overlap_f": overlap,
        "boundary_f": boundary,
    }


def summary(counts: list[tuple[int, int, int]]) -> dict:
    objects, found, spurious = np.sum(counts, axis=0).tolist()
    return {
        "objects": objects,
        "found": found,
        "percent": round(100 * found / objects, 1),
        "spurious_a_frame": round(spurious / len(counts), 2),
    }


def labelled(found: Sequence[np.ndarray], frame: Cloud) -> np.ndarray:
    image = np.full(len(frame.points), -1)
    for number, rows in enumerate(found):
        image[rows] = number
    return image.reshape(frame.shape)


def realsense(method: Method) -> dict:
    """Each frame counts at its worst of four runs, three with 0.5 mm of noise."""
    counts = []
    for name, marks in notes("realsense", "marks").items():
        frame, runs = load_frame("realsense", name).cloud(), []
        for seed in range(4):
            noise = np.random.default_rng(seed).normal(0, 0.0005 * (seed > 0), frame.points.shape)
            image = labelled(found := method(replace(frame, points=frame.points + noise), None), frame)
            held = [[image[v, u] for u, v in pair] for pair in marks.values()]
            times = Counter(number for pair in held for number in pair)
            runs.append((sum(a == b >= 0 and times[a] == 2 for a, b in held), len(found) - len(times.keys() - {-1})))
        counts.append((len(marks), min(whole for whole, _ in runs), max(extra for _, extra in runs)))
    return summary(counts)


def heap_shares(found: Sequence[np.ndarray], is_heap: np.ndarray) -> tuple[float, float]:
    """The share of the heap's points that are in a detection, and the share of the detected points that are heap."""
    hits = is_heap[np.concatenate([np.zeros(0, int), *found])]
    return hits.sum() / is_heap.sum(), hits.sum() / max(len(hits), 1)


def heap(method: Method, name: str) -> dict:
    frame = load_frame("bin", name)
    found = method(frame.cloud(), None)
    detected, is_heap = map(percent, heap_shares(found, ((frame.mask > 0) & (frame.depth > 0)).ravel()))
    return {"objects": len(found), "heap_detected": detected, "detected_is_heap": is_heap}


def totes(method: Method, fill: int, first_seed: int) -> dict:
    """Of random sizes and shapes, through random cameras, with no `up` given. Training uses other seeds."""
    shares = []
    for rng in (np.random.default_rng([first_seed, fill, number]) for number in range(TOTES)):
        while not (room := tote(rng, fill)).shapes:
            pass
        frame = photograph_room(room, rng)
        shares.append(heap_shares(method(frame.cloud(), None), frame.objects > 0))
    detected, is_heap = np.transpose(shares)
    return {"heap_detected": percent(detected), "worst": percent(detected.min()), "detected_is_heap": percent(is_heap)}


def shelf(method: Method, name: str) -> dict:
    """A mark belongs to the detection that holds most of the returns within 12 pixels of it."""
    frame = load_frame("shelf", name).cloud()
    image = labelled(found := method(frame, np.array(notes("shelf", "poses")[name])[2, :3]), frame)
    seen = np.isfinite(frame.points[:, 2]).reshape(frame.shape)
    windows = [np.s_[v - 12 : v + 13, u - 12 : u + 13] for u, v in SHELF_MARKS[name]]
    held = [int(np.bincount(image[each][seen[each]] + 1, minlength=1).argmax()) - 1 for each in windows]
    alone = sum(number >= 0 and held.count(number) == 1 for number in held[:4])
    return {"objects_of_4": alone, "walls_of_3": sum(number >= 0 for number in held[4:]), "detections": len(found)}


def split(data_set: str, tuning: bool) -> list[str]:
    test = notes("household", "episodes")["test"]
    is_test = {
        "household": test.__contains__,
        "walk": lambda name: int(name) > 160,
        "heaps": lambda name: "test" in name,
    }
    return [name for name in frame_names(data_set) if is_test[data_set](name) != tuning][
        :: 4 if data_set == "walk" else 1
    ]


def score(method: Method, tuning: bool = False) -> dict:
    return {
        **{name: masked(method, name, split(name, tuning)) for name in FEWEST_POINTS},
        "scenes": summary([match(method(frame, None), truth) for frame, truth in map(kinect_scene, SCENES)]),
        "realsense": realsense(method),
        "bin": {name: heap(method, name) for name in frame_names("bin")},
        "totes": {fill: totes(method, fill, 1 if tuning else 2) for fill in TOTE_FILLS},
        "shelf": {name: shelf(method, name) for name in frame_names("shelf")},
    }


def main() -> None:
    if "--tuning" in sys.argv:
        print(*score(ours, tuning=True).items(), sep="\n")
        return
    pin_to_one_core()
    colourless = masked(ours, "household", split("household", tuning=False), use_rgb=False)
    record(
        "segmentation",
        {"ours": score(ours) | {"household_without_colour": colourless}, "open3d": score(in_open3d)},
    )


if __name__ == "__main__":
    main()

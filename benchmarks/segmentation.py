"""Objects found in whole frames, beside Open3D's plane and clusters: python -m benchmarks.segmentation"""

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
from pointuq_edge.inputs.formats.pcd import pcd_fields
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.segment.built_in import BuiltInSegmenter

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
    counts = []
    for name in names:
        frame = load_frame(data_set, name)
        truth = (frame.mask * (frame.depth > 0)).ravel().astype(int)
        if data_set == "household":
            wanted = [int(number) for number, each in notes(data_set, "objects")[name].items() if each["solid"]]
        else:
            wanted = np.flatnonzero(np.bincount(truth) >= 300).tolist()
        counts.append(
            match(method(frame.cloud() if use_rgb else replace(frame.cloud(), rgb=None), None), truth, wanted)
        )
    return summary(counts)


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


def heap(method: Method, name: str) -> dict:
    frame = load_frame("bin", name)
    found, truth = method(frame.cloud(), None), ((frame.mask > 0) & (frame.depth > 0)).ravel()
    hits = truth[np.concatenate([np.zeros(0, int), *found])]
    return {
        "objects": len(found),
        "heap_detected": round(100 * hits.sum() / truth.sum()),
        "detected_is_heap": round(100 * hits.sum() / max(len(hits), 1)),
    }


def shelf(method: Method, name: str) -> dict:
    """A mark belongs to the detection that holds most of the returns within 12 pixels of it."""
    frame = load_frame("shelf", name).cloud()
    image = labelled(found := method(frame, np.array(notes("shelf", "poses")[name])[2, :3]), frame)
    seen = np.isfinite(frame.points[:, 2]).reshape(frame.shape)
    windows = [np.s_[v - 12 : v + 13, u - 12 : u + 13] for u, v in SHELF_MARKS[name]]
    held = [int(np.bincount(image[each][seen[each]] + 1, minlength=1).argmax()) - 1 for each in windows]
    alone = sum(number >= 0 and held.count(number) == 1 for number in held[:4])
    return {"objects_of_4": alone, "walls_of_3": sum(number >= 0 for number in held[4:]), "detections": len(found)}


def score(method: Method) -> dict:
    test = notes("household", "episodes")["test"]
    return {
        "household_test": masked(method, "household", test),
        "walk_test": masked(method, "walk", [name for name in frame_names("walk") if int(name) > 160][::4]),
        "scenes": summary([match(method(frame, None), truth) for frame, truth in map(kinect_scene, SCENES)]),
        "realsense": realsense(method),
        "bin": {name: heap(method, name) for name in frame_names("bin")},
        "shelf": {name: shelf(method, name) for name in frame_names("shelf")},
    }


def main() -> None:
    pin_to_one_core()
    colourless = masked(ours, "household", notes("household", "episodes")["test"], use_rgb=False)
    record(
        "segmentation",
        {"ours": score(ours) | {"household_test_without_colour": colourless}, "open3d": score(in_open3d)},
    )


if __name__ == "__main__":
    main()

"""Objects found in whole Kinect frames, and the time beside Open3D: python -m benchmarks.scenes"""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, median_ms, pin_to_one_core, record
from benchmarks.everyday_use import ENROLL
from pointuq_edge import Recognizer, read_cloud
from pointuq_edge.clouds.pcd import pcd_fields

SCENES = sorted((DATA / "scenes").glob("*.pcd"))
# The voxel is ours. The rest are the usual settings for a table top.
VOXEL, PLANE_DISTANCE, PLANE_ITERATIONS, CLUSTER_GAP, CLUSTER_CORE = 0.004, 0.01, 1000, 0.02, 10


def match(found: Sequence[np.ndarray], truth: np.ndarray) -> tuple[int, int, int]:
    """Counts the true objects, those found at IoU ≥ 0.5, and the spurious. `truth` is 0 for rows of no object."""
    sizes, matched = np.bincount(truth), set()
    for rows in found:
        shared = np.bincount(truth[rows], minlength=len(sizes))
        matched |= set(np.flatnonzero(2 * shared >= sizes + len(rows) - shared).tolist()) - {0}
    return int(np.count_nonzero(sizes[1:])), len(matched), len(found) - len(matched)


def score(robot: Recognizer, file: Path) -> tuple[int, int, int]:
    return match([each.indices for each in robot.detect(file)], pcd_fields(file)["label"].ravel().astype(int) // 10)


def in_open3d(scene: np.ndarray) -> float:
    """The seconds of its three steps. Dropping NaN and converting the array are not counted."""
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(scene[np.isfinite(scene).all(axis=1)]))
    start = time.perf_counter()
    voxels = cloud.voxel_down_sample(VOXEL)
    _, table = voxels.segment_plane(PLANE_DISTANCE, 3, PLANE_ITERATIONS)
    voxels.select_by_index(table, invert=True).cluster_dbscan(CLUSTER_GAP, CLUSTER_CORE)
    return time.perf_counter() - start


def main() -> None:
    pin_to_one_core()
    results = {}
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many(ENROLL)
        for file in SCENES:
            scene = read_cloud(file)
            results[file.stem] = dict(zip(("objects", "found", "spurious"), score(robot, file), strict=True)) | {
                "detect_ms": median_ms(robot.detect, [scene] * 15),
                "open3d_ms": round(1e3 * np.median([in_open3d(scene) for _ in range(7)]), 3),
            }
    total = {name: round(sum(each[name] for each in results.values()), 1) for name in results[SCENES[0].stem]}
    record("scenes", {"total": total, "speed_up": round(total["open3d_ms"] / total["detect_ms"], 1), "scenes": results})


if __name__ == "__main__":
    main()

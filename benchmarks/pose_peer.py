"""Poses beside Open3D's FPFH, RANSAC and ICP, with the true masks and names: python -m benchmarks.pose_peer

Open3D's settings are the best of a grid on other simulated tables. Neither side's time counts preparing the meshes.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import pin_to_one_core, record
from benchmarks.poses import YCBV, simulated, taught
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.bop import BopFrame, BopObject, read_frames, read_objects
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.search import search, settle
from pointuq_edge.runtime.pose.target import Surroundings


class Sighting(NamedTuple):
    of: BopObject
    seen: Observation
    pose: np.ndarray


class Recipe(NamedTuple):
    """Open3D's tutorial has features over 5 voxels, and 100,000 draws."""

    voxels: int  # along the mesh's diameter
    reach: float  # of a feature, in voxels
    draws: int = 100_000


def sightings(frames: Sequence[BopFrame], things: Mapping[int, BopObject]) -> list[Sighting]:
    found = []
    for frame in frames:
        for truth in frame.truths:
            rows = truth.mask.ravel() & is_return(frame.cloud.points)
            seen = Observation(frame.cloud.points[rows].astype(np.float64), frame.cloud.rgb[rows])
            found += [Sighting(things[truth.number], seen, truth.pose)] * (len(seen.points) >= 300)
    return found


def ours(robot: Recognizer, coloured: bool, given: Sighting) -> np.ndarray | None:
    """From the cut-out object alone, as Open3D has it: without the depth round it, or the table."""
    pipeline, seen = robot.pipeline, given.seen if coloured else given.seen.without_colour()
    model = pipeline.library.model_of(pipeline.gallery.snapshot.enrolled[given.of.name], wait=True)
    match = search(model, Surroundings(pipeline.config.fitting).targets(seen))
    location = match and settle(match)
    return location and location.pose


@cache
def prepared_mesh(file: str, voxel: float, reach: float) -> tuple[Any, Any, Any]:
    """Its normals are the mesh's own."""
    import open3d

    mesh = open3d.io.read_triangle_mesh(file).scale(0.001, np.zeros(3)).compute_vertex_normals()
    dense = mesh.sample_points_uniformly(20_000)
    sparse = dense.voxel_down_sample(voxel).normalize_normals()
    near = open3d.geometry.KDTreeSearchParamHybrid(reach * voxel, 100)
    return dense, sparse, open3d.pipelines.registration.compute_fpfh_feature(sparse, near)


def in_open3d(recipe: Recipe, given: Sighting) -> np.ndarray:
    """The scan is moved onto the mesh, as each of its points has a partner there."""
    import open3d

    registration, near = open3d.pipelines.registration, open3d.geometry.KDTreeSearchParamHybrid
    open3d.utility.random.seed(0)
    voxel = given.of.diameter / recipe.voxels
    dense, sparse, features = prepared_mesh(str(given.of.file), voxel, recipe.reach)
    scan = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(given.seen.points)).voxel_down_sample(voxel)
    scan.estimate_normals(near(2 * voxel, 30))
    scan.orient_normals_towards_camera_location(np.zeros(3))
    rough = registration.registration_ransac_based_on_feature_matching(
        *(scan, sparse, registration.compute_fpfh_feature(scan, near(recipe.reach * voxel, 100)), features),
        mutual_filter=False,
        max_correspondence_distance=1.5 * voxel,
        checkers=[
            registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
        ],
        criteria=registration.RANSACConvergenceCriteria(recipe.draws, 0.999),
    )
    to_plane = registration.TransformationEstimationPointToPlane()
    return np.linalg.inv(
        registration.registration_icp(scan, dense, voxel, rough.transformation, to_plane).transformation
    )


def score(locate: Callable[[Sighting], np.ndarray | None], given: Sequence[Sighting]) -> dict[str, float]:
    for each in {each.of.number: each for each in given}.values():
        locate(each)  # which prepares its mesh
    start, poses = time.process_time(), list(map(locate, given))
    seconds = time.process_time() - start
    right = [each.of.is_right(pose, each.pose) for each, pose in zip(given, poses, strict=True)]
    return {"objects": len(given), "right": percent(right), "ms": round(1e3 * seconds / len(given), 2)}


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    pin_to_one_core()
    things = read_objects(YCBV)
    tuning = sightings(simulated(things, 3, seed=0), things)
    grid = [Recipe(*each) for each in product((15, 25, 40), (5, 8))]
    tried = {recipe: score(partial(in_open3d, recipe), tuning) for recipe in grid}
    best = max(grid, key=lambda recipe: (tried[recipe]["right"], -tried[recipe]["ms"]))
    results: dict[str, Any] = {"recipe": best._asdict(), "tried": [each._asdict() | tried[each] for each in grid]}
    with taught(things) as robot:
        ways = {"ours": partial(ours, robot, True), "ours_without_colour": partial(ours, robot, False)}
        ways["open3d"] = partial(in_open3d, best)
        for name, frames in {"ycbv": list(read_frames(YCBV / "test")), "simulated": simulated(things, 6, 1)}.items():
            figures = {way: score(locate, sightings(frames, things)) for way, locate in ways.items()}
            results[name] = figures | {"speed_up": round(figures["open3d"]["ms"] / figures["ours"]["ms"], 1)}
    record("pose_peer", results)


if __name__ == "__main__":
    main()

"""78 YCB objects, each enrolled from one whole scan and asked about from one side: python -m benchmarks.meshes"""

import numpy as np

from benchmarks.common import load_objects, record
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.geometry.views import is_whole
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import enrolled_class
from pointuq_edge.simulation.scanner import Scanner

SENSORS = ("structured_light", "stereo") * 4


def as_triangles(points: np.ndarray) -> np.ndarray:
    """A small square in each point's tangent plane, so that the queries owe nothing to the renderer of the views."""
    near = points[nearest_neighbours(points, points, 8)]
    offsets = near - near.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1]
    reach = 0.75 * np.linalg.norm(near[:, 5] - points, axis=1, keepdims=True)
    along, across = reach * axes[:, :, 2], reach * axes[:, :, 1]
    return np.concatenate([np.stack([points + along, points + side, points - along], 1) for side in (across, -across)])


def main() -> None:
    (wholes, names), kinds = load_objects("ycb.npz", "instance"), load_objects("ycb.npz", "labels")[1]
    rng, kind_of = np.random.default_rng(0), dict(zip(names, kinds, strict=True))
    scanners = (Scanner(as_triangles(points)) for points in wholes)
    queries = {
        "one_side": ([scanner.scan(rng, sensor) for scanner in scanners for sensor in SENSORS], len(SENSORS)),
        "whole": ([rng.permutation(points)[:1500] for points in wholes], 1),
    }
    results = {"taken_for_whole": {"ycb": percent([*map(is_whole, wholes)])}}
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many({str(name): [points] for name, points in zip(names, wholes, strict=True)})
        pipeline, cues = robot.pipeline, robot.pipeline.describe([*map(Observation, wholes)])
        knowledge = pipeline.embedder.bundle.knowledge
        as_given = Candidates([enrolled_class(name, cues[row : row + 1], knowledge) for row, name in enumerate(names)])
        for query, (scans, repeats) in queries.items():
            truth, cues, results[query] = np.repeat(names, repeats), pipeline.describe([*map(Observation, scans)]), {}
            for way, candidates in (
                ("with_views", pipeline.gallery.candidates("enrolled")),
                ("without_views", as_given),
            ):
                tops = [prediction.ranking[0][0] for prediction in pipeline.scorer.decide(cues, candidates)]
                same_kind = [kind_of[top] == kind_of[name] for top, name in zip(tops, truth, strict=True)]
                results[query][way] = {"object": percent(truth == tops), "kind": percent(same_kind)}

    # Turned and moved, so that the sensor's place gives nothing away.
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    one_sided = {file: load_objects(f"{file}.npz", "labels")[0] for file in ("kitchen", "groceries")}
    for source, scans in (one_sided | {"simulated": queries["one_side"][0]}).items():
        results["taken_for_whole"][source] = percent([is_whole((each - each.mean(0)) @ turn + 1) for each in scans])
    record("meshes", results)


if __name__ == "__main__":
    main()

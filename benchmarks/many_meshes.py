"""What 500 enrolled meshes cost a frame, and a mesh of a million faces: python -m benchmarks.many_meshes"""

import logging
import resource
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.common import pin_to_one_core, record
from benchmarks.poses import YCBV, score, simulated, taught
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.bop import read_objects
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES

MESHES, ROUNDS = 500, 3


def peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def written(triangles: np.ndarray, path: Path) -> Path:
    trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3)).export(path)
    return path


def million_faces(folder: Path) -> dict[str, float]:
    ball = trimesh.creation.uv_sphere(0.05, count=(560, 560))
    ball.vertices *= (1.6, 1, 0.7) * (1 + 0.1 * np.sin(90 * ball.vertices[:, :1] + 60 * ball.vertices[:, 1:2]))
    ball.export(path := folder / "dense.ply")
    with Recognizer(store=":memory:") as robot:
        start = time.process_time()
        robot.enroll("dense", [path])
        points = len(robot.object_model("dense").points)
    return {"faces": len(ball.faces), "seconds": round(time.process_time() - start, 1), "model_points": points}


def main() -> None:
    """The other meshes are everyday shapes of the same sizes, boxes and cans among them, without colour."""
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    pin_to_one_core()
    things, rng = read_objects(YCBV), np.random.default_rng(0)
    frames = simulated(things, 8, seed=1)
    with tempfile.TemporaryDirectory() as folder, taught(things) as few, taught(things) as many:
        shapes = enumerate(islice(cycle(EVERYDAY_SHAPES.values()), MESHES - len(things)))
        many.enroll_many({f"part {row}": [written(shape(rng), Path(folder) / f"{row}.ply")] for row, shape in shapes})
        robots, seconds = {len(things): few, MESHES: many}, np.zeros((ROUNDS + 1, 2))
        for turn, (column, robot) in (
            (turn, each) for turn in range(ROUNDS + 1) for each in enumerate(robots.values())
        ):
            start = time.process_time()
            for frame in frames:
                robot.detect(frame.cloud)
            seconds[turn, column] = (time.process_time() - start) / len(frames)
        first, usual = 1e3 * seconds[0], 1e3 * np.median(seconds[1:], axis=0)
        results = {
            str(count): {"ms_a_frame": round(usual[column], 1), "ms_while_models_are_built": round(first[column], 1)}
            | {name: figure for name, figure in score(robot, things, frames).items() if name in ("f1", "add_recall")}
            for column, (count, robot) in enumerate(robots.items())
        }
        results |= {"ratio": round(usual[1] / usual[0], 2), "peak_mb": peak_mb()}
        record("many_meshes", results | {"dense_mesh": million_faces(Path(folder))})


if __name__ == "__main__":
    main()

"""Six classes enrolled from PCD files, with the base classes competing: python -m benchmarks.everyday_use"""

import numpy as np

from benchmarks.common import DATA, load_objects, record
from pointuq_edge import Recognizer, read_cloud
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.simulation.solids import random_rotation

ENROLL = {folder.name: [folder] for folder in sorted((DATA / "scans" / "enroll").glob("*"))}
QUERIES = sorted((DATA / "scans" / "query").glob("*/*.pcd"))


def disturbances(scan: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    turn, shift = random_rotation(rng), rng.uniform(-5, 5, 3)
    return {
        "turned": scan @ turn,
        "moved": scan + shift,
        "shuffled": rng.permutation(scan),
        "all_three_in_float32": rng.permutation(scan @ turn + shift).astype(np.float32),
    }


def top_class_changes(robot: Recognizer, scans: list[np.ndarray]) -> dict[str, list[bool]]:
    rng = np.random.default_rng(0)
    changes: dict[str, list[bool]] = {}
    for scan in scans:
        before = robot.classify(scan).ranking[0][0]
        for how, disturbed in disturbances(scan, rng).items():
            changes.setdefault(how, []).append(robot.classify(disturbed).ranking[0][0] != before)
    return changes


def main() -> None:
    right = {}
    for name, options in {"default": {}, "size_off": {"use_size": False}, "paper_gate": {"gate": "paper"}}.items():
        with Recognizer(store=":memory:", **options) as robot:
            robot.enroll_many(ENROLL)
            answers = robot.classify_many(QUERIES)
        right[name] = sum(answer.label == file.parent.name for answer, file in zip(answers, QUERIES, strict=True))

    scans = [read_cloud(file) for file in QUERIES]
    for file, metres_per_unit in {"kitchen.npz": 1, "clutter.npz": 1, "lidar.npz": 0.2}.items():
        scans += [metres_per_unit * scan for scan in load_objects(file, "labels")[0]]
    scans = [scan for scan in scans if np.linalg.norm(np.ptp(scan, axis=0)) < 4]  # Longer ones get a units error.
    with Recognizer(store=":memory:") as robot:
        robot.enroll_many(ENROLL)
        changed = {how: percent(changes) for how, changes in top_class_changes(robot, scans).items()}
    record(
        "everyday_use",
        {"queries": len(QUERIES), "right": right, "disturbed_scans": len(scans), "top_class_changed_percent": changed},
    )


if __name__ == "__main__":
    main()

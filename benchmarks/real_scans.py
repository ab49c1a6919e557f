"""Five-shot accuracy and unknown detection on real scans: python -m benchmarks.real_scans [TASK...]"""

import json
import sys
from collections import defaultdict

import numpy as np

from benchmarks.common import DATA, load_objects, record
from pointuq_edge import Recognizer
from pointuq_edge.evaluation.metrics import percent


def run_task(task: dict, use_size: bool, episodes: int | None = None) -> dict[str, float]:
    scans, labels = load_objects(task["file"], task["label"])
    figures = defaultdict(list)
    for episode, support in enumerate(task["support"][:episodes]):
        queries = np.setdiff1d(task["query"], support)
        truth = labels[queries]
        with Recognizer(store=":memory:", use_size=use_size) as robot:
            for name in np.unique(labels[support]).tolist():
                robot.enroll(name, [scans[row] for row in support if labels[row] == name])
            asked = [scans[row] for row in queries]
            tops = np.array([answer.ranking[0][0] for answer in robot.classify_many(asked, "enrolled")])
            figures["accuracy"].append(np.mean([np.mean(tops[truth == name] == name) for name in set(truth)]))
            if "known" not in task:
                continue
            for name in set(robot.classes()) - set(task["known"][episode]):
                robot.forget(name)
            novelty = np.array([answer.novelty for answer in robot.classify_many(asked, "enrolled")])
            known = np.isin(truth, task["known"][episode])
            figures["unknown_auroc"].append(np.mean(np.sign(novelty[~known, None] - novelty[known]) + 1) / 2)
            figures["known_rejected"].append(np.mean(novelty[known] > robot.threshold))
            figures["unknown_caught"].append(np.mean(novelty[~known] > robot.threshold))
    return {name: percent(values) for name, values in figures.items()}


def load_tasks() -> dict[str, dict]:
    return json.loads((DATA / "objects" / "episodes.json").read_text())


def main() -> None:
    tasks, results = load_tasks(), {}
    for setting, use_size in (("size_off", False), ("size_on", True)):
        by_task = {name: run_task(tasks[name], use_size) for name in sys.argv[1:] or tasks}
        mean = round(float(np.mean([figures["accuracy"] for figures in by_task.values()])), 1)
        results[setting] = {**by_task, "mean_accuracy": mean}
    if sys.argv[1:]:
        print(json.dumps(results, indent=2))
    else:
        record("real_scans", results)


if __name__ == "__main__":
    main()

"""Runs the main job on a base install, from an empty working folder."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from pointuq_edge.simulation.demo_objects import teapot
from pointuq_edge.simulation.scanner import Scanner


def run(*arguments):
    command = Path(sys.executable).with_name("pointuq-edge")
    return subprocess.run([command, *arguments], capture_output=True, text=True)


def output_of(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


for heavy in ("torch", "sklearn", "onnx"):
    assert importlib.util.find_spec(heavy) is None, f"the base install brought in {heavy}"

rng, scanner = np.random.default_rng(0), Scanner(teapot())
files = [f"teapot_{number}.npy" for number in range(6)]
for file in files:
    np.save(file, scanner.scan(rng, "structured_light"))
print(output_of("enroll", "--class", "teapot", *files[:5], "--store", "store.db"), end="")
answer = json.loads(output_of("classify", files[5], "--store", "store.db", "--json"))
assert answer["label"] == "teapot", answer

Path("triangle.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
assert json.loads(output_of("info", "triangle.obj", "--json"))["faces"] == 1

for command in ("pretrain", "train", "export"):
    refusal = run(command)
    assert refusal.returncode == 1 and '".[train]"' in refusal.stderr, refusal.stderr
print(output_of("demo"), end="")

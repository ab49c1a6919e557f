"""The installed aarch64 package, on an emulated Orin with 8 of its 12 cores online. `make test-jetson` runs this."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pointuq_edge import Recognizer
from pointuq_edge.export.exporter import export_bundle
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.simulation.solids import box, solid
from pointuq_edge.simulation.tabletop import photograph, placed
from tests.support import pcd_bytes, write_scans

ORIN = Path(os.environ["ORIN"]).resolve()
WITHOUT_INT8 = Path(__file__).parents[1] / "released/format_2/bundle"


@pytest.fixture
def on_orin(tmp_path):
    def run(program, *arguments, path=""):
        command = [ORIN / "python/bin" / program, *arguments]
        environment = os.environ | {"PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": ""}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)

    return run


def json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("target", ["any", "cpu-int8"])  # our own kernels, and ONNX Runtime's
def test_it_enrolls_and_classifies_as_the_workstation_does(on_orin, tmp_path, teapots, dumbbells, target):
    export_bundle(DEFAULT_CHECKPOINT, bundle := tmp_path / "bundle", target)
    for name, scans in {"teapot": teapots, "dumbbell": dumbbells}.items():
        write_scans(tmp_path / "classes" / name, scans[:5])
    queries = write_scans(tmp_path / "queries", [teapots[5], dumbbells[5]])

    enrolled = json_lines(on_orin("pointuq-edge", "enroll", "classes", "--model", bundle, "--json"))
    assert [each["added"] for each in enrolled] == [5, 5]
    answers = json_lines(on_orin("pointuq-edge", "classify", queries, "--model", bundle, "--json"))
    assert [answer["label"] for answer in answers] == ["teapot", "dumbbell"]

    with Recognizer(bundle, tmp_path / "workstation.db") as robot:
        robot.enroll_many({folder.name: [folder] for folder in (tmp_path / "classes").iterdir()})
        expected = [robot.classify(file).novelty for file in sorted(queries.iterdir())]
    assert [answer["novelty"] for answer in answers] == pytest.approx(expected, abs=0.02)


def test_the_shipped_model_finds_and_names_what_is_on_a_table(on_orin, tmp_path):
    shapes = [placed(box(0.2, 0.12, 0.08), -0.2, 0, turn=0.5), placed(solid([0.04, 0.04], [0, 0.12]), 0.05, 0.05)]
    (tmp_path / "table.pcd").write_bytes(pcd_bytes(photograph(shapes, np.random.default_rng(0)).points))
    (frame,) = json_lines(on_orin("pointuq-edge", "detect", "table.pcd", "--json"))
    assert [each["ranking"][0][0] for each in frame["objects"]] == ["box", "can"]


def test_a_faulty_onnx_runtime_aborts_here_and_doctor_gives_the_remedy(on_orin):
    """The abort shows that the emulated cores really are offline."""
    faulty = ORIN / "faulty"
    assert on_orin("emulated-python", "-c", "import onnxruntime", path=faulty).returncode == -signal.SIGABRT

    result = on_orin("pointuq-edge", "doctor", "--model", WITHOUT_INT8, "--json", path=faulty)
    findings = json.loads(result.stdout)
    assert all(
        fact in findings["machine"]["detail"] for fact in ("instructions neon+dotprod", "python 3.10", "l4t 36.4")
    )
    assert result.returncode == 1 and findings["cpu"]["status"] == "broken"
    assert (
        "only 0-7 of 0-11 are online" in findings["cpu"]["detail"] and "onnxruntime<1.19" in findings["cpu"]["detail"]
    )

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from tests.support import contents, everyday_scans, pcd_bytes, write_scans


@pytest.fixture
def shelf(tmp_path, teapots, dumbbells):
    write_scans(tmp_path / "shelf" / "teapot", teapots[:5])
    write_scans(tmp_path / "shelf" / "dumbbell", dumbbells[:5])
    return tmp_path / "shelf"


def assert_one_error(result, *words):
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert all(str(word) in result.err for word in words), result.err


def test_enroll_list_classify_rename_forget(cli, shelf, teapots, tmp_path):
    query = write_scans(tmp_path / "query", teapots[5:7])
    assert cli("enroll", shelf).out.splitlines() == [
        f"{name}: 5 new scans, 5 in all (an instance)" for name in ("dumbbell", "teapot")
    ]
    again = cli("enroll", "--class", "teapot", shelf / "teapot", query / "1.pcd", "--json")
    assert json.loads(again.out) == {"class": "teapot", "added": 1, "scans": 6}
    assert cli("classes").out.splitlines()[2].split() == ["teapot", "6", "enrolled", "instance"]

    answers = [json.loads(line) for line in cli("classify", query, "--json").out.splitlines()]
    assert [(a["source"], a["label"]) for a in answers] == [(str(query / f"{n}.pcd"), "teapot") for n in (0, 1)]
    assert list(answers[0])[:6] == ["source", "label", "ranking", "novelty", "entropy", "alpha"]
    assert cli("classify", query).out.splitlines()[1].split()[:2] == [str(query / "0.pcd"), "teapot"]

    cli("rename", "teapot", "kettle")
    assert cli("forget", "dumbbell").out == "dumbbell: forgot 5 scans\n"
    assert json.loads(cli("classes", "--json").out) == ["kettle"]
    assert {"kettle", "bowl"} < set(json.loads(cli("classes", "--all", "--json").out))


def test_among_narrows_the_field_and_unknown_is_no_failure(cli, shelf, tmp_path):
    cli("enroll", "--class", "dumbbell", shelf / "dumbbell")
    bowl = write_scans(tmp_path / "bowl", everyday_scans("bowl", 1))
    result = cli("classify", bowl, "--among", "enrolled")
    assert (result.code, result.out.splitlines()[1].split()[1]) == (0, "(unknown)")
    ranking = json.loads(cli("classify", bowl, "--among", "rod", "--among", "bowl", "--json").out)["ranking"]
    assert [name for name, _ in ranking] == ["bowl", "rod"]


def test_folders_are_not_entered_and_stray_files_get_a_note(cli, shelf):
    (shelf / "teapot" / "notes.md").write_text("shiny")
    shutil.move(shelf / "dumbbell", shelf / "teapot")
    result = cli("enroll", "--class", "teapot", shelf / "teapot")
    assert result.out == "teapot: 5 new scans, 5 in all (an instance)\n"
    assert "skipped notes.md" in result.err
    by_subfolder = cli("enroll", shelf / "teapot")
    assert by_subfolder.out == "dumbbell: 5 new scans, 5 in all (an instance)\n"
    assert "skipped 0.pcd, 1.pcd, 2.pcd and 2 more" in by_subfolder.err


BAD_FILES = {
    "empty.pcd": (b"", "empty"),
    "truncated.pcd": (pcd_bytes(np.ones((99, 3)))[:-200], "truncated"),
    "all_nan.pcd": (pcd_bytes(np.full((99, 3), np.nan)), "NaN"),
    "no_points.pcd": (pcd_bytes([]), "no points"),
    "scan.e57": (b"ASTM-E57", "not supported"),
    "missing.pcd": (None, "No such file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_message_and_changes_nothing(cli, shelf, store, tmp_path, name):
    content, cause = BAD_FILES[name]
    if content is not None:
        (tmp_path / name).write_bytes(content)
    cli("enroll", "--class", "dumbbell", shelf / "dumbbell")
    before = contents(store.parent)
    assert_one_error(cli("enroll", "--class", "teapot", shelf / "teapot", tmp_path / name), name, cause)
    assert_one_error(cli("classify", tmp_path / name), name, cause)
    assert contents(store.parent) == before


def test_classify_goes_on_past_a_bad_file_and_then_fails(cli, shelf):
    (shelf / "teapot" / "2.pcd").write_bytes(b"")
    result = cli("classify", shelf / "teapot", "--json")
    assert (result.code, result.out.count("\n"), result.err.count("\n")) == (1, 4, 1)


def test_bad_folders_stores_and_bundles_get_one_message(cli, shelf, store, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert_one_error(cli("enroll", "--class", "mug", empty), empty, "no scans")
    assert_one_error(cli("classify", empty), empty, "no scans")
    assert_one_error(cli("classify", shelf), shelf, "subfolders")
    assert_one_error(cli("enroll", shelf / "teapot"), "--class")
    assert_one_error(cli("enroll", shelf, "--store", shelf / "teapot" / "0.pcd"), "0.pcd", "not a store")
    assert_one_error(cli("enroll", shelf, "--store", empty), empty, "cannot be used")
    bundle = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (bundle / "encoder.onnx").write_bytes(b"")
    assert_one_error(cli("enroll", shelf, "--model", bundle), "encoder.onnx", "damaged")
    assert not store.parent.exists()


def test_names_stay_text_in_the_terminal(cli, shelf):
    name = "[bold]\x1b[2J茶"
    shown = [cli("enroll", "--class", name, shelf / "teapot"), cli("classes"), cli("classify", shelf / "teapot")]
    assert all("[bold]\\x1b[2J茶" in result.out and "\x1b" not in result.out for result in shown)
    assert json.loads(cli("classes", "--json").out) == [name]


def test_info_counts_finite_points_with_origins(cli, tmp_path):
    folder = write_scans(tmp_path, [[[0, 0, 0], [2, 4, 6], [np.nan, 1, 1]], []])
    found = json.loads(cli("info", folder / "0.pcd", "--json").out)
    assert [found[key] for key in ("points", "centroid", "min", "max")] == [2, [1, 2, 3], [0, 0, 0], [2, 4, 6]]
    assert json.loads(cli("info", folder / "1.pcd", "--json").out)["points"] == 0
    assert "1.0000  2.0000  3.0000" in cli("info", folder / "0.pcd").out


def test_the_demo_is_right_says_it_is_simulated_and_leaves_the_store_alone(cli, store):
    lines = cli("demo").out.splitlines()
    rows = [[cell.strip() for cell in line.split("  ") if cell] for line in lines if line.startswith("simulated")]
    assert [row[1] for row in rows] == ["teapot", "dumbbell", "drill", "bowl", "(unknown)"]
    (pose,) = (line.split() for line in lines if line.startswith("Its pose is"))
    assert float(pose[3]) < 5 and float(pose[6]) < 3 and any(line.startswith("top ") for line in lines)
    assert not store.parent.exists()


def test_the_demo_leaves_nothing_in_the_home_folder_not_even_a_telemetry_id(tmp_path):
    subprocess.run([sys.executable, "-m", "pointuq_edge", "demo"], env={"HOME": str(tmp_path)}, check=True)
    assert contents(tmp_path) == {}


def test_the_robots_side_imports_nothing_of_the_workstations(shelf):
    script = """
import importlib, pkgutil, sys
for package in ("inputs", "segment", "geometry", "runtime", "simulation", "device"):
    path = importlib.import_module(f"pointuq_edge.{package}").__path__
    for module in pkgutil.walk_packages(path, f"pointuq_edge.{package}."):
        importlib.import_module(module.name)
assert not {f"pointuq_edge.{name}" for name in ("datasets", "training", "export", "evaluation")} & set(sys.modules)

from pointuq_edge.cli.app import app
for command in (["enroll", sys.argv[1]], ["classify", sys.argv[1] + "/teapot"], ["demo"]):
    app(command, standalone_mode=False)
assert not {"torch", "sklearn", "onnx"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script, shelf], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

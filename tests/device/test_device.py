import json
import os
import subprocess
from pathlib import Path

import pytest

from pointuq_edge.device import machine

SETUP = Path(__file__).parents[2] / "export" / "setup_jetson.sh"
NANO = "RAM 2/7620MB cpu@47.5C cv0@-256C gpu@49.25C VDD_IN {}mW/1mW VDD_CPU_GPU_CV 600mW/1mW VDD_SOC 1400mW/1mW"
AGX = "tj@41C VDD_GPU_SOC 3000mW/1mW VDD_CPU_CV 1000mW/1mW VIN_SYS_5V0 4000mW/1mW VDDQ_VDD2_1V8AO 500mW/1mW"


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


@pytest.fixture
def jetson_tools(tmp_path, monkeypatch):
    """Stand-ins that print what a Jetson's own tools do."""
    program(tmp_path, "tegrastats", f'while :; do echo "{NANO.format(5000)}" >> "$4"; sleep 0.02; done')
    program(tmp_path, "nvpmodel", "echo 'NV Power Mode: 15W'; echo 0")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic\n")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(machine, "ROOT", tmp_path)


def test_power_is_the_boards_total_or_the_sum_of_its_top_rails():
    assert machine.summarise_tegrastats([NANO.format(4000), NANO.format(6000)]) == {
        "watts": 5,
        "rails": ["VDD_IN"],
        "celsius": 49.25,
    }
    assert machine.summarise_tegrastats([AGX])["watts"] == 8
    assert machine.summarise_tegrastats(["VDD_SOC 1400mW/1mW"])["watts"] is None


def test_bench_reports_every_step_and_a_jetsons_energy(cli, store, jetson_tools):
    report = json.loads(cli("bench", "--seconds", 0.5, "--json").out)
    assert (report["machine"]["l4t"], report["machine"]["power_mode"]) == ("36.4.3", "15W")
    cpu = report["backends"]["cpu"]
    assert list(cpu["latency_ms"]) == ["read", "preprocess", "encode", "decide", "end_to_end"]
    assert all(0 < step["p50"] <= step["p95"] <= step["p99"] for step in cpu["latency_ms"].values())
    assert cpu["paced"]["frames"] == 15
    single = cpu["throughput"]["1"]
    assert single["millijoules_per_scan"] == pytest.approx(5000 / single["scans_per_second"])
    frames = cpu["frames"]
    assert frames["objects"] == 6 and frames["posed"] >= 4
    assert list(frames["latency_ms"])[-6:] == ["fit", "decide", "poses", "detect", "track", "picks"]
    assert all(stage["p50"] > 0 for stage in frames["latency_ms"].values())
    assert frames["millijoules_per_frame"] == pytest.approx(5000 / frames["frames_per_second"])
    assert not store.exists()


def test_bench_prints_a_table_with_no_energy_off_a_jetson_and_writes_it_in_markdown(cli, tmp_path, with_tiny_sam):
    assert "ends in .md" in cli("bench", "--report", tmp_path / "objects.db").err
    table = cli("bench", "--seconds", 0.1, "--model", with_tiny_sam(), "--report", tmp_path / "bench.md").out
    written = (tmp_path / "bench.md").read_text("utf-8")
    assert "|  | cpu |\n| --- | --- |\n" in written and "\n| whole frame: track, ms" in written
    assert "\n| SAM: encode, ms" in written and "\n| SAM: 16 prompts, ms" in written
    assert "end to end, ms (p50 / p95 / p99)" in table and ("mJ" in table) == (machine.jetson_board() is not None)


def test_doctor_passes_a_sound_install_and_names_a_damaged_store(cli, tmp_path):
    sound = cli("doctor", "--json")
    assert sound.code == 0 and json.loads(sound.out)["cpu"]["status"] == "ok"
    (tmp_path / "bad.db").write_text("shopping list")
    broken = cli("doctor", "--store", tmp_path / "bad.db", "--json")
    assert broken.code == 1 and "pointuq-edge restore" in json.loads(broken.out)["store"]["detail"]


def test_doctor_survives_a_library_that_aborts(cli, tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os, sys\nprint('index out of range', file=sys.stderr)\nos.abort()")
    monkeypatch.syspath_prepend(tmp_path)
    result = cli("doctor", "--model", Path(__file__).parents[1] / "released/format_2/bundle", "--json")
    findings = json.loads(result.out)
    assert (result.code, findings["cpu"]["status"], findings["store"]["status"]) == (1, "broken", "ok")
    assert "index out of range" in findings["cpu"]["detail"] and "pip install" in findings["cpu"]["detail"]


def setup_plan(folder, release):
    (folder / "release").write_text(f"# {release}, GCID: 1\n")
    environment = os.environ | {"TEGRA_RELEASE": str(folder / "release"), "ROS_INSTALLS": str(folder)}
    return subprocess.run([SETUP, "--dry-run"], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("release", "bindings", "distro"),
    [("R36 (release), REVISION: 4.3", ">=12.8,<12.9", "humble"), ("R38 (release), REVISION: 2.0", ">=13", "jazzy")],
)
def test_the_setup_script_plans_for_each_jetpack_and_its_ros(tmp_path, release, bindings, distro):
    plain = setup_plan(tmp_path, release)
    assert plain.returncode == 0 and f"bindings{bindings}" in plain.stdout and "colcon" not in plain.stdout
    (tmp_path / distro).mkdir()
    (tmp_path / distro / "setup.bash").touch()
    with_ros = setup_plan(tmp_path, release).stdout
    assert f"ros-{distro}-vision-msgs" in with_ros and "bin/python -m colcon build" in with_ros


@pytest.mark.parametrize("l4t", [35, 36])
def test_the_setup_script_refuses_an_older_jetpack(tmp_path, l4t):
    result = setup_plan(tmp_path, f"R{l4t} (release), REVISION: 3.0")
    assert result.returncode == 1 and "Flash JetPack 6.1" in result.stderr

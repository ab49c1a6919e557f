"""What must not keep a robot from starting. `make test-jetson` tries the real libraries, in an emulator."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.runtime.model.backends import engine_builder, engine_cache, onnx_runtime
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE

WITHOUT_INT8 = Path(__file__).parents[1] / "released/format_2/bundle"


def test_onnx_runtime_waits_for_its_backend():
    script = """
import sys
import pointuq_edge.cli.app, pointuq_edge.device.bench, pointuq_edge.device.doctor
from pointuq_edge import Recognizer
from pointuq_edge.device.machine import describe_machine
from pointuq_edge.runtime.model import backends, bundle, folder
version = describe_machine()["onnxruntime"]
backends.gpu_backends_at_hand(bundle.Bundle.load(folder.DEFAULT_BUNDLE))
Recognizer(backend="cpu")
assert "onnxruntime" not in sys.modules
Recognizer(sys.argv[1], backend="cpu")
assert sys.modules["onnxruntime"].__version__ == version
"""
    result = subprocess.run([sys.executable, "-c", script, WITHOUT_INT8], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("version", "online", "refused"),
    [
        ("1.18.1", "0-7", False),
        ("1.19.0", "0-7", True),
        ("1.26.0", "0-3,8-11", True),
        ("1.27.0", "0-7", False),
        ("1.23.2", "0-11", False),
    ],
)
def test_a_release_that_would_abort_is_refused(tmp_path, monkeypatch, version, online, refused):
    (tmp_path / "present").write_text("0-11\n")
    (tmp_path / "online").write_text(f"{online}\n")
    monkeypatch.setattr(onnx_runtime, "CPU_FOLDER", tmp_path)
    monkeypatch.setattr(onnx_runtime, "installed_version", lambda: version)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    if refused:
        with pytest.raises(PointUQError, match=f"{version} crashes .* pip install 'onnxruntime[<>]"):
            Recognizer(WITHOUT_INT8)
    else:
        Recognizer(WITHOUT_INT8).close()


# Root may read any folder, so a link to itself stands for one that is shut.
@pytest.mark.parametrize("spoil", [lambda path: path.touch(), lambda path: path.symlink_to(path)], ids=["file", "loop"])
def test_an_unreadable_cache_costs_only_a_warning(tmp_path, caplog, teapots, spoil):
    spoil(tmp_path / "cache")
    with Recognizer() as robot:
        robot.enroll("teapot", teapots[:5])
        assert robot.classify(teapots[0]).label == "teapot"
    assert "POINTUQ_CACHE" in caplog.text


def test_an_engine_that_cannot_be_kept_still_runs_but_fails_build_engine(tmp_path, monkeypatch, caplog, cli):
    pytest.importorskip("tensorrt_rtx")
    (tmp_path / "cache").touch()
    monkeypatch.setattr(engine_cache, "build_engine", lambda *_: b"engine")
    assert engine_cache.cached_engine(Bundle.load(DEFAULT_BUNDLE), may_build=True) == b"engine"
    assert "cannot be kept" in caplog.text
    result = cli("build-engine")
    assert result.code == 1 and "POINTUQ_CACHE" in result.err


def test_a_missing_dla_library_names_its_package(tmp_path, monkeypatch):
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvdla_compiler.so: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt", raising=False)
    with pytest.raises(PointUQError, match="nvidia-l4t-dla-compiler"):
        engine_builder.tensorrt()

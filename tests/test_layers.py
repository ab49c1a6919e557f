"""The package's shape: which part may import which, and what a command loads before it answers."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pointuq_edge
from tests.support import write_scans

PACKAGE = Path(pointuq_edge.__file__).parent
# From the bottom up. The parts of one layer may use each other.
LAYERS = [
    {"errors", "remarks", "config"},
    {"files", "pointuq_edge"},  # the package itself imports its public names lazily
    {"geometry"},
    {"inputs"},
    {"segment"},
    {"simulation"},
    {"runtime"},
    {"picture", "device"},
    {"web"},
    {"datasets"},
    {"training"},
    {"export"},
    {"evaluation"},
    {"cli"},
    {"__main__"},
]
WORKSTATION = {"datasets", "training", "export", "evaluation"}
WORKSTATION_LIBRARIES = {"torch", "sklearn", "scipy", "onnx", "transformers"}
SQL = re.compile(r"\b(SELECT .* FROM|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|(CREATE|ALTER) TABLE|PRAGMA)\b")


def name_of(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {name_of(file): file.read_text("utf-8") for file in PACKAGE.rglob("*.py")}


def imported_by(node):
    """An import inside a function is a dependency too. One for the type checker alone is not."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        members = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (member if member in SOURCES else node.module for member in members)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


IMPORTS = {name: set(imported_by(ast.parse(source))) for name, source in SOURCES.items()}


def part(module):
    """Of ours, the name under pointuq_edge; of another package, its own name."""
    return module.removeprefix("pointuq_edge.").partition(".")[0]


def importers_of(*parts):
    return {name for name, imports in IMPORTS.items() if set(map(part, imports)) & set(parts)}


def test_the_robots_side_needs_nothing_of_the_workstations():
    importers = importers_of(*WORKSTATION, *WORKSTATION_LIBRARIES)
    assert {name for name in importers if part(name) not in {*WORKSTATION, "cli"}} == set()


def test_only_the_commands_know_the_command_line_and_nothing_knows_ros():
    assert {part(name) for name in importers_of("cli", "typer")} == {"cli", "__main__"}
    assert importers_of("rclpy", "rospy") == set()


def test_each_layer_imports_only_those_below_it():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    pairs = [(name, each) for name, imports in IMPORTS.items() for each in imports if each in SOURCES]
    assert [(name, each) for name, each in pairs if level[part(each)] > level[part(name)]] == []


def test_all_sql_is_in_the_store():
    speakers = importers_of("sqlite3") | {name for name, source in SOURCES.items() if SQL.search(source)}
    speakers.discard("pointuq_edge.inputs.formats.recordings")  # a ROS 2 bag may be an SQLite file
    assert {name.rpartition(".")[0] for name in speakers} == {"pointuq_edge.runtime.store"}


def test_onnx_runtime_has_one_way_in():
    assert importers_of("onnxruntime") == {"pointuq_edge.runtime.model.backends.onnx_runtime"}


@pytest.mark.parametrize(("command", "unneeded"), [("classify", set()), ("info", {"onnxruntime", "runtime"})])
def test_a_command_imports_only_what_it_uses(tmp_path, teapots, command, unneeded):
    script = "import sys, pointuq_edge.cli.app as cli; cli.app(sys.argv[1:], standalone_mode=False)"
    script += "; print(*sys.modules)"
    scan = write_scans(tmp_path, teapots[:1]) / "0.pcd"
    printed = subprocess.check_output([sys.executable, "-c", script, command, scan], text=True)
    loaded = set(map(part, printed.splitlines()[-1].split()))
    others = {"simulation", "device", "trimesh", "PIL", "rosbags", "laspy", "yaml", "markdown_it"}
    assert "inputs" in loaded and loaded & (WORKSTATION | WORKSTATION_LIBRARIES | others | unneeded) == set()


def test_every_public_name_is_there():
    assert all(getattr(pointuq_edge, name).__name__ == name for name in pointuq_edge.__all__)
    assert set(pointuq_edge.__all__) <= set(dir(pointuq_edge)) and not hasattr(pointuq_edge, "Recogniser")

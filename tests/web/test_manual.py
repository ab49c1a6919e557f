import json
import re
import shlex
import subprocess
from pathlib import Path

from pointuq_edge import Recognizer
from tests.web.serving import Serving, drill_stl, eventually, frame_files, table_frame

MANUAL = (Path(__file__).parents[2] / "docs" / "page.md").read_text("utf-8")


def test_the_manuals_curl_commands_run_as_written_on_a_new_store(tmp_path):
    for name, content in (frame_files(table_frame()) | {"drill.stl": drill_stl()}).items():
        (tmp_path / name).write_bytes(content)

    def run(line):
        command = [*shlex.split(line.replace(":8765", f":{server.port}")), "--fail-with-body", "--noproxy", "*"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    lines = re.findall(r"^curl .*", MANUAL, re.M)
    with Serving("--store", tmp_path / "new.db", "--rate", 1) as server:
        eventually(lambda: run(lines[0]).returncode == 0)
        results = list(map(run, lines))
    assert [result.stdout for result in results if result.returncode] == []
    assert json.loads(results[3].stdout)["objects"][0]["label"] == "cereal"
    with Recognizer(store=tmp_path / "backup.db") as robot:
        assert robot.classes() == ["cereal", "drill"] and robot.picks("drill") == {}

"""The store under power cuts, full disks, other processes and other robots."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pointuq_edge import PointUQError, Recognizer
from tests.support import contents, write_scans

COMMAND = [sys.executable, "-m", "pointuq_edge"]


def test_kills_lose_nothing_and_leave_no_half():
    script = "import json, benchmarks.kills as kills; print(json.dumps(kills.kill_each_change(2)))"
    results = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2]))
    assert [counts["lost"] for way in results.values() for counts in way.values()] == [0] * 10
    assert [counts["bare_copy_unsound"] for counts in results["by_draft"].values()] == [0] * 5


def test_a_full_disk_refuses_the_enrollment_and_keeps_the_rest(robot, store, teapots, dumbbells, tmp_path):
    robot.enroll("teapot", teapots[:5])
    limit = f'ulimit -f {store.stat().st_size // 1024 + 40} && exec "$@"'
    enroll = [*COMMAND, "enroll", "--class", "dumbbell", write_scans(tmp_path / "dumbbell", dumbbells)]
    result = subprocess.run(["bash", "-c", limit, "-", *enroll], capture_output=True, text=True)
    assert result.returncode == 1 and "free space" in result.stderr and "Traceback" not in result.stderr
    with Recognizer() as reopened:
        assert reopened.scan_counts() == {"teapot": 5}
        assert reopened.enroll("dumbbell", dumbbells) == 8


def test_concurrent_enrollments_into_a_new_store_all_land(robot, teapots, tmp_path):
    folders = [write_scans(tmp_path / str(number), teapots[number::4]) for number in range(4)]
    writers = [subprocess.Popen([*COMMAND, "enroll", "--class", folder.name, folder]) for folder in folders]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert robot.scan_counts() == dict.fromkeys("0123", 2)
    assert robot.classify(teapots[2], "enrolled").label == "2"


def test_merging_keeps_renames_and_removals_in_any_order_and_twice(teapots, dumbbells, other_model, tmp_path):
    first, second, third = (tmp_path / f"{name}.db" for name in "abc")
    with Recognizer(store=first) as robot:
        robot.enroll("teapot", teapots[:4])
    shutil.copy(first, second)
    with Recognizer(store=second) as robot:
        robot.rename("teapot", "kettle")
        robot.forget("kettle", "scan 0")
    with Recognizer(other_model.bundle, third) as robot:
        robot.enroll("dumbbell", dumbbells[:5])

    before, answers = contents(tmp_path), []
    for order in itertools.permutations([first, second, third]):
        with Recognizer(store=":memory:") as robot:
            for other in order:
                robot.merge(other)
            assert not any(any(vars(robot.merge(other)).values()) for other in order)
            assert robot.scan_counts() == {"dumbbell": 5, "kettle": 3}
            answers.append(robot.classify_many([teapots[5], dumbbells[5]]))
    assert [answer.label for answer in answers[0]] == ["kettle", "dumbbell"]
    assert answers == [answers[0]] * 6
    assert contents(tmp_path) == before


def test_a_missing_or_damaged_store_is_not_merged(robot, teapots, tmp_path):
    with pytest.raises(PointUQError, match="no store here"):
        robot.merge(other := tmp_path / "other.db")
    with Recognizer(store=other) as theirs:
        theirs.enroll("teapot", teapots)
    content = bytearray(other.read_bytes())
    content[len(content) // 2 + 1000] ^= 1
    other.write_bytes(content)
    with pytest.raises(PointUQError, match=r"other\.db: the store is damaged"):
        robot.merge(other)
    assert robot.classes() == []

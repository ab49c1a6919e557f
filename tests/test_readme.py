import re
import shlex
from pathlib import Path

import numpy as np

from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from tests.support import pcd_bytes, scans_of, write_scans

README = (Path(__file__).parents[1] / "README.md").read_text()


def test_the_readme_teaches_a_mug(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    *taught, new = scans_of(EVERYDAY_SHAPES["mug"](np.random.default_rng(0)), 6)
    write_scans(tmp_path / "scans" / "mug", taught)
    Path("new_scan.pcd").write_bytes(pcd_bytes(new))

    results = [cli(*shlex.split(line, comments=True)) for line in re.findall(r"^pointuq-edge (.*)", README, re.M)]
    assert [result.code for result in results] == [0, 0, 0]
    assert results[-1].out.splitlines()[1].split()[:2] == ["new_scan.pcd", "mug"]

    exec(re.search(r"```python\n(.*?)```", README, re.S)[1], {})
    assert capsys.readouterr().out.startswith("mug ")

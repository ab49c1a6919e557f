import json
import shutil

import numpy as np
import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.runtime.model.bundle import BUNDLE_FILES, BUNDLE_FORMAT
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")


def test_the_default_model_fits_its_budget():
    assert sum(file.stat().st_size for file in DEFAULT_BUNDLE.parent.rglob("*")) <= 25e6


@pytest.mark.parametrize("name", sorted(BUNDLE_FILES))
@pytest.mark.parametrize("damage", ["missing", "truncated", "one_bit"])
def test_any_damage_is_refused_and_the_file_named(bundle, name, damage):
    content = bytearray((bundle / name).read_bytes())
    content[len(content) // 2] ^= 1
    (bundle / name).unlink()
    if damage != "missing":
        (bundle / name).write_bytes(content if damage == "one_bit" else content[: len(content) // 2])
    with pytest.raises(PointUQError, match=name):
        Recognizer(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    (bundle / "bundle.json").write_text('{"format": 4}')
    with pytest.raises(PointUQError, match=r"format 4.*Upgrade"):
        Recognizer(bundle)


def test_a_backend_that_misses_the_self_check_never_answers(bundle):
    with np.load(bundle / "self_check.npz") as arrays:
        changed = {**arrays, "features": arrays["features"][::-1]}
    np.savez(bundle / "self_check.npz", **changed)
    BUNDLE_FORMAT.seal(bundle, json.loads((bundle / "bundle.json").read_text()))
    with pytest.raises(PointUQError, match="misses the bundle's self-check"):
        Recognizer(bundle)

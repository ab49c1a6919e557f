from dataclasses import replace

import pytest

from pointuq_edge.training import pretrain
from pointuq_edge.training.encoders import ENCODERS
from pointuq_edge.training.network import Architecture


@pytest.fixture
def small_encoders(monkeypatch):
    """Each new encoder is a quarter as wide, and `pretrain` reads 128 points. Gives that preprocessing."""
    for name, kind in ENCODERS.items():
        monkeypatch.setitem(ENCODERS, name, kind._replace(widths=[width // 4 for width in kind.widths]))
    preprocessing = ENCODERS["patchnet"].preprocessing(128)
    architecture = replace(Architecture(), widths=ENCODERS["patchnet"].widths)
    monkeypatch.setattr(pretrain, "Preprocessing", lambda: preprocessing)
    monkeypatch.setattr(pretrain, "Architecture", lambda: architecture)
    return preprocessing

from dataclasses import replace

import pytest

from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE

open_set = pytest.importorskip("pointuq_edge.training.open_set")


def test_episodes_bring_a_badly_set_scorer_back():
    embedder = Embedder(Bundle.load(DEFAULT_BUNDLE), "cpu", 1)
    products = open_set.simulate_products(lambda scans: embedder.cues(list(map(Observation, scans))), 10, seed=1)
    shipped = embedder.bundle.knowledge
    spoiled = replace(shipped, settings=replace(shipped.settings, temperature=0.9))
    fitted = open_set.fit_scorer(spoiled, products, episodes=10, seed=1).settings
    assert fitted.temperature < 0.3

"""The formulas, on cases small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import base_classes_of, enrolled_class, prototype_weights
from pointuq_edge.runtime.scoring.scorer import Scorer


def scan(feature, descriptor, log_size=0.0):
    return Cues(np.array([feature], float), np.array([descriptor], float), np.array([[log_size, 0, 0]]))


SETTINGS = Settings(
    size_weight=0.5 * 2**0.5, size_spread=0.2, base_size_loss=0.1, alpha_floor=0.5, gate_slope=20, gate_midpoint=0.4
)
KNOWLEDGE = BaseKnowledge(
    ["ball", "box"],
    classifier=np.log(3) * np.eye(2),
    examples=Cues(np.eye(2), np.eye(2), np.zeros((2, 3))),
    example_labels=np.arange(2),
    vocabulary={"wine glass": np.array([0.6, 0.8])},
    settings=SETTINGS,
)


def test_a_prototype_weighs_the_core_scans_by_their_likeness_to_the_name():
    features = np.array([[0.0, 0], [1, 0], [0, 50]])
    assert prototype_weights(features, np.array([np.log(3), 0]), core=2) == pytest.approx([0.25, 0.75, 0])
    assert prototype_weights(features, None, core=2) == pytest.approx([0.5, 0.5, 0])
    assert prototype_weights(features[:1], None, core=5) == pytest.approx([1])


def test_names_find_their_vector_however_they_are_spelled():
    assert KNOWLEDGE.text_vector("Wine_Glass") == pytest.approx(
        np.array([1, np.exp(4)]) / np.hypot(1, np.exp(4))
    )  # e^(0.2 / 0.05)
    assert KNOWLEDGE.text_vector("part 7") is None


def test_the_paper_gate_follows_the_published_formula():
    candidates = Candidates([*base_classes_of(KNOWLEDGE), enrolled_class("new", scan([0.8, 0.6], [1, 0]), KNOWLEDGE)])
    scores = Scorer(KNOWLEDGE, gate="paper").score(scan([1, 0], [1, 0]), candidates)
    entropy = -0.75 * np.log(0.75) - 0.25 * np.log(0.25)
    alpha = 1 / (1 + np.exp(-2 * entropy))
    assert (scores.entropy[0], scores.alpha[0]) == pytest.approx((entropy, alpha))
    # No name has a vector here, so both branches compare the feature with the prototypes.
    assert scores.logits[0] * SETTINGS.temperature == pytest.approx([1, 0, 0.8])


def test_the_calibrated_gate_lets_only_a_sure_classifier_overrule_geometry():
    def answer(logit_scale):
        knowledge = replace(KNOWLEDGE, classifier=logit_scale * np.eye(2))
        candidates = Candidates(
            [*base_classes_of(knowledge), enrolled_class("crate", scan([0, 1], [0.8, 0.6]), knowledge)]
        )
        return Scorer(knowledge).decide(scan([1, 0], [0.8, 0.6]), candidates)[0]

    assert (answer(20).label, answer(20).alpha) == ("ball", pytest.approx(0.5, abs=0.01))
    assert (answer(0.1).label, answer(0.1).alpha) == ("crate", pytest.approx(1, abs=0.01))


def test_novelty_is_one_less_the_best_similarity_and_size_counts_against_it():
    candidates = Candidates([enrolled_class("crate", scan([0, 1], [1, 0]), KNOWLEDGE)])
    larger = scan([0, 1], [0.8, 0.6], log_size=0.4)
    with_size = Scorer(KNOWLEDGE, threshold=0.3).decide(larger, candidates)[0]
    without = Scorer(KNOWLEDGE, threshold=0.3, use_size=False).decide(larger, candidates)[0]
    assert (with_size.novelty, with_size.label, with_size.like) == (pytest.approx(0.4), None, "crate")
    assert (without.novelty, without.label) == (pytest.approx(0.2), "crate")


def test_size_counts_less_against_a_class_whose_scans_differ_in_size():
    def novelty(*log_sizes):
        model = enrolled_class("crate", Cues.join([scan([0, 1], [1, 0], size) for size in log_sizes]), KNOWLEDGE)
        return Scorer(KNOWLEDGE).decide(scan([0, 1], [1, 0], log_size=1), Candidates([model]))[0].novelty

    assert novelty(0, 0) == pytest.approx(0.5 * (2 / 1.25) ** 0.5)
    assert novelty(-0.2, 0.2) == pytest.approx(0.5 * (2 / 2.25) ** 0.5 * (0.8 + 1) / 2)


def test_among_many_classes_the_shortlist_keeps_the_answers_whatever_the_batch(robot):
    rng, knowledge = np.random.default_rng(0), robot.pipeline.embedder.bundle.knowledge
    looks = rng.random((300, 40)) ** 8

    def scans(owners):
        shapes = knowledge.examples[owners % 7]  # few shapes, so that colour must decide
        return shapes.with_appearance(
            "colour", np.float32(unit(looks[owners] + rng.random((len(owners), 40)) ** 8 / 3))
        )

    candidates = Candidates([enrolled_class(str(n), scans(np.full(2 + n % 3, n)), knowledge, True) for n in range(300)])
    queries, scorer = scans(np.arange(0, 300, 10)), Scorer(knowledge)
    together = scorer.score(queries, candidates)
    assert [candidates.names[best] for best in together.logits.argmax(axis=1)] == [str(n) for n in range(0, 300, 10)]
    np.testing.assert_allclose(scorer.score(queries[7:8], candidates).logits[0], together.logits[7], atol=0.05)
    in_full = Scorer(replace(knowledge, settings=replace(knowledge.settings, few_classes=300))).score(
        queries, candidates
    )
    np.testing.assert_allclose(together.novelty, in_full.novelty, atol=1e-3)
    np.testing.assert_allclose(together.probabilities, in_full.probabilities, atol=1e-3)
    assert not np.allclose(together.logits, in_full.logits, atol=0.05)

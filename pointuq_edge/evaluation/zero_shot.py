"""Zero-shot protocols: the unseen classes are enrolled by name, and the robot's own decision ranks them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pointuq_edge.evaluation.embedded import Answers, EmbeddedSet
from pointuq_edge.evaluation.metrics import harmonic, percent, skew
from pointuq_edge.runtime.decision import Decider
from pointuq_edge.runtime.embeddings import Embeddings
from pointuq_edge.runtime.gallery import Entry, base_entries, named_entry
from pointuq_edge.runtime.head import Head, plain_name
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.text import TextProjection
from pointuq_edge.training.zero_shot.naming import Unlabelled, inductive_projection, with_names
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.words import Words


def run_zero_shot(
    tests: EmbeddedSet, unseen: Sequence[str], head: Head, words: Words, method: Method, seed: int
) -> tuple[dict[str, Any], Answers]:
    """Train a projection, and score it. Returns the figures, in percent, and the answers among all classes.

    As in the paper, a transductive method's unlabelled scans are the tests: the unseen ones for ZSL, all for GZSL.
    """
    words.of(unseen)  # A missing vector is an error before any training.
    is_unseen, descriptors = np.isin(tests.labels, unseen), tests.embeddings.descriptors
    head = replace(head, vocabulary={}, adapted=())
    if method.direction == "f2s":
        tests, head = _in_semantic_space(tests, unseen, head, words, method, seed)
        return score_names(tests, unseen, head, head)
    if not method.losses:
        head = with_names(head, words, method, seed)
        return score_names(tests, unseen, head, head)
    pools = Unlabelled(unseen, descriptors[is_unseen], False), Unlabelled(unseen, descriptors, True)
    return score_names(tests, unseen, *(with_names(head, words, method, seed, pool) for pool in pools))


def score_names(tests: EmbeddedSet, unseen: Sequence[str], for_zsl: Head, for_gzsl: Head) -> tuple[dict, Answers]:
    is_unseen = np.isin(tests.labels, unseen)
    alone = tests.ask(np.flatnonzero(is_unseen), _named(unseen, for_zsl), Decider(for_zsl, use_size=False))
    entries = base_entries(for_gzsl) + _named(unseen, for_gzsl)
    among_all = tests.ask(np.arange(len(is_unseen)), entries, Decider(for_gzsl, use_size=False))
    on_seen, on_unseen = among_all.right[~is_unseen].mean(), among_all.right[is_unseen].mean()
    figures = {
        "zsl": percent(alone.right),
        "seen": percent(on_seen),
        "unseen": percent(on_unseen),
        "harmonic": percent(harmonic(on_seen, on_unseen)),
        "hubness_skew": round(skew(np.array([np.sum(alone.top == name) for name in unseen])), 2),
    }
    return figures, among_all


def _named(classes: Sequence[str], head: Head) -> list[Entry]:
    keys = {name: plain_name(name) for name in classes}
    return [named_entry(name, head.vocabulary[key], key in head.adapted, head) for name, key in keys.items()]


def _in_semantic_space(
    tests: EmbeddedSet, unseen: Sequence[str], head: Head, words: Words, method: Method, seed: int
) -> tuple[EmbeddedSet, Head]:
    """F2S: every descriptor is projected to a semantic vector, and the names stay as they are."""
    projection = inductive_projection(head, words, method, seed)
    project = TextProjection(None, np.zeros(1, np.float32), projection.layers())

    def moved(scans: Embeddings) -> Embeddings:
        return replace(scans, descriptors=project(scans.descriptors))

    vocabulary = dict(zip(map(plain_name, unseen), unit(words.of(unseen) - projection.centre), strict=True))
    head = replace(head, examples=moved(head.examples), vocabulary=vocabulary)
    return replace(tests, embeddings=moved(tests.embeddings)), head

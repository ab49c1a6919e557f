"""Fits the gate, the threshold and the temperature on held-out scans, through the robot's own decision."""

from dataclasses import replace

import numpy as np

from pointuq_edge.runtime.decision import Decider
from pointuq_edge.runtime.embeddings import Embeddings
from pointuq_edge.runtime.gallery import Gallery, base_entries, enrolled_entry
from pointuq_edge.runtime.head import Head
from pointuq_edge.runtime.maths import entropy, softmax

_SHOTS, _EPISODES = 5, 20
# Real scans lie farther from their class than held-out ones do.
_KNOWN_KEPT = 0.98
_SURE_SHARE = 0.85


def calibrate(
    head: Head, scans: Embeddings, labels: np.ndarray, objects: np.ndarray, held_out: np.ndarray, seed: int
) -> Head:
    """`held_out` marks the scans that the network and the head have not seen."""
    queries, truth = scans[held_out], labels[held_out]
    head = _with(head, **_gate(head, queries))

    rng = np.random.default_rng(seed)
    members = {name: np.flatnonzero((labels == label) & ~held_out) for label, name in enumerate(head.classes)}
    episodes = [
        Gallery([enrolled_entry(name, scans[rng.permutation(rows)[:_SHOTS]], head) for name, rows in members.items()])
        for _ in range(_EPISODES)
    ]
    # Users mostly enroll one object. Data with a single scan of each can only stand in with whole classes.
    enrollments = _object_trials(head, queries, objects[held_out]) or [(queries, gallery) for gallery in episodes]
    trials = (enrollments, [(queries, Gallery(base_entries(head)))])
    return _with(
        head,
        threshold=max(_novelty_of_known(Decider(head, use_size=True), trial) for trial in trials),
        threshold_without_size=max(_novelty_of_known(Decider(head, use_size=False), trial) for trial in trials),
        temperature=_likeliest_temperature(head, queries, truth, episodes),
    )


def _with(head: Head, **fitted: float) -> Head:
    rounded: dict = {name: round(float(value), 3) for name, value in fitted.items()}
    return replace(head, settings=replace(head.settings, **rounded))


def _gate(head: Head, queries: Embeddings) -> dict[str, float]:
    """The gate opens at an entropy that few scans of the base classes reach, and is nearly shut at zero."""
    midpoint = max(float(np.quantile(entropy(head.class_probabilities(queries.features)), _SURE_SHARE)), 0.02)
    return {"gate_slope": 1.5 / midpoint, "gate_midpoint": midpoint}


def _object_trials(head: Head, scans: Embeddings, objects: np.ndarray) -> list[tuple[Embeddings, Gallery]]:
    """For each object with scans to spare: those scans, and the object enrolled from its first few."""
    views = [scans[objects == number] for number in np.unique(objects)]
    return [
        (own[_SHOTS:], Gallery([enrolled_entry("object", own[:_SHOTS], head)])) for own in views if len(own) > _SHOTS
    ]


def _novelty_of_known(decider: Decider, trials: list[tuple[Embeddings, Gallery]]) -> float:
    novelties = np.concatenate([decider.score(*trial).novelty for trial in trials])
    return float(np.quantile(novelties, _KNOWN_KEPT))


def _likeliest_temperature(head: Head, queries: Embeddings, truth: np.ndarray, episodes: list[Gallery]) -> float:
    scores = head.settings.temperature * np.stack([Decider(head).score(queries, each).logits for each in episodes])
    columns = np.array([episodes[0].names.index(name) for name in head.classes])[truth]

    def log_likelihood(temperature: float) -> float:
        return float(np.log(softmax(scores / temperature)[:, np.arange(len(columns)), columns] + 1e-9).mean())

    return max(np.geomspace(0.02, 0.5, 40), key=log_likelihood)

"""Gives a model its text projection and its vocabulary. Its examples stand in for the training scans."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.knowledge import BaseKnowledge, plain_name
from pointuq_edge.runtime.model.text import TextProjection
from pointuq_edge.training.zero_shot.assignment import balanced_centres, unlike_seen
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.projection import Projection
from pointuq_edge.training.zero_shot.words import Words


class Unlabelled(NamedTuple):
    classes: Sequence[str]  # the unseen classes among them
    descriptors: np.ndarray  # (N, E)
    generalised: bool  # whether seen classes may be among them too
    by_picture: np.ndarray | None = None  # (N, classes) an image model's cosines between the scans and the names


def inductive_projection(knowledge: BaseKnowledge, words: Words, method: Method, seed: int) -> Projection:
    named = [label for label, name in enumerate(knowledge.classes) if plain_name(name) in words.vectors]
    if missing := [name for label, name in enumerate(knowledge.classes) if label not in named]:
        warn("no_vector", f"{words.source} has no vector for {', '.join(missing)}, so their scans get equal weights")
    rows = np.isin(knowledge.example_labels, named)
    labels = np.searchsorted(named, knowledge.example_labels[rows])
    vectors = words.of([knowledge.classes[label] for label in named])
    return Projection(knowledge.examples.descriptors[rows], labels, vectors, method, seed)


def with_names(
    knowledge: BaseKnowledge, words: Words, method: Method, seed: int, unlabelled: Unlabelled | None = None
) -> BaseKnowledge:
    """`method` must run from semantic vectors to features. With `unlabelled` scans, its losses apply."""
    projection = inductive_projection(knowledge, words, method, seed)
    if unlabelled is not None:
        projection.adapt(words.of(unlabelled.classes), unlabelled.descriptors, unlabelled.generalised)
    text = TextProjection(words.encoder, projection.centre, projection.layers())
    vocabulary = dict(zip(words.vectors, text(np.array(list(words.vectors.values()))), strict=True))
    adapted = {name: knowledge.vocabulary[name] for name in knowledge.adapted}
    if unlabelled is not None and "balanced" in method.losses:
        centres = _among_their_scans(unlabelled, words.of(unlabelled.classes), text, knowledge)
        adapted |= dict(zip(map(plain_name, unlabelled.classes), centres, strict=True))
    return replace(
        knowledge, text=text, vocabulary=knowledge.vocabulary | vocabulary | adapted, adapted=sorted(adapted)
    )


def _among_their_scans(
    unlabelled: Unlabelled, names: np.ndarray, text: TextProjection, knowledge: BaseKnowledge
) -> np.ndarray:
    """(U, E) descriptors for the unseen classes, whose (U, W) semantic vectors are `names`."""
    kept = np.ones(len(unlabelled.descriptors), bool)
    if unlabelled.generalised:
        kept = unlike_seen(unlabelled.descriptors, knowledge.examples.descriptors, len(names))
    by_picture = None if unlabelled.by_picture is None else unlabelled.by_picture[kept]
    return balanced_centres(text(names), unlabelled.descriptors[kept], by_picture)

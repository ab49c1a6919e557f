"""What is known of one class: its examples, and Point-UQ's semantic-weighted prototype of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.maths import softmax, unit
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import was_shown
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.agreement import leniency_of, shows_several

if TYPE_CHECKING:
    from pointuq_edge.runtime.store.entries import Entry, StoredClass


@dataclass(frozen=True)
class ClassModel:
    """One source of knowledge about a class: its training, its enrolled scans, or its name."""

    name: str
    examples: Cues
    prototype: Cues  # one row
    size_weights: np.ndarray  # (3,) the squared similarity lost per squared unit of log size, along each axis
    least_size_loss: float  # for a class with no one size
    kinship: np.ndarray  # (base classes,) how well each describes this class, 1 for the best
    text_feature: np.ndarray  # (D,) the name as a feature, which is the paper's p_c; the prototype, if it has none
    trained: bool = False  # a base class
    enrolled: bool = False  # from scans
    instance: bool = False  # one product, whose appearance counts in full, and not a kind of thing
    shows_several: bool = False  # a kind because of its scans, and not because anybody said so
    whole: bool = False  # enrolled from a mesh or a whole scan
    mesh_coloured: bool = False  # an instance whose only colours are those of a mesh or a whole scan
    leniency: float = 0.0  # the similarity that an instance is forgiven, as its own scans differ
    prototype_share: float = 0.5  # of a similarity; the nearest example has the rest
    name_bonus: float = 0.0
    adapted: bool = False  # a name that was placed among unlabelled scans
    meaning: np.ndarray | None = None  # (W,) of a class that rests on its name: the image model's vector for it
    scans: Sequence["Entry"] = ()  # in the store, oldest first, that an instance's `ObjectModel` is made from
    stored: "StoredClass | None" = None  # all that the store has of it
    picks: Mapping[str, np.ndarray] = field(default_factory=dict)  # by name: (4, 4) tool poses in that model's frame


def base_classes_of(knowledge: BaseKnowledge) -> list[ClassModel]:
    settings, classes = knowledge.settings, []
    sized = np.array([settings.base_size_weight**2, 0, 0]), settings.base_size_loss
    for label, name in enumerate(knowledge.classes):
        examples = knowledge.examples[knowledge.example_labels == label]
        # The examples are cluster centres with no outliers among them, so all belong to the core.
        prototype, text = _prototype(examples, knowledge.text_vector(name), core=len(examples))
        kinship = (np.arange(len(knowledge.classes)) == label).astype(np.float32)
        classes.append(ClassModel(name, examples, prototype, *sized, kinship, text, trained=True))
    return classes


def beside(taught: Sequence[ClassModel], base: Sequence[ClassModel]) -> list[ClassModel]:
    """The base classes that still compete. A kind refines the one of its name, and an instance takes its place."""
    taken = {model.name for model in taught if model.instance}
    return [model for model in base if model.name not in taken]


def enrolled_class(
    name: str, scans: Cues, knowledge: BaseKnowledge, instance: bool | None = False, views: Sequence[int] | None = None
) -> ClassModel:
    """With `instance` None, its scans decide. `views` counts each scan's rows: a whole one's renderings follow it."""
    settings, counts = knowledge.settings, np.ones(len(scans), int) if views is None else np.asarray(views)
    rendered = (counts > 1).repeat(counts)
    several = False
    if instance is None:
        # A mesh agrees with no one view of it, and so is compared only with other meshes.
        as_given = (counts.cumsum() - counts)[(counts > 1) == rendered.all()]
        several = shows_several(scans[as_given], settings)
        instance = not several
    mesh_coloured = False
    if instance and rendered.any():
        colours = scans.rows_of("colour", 1)
        if colours[~rendered].any():  # a camera's own colours take over from a mesh's
            scans = scans.with_appearance("colour", colours * ~rendered[:, None])
        else:
            mesh_coloured = bool(colours.any())

    likeness = _likeness_to_name(name, scans, knowledge)
    prototype, text = _prototype(scans, knowledge.text_vector(name), settings.core_scans, likeness)
    return ClassModel(
        name,
        scans,
        prototype,
        _size_weights(scans.sizes, settings),
        0,
        _kinship(scans, knowledge),
        text,
        enrolled=True,
        instance=instance,
        shows_several=several,
        whole=bool(rendered.any()),
        mesh_coloured=mesh_coloured,
        leniency=leniency_of(scans[~rendered], settings) if instance and not rendered.all() else 0.0,
        prototype_share=0.5 * min(1, (settings.prototype_scans or len(scans)) / len(scans)),
    )


def named_class(
    name: str, descriptor: np.ndarray, adapted: bool, knowledge: BaseKnowledge, meaning: np.ndarray | None = None
) -> ClassModel:
    """A class with no scans, from the (E,) descriptor that its name projects to. A name says nothing of size."""
    scan, settings = knowledge.imagined(descriptor), knowledge.settings
    bonus = settings.adapted_bonus if adapted else settings.name_bonus
    sizeless = np.zeros(3), settings.base_size_loss
    return ClassModel(
        name,
        scan,
        scan,
        *sizeless,
        _kinship(scan, knowledge),
        scan.features[0],
        name_bonus=bonus,
        adapted=adapted,
        meaning=meaning,
    )


def prototype_weights(
    features: np.ndarray, text: np.ndarray | None, core: int, likeness: np.ndarray | None = None
) -> np.ndarray:
    """Each scan's weight in the prototype of its class, from (N, D) features. The (N,) weights sum to one.

    Only the `core` scans nearest the centre count. They share the weight by their likeness to `text`, the
    class name's (D,) vector, or equally if the name has none. An image model's (N,) `likeness` takes its place.
    """
    centre = features.mean(axis=0)  # k-means with a single cluster
    nearest = np.argsort(np.linalg.norm(features - centre, axis=1), kind="stable")[:core]
    weights = np.zeros(len(features), np.float32)
    if likeness is None:
        likeness = np.zeros(len(features)) if text is None else features @ text
    weights[nearest] = softmax(likeness[nearest])
    return weights


def _likeness_to_name(name: str, scans: Cues, knowledge: BaseKnowledge) -> np.ndarray | None:
    """(N,), with the text tower's vector as p_c, as CLIP's is in the paper. None until it has seen every scan."""
    if knowledge.image is None or (meaning := knowledge.meaning(name)) is None or not was_shown(scans).all():
        return None
    return knowledge.image.likeness(scans, meaning[None])[:, 0] / knowledge.image.weights.semantic_temperature


def _prototype(
    examples: Cues, text: np.ndarray | None, core: int, likeness: np.ndarray | None = None
) -> tuple[Cues, np.ndarray]:
    """With the class's text feature. Each side of an object has its own look, so all scans share in the appearance."""
    if len(examples) == 1:  # it is its own prototype, and a merge may bring a thousand such classes at once
        return examples, examples.features[0] if text is None else text
    geometry = examples.blended(prototype_weights(examples.features, text, core, likeness)[None])
    appearance = {name: unit(vectors.sum(axis=0, keepdims=True)) for name, vectors in examples.appearance.items()}
    return replace(geometry, appearance=appearance), geometry.features[0] if text is None else text


def _size_weights(sizes: np.ndarray, settings: Settings) -> np.ndarray:
    """Along an axis where the class's own scans vary, size counts less."""
    variances = sizes.var(axis=0) + settings.unseen_size_variance / len(sizes) ** 2
    weights = settings.size_weight * np.array([1, 1, settings.thickness_share])
    return weights**2 / (1 + variances / settings.size_spread**2)


def _kinship(scans: Cues, knowledge: BaseKnowledge) -> np.ndarray:
    votes = knowledge.class_probabilities(scans.features).mean(axis=0)
    return votes / votes.max()

"""Fits what a model knows to an image model: its weights, its words, and what it makes of the base classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from pointuq_edge.config.scoring import CueWeights
from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.inputs.observation import ImageCrop, Observation
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.model.image_knowledge import DRAWING, PHOTO, ImageKnowledge
from pointuq_edge.runtime.model.knowledge import BaseKnowledge, plain_name
from pointuq_edge.runtime.model.pictures import drawings_of, photos_of
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.paint import Light, random_colour, random_paint
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.scanner import Scanner
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.inference import embed, in_pytorch
from pointuq_edge.training.network import Network
from pointuq_edge.training.towers import Towers
from pointuq_edge.training.zero_shot.naming import with_names
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.words import DESCRIPTIONS, Words

_SCANS_PER_EXAMPLE = 3
_BLANK_DRAWINGS, _BLANK_PHOTOS, _WHOLE_POINTS = 24, 12, 1024
_PHOTO_BLANK_SHARE = 0.3  # a simulated photo is only somewhat like a real one


def with_image_model(knowledge: BaseKnowledge, towers: Towers) -> BaseKnowledge:
    """Drawings of the base classes stay only if this very model made them."""
    is_same = knowledge.image is not None and knowledge.image.fingerprint == towers.fingerprint
    if DRAWING in knowledge.examples.appearance and not is_same:
        warn("drawings_unused", "the base classes' drawings are for another image model or size, and go unused")
    # A drawing only ranks classes. Whether a shape is unknown is left to the encoder, which also knows its size.
    cues = {PHOTO: towers.family.photo, DRAWING: CueWeights(0.0, 0.0, 1.0)}
    return replace(
        knowledge if is_same else knowledge.without_image_model(),
        settings=replace(knowledge.settings, appearance={**knowledge.settings.appearance, **cues}),
        image=ImageKnowledge(towers.name, towers.fingerprint, towers.side, towers.width, towers.family.weights),
    )


def with_text_tower(knowledge: BaseKnowledge, towers: Towers, upright: bool) -> BaseKnowledge:
    """The tower takes the text encoder's place, for the shapes that are imagined from names too."""
    assert knowledge.image is not None
    names = sorted({*map(plain_name, knowledge.classes), *knowledge.adapted, *DESCRIPTIONS})
    meanings = {name: towers.read(name) for name in tqdm(names, "reading names", unit="name")}
    kept = {name: knowledge.vocabulary[name] for name in knowledge.adapted}
    named = with_names(replace(knowledge, vocabulary=kept), Words(towers.name, meanings), Method(), seed=0)
    return replace(named, image=replace(knowledge.image, meanings=meanings, blanks=blank_pictures(towers, upright)))


def with_base_drawings(checkpoint: Checkpoint, scans: Sequence[LabelledScan], towers: Towers) -> BaseKnowledge:
    """Each example of a base class takes the mean embedding of the few training scans that are most like it."""
    assert isinstance(checkpoint.model, Network) and checkpoint.knowledge is not None
    knowledge = with_image_model(checkpoint.knowledge.without_image_model(), towers)
    preprocessing = checkpoint.preprocessing
    drawings = np.zeros((len(knowledge.examples), towers.width), np.float32)
    for label, name in enumerate(tqdm(knowledge.classes, "drawing", unit="class")):
        if not (members := [s for s in scans if s.split != "test" and plain_name(s.label) == plain_name(name)]):
            continue
        samples = [scan.sample(preprocessing) for scan in members]
        descriptors = embed(in_pytorch(checkpoint.model), samples, preprocessing).descriptors
        rows = np.flatnonzero(knowledge.example_labels == label)
        nearest = np.argsort(-knowledge.examples.descriptors[rows] @ descriptors.T, axis=1)[:, :_SCANS_PER_EXAMPLE]
        seen = {row: towers.look(Observation(members[row].read()), preprocessing.keep_frame) for row in {*nearest.flat}}
        drawings[rows] = unit(np.array([sum(seen[row] for row in few) for few in nearest]))
    if not drawings.any():
        return knowledge
    return replace(knowledge, examples=knowledge.examples.with_appearance(DRAWING, drawings))


def blank_pictures(towers: Towers, upright: bool) -> dict[str, np.ndarray]:
    """By cue: the mean embedding of simulated things of no one class."""
    rng, drawings = np.random.default_rng(0), []
    for number in range(_BLANK_DRAWINGS):
        shape = random_shape(rng)
        points = sample_surface(shape, _WHOLE_POINTS) if upright else Scanner(shape).scan(rng, "structured_light")
        views = drawings_of(Observation(points), towers.side, upright)
        drawings.append(views[number % len(views)])
    photos = list(simulated_pictures(_BLANK_PHOTOS, towers.side, seed=3)[::3])
    return {PHOTO: _PHOTO_BLANK_SHARE * towers.see(photos).mean(axis=0), DRAWING: towers.see(drawings).mean(axis=0)}


def simulated_pictures(objects: int, side: int, seed: int) -> np.ndarray:
    """(3 × objects, side, side, 3) float32: each object as a camera's crop, drawn in colour, and drawn bare."""
    rng, shown = np.random.default_rng(seed), []
    for name in rng.choice(list(EVERYDAY_SHAPES), objects, replace=False):
        scanner = Scanner(EVERYDAY_SHAPES[name](rng))
        scan = scanner.colour_scan(rng, "structured_light", random_paint(rng), Light.random(rng))
        seen = Observation(scan.points, scan.rgb)
        drawn = photos_of(seen, side, upright=False)[0]
        mask = drawn.min(axis=2) < 250
        table = rng.normal(random_colour(rng), 12, drawn.shape).clip(0, 255).astype(np.uint8)
        cut = Observation(scan.points, crop=ImageCrop(np.where(mask[..., None], drawn, table), mask))
        shown += [photos_of(cut, side, upright=False)[0], drawn, drawings_of(seen, side, upright=False)[0]]
    return np.array(shown, np.float32)

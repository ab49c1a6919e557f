"""Moves class names towards a robot's own scans, which need no labels. No weight of the network changes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pointuq_edge.errors import ModelError, PointUQError, ScanError, about_scan
from pointuq_edge.inputs.intake import read_paths
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.model.colour import has_colour
from pointuq_edge.runtime.model.image_knowledge import DRAWING, PHOTO
from pointuq_edge.runtime.model.knowledge import plain_name
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.image_head import blank_pictures
from pointuq_edge.training.inference import embed, in_pytorch
from pointuq_edge.training.network import Network
from pointuq_edge.training.towers import EXAMPLE_WITH_TEXT, Towers, load_towers
from pointuq_edge.training.zero_shot.naming import Unlabelled, with_names
from pointuq_edge.training.zero_shot.options import Method
from pointuq_edge.training.zero_shot.words import Words, load_words, text_source

_LEAST_SCANS_PER_CLASS = 5


def adapt(
    source: Path,
    classes: Mapping[str, str | None],
    scans: Sequence[Path],
    out: Path,
    method: Method,
    reading: Reading,
    text: str | None = None,
    only_these: bool = False,
    seed: int = 0,
    image_model: str | None = None,
) -> int:
    """`classes` has each name's description, if any. With `only_these`, no scan is of a base class.

    An `image_model` with a text tower says which scans each name fits. Returns the number of scans.
    """
    checkpoint = Checkpoint.load(source)
    network, knowledge, preprocessing = checkpoint.model, checkpoint.knowledge, checkpoint.preprocessing
    if not isinstance(network, Network) or knowledge is None:
        raise ModelError(f"{source}: it holds an encoder alone. Run `pointuq-edge train --encoder {source}` first.")
    descriptions = {plain_name(name): description for name, description in classes.items()}
    if known := [name for name in knowledge.classes if plain_name(name) in descriptions]:
        raise PointUQError(f"{known[0]!r} is a base class of {source}, which knows it from scans. Leave it out.")
    names = [*map(plain_name, knowledge.classes), *descriptions]
    towers = None if image_model is None else _reading_towers(image_model, method, text)
    if towers is None:
        words = load_words(text_source(text, knowledge), names, descriptions)
    else:
        words = Words(towers.name, {name: towers.read(name, descriptions.get(name) or None) for name in names})
    words.of(list(descriptions))

    samples, pictures = [], []
    blanks = {} if towers is None else blank_pictures(towers, preprocessing.keep_frame)
    for cloud in tqdm(read_paths(scans, reading), "reading", unit="scan"):
        with about_scan(cloud.source):
            samples.append(preprocessing.sample(cloud.points))
            if towers is not None:
                seen = Observation(cloud.points, cloud.rgb)
                pictures.append(
                    towers.look(seen, preprocessing.keep_frame) - blanks[PHOTO if has_colour(seen) else DRAWING]
                )
    if len(samples) < (least := _LEAST_SCANS_PER_CLASS * len(descriptions)):
        raise ScanError(f"there are {len(samples)} scans for {len(descriptions)} classes. Give {least} or more.")
    descriptors = embed(in_pytorch(network), samples, preprocessing).descriptors

    by_picture = np.array(pictures) @ words.of(list(descriptions)).T if pictures else None
    unlabelled = Unlabelled(list(descriptions), descriptors, not only_these, by_picture)
    named = with_names(knowledge, words, method, seed, unlabelled)
    # The checkpoint keeps its own text encoder, so that it can still be exported without the image model.
    moved = {name: named.vocabulary[name] for name in named.adapted}
    knowledge = replace(knowledge, vocabulary=knowledge.vocabulary | moved, adapted=named.adapted) if towers else named
    step = asdict(method) | {"classes": descriptions, "scans": len(samples), "only_these": only_these, "seed": seed}
    step |= {"image_model": image_model}
    recipe = checkpoint.recipe | {"adapt": [*checkpoint.recipe.get("adapt", []), step]}
    replace(checkpoint, knowledge=knowledge, recipe=recipe).save(out)
    return len(samples)


def _reading_towers(name: str, method: Method, text: str | None) -> Towers:
    if text is not None or method != Method(losses=("balanced",)):
        raise PointUQError("an image model reads the names itself. Leave out --text, --projection and --loss.")
    if (towers := load_towers(name)).text is None:
        raise ModelError(f"{name}: it has no text tower to read names. Give a SigLIP, such as {EXAMPLE_WITH_TEXT}.")
    return towers

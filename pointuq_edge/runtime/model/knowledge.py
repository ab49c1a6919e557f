"""All that a trained model knows outside its graph: the base classes, word vectors and decision settings."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.maths import softmax
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import DRAWING, IMAGE_CUES, ImageKnowledge, ImageWeights
from pointuq_edge.runtime.model.text import TextProjection

KNOWLEDGE_FILES = frozenset({"head.json", "head.npz"})


@dataclass(frozen=True)
class BaseKnowledge:
    classes: list[str]
    classifier: np.ndarray  # (C, D): a unit feature times its transpose gives the logits
    examples: Cues  # typical members of the base classes
    example_labels: np.ndarray  # (R,) rows of `classes`
    vocabulary: dict[str, np.ndarray]  # plain name → (E,) unit descriptor
    settings: Settings
    text: TextProjection | None = None
    adapted: Sequence[str] = ()  # the names in the vocabulary that were placed among unlabelled scans
    image: ImageKnowledge | None = None

    def class_probabilities(self, features: np.ndarray) -> np.ndarray:
        """The semantic classifier: (N, D) features give (N, C) probabilities of the base classes."""
        return softmax(features @ self.classifier.T)

    def imagined(self, descriptor: np.ndarray) -> Cues:
        """A scan with this (E,) descriptor, and the feature and size of the examples that are most like it."""
        like = self.examples.blended(
            softmax(descriptor[None] @ self.examples.descriptors.T / self.settings.likeness_temperature)
        )
        return Cues(like.features, descriptor[None], like.sizes)

    def text_vector(self, name: str) -> np.ndarray | None:
        """The name as a (D,) unit feature: Point-UQ's p_c."""
        descriptor = self.vocabulary.get(plain_name(name))
        return None if descriptor is None else self.imagined(descriptor).features[0]

    def meaning(self, name: str) -> np.ndarray | None:
        """The name as a (W,) vector of the image model, if that has a text tower which has read it."""
        return None if self.image is None else self.image.meanings.get(plain_name(name))

    def without_image_model(self) -> "BaseKnowledge":
        weights = {cue: each for cue, each in self.settings.appearance.items() if cue not in IMAGE_CUES}
        settings = replace(self.settings, appearance=weights)
        return replace(self, examples=replace(self.examples, appearance={}), settings=settings, image=None)

    def save(self, folder: Path) -> None:
        described: dict[str, Any] = {"classes": self.classes, "settings": asdict(self.settings), "text": None}
        arrays: dict[str, Any] = {
            "classifier": self.classifier,
            "examples": replace(self.examples, appearance={}).to_table(),
            "example_labels": self.example_labels,
            "word_vectors": np.array(list(self.vocabulary.values()), np.float16),
        }
        if self.text is not None:
            described["text"] = {"encoder": self.text.encoder, "layers": len(self.text.layers)}
            arrays |= {"text_centre": self.text.centre} | {f"text_{n}": x for n, x in enumerate(self.text.layers)}
        if (image := self.image) is not None:
            described["image"] = asdict(replace(image, meanings={}, blanks={})) | {"meanings": list(image.meanings)}
            arrays["meanings"] = image.known_words.astype(np.float16)
            arrays |= {f"blank_{cue}": blank for cue, blank in image.blanks.items()}
            if DRAWING in self.examples.appearance:
                arrays["example_drawings"] = self.examples.appearance[DRAWING].astype(np.float16)
        described |= {"adapted": list(self.adapted), "words": list(self.vocabulary)}
        (folder / "head.json").write_text(json.dumps(described, indent=1) + "\n", "utf-8")
        np.savez(folder / "head.npz", **arrays)

    @staticmethod
    def load(folder: Path) -> "BaseKnowledge":
        described = json.loads((folder / "head.json").read_text("utf-8"))
        with np.load(folder / "head.npz") as arrays:
            if text := described["text"]:
                layers = [arrays[f"text_{depth}"] for depth in range(text["layers"])]
                text = TextProjection(text["encoder"], arrays["text_centre"], layers)
            if image := described.get("image"):
                meanings = dict(zip(image["meanings"], arrays["meanings"].astype(np.float32), strict=True))
                blanks = {cue: arrays[f"blank_{cue}"] for cue in IMAGE_CUES if f"blank_{cue}" in arrays}
                parts = {"weights": ImageWeights(**image["weights"]), "meanings": meanings, "blanks": blanks}
                image = ImageKnowledge(**image | parts)
            examples = Cues.from_table(arrays["examples"], arrays["classifier"].shape[1])
            if "example_drawings" in arrays:
                examples = examples.with_appearance(DRAWING, arrays["example_drawings"].astype(np.float32))
            return BaseKnowledge(
                described["classes"],
                arrays["classifier"],
                examples,
                arrays["example_labels"],
                dict(zip(described["words"], arrays["word_vectors"].astype(np.float32), strict=True)),
                Settings.from_json(described["settings"]),
                text,
                described["adapted"],
                image,
            )


def plain_name(name: str) -> str:
    """ "Cereal_Box" and "cereal box" are the same words."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()

"""The names of classes: how they are spelled, and what is kept of a class that rests on its name alone."""

import json
import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from pointuq_edge.errors import ModelError, StoreError
from pointuq_edge.runtime.model.knowledge import BaseKnowledge, plain_name
from pointuq_edge.runtime.model.text import described
from pointuq_edge.runtime.scoring.prototypes import ClassModel, named_class

UNKNOWN = "(unknown)"


def canonical(name: str) -> str:
    """Names that differ only in Unicode form or in outer spaces look the same, and so they are one class."""
    return unicodedata.normalize("NFC", name).strip()


def class_name(name: object) -> str:
    """A caller's name for a class, as the store spells it."""
    if not isinstance(name, str) or not name.strip() or re.search("[\ud800-\udfff]", name):
        raise StoreError(f"{name!r} cannot name a class. Give Unicode text that is not blank.")
    return canonical(name)


def folded(name: str) -> str:
    """The same for names that people may well mean as one, such as Can_Jumbo and can jumbo."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def shown_label(label: str | None) -> str:
    """For people to read. A class that is itself called "(unknown)" gets quotes."""
    return UNKNOWN if label is None else f'"{label}"' if label.strip('"') == UNKNOWN else label


@dataclass(frozen=True)
class StoredName:
    id: str  # the plain name that it was enrolled by, which a rename leaves alone
    description: str | None = None
    # What a text encoder made of it, so that only the robot which enrolled it needs one.
    encoder: str | None = None
    vector: np.ndarray | None = field(default=None, compare=False)  # the other fields decide it

    @staticmethod
    def of(name: str, description: str | None, knowledge: BaseKnowledge) -> "StoredName":
        key, description = plain_name(name), (description or "").strip() or None
        if description is None and (key in knowledge.vocabulary or name in knowledge.classes):
            return StoredName(key)
        if knowledge.text is None or knowledge.text.encoder is None:
            raise ModelError(
                f"this model has no text encoder to read {described(key, description)!r}. "
                "Enroll scans, or train with a text encoder as --text."
            )
        return StoredName(key, description, knowledge.text.encoder, knowledge.text.read(key, description))

    def to_json(self) -> str:
        vector = None if self.vector is None else self.vector.astype(np.float32).tolist()
        return json.dumps({"description": self.description, "encoder": self.encoder, "vector": vector})

    def as_class(self, name: str, knowledge: BaseKnowledge) -> ClassModel:
        """What this model makes of it. A text tower reads again what another encoder read, as that needs no network."""
        text, is_adapted = knowledge.text, self.id in knowledge.adapted
        has_tower = text is not None and text.tower is not None
        if self.id in knowledge.vocabulary and (self.description is None or (is_adapted and not has_tower)):
            return named_class(name, knowledge.vocabulary[self.id], is_adapted, knowledge, knowledge.meaning(self.id))
        vector = self.vector if text is not None and self.encoder == text.encoder else None
        if text is None or (vector is None and not has_tower):
            raise ModelError(f"this model has no vector for {self.id!r}. Enroll the name again, or scans of it.")
        vector = text.read(self.id, self.description) if vector is None else vector
        descriptor = knowledge.vocabulary[self.id] if is_adapted else text(vector[None])[0]
        return named_class(name, descriptor, is_adapted, knowledge, vector if has_tower else None)

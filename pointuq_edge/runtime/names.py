"""Classes that rest on a name alone: what the store keeps of one, and what a model makes of that."""

from dataclasses import dataclass

import numpy as np

from pointuq_edge.errors import ModelError
from pointuq_edge.runtime.head import Head, plain_name
from pointuq_edge.runtime.text import described, encode_texts


@dataclass(frozen=True)
class KeptName:
    id: str  # the plain name that it was enrolled by, which a rename leaves alone
    description: str | None = None
    # What a text encoder made of it, so that only the robot which enrolled it needs one.
    encoder: str | None = None
    vector: np.ndarray | None = None

    @staticmethod
    def of(name: str, description: str | None, head: Head) -> "KeptName":
        key, description = plain_name(name), (description or "").strip() or None
        if description is None and (key in head.vocabulary or name in head.classes):
            return KeptName(key)
        if head.text is None or head.text.encoder is None:
            raise ModelError(
                f"this model has no text encoder to read {described(key, description)!r}. "
                "Enroll scans, or train with a text encoder as --text."
            )
        (vector,) = encode_texts(head.text.encoder, [described(key, description)])
        return KeptName(key, description, head.text.encoder, vector)

    def descriptor(self, head: Head) -> np.ndarray:
        """(E,), where this model expects the class's scans."""
        if self.id in head.adapted or (self.description is None and self.id in head.vocabulary):
            return head.vocabulary[self.id]
        if head.text is None or self.vector is None or self.encoder != head.text.encoder:
            raise ModelError(f"this model has no vector for {self.id!r}. Enroll the name again, or scans of it.")
        return head.text(self.vector[None])[0]

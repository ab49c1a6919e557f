"""The large model: pictures of an object go through a bundle's image model, and come back as appearance cues."""

from collections.abc import Sequence

import numpy as np

from pointuq_edge.errors import ModelError, about_scan
from pointuq_edge.geometry.views import VERSION as VIEWS_VERSION
from pointuq_edge.geometry.views import views_of
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.model import pictures
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.image_knowledge import DRAWING, PHOTO

_VIEW_STRIDE = 4  # of a whole scan's views, one in this many is shown


class ImageModel:
    """An object's row holds its photos' mean embedding, then its drawings', with zeros for those not shown."""

    def __init__(self, bundle: Bundle, backend: str, threads: int) -> None:
        assert bundle.image is not None and bundle.knowledge.image is not None
        self.exported, self.knowledge = bundle.image, bundle.knowledge.image
        self._upright = bundle.preprocessing.keep_frame
        self.backend = open_backend(self.exported, backend, threads)

    @property
    def cache_key(self) -> str:
        """Differs whenever a scan's row would. Bundles with the same image model share their rows."""
        return f"{self.knowledge.fingerprint}+{'upright' if self._upright else 'turned'}+views{VIEWS_VERSION}"

    def row(self, seen: Observation, cues: Sequence[str] = (PHOTO, DRAWING)) -> np.ndarray:
        """(2 W,), from only the pictures that these cues need."""
        row = np.zeros((2, self.knowledge.width), np.float32)
        for half, cue, pictures_of in zip(
            row, (PHOTO, DRAWING), (pictures.photos_of, pictures.drawings_of), strict=True
        ):
            with about_scan(seen.source):
                shown = pictures_of(seen, self.knowledge.side, self._upright) if cue in cues else []
            if shown:
                half[:] = unit(self.embed(shown).mean(axis=0))
        return row.ravel()

    def tables(self, scans: Sequence[Observation]) -> list[np.ndarray]:
        """For the store: a row for each view of each scan, with both cues, so that any sensor's scan can match it."""
        return [
            np.array(
                [self.row(view, () if number % _VIEW_STRIDE else (PHOTO, DRAWING)) for number, view in enumerate(views)]
            )
            for views in (views_of(scan, self._upright) for scan in scans)
        ]

    def embed(self, shown: Sequence[np.ndarray]) -> np.ndarray:
        """(N, W) unit rows, for a few (side, side, 3) uint8 pictures."""
        (embeddings,) = self.backend.run({"pictures": np.array(shown, np.float32)})
        if not np.isfinite(embeddings).all():
            raise ModelError(f"{self.exported.graph}: the image model's output is not finite. Export it again.")
        return embeddings

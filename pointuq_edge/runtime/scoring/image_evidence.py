"""What the image model says of each class: by the class's own pictures, and by its name."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES, PHOTO, ImageKnowledge, ImageWeights, was_shown
from pointuq_edge.runtime.scoring.candidates import Candidates

_MEANING, _SHAPE_SHARE = "meaning", "shape share"
_LOWEST = -1e4  # below any fit


class SecondLook(NamedTuple):
    """Each is (B, models), with NaN where the image model has nothing to say.

    A cue's are whitened distances. For classes that rest on a name, "meaning" is how far that trails the best word for
    the picture, and "shape share" is how much their imagined shape counts beside it.
    """

    distances: Mapping[str, np.ndarray]

    def with_names_read(
        self, fit: np.ndarray, votes: np.ndarray, candidates: Candidates, weights: ImageWeights, threshold: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fits and the classifier's votes, now that a name rests on its meaning more than on a shape."""
        if (behind := self.distances.get(_MEANING)) is None:
            return fit, votes
        best_shape = fit[:, candidates.has_meaning].max(axis=1, keepdims=True)
        shares = self.distances[_SHAPE_SHARE]
        read = 1 - threshold + weights.meaning * (weights.meaning_slack - behind) + shares * (fit - best_shape)
        return np.where(np.isnan(behind), fit, read), np.where(np.isnan(behind), votes, 1)

    def reranking(self, fit: np.ndarray, weights: ImageWeights) -> np.ndarray:
        """What each model gains or loses by how like the scan its pictures are.

        The best of the models with pictures ends where their best began. So it needs no fixed idea of "near", and
        a class without pictures is neither helped nor hurt.
        """
        gains = np.zeros_like(fit)
        for cue in IMAGE_CUES:
            if (distances := self.distances.get(cue)) is not None:
                has, losses = ~np.isnan(distances), getattr(weights, cue) * np.nan_to_num(distances)
                before, after = (
                    np.max(each, axis=1, keepdims=True, where=has, initial=_LOWEST)
                    for each in (fit + gains, fit + gains - losses)
                )
                gains += has * (before - after - losses)
        return gains

    def counts(self) -> np.ndarray:
        """(B,) booleans: whether it says anything of each scan."""
        return np.any([~np.isnan(each).all(axis=1) for each in self.distances.values()], axis=0)


def second_look(scans: Cues, candidates: Candidates, image: ImageKnowledge | None) -> SecondLook | None:
    """None unless the image model has seen one of the scans, and has something to compare it with."""
    if image is None or not was_shown(scans).any():
        return None
    distances = {
        cue: candidates.whitened(cue, image.weights.shrinkage).distances(
            scans.appearance[cue], candidates.prototype_shares
        )
        for cue in IMAGE_CUES
        if cue in candidates.has_cue and cue in scans.appearance and scans.appearance[cue].any()
    }
    if candidates.has_meaning.any():
        likeness = np.full((len(scans), len(candidates.models)), np.nan, np.float32)
        likeness[:, candidates.has_meaning] = image.likeness(scans, candidates.meanings)
        # A picture's cosines with all words rise and fall together, so only the gap to the best one means anything.
        best = np.fmax.reduce(np.hstack([likeness, image.likeness(scans, image.known_words)]), axis=1, keepdims=True)
        weights, by_photo = image.weights, scans.rows_of(PHOTO, 1).any(axis=1, keepdims=True)
        imagined = np.where(by_photo, weights.shape_beside_photo, weights.shape_beside_drawing)
        shares = np.where(np.isnan(likeness), np.nan, np.where(candidates.adapted, weights.adapted_shape, imagined))
        distances |= {_MEANING: best - likeness, _SHAPE_SHARE: shares.astype(np.float32)}
    return SecondLook(distances) if distances else None

"""SAM 2 on the robot: a picture is embedded once, and then each pixel that prompts it gives three masks."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pointuq_edge.errors import ModelError
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.bundle import SamGraphs
from pointuq_edge.segment.sam.contract import Ask, Pixel, Proposal

PROMPTS_A_RUN = 4  # the decoder's graph takes just so many. More would slow a single click
_NUDGE = 1.0  # of a mask's logits, either way, by which its stability is measured


class SamModel:
    def __init__(self, sam: SamGraphs, backend: str, threads: int) -> None:
        self.sam = sam
        self._encoder = open_backend(sam.encoder, backend, threads)
        self._decoder = open_backend(sam.decoder, backend, threads)

    def __call__(self, image: np.ndarray) -> Ask:
        """What answers prompts about this (H, W, 3) uint8 image."""
        return partial(self.propose, self.embed(image), image.shape[:2])

    def embed(self, image: np.ndarray) -> np.ndarray:
        return self._encoder.run({"pictures": as_picture(image, self.sam.side)})[0]

    def propose(self, embeddings: np.ndarray, shape: tuple[int, ...], pixels: Sequence[Pixel]) -> list[list[Proposal]]:
        """For each pixel, what it may be on: a thing, a part of it, or a part of that."""
        points, proposals = (np.array(pixels) + 0.5) / shape[::-1], []
        for start in range(0, len(points), PROMPTS_A_RUN):
            run = np.resize(points[start : start + PROMPTS_A_RUN], (1, PROMPTS_A_RUN, 2)).astype(np.float32)
            masks, qualities = self._decoder.run({"embeddings": embeddings, "points": run})
            if not np.isfinite(masks).all():
                raise ModelError(f"{self.sam.decoder.folder}: the segmenter's output is not finite. Export it for cpu.")
            for row in range(min(PROMPTS_A_RUN, len(points) - start)):
                proposals.append(
                    [_proposal(*each, shape) for each in zip(masks[0, row], qualities[0, row], strict=True)]
                )
        return proposals

    def close(self) -> None:
        self._encoder.close()
        self._decoder.close()


def as_picture(image: np.ndarray, side: int) -> np.ndarray:
    """(1, side, side, 3) float32. SAM 2 was trained on images that were stretched to a square."""
    return _resized(image, side, side).astype(np.float32)[None]


def _resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    from PIL import Image

    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))


def _proposal(logits: np.ndarray, quality: float, shape: tuple[int, ...]) -> Proposal:
    mask = _resized(logits, *shape) > 0
    stability = int(np.sum(logits > _NUDGE)) / max(int(np.sum(logits > -_NUDGE)), 1)
    return Proposal(mask, float(quality), stability)

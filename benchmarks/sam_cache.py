"""SAM's embeddings and masks, kept on disk by graph, picture and prompt, so that only a first run is slow."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.picture_cache import CACHE
from pointuq_edge.files import staged_file
from pointuq_edge.runtime.model.folder import file_digest
from pointuq_edge.runtime.model.sam_model import SamModel
from pointuq_edge.segment.sam.contract import Ask, Pixel, Proposal


class RememberingSam:
    """Answers as the `SamModel` does, and counts what it is asked."""

    def __init__(self, model: SamModel) -> None:
        self.model, self.pictures, self.prompts = model, 0, 0
        self._graphs = file_digest(model.sam.encoder.graph) + file_digest(model.sam.decoder.graph)

    def __call__(self, image: np.ndarray) -> Ask:
        self.pictures += 1
        folder = CACHE / "sam" / hashlib.sha256(self._graphs.encode() + image.tobytes()).hexdigest()[:32]

        @cache
        def embeddings() -> np.ndarray:
            if not (file := folder / "embeddings.npy").exists():
                with staged_file(file) as staged, staged.open("wb") as stream:
                    np.save(stream, self.model.embed(image))
            return np.load(file)

        def ask(pixels: Sequence[Pixel]) -> list[list[Proposal]]:
            self.prompts += len(pixels)
            files = {pixel: folder / f"{pixel[0]}-{pixel[1]}.npz" for pixel in pixels}
            if new := [pixel for pixel, file in files.items() if not file.exists()]:
                for pixel, proposals in zip(new, self.model.propose(embeddings(), image.shape[:2], new), strict=True):
                    _write(files[pixel], proposals)
            return [_read(files[pixel], image.shape[:2]) for pixel in pixels]

        return ask


def _write(file: Path, proposals: list[Proposal]) -> None:
    masks, *scores = zip(*proposals, strict=True)
    with staged_file(file) as staged, staged.open("wb") as stream:
        np.savez_compressed(stream, masks=np.packbits(masks), scores=scores)


def _read(file: Path, shape: tuple[int, ...]) -> list[Proposal]:
    with np.load(file) as arrays:
        scores = arrays["scores"].tolist()
        masks = np.unpackbits(arrays["masks"], count=len(scores[0]) * shape[0] * shape[1]).view(bool)
    return list(map(Proposal, masks.reshape(-1, *shape), *scores))

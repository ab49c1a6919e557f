"""A labelled set of preprocessed scans, and the batches drawn from it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pointuq_edge.files import staged_file
from pointuq_edge.geometry.preprocessing import Preprocessing, Sample
from pointuq_edge.simulation.solids import rotation

Row = tuple[Sample, int, int]  # with its class's number, and its object's: scans of one object share that


class SampleSet:
    """A file of fixed records, mapped and not loaded, so that it may be larger than memory."""

    def __init__(self, path: Path, preprocessing: Preprocessing) -> None:
        self._records = np.asarray(np.memmap(path, _record(preprocessing), mode="r"))
        self.sizes, self.labels, self.objects = (self._records[name].copy() for name in ("size", "label", "object"))

    @staticmethod
    def write(path: Path, rows: Iterable[Row], preprocessing: Preprocessing) -> None:
        with staged_file(path) as staged, staged.open("wb") as file:
            for (points, size, _), label, number in rows:
                padded = np.resize(points, (preprocessing.points, 3))
                file.write(np.array((padded, len(points), size, label, number), _record(preprocessing)).tobytes())

    def __len__(self) -> int:
        return len(self._records)

    def batch(
        self,
        rows: Iterable[int],
        preprocessing: Preprocessing,
        device: torch.device,
        augment: np.random.Generator | None = None,
    ) -> list[Tensor]:
        """The encoder's inputs for these samples, each disturbed at random if `augment` is given."""
        samples = [record["points"][: record["count"]].astype(np.float32) for record in self._records[list(rows)]]
        if augment is not None:
            samples = [points @ _disturbance(preprocessing.keep_frame, augment) for points in samples]
        return [torch.from_numpy(array).to(device) for array in preprocessing.group(samples).values()]

    def batches(self, rows: np.ndarray, preprocessing: Preprocessing, device: torch.device) -> Iterator[list[Tensor]]:
        """The encoder's inputs for all of `rows`, undisturbed, a few at a time."""
        for start in tqdm(range(0, len(rows), 32), "embedding", unit="batch"):
            yield self.batch(rows[start : start + 32], preprocessing, device)


def _record(preprocessing: Preprocessing) -> np.dtype:
    numbers = [("count", "<i4"), ("size", "<f4", 3), ("label", "<i8"), ("object", "<i8")]
    return np.dtype([("points", "<f2", (preprocessing.points, 3)), *numbers])


def _disturbance(keep_frame: bool, rng: np.random.Generator) -> np.ndarray:
    stretch = np.exp(rng.normal(0, 0.02, 3))
    if keep_frame:
        return np.diag(stretch).astype(np.float32)
    # The sign of a principal axis is a coin toss for a symmetric object, and its direction wavers.
    signs = rng.choice([-1, 1], 3)
    return (rotation(int(rng.integers(3)), rng.normal(0, 0.1)) * signs * stretch).astype(np.float32)

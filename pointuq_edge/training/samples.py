"""A labelled set of preprocessed scans, and the batches drawn from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pointuq_edge.files import staged_file
from pointuq_edge.geometry.preprocessing import Preprocessing, Sample
from pointuq_edge.simulation.solids import rotation


@dataclass(frozen=True)
class SampleSet:
    points: np.ndarray  # (P, 3) float16; sample i is points[offsets[i] : offsets[i + 1]]
    offsets: np.ndarray  # (N + 1,)
    sizes: np.ndarray  # (N, 3)
    labels: np.ndarray  # (N,) class numbers
    objects: np.ndarray  # (N,) object numbers: scans of one object share theirs

    @classmethod
    def collect(cls, rows: Iterable[tuple[Sample, int, int]]) -> "SampleSet":
        """From (sample, label, object) rows."""
        points, sizes, labels, objects = zip(
            *((sample.points.astype(np.float16), sample.size, label, number) for sample, label, number in rows),
            strict=True,
        )
        offsets = np.cumsum([0, *map(len, points)])
        return cls(np.concatenate(points), offsets, np.array(sizes), np.array(labels), np.array(objects))

    @classmethod
    def load(cls, path: Path) -> "SampleSet":
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        with staged_file(path) as staged:
            np.savez(staged, **{field.name: getattr(self, field.name) for field in fields(self)})

    def __len__(self) -> int:
        return len(self.labels)

    def batch(
        self,
        rows: Iterable[int],
        preprocessing: Preprocessing,
        device: torch.device,
        augment: np.random.Generator | None = None,
    ) -> list[Tensor]:
        """The encoder's inputs for these samples, each disturbed at random if `augment` is given."""
        samples = [self.points[self.offsets[row] : self.offsets[row + 1]].astype(np.float32) for row in rows]
        if augment is not None:
            samples = [points @ _disturbance(preprocessing.keep_frame, augment) for points in samples]
        return [torch.from_numpy(array).to(device) for array in preprocessing.group(samples).values()]

    def batches(self, rows: np.ndarray, preprocessing: Preprocessing, device: torch.device) -> Iterator[list[Tensor]]:
        """The encoder's inputs for all of `rows`, undisturbed, a few at a time."""
        for start in tqdm(range(0, len(rows), 32), "embedding", unit="batch"):
            yield self.batch(rows[start : start + 32], preprocessing, device)


def _disturbance(keep_frame: bool, rng: np.random.Generator) -> np.ndarray:
    stretch = np.exp(rng.normal(0, 0.02, 3))
    if keep_frame:
        return np.diag(stretch).astype(np.float32)
    # The sign of a principal axis is a coin toss for a symmetric object, and its direction wavers.
    signs = rng.choice([-1, 1], 3)
    return (rotation(int(rng.integers(3)), rng.normal(0, 0.1)) * signs * stretch).astype(np.float32)

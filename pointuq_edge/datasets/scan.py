"""One entry of a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pointuq_edge.errors import about_scan
from pointuq_edge.geometry.preprocessing import Preprocessing, Sample
from pointuq_edge.inputs.cloud import Cloud

Split = Literal["train", "test"] | None
SPLITS: tuple[Split, ...] = ("train", "test")


@dataclass(frozen=True)
class LabelledScan:
    """Its points stay on disk until they are read, so a data set may be larger than memory."""

    file: Path
    name: str  # tells it from the others of its class, and orders them
    label: str
    split: Split  # None if the data set has no split
    read: Callable[[], np.ndarray]  # (N, 3) float64, in metres
    read_with_colour: Callable[[], Cloud] | None = None  # where the data set may have any

    @property
    def source(self) -> str:
        return str(self.file) if self.name == self.file.name else f"{self.file}, {self.name}"

    def cloud(self) -> Cloud:
        return Cloud(self.read()) if self.read_with_colour is None else self.read_with_colour()

    def sample(self, preprocessing: Preprocessing) -> Sample:
        points = self.read()
        with about_scan(self.source):
            return preprocessing.sample(points)


def z_up(points: np.ndarray) -> np.ndarray:
    """From Y up, so that a model which keeps the frame sees every data set the same way up."""
    return points[:, [0, 2, 1]] * np.array([1.0, -1.0, 1.0])

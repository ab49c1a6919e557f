"""What a model makes of scans: a row of each cue for each scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.maths import unit


class Finding(NamedTuple):
    """What the fit of a class's model says of a scan. With the other cues, it gives the class's log odds."""

    geometry: float  # the weight of the descriptors' and the sizes' match, now that the fit has spoken too
    looks: float  # the same for the appearance cues
    lead: float  # the same for how far those put the class ahead of the other instances
    rest: float  # the fit's own part
    twins: float  # the untaught things that would fit as well, for each taught one. The odds stay below its inverse


@dataclass(frozen=True)
class Cues:
    features: np.ndarray  # (N, D) unit rows from AAE: what kind of thing it is
    descriptors: np.ndarray  # (N, E) unit rows from all levels: which shape it is
    sizes: np.ndarray  # (N, 3) logs of the principal spreads, in metres
    # By name, such as "colour": (N, W) unit rows. A scan that lacks the cue has zeros, and if all do it may be absent.
    appearance: Mapping[str, np.ndarray] = field(default_factory=dict)
    findings: Sequence[Mapping[str, Finding]] | None = None  # for each scan, by the classes that were fitted to it

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: np.ndarray | slice) -> "Cues":
        appearance = {name: vectors[rows] for name, vectors in self.appearance.items()}
        if (findings := self.findings) is not None:
            findings = (
                findings[rows] if isinstance(rows, slice) else [findings[row] for row in np.arange(len(self))[rows]]
            )
        return Cues(self.features[rows], self.descriptors[rows], self.sizes[rows], appearance, findings)

    def with_appearance(self, name: str, vectors: np.ndarray) -> "Cues":
        return replace(self, appearance={**self.appearance, name: vectors})

    def blended(self, weights: np.ndarray) -> "Cues":
        """One weighted mean of the geometry for each row of the (M, N) weights, which sum to one."""
        return Cues(unit(weights @ self.features), unit(weights @ self.descriptors), weights @ self.sizes)

    @staticmethod
    def join(parts: Sequence["Cues"]) -> "Cues":
        if len(parts) == 1:
            return parts[0]
        widths = {name: vectors.shape[1] for part in parts for name, vectors in part.appearance.items()}
        fitted = any(part.findings for part in parts)
        return Cues(
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.descriptors for part in parts]),
            np.concatenate([part.sizes for part in parts]),
            {name: np.concatenate([part.rows_of(name, width) for part in parts]) for name, width in widths.items()},
            [each for part in parts for each in part.findings or [{}] * len(part)] if fitted else None,
        )

    def rows_of(self, name: str, width: int) -> np.ndarray:
        """(N, width) of an appearance cue, with zeros if it is absent."""
        return self.appearance[name] if name in self.appearance else np.zeros((len(self), width), np.float32)

    def to_table(self) -> np.ndarray:
        """(N, D + E + 3 + W) float32, as the store's cache keeps it. The appearance cues come last, in order."""
        return np.hstack([self.features, self.descriptors, self.sizes, *self.appearance.values()]).astype(np.float32)

    @staticmethod
    def from_table(table: np.ndarray, feature_width: int, appearance_widths: Mapping[str, int] | None = None) -> "Cues":
        appearance, end = {}, table.shape[1] - sum((appearance_widths or {}).values())
        geometry = table[:, :feature_width], table[:, feature_width : end - 3], table[:, end - 3 : end]
        for name, width in (appearance_widths or {}).items():
            appearance[name], end = table[:, end : end + width], end + width
        return Cues(*geometry, appearance)

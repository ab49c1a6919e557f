"""What the fits of models say of each class."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.scoring.candidates import Candidates


class Fits(NamedTuple):
    """Each is (B, models): a field of the `Finding`, or NaN where that model was not fitted."""

    share: np.ndarray
    bonus: np.ndarray
    whole: np.ndarray

    @staticmethod
    def of(scans: Cues, candidates: Candidates) -> "Fits | None":
        """None if no model of these candidates was fitted to any of the scans."""
        if scans.findings is None:
            return None
        table = np.full((len(Fits._fields), len(scans), len(candidates.models)), np.nan, np.float32)
        for row, findings in enumerate(scans.findings):
            for name in findings.keys() & candidates.instance_columns.keys():
                table[:, row, candidates.instance_columns[name]] = findings[name]
        return None if np.isnan(table).all() else Fits(*table)

    def gains(self, similarities: np.ndarray, threshold: float, candidates: Candidates) -> np.ndarray:
        """(B, models): how each similarity changes. `threshold` is the one at which a name is given.

        An instance that was not even proposed loses as much as any that was, or it would win when those are refuted.
        """
        gains = (self.share - 1) * (similarities - threshold) + self.bonus
        worst = np.fmin.reduce(gains, axis=1, initial=0, keepdims=True)
        return np.where(np.isnan(gains), worst * candidates.instances, gains)

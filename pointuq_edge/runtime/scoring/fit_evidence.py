"""What the fits of models say of the instances: the log odds of each, against its being none of them."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.config.scoring import Settings
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.scoring.candidates import Candidates

_SUREST = 50  # log odds. Their exponential must fit a float32


class Fits(NamedTuple):
    """Each is (B, models): a field of the `Finding`, or NaN where that model was not fitted."""

    geometry: np.ndarray
    looks: np.ndarray
    lead: np.ndarray
    rest: np.ndarray
    twins: np.ndarray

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

    def reorder(self, candidates: Candidates) -> np.ndarray:
        """(B,) booleans. Without colour, a scanned model can vouch for a name, but ranks worse than the embedding."""
        return ((self.looks > 0) | (candidates.wholes & ~np.isnan(self.looks))).any(axis=1)

    def log_odds(
        self, geometry: np.ndarray, support: np.ndarray, candidates: Candidates, settings: Settings
    ) -> np.ndarray:
        """(B, models), with NaN for a class that is judged without fits. `support` is that of appearance.

        An instance that was not worth fitting trails those that were. One that leads them all has no model.
        """
        similarities = geometry + support
        odds = self.geometry * geometry + self.looks * np.minimum(support, settings.clear_looks) + self.rest
        odds += self.lead * leads_of(geometry, similarities, candidates, settings)
        odds -= np.log1p(self.twins * np.exp(odds.clip(max=_SUREST)))
        is_fitted = ~np.isnan(odds)
        lead = similarities - np.max(similarities, axis=1, keepdims=True, where=is_fitted, initial=-np.inf)
        trailing = np.fmin.reduce(odds, axis=1, keepdims=True, initial=settings.refuted) + lead / settings.fit_width
        return np.where(~is_fitted & candidates.instances & (lead <= 0), trailing + settings.refuted, odds)


def leads_of(geometry: np.ndarray, similarities: np.ndarray, candidates: Candidates, settings: Settings) -> np.ndarray:
    """(B, models): by how much the first instance leads the second, and 0 for the rest.

    A look-alike stranger falls between two taught things, and may fit the model of either. Having no rival
    is no merit in a thing of another shape, so geometry limits the lead.
    """
    rivals = np.where(candidates.instances, similarities, -np.inf)
    rivals[np.arange(len(rivals)), rivals.argmax(axis=1)] = -np.inf
    leads = np.minimum(similarities - rivals.max(axis=1, keepdims=True), geometry + settings.colour_credit)
    return leads.clip(0, settings.clear_lead) * candidates.instances


def ranked_by_odds(logits: np.ndarray, odds: np.ndarray, reorders: np.ndarray, settings: Settings) -> np.ndarray:
    """The (B, models) logits, with the instances in the order of their log odds in the rows where a fit `reorders`.

    The best of them keeps its place among the other classes, unless its fit rescues or refutes it.
    """
    judged, best = ~np.isnan(odds), np.fmax.reduce(odds, axis=1, keepdims=True)
    others = np.logaddexp.reduce(np.where(judged, -np.inf, logits), axis=1, keepdims=True)
    before = np.max(logits, axis=1, keepdims=True, where=judged, initial=-np.inf)
    place = np.maximum(others + best, before + np.minimum(best - settings.refuted, 0))
    return np.where(judged, place + np.where(reorders[:, None], odds - best, logits - before), logits)

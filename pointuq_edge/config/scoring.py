"""Every number that the scorer uses. A bundle holds them all.

Scores are in units of similarity, the cosine between two shape descriptors. `train` fits most of them: the gate
and the thresholds on held-out scans, and the rest on simulated open-set episodes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class CueWeights:
    """How an appearance cue counts. Its distance runs from 0, for the same look, to 1, for nothing in common."""

    instance: float  # the similarity that an instance gains for each unit that a scan is nearer than `neutral`
    kind: float  # the same for a kind, which gains by a match and loses nothing by a mismatch
    neutral: float  # the distance that says no more than a missing cue does


@dataclass(frozen=True)
class UnknownOdds:
    """P(unknown) = σ((novelty − midpoint) / width), with the midpoint given relative to the threshold."""

    midpoint: float = 0.0
    width: float = 0.1


@dataclass(frozen=True)
class Settings:
    # Prototypes.
    core_scans: int = 5  # the paper's m
    prototype_scans: int | None = 10  # a class with more scans leans less on their mean
    likeness_temperature: float = 0.05  # of the softmax that finds the base examples most like a name

    # Size.
    use_size: bool = True
    size_weight: float = 0.65  # similarity lost per unit of distance between log sizes
    thickness_share: float = 0.5  # the thinnest spread of a one-sided scan depends most on the view
    size_spread: float = 0.13  # a class whose own log sizes deviate this much halves the squared weight
    unseen_size_variance: float = 0.04  # one scan shows no variance, and gets this much; it fades as more come
    base_size_loss: float = 0.2  # a base class has no one size, and loses at least this much instead
    base_size_weight: float = 0.15  # and this much per unit of log length from its usual

    appearance: Mapping[str, CueWeights] = field(
        default_factory=lambda: {"colour": CueWeights(5.0, 0.4, 0.4), "outline": CueWeights(4.0, 0.0, 0.06)}
    )

    # What a class gains before the scan is seen.
    enrolled_bonus: float = 0.14  # a name that the user taught wins a close call against a base class
    good_base_fit: float = 0.3
    base_fit_share: float = 0.0  # that bonus loses this share of how much better still a base class fits
    name_bonus: float = 0.2  # a vector made from a name is only roughly like any scan of its class
    adapted_bonus: float = 0.15  # the same, once `adapt` has moved it among its scans

    # The gate.
    alpha_floor: float = 0.85
    gate_slope: float = 2.0
    gate_midpoint: float = 1.0  # in nats
    paper_lambda: float = 2.0
    temperature: float = 0.05

    # Unknown.
    threshold: float = 0.5
    threshold_without_size: float = 0.5
    instance_margin: float = 0.1  # one product varies less than a kind, so it must fit this much better
    usual_scatter: float = 0.35  # how far an instance's scans usually lie from each other, in similarity
    scatter_share: float = 0.3  # an instance whose scans lie farther apart is forgiven this share of the excess
    rival_share: float = 0.35  # novelty gains this share of how far the runner-up's fit exceeds `rival_floor`
    rival_floor: float = -1.0
    kind_odds: UnknownOdds = UnknownOdds()
    instance_odds: UnknownOdds = UnknownOdds(width=0.25)

    @staticmethod
    def from_json(given: dict[str, Any]) -> "Settings":
        if "appearance" not in given:
            return _from_format_1(given)
        nested: dict[str, Any] = {name: UnknownOdds(**given[name]) for name in ("kind_odds", "instance_odds")}
        nested["appearance"] = {name: CueWeights(**weights) for name, weights in given["appearance"].items()}
        return Settings(**given | nested)


def _from_format_1(given: dict[str, Any]) -> Settings:
    """Its kinds are scored as they were, and so keep their labels. Instances take the defaults."""
    kept = {name: value for name, value in given.items() if name != "base_handicap"}
    appearance = {name: replace(weights, kind=0.0) for name, weights in Settings().appearance.items()}
    return Settings(**kept, base_size_loss=given["base_handicap"], appearance=appearance, prototype_scans=None)

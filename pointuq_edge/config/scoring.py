"""Every number that the scorer uses. A bundle holds them all.

Scores are in units of similarity, the cosine between two shape descriptors. `train` fits the gate, the thresholds, the
temperature and the odds of kinds. The rest were chosen once, on the data that docs/method.md names.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any


@dataclass(frozen=True)
class CueWeights:
    """How an appearance cue counts. Its distance runs from 0, for the same look, to 1, for nothing in common."""

    instance: float  # the similarity that an instance gains for each unit that a scan is nearer than `neutral`
    kind: float  # the same for a kind, which gains by a match and loses nothing by a mismatch
    neutral: float  # the distance that says no more than a missing cue does


_APPEARANCE = {"colour": CueWeights(5.0, 0.4, 0.4), "outline": CueWeights(4.0, 0.0, 0.06)}
_APPEARANCE["breadth"] = CueWeights(3.0, 0.0, 0.05)


@dataclass(frozen=True)
class Standard:
    """What the best class must show before its name is given, and how often it is then right."""

    margin: float = 0.0  # its novelty must lie this far below the threshold
    least_share: float = 0.0  # of the probability, against the classes that it may be taken for
    midpoint: float = 0.0  # P(unknown) = σ((novelty − the model's threshold − midpoint) / width)
    width: float = 0.1


@dataclass(frozen=True)
class Consulting:
    """When the image model is asked."""

    unknown_share: float = 0.11  # most scans have some chance of being unknown, so only this share of it is doubt
    recent_scans: int = 200  # whose doubts tell which scans are worth the budget
    most_saved: float = 8.0  # consultations. An easy stretch must not buy a long stall


@dataclass(frozen=True)
class Teaching:
    """Which scans are taken, and what is advised about them."""

    crumb_share: float = 0.15  # beside the object to enroll, anything with under this share of its points is ignored
    sliver_spread: float = 0.002  # metres across the line of sight. A sliver spreads less, and less than a pixel
    sliver_points: int = 500  # a scan with more is a surface seen edge-on, and no stray strip of a mask
    most_classes: int = 200  # advised on in one enrollment. Nobody reads more warnings
    most_scans: int = 20  # of each class, that are checked
    neighbours: int = 12  # the classes that a new one is compared with
    odd_margin: float = 0.25  # an odd scan fits its fellows this much worse than they usually do
    close_call: float = 0.1  # a rival whose geometry fits within this much of the scan's own class
    rival_share: float = 0.4  # of the new scans, for which a rival must come that close
    twin_similarity: float = 0.8  # stands in for the fellows of a class with one scan


@dataclass(frozen=True)
class Settings:
    # Prototypes.
    core_scans: int = 5  # the paper's m
    prototype_scans: int | None = 10  # a class with more scans leans less on their mean
    likeness_temperature: float = 0.05  # of the softmax that finds the base examples most like a name
    few_classes: int = 128  # with more enrolled, a scan's looks are compared with most classes' prototypes alone
    shortlist: int = 16  # and with the examples of only this many, as an appearance cue is wide

    # Size.
    use_size: bool = True
    size_weight: float = 0.65  # similarity lost per unit of distance between log sizes
    thickness_share: float = 0.5  # the thinnest spread of a one-sided scan depends most on the view
    size_spread: float = 0.13  # a class whose own log sizes deviate this much halves the squared weight
    unseen_size_variance: float = 0.04  # one scan shows no variance, and gets this much; it fades as more come
    base_size_loss: float = 0.2  # a base class has no one size, and loses at least this much instead
    base_size_weight: float = 0.15  # and this much per unit of log length from its usual

    appearance: Mapping[str, CueWeights] = field(default_factory=_APPEARANCE.copy)
    mesh_colour_share: float = 0.2  # a mesh's colours are not a camera's, so they count this share of a scan's
    mesh_colour_neutral: float = 0.7  # and this distance from them says nothing

    # A class of which nobody has said what it is becomes a kind once its scans clearly show several objects.
    apart_colour: float = 0.6  # two scans whose colours lie farther apart than this show different objects
    apart_fit: float = -0.8  # as do two that fit each other worse than this
    apart_geometry: float = -0.3  # or than this, where colour cannot speak for them
    apart_share: float = 0.3  # of the scans, and at least two, must lie apart from the largest group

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
    instance_margin: float = 0.55  # one product varies less than a kind, so it must fit this much better
    colour_credit: float = 0.5  # the most by which colour makes up for a poor shape: a blue can is no blue teapot
    usual_scatter: float = 0.35  # how far an instance's scans usually lie from each other, in similarity
    scatter_share: float = 0.48  # an instance whose scans lie farther apart is forgiven this share of the excess
    usual_colour_scatter: float = 0.25  # the same as a distance between colours, which a plain object keeps low
    colour_scatter_reach: float = 0.05  # scans taken moments apart say little, so it counts only this far either way
    colour_scatter_share: float = 2.5  # similarity that is forgiven, or demanded, for each unit of that
    rival_share: float = 0.2  # novelty gains this share of how far the runner-up's fit exceeds `rival_floor`
    rival_floor: float = -1.0

    # When a name is given. A wrong one costs a picking robot far more than "unknown" does.
    as_kind: Standard = Standard()  # also for a class that rests on its name
    as_base: Standard = Standard(0.2, 0.8, -0.05, 0.15)
    by_colour: Standard = Standard(0.0, 0.8, 0.1, 0.25)  # an instance, where both it and the scan have colour
    by_shape: Standard = Standard(0.1, 0.8, -0.4, 0.3)  # an instance, where either has none
    by_mesh: Standard = Standard(0.0, 0.6, 0.0, 0.2)  # an instance whose colours are a mesh's

    # An instance whose model was fitted has log odds against "none of them", and needs no standard.
    least_odds: float = 1.7  # for its name to be given. Most names lie far above, and about nine in ten are right
    least_odds_of_whole: float = 1.5  # the same for a mesh or a whole scan
    least_odds_by_shape: float = 3.0  # without colour, where few lie far above: for a mesh, or among twins
    few_twins: float = 0.1  # for each instance. With fewer, scanned ones are distinct, and need only `least_odds`
    clear_lead: float = 0.5  # in similarity, over the next instance. A longer lead adds nothing to the odds
    clear_looks: float = 1.0  # what appearance adds to a similarity. Anything in the same plain paint would add more
    fit_width: float = 0.15  # the novelty that one unit of log odds stands for
    refuted: float = -3.0  # log odds below which it gives way to the classes that it would otherwise beat

    consulting: Consulting = Consulting()
    teaching: Teaching = Teaching()

    @staticmethod
    def from_json(given: dict[str, Any]) -> "Settings":
        if "appearance" not in given:
            return _from_format_1(given)
        given = _from_format_2(given) if "kind_odds" in given else given
        groups: dict[str, Any] = {
            each.name: type(each.default) for each in fields(Settings) if is_dataclass(each.default)
        }
        nested: dict[str, Any] = {name: groups[name](**given[name]) for name in groups.keys() & given.keys()}
        nested["appearance"] = _APPEARANCE | {name: CueWeights(**each) for name, each in given["appearance"].items()}
        return Settings(**given | nested)


def _from_format_1(given: dict[str, Any]) -> Settings:
    """Its kinds are scored as they were, and so keep their labels. Instances take the defaults."""
    kept = {name: value for name, value in given.items() if name != "base_handicap"}
    appearance = {name: replace(weights, kind=0.0) for name, weights in Settings().appearance.items()}
    return Settings(**kept, base_size_loss=given["base_handicap"], appearance=appearance, prototype_scans=None)


def _from_format_2(given: dict[str, Any]) -> dict[str, Any]:
    """The same. Its numbers for instances named too many strangers."""
    outdated = ("instance_margin", "scatter_share", "rival_share", "instance_odds", "kind_odds")
    return {name: value for name, value in given.items() if name not in outdated} | {"as_kind": given["kind_odds"]}

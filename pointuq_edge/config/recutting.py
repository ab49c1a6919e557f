"""Every number by which names and fits mend a frame's cut. They were chosen on simulated scenes and `household`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recutting:
    sure: float = 0.75  # the probability of a name that may overrule the segmenter
    claim: float = 2.0  # a model claims the points within this many of the fit's tolerances
    loose_claim: float = 3.5  # and a copy in a heap those within this many that no other copy claims

    # Choosing between cuts.
    least_probability: float = 0.2  # of an alternative. Fainter ones won only by flattering strangers
    most_alternatives: int = 8  # of the segmenter's, that are tried in one frame. Each costs a fit or two
    least_gain: float = 0.2  # in explained points, as a share of those that are recut, for a new cut to win
    most_worth: float = 0.9  # the share that any cut can be expected to explain, so a good one is not challenged
    fewest_points: int = 200  # a smaller piece is all but never sure of a name
    covered: float = 0.7  # a segment of which a neighbour's model claims this share is a part of that neighbour
    least_rest: float = 0.2  # a segment of which its model leaves this share unexplained may hold a second thing,
    least_confirmed_part: float = 0.6  # if the depth image confirms this share of the model

    # A pose that may claim points, by the shares of the model's near side that the depth image confirms and refutes.
    least_confirmed: float = 0.3
    most_floating: float = 0.12
    slide: float = 0.25  # of its diameter. A pose that is as well confirmed this far aside lies on a larger surface
    still_confirmed: float = 0.55  # "as well" is this share of what was confirmed before,
    still_floating: float = 0.02  # with no more than this share newly refuted

    # Heaps of copies.
    fewest_copies: int = 3  # segments that one model fits best, for it to be searched for among their neighbours
    least_belief: float = 0.02  # in its name, for a segment to count as one of those
    touching: float = 0.3  # one is in a heap if another segment comes within this share of the model's diameter
    near: float = 2.0  # and so is every doubtful segment within this many diameters of that one
    clean_fit: float = 0.85  # a surely named segment that fits this well is one copy, and stays as it is
    copy_points: int = 1500  # the heap is thinned until a copy has about this many
    patch: float = 0.4  # the radius of the patch that is searched round a seed, as a share of the model's diameter
    least_patch: float = 0.12  # of a copy's points
    seed_gap: float = 0.25  # between the seeds of one round, as a share of the model's diameter
    bars: tuple[float, ...] = (0.6, 0.45, 0.25)  # the confirmed share that each round asks: clear copies claim first
    most_seeds: int = 32  # in one round. Each costs about two fits
    most_shared: float = 0.3  # a pose that claims this share of its points from earlier copies is one of those
    many_copies: float = 5.0  # the sum of their probabilities. Assorted boxes get less, and with more
    likely: float = 0.5  # a copy need not be sure of its name, but only this likely
    least_taken: float = 0.3  # of a segment. If copies explain less of it, it is some other thing, and stays whole
    least_left: float = 0.3  # of a segment. With less left by the copies, the rest is crumbs along their edges

"""Every number that building a model and fitting it use. They were chosen on simulated scenes and `groceries`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Stage:
    """One round of a search: some steps of ICP from each pose that is left, and then a cut."""

    points: int  # of the object, which each step uses
    steps: int
    probes: int  # points of the model that are checked against the depth image. With 0, colour is not measured either
    reach: float  # a point counts within this share of the object's radius from the model, or within the tolerance
    pull: float  # the weight of point-to-point distances, which keep a face from sliding over its edge
    colour: float  # the weight of colour in the steps
    keep: int  # distinct poses, for all the pieces of a model. With 0, all stay, in their order
    lag: float = 1.0  # poses that trail the best of any model by this score are dropped too, but for the first model's


@dataclass(frozen=True)
class Proposals:
    """Which classes are fitted to an object. No fit would rescue the others."""

    most: int
    lag: float  # the similarity by which one may trail the first
    least: float  # and the least that it must have


# A pose's score is the sum of its measures times these. Those of colour count as far as the object is explained.
_WEIGHTS = {"explained": 1, "unseen": 0.4, "confirmed": 0.25, "floating": -1.5, "sunk": -1.5}
_WEIGHTS |= {"pattern": 0.5, "detail": 0.2, "tint": -0.6}

# For each kind of fit, the weights that give a class's log odds: of the other cues, and of `fitter.terms_of`.
# `python -m benchmarks.fit_cues` writes them.
_CUES = json.loads(Path(__file__).with_name("fit_cues.json").read_text("utf-8"))


@dataclass(frozen=True)
class Fitting:
    # Models.
    mesh_points: int = 16_000  # spread over a mesh: about five for each surfel
    whole_cells: int = 40  # of the grid, along a whole model's diameter. A finer grid is slower to build, and no better
    scan_cells: int = 28  # the same for one side, which has fewer and noisier points
    most_pieces: int = 8  # of a class's scans. Each one that stays apart costs a search
    memory: int = 512 << 20  # bytes of built models. Beyond it, those that were used longest ago are dropped

    # Noise. The tolerance is the hypotenuse of these two.
    tolerance_by_range: float = 0.003  # metres for each metre from the camera
    tolerance_by_size: float = 0.04  # a share of the object's radius: for the model's own errors

    # The search.
    fewest_points: int = 64  # an object with fewer is not fitted
    viewpoints: int = 64  # round a model, 25° apart
    turns: int = 5  # about the line of sight, for each viewpoint
    search: tuple[Stage, ...] = (
        Stage(points=14, steps=1, probes=0, reach=0.35, pull=0.2, colour=0, keep=96, lag=0.4),
        Stage(points=24, steps=2, probes=24, reach=0.2, pull=0.05, colour=0, keep=24),
        Stage(points=40, steps=3, probes=32, reach=0.12, pull=0.02, colour=0, keep=8),
        Stage(points=80, steps=4, probes=96, reach=0, pull=0.005, colour=0.7, keep=8),
    )
    rough_stages: int = 2  # every piece of a model goes through this many
    finalists: int = 2  # and this many pieces through the rest
    rough_lag: float = 0.15  # a piece or a model that trails the best by this score after the rough stages is dropped
    # Of a whole model's poses that look alike in shape: a can's spins, or a box's flips.
    variants: tuple[Stage, ...] = (
        Stage(points=48, steps=1, probes=48, reach=0.1, pull=0.02, colour=0, keep=8),
        Stage(points=112, steps=4, probes=160, reach=0, pull=0.005, colour=0.7, keep=8),
    )
    # The best poses are measured afresh, on more points than they were fitted to.
    scoring: Stage = Stage(points=256, steps=0, probes=256, reach=0, pull=0, colour=0, keep=8)
    refinement: tuple[Stage, ...] = (
        Stage(points=48, steps=4, probes=48, reach=0.15, pull=0.02, colour=0.7, keep=8),
        Stage(points=256, steps=4, probes=256, reach=0, pull=0.005, colour=0.7, keep=8),
    )
    samples: int = 256  # of an object: the most that any stage uses
    weights: Mapping[str, float] = field(default_factory=_WEIGHTS.copy)

    # Names.
    of_whole: Proposals = Proposals(most=10, lag=0.7, least=-1.2)  # renderings are only roughly like a camera's scans
    of_partial: Proposals = Proposals(most=3, lag=0.25, least=0.0)
    cues: Mapping[str, Mapping[str, float]] = field(default_factory=_CUES.copy)

    # Symmetry and ambiguity.
    near_symmetry: float = 0.65  # the share of a model that must land on itself, for a turn to be worth trying
    symmetry: float = 0.975  # the same, for a turn to leave its shape as it was
    same_colours: float = 0.09  # the deviation between opponent colours, for a turn to leave them as they were
    spins: int = 18  # that are tried about an axis of revolution. Colour finds the way between them
    least_fit: float = 0.2  # a model that fits worse gives no pose
    different_angle: float = 20.0  # degrees. Poses that differ by more are clearly different
    different_shift: float = 0.1  # and so are those whose centres differ by this share of the diameter
    rival_margin: float = 0.07  # a clearly different pose that scores within this of the best makes it ambiguous

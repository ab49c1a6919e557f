"""How the text projection is trained. This file needs no PyTorch."""

from dataclasses import dataclass

from pointuq_edge.errors import PointUQError

DIRECTIONS = ("s2f", "f2s")
PROJECTIONS = ("linear", "mlp")
PAPER_LOSSES = ("triplet", "hubness", "unbiased")
LOSSES = (*PAPER_LOSSES, "balanced")
ADAPT_LOSSES = ("balanced",)


@dataclass(frozen=True)
class Method:
    direction: str = "s2f"  # from semantic vectors to features, or the other way
    projection: str = "linear"  # heavily decayed, since it learns from one vector a class; the paper's is the mlp
    losses: tuple[str, ...] = ()  # on unlabelled scans; with none, the method is inductive

    def __post_init__(self) -> None:
        chosen = [("direction", self.direction, DIRECTIONS), ("projection", self.projection, PROJECTIONS)]
        for what, value, choices in chosen + [("loss", loss, LOSSES) for loss in self.losses]:
            if value not in choices:
                raise PointUQError(f"{value!r} is not a {what}. Use one of {', '.join(choices)}.")
        if self.losses and self.direction == "f2s":
            raise PointUQError("the losses on unlabelled scans are defined for s2f. Leave out one or the other.")

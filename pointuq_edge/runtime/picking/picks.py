"""An object's pick points: those taught on its model, and those found for a suction cup."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.picking.site import Site
from pointuq_edge.runtime.picking.suction import suction_points
from pointuq_edge.runtime.picking.taught import follow

SUCTION = "suction"


@dataclass(frozen=True, eq=False)
class Pick:
    name: str  # as it was taught, or "suction"
    pose: np.ndarray  # (4, 4) of the tool, which moves along its own Z to get there
    score: float  # from 0 to 1. Do not use a pick of 0: its way is blocked, or the pose is in doubt there


def pick_name(name: object, taken: Collection[str] = ()) -> str:
    """As the store spells it. For None, the first of "pick", "pick 2" and so on that is not `taken`."""
    if name is None:
        return next(each for number in count(1) if (each := f"pick {number}".removesuffix(" 1")) not in taken)
    if not isinstance(name, str) or canonical(name) in ("", SUCTION) or not name.isprintable():
        raise PointUQError(f"{name!r} cannot name a pick. Give one line of text, other than {SUCTION!r}.")
    return canonical(name)


def picks_at(site: Site, taught: Mapping[str, np.ndarray], covered: float) -> list[Pick]:
    """Best first. Whatever lies on an object makes each of its picks worse."""
    followed = [(name, follow(pick, site.location, site)) for name, pick in taught.items() if site.location]
    found = [*followed, *((SUCTION, each) for each in suction_points(site))]
    picks = [Pick(name, each[0], each[1] * (1 - covered)) for name, each in found if each]
    return sorted(picks, key=lambda pick: -pick.score)

"""Catches scans in the wrong unit. No format states one, and size is a cue, so the label would be wrong."""

import logging
import math

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.scene.segmentation import sample_returns

_ADVICE = "If it is in millimetres or centimetres, pass --units mm or --units cm, or convert the array to metres"
_SHORTEST, _LONGEST, _WIDEST_SCENE = 0.005, 5.5, 25.0
# Objects differ in size, so a factor of 100 in the unit may show as less.
_SUSPECT_FACTOR, _SURE_FACTOR = 20, 70
_log = logging.getLogger(__name__)


class UnitsCheck:
    """Warns once, since a stream of scans shares its unit."""

    def __init__(self) -> None:
        self._warned = False

    def object(self, source: str, size: np.ndarray) -> None:
        if (length := _length(size[0])) > _LONGEST:
            self._warn(f"{source}: this object is about {length:.0f} m long")

    def scene(self, source: str, scene: np.ndarray) -> None:
        sample = sample_returns(scene[:: len(scene) // 997 + 1])
        if len(sample) and (reach := np.median(np.linalg.norm(sample - sample[0], axis=1))) > _WIDEST_SCENE:
            self._warn(f"{source}: this scene is over {reach:.0f} m wide")

    def _warn(self, finding: str) -> None:
        if not self._warned:
            _log.warning("%s. %s", finding, _ADVICE)
        self._warned = True


def refuse_other_units(source: str, size: np.ndarray, enrolled: tuple[float, float] | None) -> None:
    """`enrolled` is the least and the greatest log spread among the enrolled scans."""
    if enrolled is None:
        return
    own, nearest = _length(size[0]), _length(min(max(size[0], enrolled[0]), enrolled[1]))
    shorter, longer = sorted((own, nearest))
    is_odd = shorter < _SHORTEST or longer > _LONGEST
    if longer / shorter > (_SUSPECT_FACTOR if is_odd else _SURE_FACTOR):
        raise ScanError(
            f"{source}: it is about {own:.3g} m long, and the enrolled object nearest in size {nearest:.3g} m, so "
            "their units seem to differ. Give the right --units, enroll again if those were wrong, or pass --no-size."
        )


def _length(log_spread: float) -> float:
    """Of an even bar with this standard deviation."""
    return math.sqrt(12) * math.exp(log_spread)

"""How much of an object lies under other things. Standing behind them, as the camera sees it, does not count."""

import numpy as np

from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.runtime.picking.site import Site

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_SIDES = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])  # of the polygon that stands for its outline from above
_MOST_CELLS = 40  # along one side


def covered_share(site: Site) -> float:
    """Of the cells of its outline from above, the share in which something else is seen, higher up.

    A cell in which something is seen lower down is a gap in the object, or holds a neighbour that stands beside it.
    """
    settings, (low, high) = site.settings, site.bounds
    own, others = site.body @ site.axes.T - low, site.others @ site.axes.T - low
    cell = max(settings.cell, (high - low)[:2].max() / _MOST_CELLS, _spacing(site))
    shape = ((high - low)[:2] // cell).astype(int) + 1
    is_over = ((others[:, :2] >= 0) & (others[:, :2] < (high - low)[:2])).all(axis=1)
    others = others[is_over & (others[:, 2] < _ceiling(site) - low[2])]
    others = others[(others[:, :2] @ _SIDES < (outline := (_SIDES.T @ own[:, :2].T).max(axis=1))).all(axis=1)]
    if not len(others):
        return 0.0

    def tops(points: np.ndarray, sign: int = 1) -> np.ndarray:
        heights = np.full(shape.prod(), -np.inf)
        np.maximum.at(
            heights, (points[:, :2] // cell).astype(int).clip(0, shape - 1) @ (shape[1], 1), sign * points[:, 2]
        )
        return sign * heights

    middles = (np.indices((*shape, 1)).reshape(3, -1).T + 0.5) * cell
    is_own = np.isfinite(own_tops := tops(own))
    level = own_tops[is_own][nearest_neighbours(middles[is_own], middles, min(3, is_own.sum()))].max(axis=1)
    is_gap = tops(others, -1) < level - settings.noise
    is_load = ~is_gap & (tops(others) > level + settings.noise)
    is_body = is_own | is_load | (~is_gap & (middles[:, :2] @ _SIDES < outline).all(axis=1))
    return float(is_load.sum() / is_body.sum())


def _spacing(site: Site) -> float:
    """A cell so wide holds two or three of the frame's points that were kept, if the object is about as wide."""
    kept = len(site.seen.points) * len(site.clutter.points) / max(site.clutter.size, 1)
    _, width, length = np.sqrt(12 * np.linalg.eigvalsh(np.cov(site.surface.T)).clip(0))
    return float(np.sqrt(2.5 * width * length / max(kept, 1)))


def _ceiling(site: Site) -> float:
    """The height, along its up, above which nothing rests on it."""
    top, up, middle, settings = site.bounds[1][2], site.axes[2], site.middle[None], site.settings
    shelves = [each for each in site.clutter.supports if each.centre @ up > top and each.overhang(middle)[0] < 0]
    return min([top + settings.tallest_load, *(each.centre @ up - settings.board for each in shelves)])

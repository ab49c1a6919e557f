"""Which of SAM's masks are whole objects. It offers labels, faces, shadows and whole heaps just as readily."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pointuq_edge.segment.masks import grown
from pointuq_edge.segment.sam.contract import Proposal
from pointuq_edge.segment.sam.grid import Grid

_FEWEST_CELLS = 8  # with depth


class Candidate(NamedTuple):
    score: float
    cells: np.ndarray  # (h, w) booleans
    mask: np.ndarray | None = None  # (H, W) from SAM. None for a built-in segment


def choose(grid: Grid, proposals: Iterable[Proposal], asked: Collection[int]) -> list[Candidate]:
    """The best masks that do not overlap, and the built-in segments that beat them.

    A segment that SAM was `asked` about, and saw no thing in, is dropped: the webbing between two objects, a ripple.
    """
    offered = list(_of_sam(grid, proposals))
    backed = np.any([np.zeros_like(grid.has_depth), *(each.cells for each in offered)], axis=0)
    for number in range(1, grid.segments.max() + 1):
        cells = grid.segments == number
        if cells.any() and (number not in asked or backed[cells].mean() > grid.settings.least_backing):
            offered.append(_of_segment(grid, cells))
    return _best_apart(grid, offered)


def choose_clicked(grid: Grid, proposals: Iterable[Proposal], cell: tuple[int, int]) -> Candidate | None:
    """The best that holds this cell. The user vouches for a thing there, so it need not stand out."""
    offered = list(_of_sam(grid, proposals, vouched=True))
    if number := grid.segments[cell]:
        offered.append(_of_segment(grid, grid.segments == number))
    return next(iter(_best_apart(grid, [each for each in offered if each.cells[cell]])), None)


def _of_sam(grid: Grid, proposals: Iterable[Proposal], vouched: bool = False) -> Iterator[Candidate]:
    """Those that may be objects or their parts."""
    settings = grid.settings
    for mask, quality, stability in proposals:
        cells, confidence = mask[:: grid.step, :: grid.step].copy(), quality * stability
        if np.count_nonzero(cells & grid.has_depth) < _FEWEST_CELLS:
            continue
        in_segments, overlaps = grid.overlaps(cells)
        agreement = overlaps.max(initial=0)
        if in_segments > 0.5:
            is_thing = confidence >= settings.least_confidence or agreement > 0.5
        else:
            is_thing = confidence >= settings.least_confidence_alone and grid.lies_on_support(cells)
            is_thing = is_thing and (vouched or grid.holds_a_segment(cells) or grid.stands_out(cells))
        if is_thing:
            yield Candidate(_score(grid, cells, confidence, agreement), cells, mask)


def _of_segment(grid: Grid, cells: np.ndarray) -> Candidate:
    return Candidate(_score(grid, cells, grid.settings.segment_confidence, 1), cells)


def _score(grid: Grid, cells: np.ndarray, confidence: float, agreement: float) -> float:
    settings = grid.settings
    return confidence + settings.agreement_weight * agreement - settings.smooth_edge_weight * grid.smooth_edge(cells)


def _best_apart(grid: Grid, offered: list[Candidate]) -> list[Candidate]:
    """Best first, each without the cells that a better one holds."""
    taken, chosen = np.zeros_like(grid.has_depth), []
    for each in sorted(offered, key=lambda each: -each.score):
        if taken[each.cells & grid.has_depth].mean() < grid.settings.most_taken:
            chosen.append(each._replace(cells=each.cells & ~taken))
            taken |= each.cells
    # A segment's rim often lies outside SAM's mask, as colour and depth are a few pixels out of register.
    left = (grid.segments > 0) & ~taken
    for _ in range(grid.settings.rim):
        for each in chosen:
            rim = grown(each.cells, 1) & left
            each.cells[rim], left[rim] = True, False
    return chosen

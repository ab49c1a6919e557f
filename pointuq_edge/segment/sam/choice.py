"""Which of SAM's masks are whole objects. It offers labels, faces, shadows and whole heaps just as readily."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from pointuq_edge.segment.masks import grown
from pointuq_edge.segment.sam.borders import along_segments
from pointuq_edge.segment.sam.contract import Proposal
from pointuq_edge.segment.sam.grid import Grid

_FEWEST_CELLS = 8  # with depth


class Candidate(NamedTuple):
    confidence: float
    cells: np.ndarray  # (h, w) booleans
    mask: np.ndarray | None = None  # (H, W) from SAM. None for a built-in segment


def choose(grid: Grid, proposals: Iterable[Proposal], asked: Collection[int]) -> list[Candidate]:
    """The best masks that do not overlap, and the built-in segments that beat them.

    A segment that SAM was `asked` about, and saw no thing in, is dropped: the webbing between two objects, a ripple.
    """
    offered, backed = [], np.zeros_like(grid.has_depth)
    for each in _of_sam(grid, proposals):
        backed |= each.cells
        cells = along_segments(grid, each.cells, each.confidence)
        if cells is not None and _is_a_thing(grid, cells, each.confidence):
            offered.append(each._replace(cells=cells))
    for number in np.flatnonzero(grid.sizes[1:]) + 1:
        cells = grid.segments == number
        if number not in asked or backed[cells].mean() > grid.settings.least_backing:
            offered.append(Candidate(grid.settings.segment_confidence, cells))
    return _best_apart(grid, offered)


def choose_clicked(grid: Grid, proposals: Iterable[Proposal], cell: tuple[int, int]) -> Candidate | None:
    """The best that holds this cell. The user vouches for a thing there, so it need not stand out."""
    offered = _of_sam(grid, proposals, vouched=True)
    if number := grid.segments[cell]:
        offered.append(Candidate(grid.settings.segment_confidence, grid.segments == number))
    return next(iter(_best_apart(grid, [each for each in offered if each.cells[cell]])), None)


def _of_sam(grid: Grid, proposals: Iterable[Proposal], vouched: bool = False) -> list[Candidate]:
    step = grid.step
    offered = (
        Candidate(quality * stability, mask[::step, ::step].copy(), mask) for mask, quality, stability in proposals
    )
    return [each for each in offered if _is_a_thing(grid, each.cells, each.confidence, vouched)]


def _is_a_thing(grid: Grid, cells: np.ndarray, confidence: float, vouched: bool = False) -> bool:
    """Whether a mask may be an object or a part of one."""
    if np.count_nonzero(cells & grid.has_depth) < _FEWEST_CELLS:
        return False
    in_segments, overlaps = grid.overlaps(cells)
    if in_segments > 0.5:
        return confidence >= grid.settings.least_confidence or overlaps.max() > 0.5
    is_placed = confidence >= grid.settings.least_confidence_alone and grid.lies_on_support(cells)
    return is_placed and (vouched or grid.holds_a_segment(cells) or grid.stands_out(cells))


def _score(grid: Grid, offer: Candidate) -> float:
    settings, agreement, smooth = grid.settings, grid.overlaps(offer.cells)[1], grid.smooth_edge(offer.cells)
    return (
        offer.confidence + settings.agreement_weight * agreement.max(initial=0) - settings.smooth_edge_weight * smooth
    )


def _best_apart(grid: Grid, offered: list[Candidate]) -> list[Candidate]:
    """Best first, each without the cells that a better one holds."""
    settings, taken, chosen = grid.settings, np.zeros_like(grid.has_depth), []
    for each in sorted(offered, key=lambda each: -_score(grid, each)):
        is_solid = each.mask is None and grid.is_solid[grid.segments[each.cells][0]]
        if taken[each.cells & grid.has_depth].mean() < (1 - settings.least_rest if is_solid else settings.most_taken):
            chosen.append(each._replace(cells=each.cells & ~taken))
            taken |= each.cells
    # A segment's rim often lies outside SAM's mask, as colour and depth are a few pixels out of register.
    left = (grid.segments > 0) & ~taken
    for _ in range(settings.rim):
        for each in chosen:
            rim = grown(each.cells, 1) & left
            each.cells[rim], left[rim] = True, False
    return chosen

"""SAM may not undo a cut that depth is sure of. It takes stacked books for one thing, and a box's faces for several."""

from itertools import combinations

import numpy as np

from pointuq_edge.segment.sam.grid import Grid


def along_segments(grid: Grid, mask: np.ndarray, confidence: float) -> np.ndarray | None:
    """The mask with all or none of each solid segment that it has no cause to divide. None if it joins two wrongly."""
    settings, held, mask = grid.settings, [], mask.copy()
    shares = np.bincount(grid.segments[mask], minlength=len(grid.sizes)) / grid.sizes.clip(1)
    for number in np.flatnonzero(grid.is_solid & (shares > 0)).tolist():
        segment, share = grid.segments == number, shares[number]
        may_divide = confidence >= settings.least_confidence_to_divide and min(share, 1 - share) > settings.least_part
        if not (may_divide and _are_two(grid, segment & mask, segment & ~mask)):
            mask[segment] = share > 0.5
        if (part := segment & mask).any():
            held.append((number, part))
    large = [each for each in held if each[1].sum() > settings.least_part * mask.sum()]
    for (a, one), (b, other) in combinations(large, 2):
        if (a, b) not in grid.nearly_one and not grid.smooth_border(one, other) > settings.least_smooth_join:
            return None
    return mask


def _are_two(grid: Grid, one: np.ndarray, other: np.ndarray) -> bool:
    """Whether a step, a crease or open space lies between them. A thing in front may hide the middle of one object."""
    if not np.isnan(smooth := grid.smooth_border(one, other)):
        return smooth < grid.settings.most_smooth_cut
    line = np.linspace(np.argwhere(one).mean(axis=0), np.argwhere(other).mean(axis=0), 32).astype(int)
    return not np.any((grid.segments * ~(one | other))[tuple(line.T)])

"""Where SAM is asked."""

from collections.abc import Sequence

import numpy as np

from pointuq_edge.segment.masks import grown
from pointuq_edge.segment.sam.contract import Pixel
from pointuq_edge.segment.sam.grid import Grid

_LEAST_CORE = 0.3  # the share of a segment that must outlast each peeling of its edge


def prompts_for(grid: Grid, segments: Sequence[int], spots: Sequence[int]) -> tuple[list[int], list[Pixel]]:
    """The pixels to ask about, after the segments that have some. `spots` are pixels, numbered row by row."""
    settings, width = grid.settings, grid.shape[1]
    asked, pixels = [], [(int(spot) % width, int(spot) // width) for spot in spots[: settings.most_spots]]
    for number in segments:
        if 0 < len(within := pixels_within(grid, number)) <= settings.most_prompts - len(pixels):
            asked.append(number)
            pixels += within
    return asked, pixels


def pixels_within(grid: Grid, number: int) -> list[Pixel]:
    """A few pixels, spread evenly over this segment and clear of its edge."""
    segment, settings = grid.segments == number, grid.settings
    count = int(np.clip(round(segment.sum() ** 0.5 / settings.prompt_spacing), 1, settings.most_prompts_a_segment))
    core = segment[::2, ::2]  # so that a little noise does not move them
    for _ in range(3):
        if (inner := ~grown(~core, 1)).sum() < _LEAST_CORE * core.sum():
            break
        core = inner
    if not len(cells := np.argwhere(core)):
        return []
    centres = cells[np.linspace(0, len(cells) - 1, count + 2).astype(int)[1:-1]].astype(float)
    for _ in range(5):  # k-means
        nearest = np.square(cells[:, None] - centres).sum(axis=2).argmin(axis=1)
        for number in np.unique(nearest):
            centres[number] = cells[nearest == number].mean(axis=0)
    chosen = cells[np.square(cells[:, None] - centres).sum(axis=2).argmin(axis=0)] * 2 * grid.step
    return [(column, row) for row, column in chosen.tolist()]

"""The segmenter that has SAM 2 look again at what the built-in one found. docs/sam.md describes its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import note
from pointuq_edge.segment.contract import Scene, Segmenter, without_black_image
from pointuq_edge.segment.masks import cut_by_mask
from pointuq_edge.segment.sam.choice import Candidate, choose, choose_clicked
from pointuq_edge.segment.sam.contract import Pixel, Proposal, Sam
from pointuq_edge.segment.sam.grid import Grid
from pointuq_edge.segment.sam.prompts import pixels_within, prompts_for


@dataclass(frozen=True)
class SamSegmenter:
    built_in: Segmenter
    sam: Sam
    config: Config
    is_worth_asking: Callable[[float], bool] = lambda doubt: True

    def __call__(self, frame: Frame) -> Scene:
        return self.refine(frame, self.built_in(frame))

    def refine(self, frame: Frame, scene: Scene, settled: np.ndarray | None = None) -> Scene:
        """The built-in segmenter's scene, as SAM would have it. Nothing is asked about the (N,) `settled` rows."""
        open_part = scene if settled is None else _unsettled(scene, settled)
        if not _has_picture(frame) or not (open_part.objects or len(open_part.proposals)):
            return scene
        if not self.is_worth_asking(open_part.doubt):
            return scene
        grid = Grid.of(frame, scene, self.config.sam)
        asked, pixels = prompts_for(
            grid, [scene.objects.index(seen) + 1 for seen in open_part.objects], open_part.proposals
        )
        note("sam-asked", "SAM was asked where the objects are", frame.source)
        objects = [self._cut(frame, scene, grid, each) for each in choose(grid, self._ask(frame, pixels), asked)]
        standing = [each for each in scene.alternatives if each.replaces and set(each.replaces) <= set(objects)]
        unasked = [seen for number, seen in enumerate(scene.objects, 1) if number not in asked]
        confirmed = [seen for seen in objects if seen not in unasked]
        return Scene.of(objects, scene.supports)._replace(alternatives=standing, confirmed=confirmed)

    def clicked(self, frame: Frame, scene: Scene, pixel: Pixel) -> Observation | None:
        """The object at this pixel, however sure the built-in segmenter was of its `scene`."""
        if not _has_picture(frame):
            return None
        grid = Grid.of(frame, scene, self.config.sam)
        cell = pixel[1] // grid.step, pixel[0] // grid.step
        around = pixels_within(grid, grid.segments[cell]) if grid.segments[cell] else []
        chosen = choose_clicked(grid, self._ask(frame, [pixel, *around]), cell)
        seen = None if chosen is None else self._cut(frame, scene, grid, chosen)
        return seen if seen is not None and has_enough_points(seen.points) else None

    def _ask(self, frame: Frame, pixels: Sequence[Pixel]) -> list[Proposal]:
        assert frame.rgb is not None and frame.shape is not None
        answers = self.sam(frame.rgb.reshape(*frame.shape, 3))(pixels) if pixels else []
        return [proposal for answer in answers for proposal in answer]

    def _cut(self, frame: Frame, scene: Scene, grid: Grid, chosen: Candidate) -> Observation:
        settings, overlaps = self.config.sam, grid.overlaps(chosen.cells)[1]
        if overlaps.max(initial=0) >= settings.same_segment:
            return scene.objects[overlaps.argmax()]
        mask = grid.in_pixels(chosen.cells)
        if chosen.mask is not None:
            mask &= chosen.mask | grid.in_pixels(grid.segments > 0)
        cleaning = replace(self.config.segmenting, mask_raised_share=settings.raised_share)
        return cut_by_mask(frame, mask, scene.supports, cleaning)


def _has_picture(frame: Frame) -> bool:
    return frame.shape is not None and without_black_image(frame).rgb is not None


def _unsettled(scene: Scene, settled: np.ndarray) -> Scene:
    def has_changed(rows: np.ndarray | None) -> bool:
        return bool(settled[rows].mean() < 0.5)

    return scene._replace(
        objects=[seen for seen in scene.objects if has_changed(seen.indices)],
        alternatives=[each for each in scene.alternatives if any(map(has_changed, each.rows))],
        proposals=[pixel for pixel in scene.proposals if not settled[pixel]],
    )

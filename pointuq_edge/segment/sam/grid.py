"""A frame at the resolution of SAM's masks, and what its depth and colour say of a mask."""

from dataclasses import dataclass

import numpy as np

from pointuq_edge.config.sam import SamSettings
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.contract import Scene
from pointuq_edge.segment.masks import grown

_MOST = 0.7  # of a segment, which a mask must hold for the segment to be a piece of it
_SHORTEST_BORDER = 5  # cells


@dataclass(frozen=True, eq=False)
class Grid:
    """Every `step`th pixel of every `step`th row. A mask here is (h, w) booleans."""

    shape: tuple[int, int]  # of the frame
    step: int
    points: np.ndarray  # (h, w, 3)
    has_depth: np.ndarray  # (h, w), within the workspace
    colours: np.ndarray  # (h, w, 3) log RGB
    segments: np.ndarray  # (h, w) the built-in segment's place in the scene, from 1, or 0
    runs_on: np.ndarray  # (2, h, w) down and across: 1 if a surface goes on here, level or convex, and NaN if unknown
    sizes: np.ndarray  # (S + 1,) each segment's cells
    is_solid: np.ndarray  # (S + 1,) whether it stands so high that depth shows where it ends
    nearly_one: set[tuple[int, ...]]  # pairs of segments that the built-in segmenter nearly joined, in order
    supports: list[Support]
    settings: SamSettings

    @staticmethod
    def of(frame: Frame, scene: Scene, settings: SamSettings) -> "Grid":
        assert frame.shape is not None and frame.rgb is not None
        step = max(round(frame.shape[1] / settings.grid_width), 1)
        numbers = np.zeros(len(frame.points), np.intp)
        for number, seen in enumerate(scene.objects, 1):
            numbers[seen.indices] = number
        points, rgb, segments = (
            rows.reshape(*frame.shape, *rows.shape[1:])[::step, ::step].copy()
            for rows in (frame.points, frame.rgb, numbers)
        )
        rows = points.reshape(-1, 3)
        has_depth = (is_return(rows) & frame.workspace.holds(rows)).reshape(segments.shape)
        least_step = max([settings.least_step, *(support.thickness for support in scene.supports[:1])])
        ranges = np.where(segments > 0, np.linalg.norm(points, axis=2), np.nan)
        runs_on = np.array([_runs_on(ranges, axis, least_step, *settings.edge_reach) for axis in (0, 1)])
        colours = np.log(rgb + np.float32(20))
        sizes = np.bincount(segments.ravel(), minlength=len(scene.objects) + 1)
        is_solid = np.array([False, *(_is_solid(seen.points, scene.supports, settings) for seen in scene.objects)])
        near = [each.replaces for each in scene.alternatives if each.probability > settings.least_join]
        pairs = {tuple(sorted(scene.objects.index(seen) + 1 for seen in each)) for each in near}
        of_segments = segments, runs_on, sizes, is_solid, pairs
        return Grid(frame.shape, step, points, has_depth, colours, *of_segments, scene.supports, settings)

    def in_pixels(self, mask: np.ndarray) -> np.ndarray:
        return mask.repeat(self.step, axis=0).repeat(self.step, axis=1)[: self.shape[0], : self.shape[1]]

    def overlaps(self, mask: np.ndarray) -> tuple[float, np.ndarray]:
        """The share of its points that are in some segment, and its IoU with each."""
        shared = np.bincount(self.segments[mask & self.has_depth], minlength=len(self.sizes))
        return 1 - shared[0] / shared.sum(), (shared / (self.sizes + shared.sum() - shared))[1:]

    def holds_a_segment(self, mask: np.ndarray) -> bool:
        """Whether it is the rest of something that depth saw a piece of, such as a glass."""
        return bool(np.any((np.bincount(self.segments[mask], minlength=len(self.sizes)) > _MOST * self.sizes)[1:]))

    def smooth_edge(self, mask: np.ndarray) -> float:
        """The share of its edge that the surface runs across. An object ends at a step, or in a crease."""
        edges = np.array([mask != np.roll(mask, -1, axis) for axis in (0, 1)])
        return float(np.mean(self.runs_on[edges] == 1)) if edges.any() else 0.0

    def smooth_border(self, one: np.ndarray, other: np.ndarray) -> float:
        """The same share of the border between two masks. NaN if depth shows next to none of it."""
        sides = one.astype(np.int8) - other
        known = self.runs_on[np.array([sides * np.roll(sides, -1, axis) < 0 for axis in (0, 1)])]
        return float(np.nanmean(known)) if np.isfinite(known).sum() >= _SHORTEST_BORDER else np.nan

    def stands_out(self, mask: np.ndarray) -> bool:
        """Whether its colours differ from those around it, and it is no segment's shadow or reflection."""
        settings, ring = self.settings, grown(mask, 3) & ~grown(mask, 1)
        if not ring.any() or np.mean(self.segments[ring] > 0) > settings.most_contact:
            return False
        gaps = self.colours[mask] - np.median(self.colours[ring], axis=0)
        brightness = gaps.mean(axis=1)
        chroma = np.linalg.norm(gaps - brightness[:, None], axis=1)
        return (
            np.hypot(chroma / settings.same_chroma, brightness / settings.same_brightness).mean()
            >= settings.least_contrast
        )

    def lies_on_support(self, mask: np.ndarray) -> bool:
        """Whether it is small enough for a thing, and within a support's outline, at its level."""
        points, settings = self.points[mask & self.has_depth], self.settings
        if np.linalg.norm(np.subtract(*np.quantile(points, [0.98, 0.02], axis=0))) > settings.longest_flat:
            return False
        lowest, highest = settings.heights_alone
        return any(
            np.quantile(support.overhang(points), 0.95) < settings.most_overhang
            and lowest < np.median(support.heights(points)) < highest
            for support in self.supports
        )


def _is_solid(points: np.ndarray, supports: list[Support], settings: SamSettings) -> bool:
    return all(abs(np.median(each.heights(points))) > settings.solid_height * each.thickness for each in supports)


def _runs_on(ranges: np.ndarray, axis: int, least_step: float, near: int, far: int) -> np.ndarray:
    """(h, w), from the slopes of the range before a cell, across it and after it."""
    a, b, c, d = (np.roll(ranges, -offset, axis) for offset in (-far, -near, near, far))
    before, across, after = (b - a) / (far - near), (c - b) / (2 * near), (d - c) / (far - near)
    step = 2 * near * np.abs(across - across.clip(np.minimum(before, after), np.maximum(before, after)))
    return np.where(np.isnan(step), np.nan, (step < least_step) & (after > before - least_step / near))

"""The segmenter that needs no download. docs/scenes.md describes its steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.cleaning import MIN_POINTS, is_return
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import warn
from pointuq_edge.segment.background import Background, find_background
from pointuq_edge.segment.colour import Segment, with_colour
from pointuq_edge.segment.contract import Alternative, Scene, Steps, finished, without_black_image
from pointuq_edge.segment.foreground import Layer, find_foreground
from pointuq_edge.segment.network import Networks
from pointuq_edge.segment.objectness import Context, judge
from pointuq_edge.segment.regions import merge, oversegment

_STEP_VOXELS = 6000  # a layer with more takes two steps


class Option(NamedTuple):
    """An alternative, while colour may still change or drop the segments that it is about."""

    segments: list[Segment]
    part: Segment | None
    probability: float


@dataclass(frozen=True)
class BuiltInSegmenter:
    config: Segmenting = field(default_factory=Segmenting)
    networks: Networks = field(default_factory=Networks.load)

    def __call__(self, frame: Frame, background: Background | None = None) -> Scene:
        """The objects in a frame, and what they stand on. A camera that has not moved may reuse its `background`."""
        return finished(self.steps(frame, background))

    def steps(self, frame: Frame, background: Background | None = None) -> Steps[Scene]:
        """The same work in steps of about equal length, which a tracker spreads over several frames."""
        frame, config = without_black_image(frame), self.config
        background = background or find_background(frame, config)
        yield
        if not background.supports:
            _warn_of_no_support(frame)
        foreground = find_foreground(frame, background.surfaces, config)
        yield
        segments: list[Segment] = []
        options: list[Option] = []
        for layer in foreground.layers:
            if layer.voxels.side > config.coarsest_voxel:
                segments += _segments(layer, _clusters(layer, layer.surface is background.surfaces[0], config)).values()
            else:
                found, offered = yield from self._objects(frame, layer, background)
                segments, options = segments + found, options + offered
                yield
        segments, proposals = with_colour(frame, foreground, segments, background.surfaces, config)
        objects = {segment: _cut_out(frame, segment) for segment in segments}
        scene = Scene.of(objects.values(), background.supports)
        kept = {segment: seen for segment, seen in objects.items() if seen in scene.objects}
        alternatives, beliefs = list(_alternatives(frame, options, kept)), {kept[each]: each.belief for each in kept}
        return scene._replace(alternatives=alternatives, proposals=proposals, beliefs=beliefs)

    def _objects(self, frame: Frame, layer: Layer, background: Background) -> Steps[tuple[list[Segment], list[Option]]]:
        config, networks = self.config, self.networks
        supervoxels = oversegment(frame, layer, background, config)
        if len(layer.voxels.centres) > _STEP_VOXELS:
            yield
        regions = merge(supervoxels, lambda regions, pairs, features: networks.affinity(features)[:, 0], config)
        verdict = judge(supervoxels, regions, Context.of(background, layer.surface), networks.objectness, config)
        segments, parts = (
            _segments(layer, np.append(labels, np.int32(-1)).take(supervoxels.of_voxel))
            for labels in (verdict.objects, verdict.parts)
        )
        for number, segment in segments.items():
            segment.belief = verdict.beliefs.item(number)
        options = [
            Option([segments[number] for number in numbers], None if part is None else parts[part], probability)
            for numbers, part, probability in verdict.doubts
            if segments.keys() >= set(numbers) and (part is None or part in parts)
        ]
        return list(segments.values()), options


def _clusters(layer: Layer, is_main: bool, config: Segmenting) -> np.ndarray:
    """Each voxel's Euclidean cluster, or -1. Under a table, a far floor's ripples make small ones."""
    centres, side = layer.voxels.centres, layer.voxels.side
    clusters = _native.components(len(centres), _native.close_pairs(centres, 2 * side))
    if is_main:
        return clusters
    risen = np.bincount(clusters, centres[:, 2] > 2 * side) >= config.smallest_far_thing
    return np.where(risen[clusters], clusters, np.int32(-1))


def _segments(layer: Layer, labels: np.ndarray) -> dict[int, Segment]:
    """By their voxels' label."""
    if labels.max(initial=-1) < 0:
        return {}
    voxels = layer.voxels
    rows, ends, boxes = _native.group_rows(layer.rows, voxels.of_point, voxels.centres, labels)
    groups = enumerate(zip([0, *ends.tolist()], ends.tolist(), boxes[:, 5].tolist(), strict=False))
    return {
        label: Segment(rows[start:end], top, layer.surface)
        for label, (start, end, top) in groups
        if end - start >= MIN_POINTS
    }


def _cut_out(frame: Frame, segment: Segment) -> Observation:
    rows = segment.rows.astype(np.intp)
    return Observation.cut_from(frame, rows, np.concatenate([rows, segment.holes]), segment.surface.up)


def _alternatives(frame: Frame, options: list[Option], objects: dict[Segment, Observation]) -> Iterator[Alternative]:
    """Those of the options that colour has left standing, the likeliest first."""
    is_held = np.zeros(len(frame.points), bool)
    for seen in objects.values():
        is_held[seen.indices] = True
    for segments, part, probability in sorted(options, key=lambda option: -option.probability):
        if not all(segment in objects for segment in segments):
            continue
        if part is None:
            pieces = [np.sort(np.concatenate([segment.rows for segment in segments]))]
        elif segments:
            is_held[part.rows] = False
            stays = is_held.take(segments[0].rows)
            pieces, is_held[part.rows] = [segments[0].rows[stays], segments[0].rows[~stays]], True
        else:
            pieces = [part.rows[~is_held.take(part.rows)]]
        if min(map(len, pieces)) >= MIN_POINTS:
            rows, replaced = tuple(piece.astype(np.intp) for piece in pieces), tuple(map(objects.__getitem__, segments))
            yield Alternative(replaced, rows, probability, (part or segments[0]).surface.up)


def _warn_of_no_support(frame: Frame) -> None:
    """Tells an empty table from a frame in which there was nothing to find."""
    if not (returns := is_return(frame.points)).any():
        warn("no-depth", "it has no points with depth, so there are no objects. Check the camera", frame.source)
    elif not frame.workspace.holds(frame.points[returns]).any():
        advice = "Widen --range or --crop"
        warn("out-of-range", f"none of its points is in range, so there are no objects. {advice}", frame.source)
    else:
        outcome = "each clump of points counts as an object"
        warn("no-support", f"no table, floor or shelf was found, so {outcome}", frame.source)

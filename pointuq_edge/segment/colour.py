"""Colour finds what is too flat or thin for depth alone, and completes what depth has found.

A blob is a patch that stands out from its support. Shadows, glare, print and wood grain stand out too. But a shadow is
soft or starts at a tall thing, grain raises the bar for all near it, and print is broad and level. A depth camera
smooths a fork away altogether, so a narrow, sharp blob that lies alone counts even if it seems level.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.segment.foreground import NO_DEPTH, Foreground
from pointuq_edge.segment.height_map import HeightMap


@dataclass(eq=False)
class Segment:
    rows: np.ndarray  # (N,) int32, in order: its points
    top: float  # metres above the surface
    surface: HeightMap
    holes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # its pixels that have no depth
    belief: float = 1.0  # the probability that it is a whole object

    @property
    def area(self) -> float:
        """In m², were it to face the sensor."""
        return len(self.rows) * self.surface.spacing**2


class Blob(NamedTuple):
    """The fields are explained in scene.hpp."""

    pixels: np.ndarray
    inner_pixel: int
    length: float
    width: float
    edge: float
    rise: float
    noise: float
    holes: float
    cut_off: float
    contact: float
    neighbour: int


def with_colour(
    frame: Frame, foreground: Foreground, segments: list[Segment], surfaces: list[HeightMap], config: Segmenting
) -> tuple[list[Segment], list[int]]:
    """The segments, and a pixel of each other blob that may be an object, the sharpest first."""
    if frame.rgb is None or frame.shape is None or not surfaces:
        return segments, []
    _, relief, contrasts = foreground
    # A scrap barely clears the noise, so its outline is chance. Colour draws it anew, with the rest of its object.
    scraps = [each for each in segments if _is_a_scrap(each, config)]
    solid = [each for each in segments if each not in scraps]
    owners = np.full(len(relief), -1, np.int16)
    for number, segment in enumerate(solid):
        owners[segment.rows] = number
    image, spacing = (frame.rgb.reshape(*frame.shape, 3), relief, owners), max(surfaces[0].spacing, 1e-4)
    margin = int(config.unseen_width / spacing) + 2
    for each in solid:
        each.rows, each.holes = _native.complete(image, frame.points, each.surface.placing, each.rows, margin)
    if contrasts is None:
        return solid, []

    sizes = max(int(config.smallest_blob / spacing**2), 24), min(max(round(config.edge_blur / spacing), 2), 16)
    found, doubtful = [], []
    for blob in map(Blob._make, _native.find_blobs(image, contrasts, config.low_relief, *sizes)):
        host = solid[blob.neighbour] if blob.neighbour >= 0 else None
        is_attached = host is not None and _is_part_of(blob, host, spacing, config)
        if not is_attached and not _lies_apart(blob, spacing, config):
            continue
        has_depth = relief[blob.pixels] != NO_DEPTH
        rows, holes = blob.pixels[has_depth], blob.pixels[~has_depth]
        if host is not None and is_attached:
            host.rows, host.holes = np.sort(np.append(host.rows, rows)), np.append(host.holes, holes)
        elif len(holes) > config.most_holes * len(blob.pixels):
            continue
        elif _has_relief(blob, spacing, config) or _is_a_utensil(blob, spacing, config):
            surface = _surface_under(frame.points[rows[len(rows) // 2]], surfaces)
            found.append(Segment(rows, 0.0, surface, holes, config.blob_belief))
        else:
            doubtful.append(blob)
            continue
        owners[blob.pixels] = len(solid)
    proposals = [blob.inner_pixel for blob in sorted(doubtful, key=lambda blob: -blob.edge)]
    return [*solid, *found, *_left_over(scraps, owners, config)], proposals


def _is_a_scrap(segment: Segment, config: Segmenting) -> bool:
    is_low = segment.top < min(config.low_height, config.low_relief * config.clearance * segment.surface.usual_noise)
    return is_low and segment.area < config.scrap_area and segment.surface.support is not None


def _has_relief(blob: Blob, spacing: float, config: Segmenting) -> bool:
    independent = len(blob.pixels) * (1 - max(blob.holes, 0)) * (spacing / config.noise_length) ** 2
    return blob.rise > blob.noise * (config.least_rise + config.rise_certainty / (independent + 1) ** 0.5)


def _is_a_utensil(blob: Blob, spacing: float, config: Segmenting) -> bool:
    """Too narrow for depth to show, and too sharp and too alone for a shadow or a seam."""
    shortest, longest = config.utensil_lengths
    is_slender = shortest < blob.length * spacing < longest and blob.width * spacing < config.widest_utensil
    is_alone = blob.contact + blob.cut_off < config.alone
    return is_slender and is_alone and blob.edge > config.sharp_edge and blob.rise > -blob.noise


def _is_part_of(blob: Blob, host: Segment, spacing: float, config: Segmenting) -> bool:
    """The blade of a knife, or the low end of a book. A tall thing's neighbour is its shadow."""
    if host.top > config.low_height or blob.cut_off > config.attached:
        return False
    is_attached = blob.contact > config.attached or len(blob.pixels) > config.attached * len(host.rows)
    is_slender = blob.edge > config.sharp_edge and host.area < config.scrap_area
    return is_attached and (is_slender or _has_relief(blob, spacing, config))


def _lies_apart(blob: Blob, spacing: float, config: Segmenting) -> bool:
    """Not a cable, a seam or a soft shadow, and not the fringe or the foot of something else."""
    is_free = blob.contact + blob.cut_off < config.attached and blob.noise < config.roughest_surroundings
    return is_free and blob.edge > config.soft_edge and blob.width * spacing > config.thinnest


def _surface_under(point: np.ndarray, surfaces: list[HeightMap]) -> HeightMap:
    return min(surfaces, key=lambda surface: abs((point - surface.placing[3]) @ surface.placing[2]))


def _left_over(scraps: list[Segment], owners: np.ndarray, config: Segmenting) -> list[Segment]:
    """The scraps that colour says nothing of, such as a white eraser on a white table. Smaller ones are noise."""
    kept = []
    for scrap in scraps:
        free = scrap.rows[owners[scrap.rows] < 0]
        is_large = scrap.top > config.low_height / 2 or scrap.area > config.scrap_area / 2
        if is_large and len(free) > 0.8 * len(scrap.rows):
            scrap.rows = free
            kept.append(scrap)
    return kept

"""What tells an object from a wall, a container's side, a piece of furniture or a ripple in the table."""

from typing import Any, NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.scene.planes import Sample
from pointuq_edge.segment.height_map import HeightMap
from pointuq_edge.segment.regions import Supervoxels


class Context(NamedTuple):
    surface: HeightMap
    facets: np.ndarray  # (F, 5) of the whole frame: places in the surface's axes, shares of its points, and flat areas
    is_main: bool  # whether this support carries the most
    level: float  # metres above the one that does

    @staticmethod
    def of(sample: Sample, surface: HeightMap, main: HeightMap) -> "Context":
        facets = sample.facets
        places = (facets[:, :3] + (sample.middle - surface.placing[3])) @ surface.placing[:3].T
        shares, areas = facets[:, 9] / len(sample.rows), 12 * facets[:, 7] * facets[:, 8] * sample.flat
        level = main.sensor[2] - surface.sensor[2]
        return Context(surface, np.column_stack([places, shares, areas]), surface is main, level)


def describe_regions(
    supervoxels: Supervoxels, regions: np.ndarray, context: Context, config: Segmenting
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the regions that are large enough to ask about, and the features of each."""
    surface, scene, is_main, storey = context
    count = int(regions.max(initial=-1)) + 1
    sums = np.column_stack(
        [np.bincount(regions, supervoxels.sums[:, column], count) for column in (0, 1, 2, 3, 10, 11, 12)]
    )
    asked = np.flatnonzero(sums[:, 0] >= config.smallest_region)
    sizes, centres, normals = sums[asked, 0], sums[asked, 1:4] / sums[asked, :1], sums[asked, 4:] / sums[asked, :1]
    normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None] + 1e-9
    member = regions == asked[:, None]

    # Walls stand at a support's edge, and furniture beyond it.
    overhangs = surface.overhang(supervoxels.centres)
    farthest = np.where(member, overhangs, -np.inf).max(axis=1, initial=-np.inf)
    nearest = np.where(member, overhangs, np.inf).min(axis=1, initial=np.inf)

    # The scene lies before a wall, which runs on beyond the part of it that was taken, and all round an object.
    offsets = normals @ scene[:, :3].T - np.einsum("ij,ij->i", normals, centres)[:, None]
    raised, shares = scene[:, 2] > 0.02, scene[:, 3]
    squares = (
        np.square(centres).sum(axis=1)[:, None] - 2 * centres @ scene[:, :3].T + np.square(scene[:, :3]).sum(axis=1)
    )
    around = (squares < 0.3**2) * shares
    around /= around.sum(axis=1, keepdims=True) + 1e-3
    above = scene[:, 2] - centres[:, 2:]
    level, behind = np.abs(offsets) < 0.02, offsets < -0.02

    # A piece of something large touches the rest of it.
    ends = regions[supervoxels.pairs]
    apart = ends[:, 0] != ends[:, 1]
    clusters = _native.components(count, ends[apart])
    touching = np.bincount(ends[apart].ravel(), supervoxels.borders[apart, 0].repeat(2), count)[asked]
    kin = clusters[regions] == clusters[asked, None]

    sights, inward = surface.sensor - centres, -centres[:, :2]
    ranges, widths = np.sqrt(np.square(sights).sum(axis=1)), surface.reach[:12] + surface.reach[12:]
    around_it = [
        *(_squashed(each, 0.04) for each in (nearest, farthest, surface.overhang(centres))),
        _squashed(np.where(kin, overhangs, -np.inf).max(axis=1, initial=-np.inf), 0.08),
        _squashed(np.where(kin, supervoxels.boxes[:, 5], 0).max(axis=1, initial=0), 0.3),
        _squashed(np.where(kin, supervoxels.boxes[:, 2], 9).min(axis=1, initial=9), 0.03),
        _squashed(np.bincount(clusters, sums[:, 0])[clusters[asked]] * supervoxels.side**2, 0.05),
        _squashed(touching, 4 * np.sqrt(sizes)),
        _squashed(np.einsum("ij,ij->i", normals[:, :2], inward), 0.15),
        _squashed(np.sqrt(np.square(inward).sum(axis=1)), 0.3),
        np.sqrt(behind @ shares),
        np.sqrt((behind & raised) @ shares),
        _squashed((level & raised) @ scene[:, 4], sizes * supervoxels.side**2),
        np.sqrt((around * behind).sum(axis=1)),
        np.sqrt((around * level) @ raised),
        np.sqrt(around @ (scene[:, 2] < -0.03)),
        np.sqrt((around * (above > 0.05)).sum(axis=1)),
        _squashed(((squares - np.square(above) < 0.2**2) & (above > 0.15)) @ shares, 0.02),
        _squashed(ranges, 1),
        sights[:, 2] / (ranges + 1e-9),
        _squashed(surface.noise[0] + surface.noise[1] * ranges**2, 0.003),
    ]
    view = [
        _squashed(widths.min(), 0.5),
        _squashed(supervoxels.side, 0.01),
        surface.support is not None,
        supervoxels.view[-1],
        is_main,
        _squashed(storey, 0.4),
    ]
    features = np.hstack(
        [supervoxels.region_features(regions)[asked], np.transpose(around_it), np.tile(np.array(view), (len(asked), 1))]
    )
    return asked, features.astype(np.float32)


def _squashed(value: Any, scale: Any) -> Any:
    """From -1 to 1, and nearly in proportion up to `scale`."""
    return value / (np.abs(value) + scale)

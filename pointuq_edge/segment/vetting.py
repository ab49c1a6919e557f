"""What tells an object from a wall, a container's side, a piece of furniture or a ripple in the table."""

from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.geometry.scene import kernels
from pointuq_edge.segment.ground import Ground
from pointuq_edge.segment.regions import Parts

_SMALLEST = 8  # voxels


class Surroundings(NamedTuple):
    ground: Ground
    facets: np.ndarray  # (F, 5) of the whole frame: places in the ground's axes, shares of its points, and flat areas
    is_main: bool  # whether this support carries the most
    level: float  # metres above the one that does


def describe_regions(parts: Parts, regions: np.ndarray, surroundings: Surroundings) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the regions that are large enough to ask about, and the features of each."""
    ground, scene, is_main, storey = surroundings
    count = int(regions.max(initial=-1)) + 1
    sums = np.column_stack([np.bincount(regions, parts.sums[:, column], count) for column in (0, 1, 2, 3, 10, 11, 12)])
    asked = np.flatnonzero(sums[:, 0] >= _SMALLEST)
    sizes, centres, normals = sums[asked, 0], sums[asked, 1:4] / sums[asked, :1], sums[asked, 4:] / sums[asked, :1]
    normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None] + 1e-9
    member = regions == asked[:, None]

    # Walls stand at a support's edge, and furniture beyond it.
    overhangs = ground.overhang(parts.centres)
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
    ends = regions[parts.pairs]
    apart = ends[:, 0] != ends[:, 1]
    clumps = kernels.components(count, ends[apart])
    touching = np.bincount(ends[apart].ravel(), parts.borders[apart, 0].repeat(2), count)[asked]
    kin = clumps[regions] == clumps[asked, None]

    sights, inward = ground.sensor - centres, -centres[:, :2]
    ranges, widths = np.sqrt(np.square(sights).sum(axis=1)), ground.reach[:12] + ground.reach[12:]
    context = [
        *(squashed(each, 0.04) for each in (nearest, farthest, ground.overhang(centres))),
        squashed(np.where(kin, overhangs, -np.inf).max(axis=1, initial=-np.inf), 0.08),
        squashed(np.where(kin, parts.boxes[:, 5], 0).max(axis=1, initial=0), 0.3),
        squashed(np.where(kin, parts.boxes[:, 2], 9).min(axis=1, initial=9), 0.03),
        squashed(np.bincount(clumps, sums[:, 0])[clumps[asked]] * parts.side**2, 0.05),
        squashed(touching, 4 * np.sqrt(sizes)),
        squashed(np.einsum("ij,ij->i", normals[:, :2], inward), 0.15),
        squashed(np.sqrt(np.square(inward).sum(axis=1)), 0.3),
        np.sqrt(behind @ shares),
        np.sqrt((behind & raised) @ shares),
        squashed((level & raised) @ scene[:, 4], sizes * parts.side**2),
        np.sqrt((around * behind).sum(axis=1)),
        np.sqrt((around * level) @ raised),
        np.sqrt(around @ (scene[:, 2] < -0.03)),
        np.sqrt((around * (above > 0.05)).sum(axis=1)),
        squashed(((squares - np.square(above) < 0.2**2) & (above > 0.15)) @ shares, 0.02),
        squashed(ranges, 1),
        sights[:, 2] / (ranges + 1e-9),
        squashed(ground.noise[0] + ground.noise[1] * ranges**2, 0.003),
    ]
    view = [
        squashed(widths.min(), 0.5),
        squashed(parts.side, 0.01),
        ground.support is not None,
        parts.view[-1],
        is_main,
        squashed(storey, 0.4),
    ]
    features = np.hstack(
        [parts.region_features(regions)[asked], np.transpose(context), np.tile(np.array(view), (len(asked), 1))]
    )
    return asked, features.astype(np.float32)


def squashed(value: Any, scale: Any) -> Any:
    """From -1 to 1, and nearly in proportion up to `scale`."""
    return value / (np.abs(value) + scale)

"""The settings for finding objects in a frame. The segmenter's networks were trained with these defaults."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Segmenting:
    # Planes.
    sample_points: int = 6000  # a shelf that fills a hundredth of the image still gets a few facets
    facet_points: tuple[int, ...] = (24, 120)  # at most. The larger facets are for noise that swamps the smaller
    facet_flatness: float = 0.5  # a flat facet's thickness, as a share of its width
    plane_angle: float = math.radians(25)  # between a facet's normal and its plane's. Stereo ripples tilt them this far
    plane_tolerance: float = 0.003  # metres off the plane
    plane_bend: float = 0.01  # and this much more for each metre along it, as cameras warp tables
    most_planes: int = 12  # bounds the time
    widest_shadow: float = 0.12  # metres of a surface that things on it may hide, without making two of it

    # Supports and walls.
    level_angle: float = math.radians(12)  # between a support's normal and up
    smallest_support: float = 0.02  # m². A warehouse's bin has 0.1, and things hide most of that
    undoubted_support: float = 0.2  # m². A smaller plane may be the top of a box
    smallest_wall: float = 0.3  # m². A smaller plane may be the side of a thing
    contact_height: float = 0.04  # metres above a plane, within which points touch it
    standing_height: float = 0.3  # and within which they stand on it
    lowest_shelf: float = 0.1  # metres above the level below
    most_supports: int = 5  # bounds the time
    square_angle: float = math.radians(7)  # how far from a right angle furniture may seem. A leaning book is farther
    smallest_side: float = 0.01  # m² of a shelf's side that return depth
    narrowest_bay: float = 0.15  # metres between a shelf's sides. Two books may stand closer
    wall_thickness: float = 0.012  # metres from a wall, within which points are the wall's own
    unseen_side_odds: float = 0.1  # that the frame's origin is not on the side of a table that the sensor saw

    # What stands on a support.
    clearance: float = 2.5  # deviations of the noise, above which a point is not the support's own
    least_noise: float = 0.0008  # metres. No table is flatter than a few times this
    overhang: float = 0.15  # metres by which an object may overhang what was seen of its support
    slab: float = 0.06  # metres of a table's or a shelf's own edge
    tallest: float = 0.8  # metres. Anything taller is furniture
    tallest_outdoors: float = 4.0  # metres, where the voxels are coarser than `coarsest_voxel`

    # Regions.
    finest_voxel: float = 0.006  # metres. A marker pen is still two or three across
    coarsest_voxel: float = 0.025  # metres. The networks have seen none coarser, so there open space divides objects
    most_voxels: int = 40_000  # bounds the time that one support may take
    supervoxel_size: tuple[int, int] = (5, 24)  # the fewest voxels that may stay alone, and the most that join freely
    speck_voxels: int = 4  # fewer than these, touching nothing, are noise
    smallest_region: int = 8  # voxels. A smaller region says too little to be judged
    # In each round, a region joins the larger neighbour that it most likely belongs with, if that beats the round's
    # probability. Regions count as neighbours across the round's gap, in metres.
    merge_probabilities: tuple[float, ...] = (0.9, 0.85, 0.8, 0.8, 0.7, 0.6, 0.5, 0.5)
    merge_gaps: tuple[float, ...] = (0, 0, 0, 0.03, 0.12, 0.12, 0.12, 0.12)
    least_objectness: float = 0.5  # the probability that a region is of an object, and not of a wall or a ripple
    least_wholeness: float = 0.3  # and that it is most of one

    # Growing by colour.
    low_height: float = 0.035  # metres. Much of a lower thing is lost in the support's own noise
    growth: float = 0.003  # metres beyond its points that a thing may turn out to go
    low_growth: float = 0.08  # the same for a low thing
    surroundings_width: float = 0.02  # metres beyond that, where the colours of its surroundings are taken
    unseen_width: float = 0.05  # metres of it that may have returned no depth
    scrap_area: float = 0.0015  # m². So small a segment may be one more piece of a thing that has been grown already
    least_scrap_growth: float = 1.15  # a scrap whose colour leads no farther than this factor is noise
    least_raised: float = 0.2  # deviations of the noise. Glare and print lie lower

    # The user's masks.
    mask_bleed: int = 5  # pixels: how far in from its edge a mask may be wrong
    mask_ring: int = 5  # pixels round a mask that show its surroundings
    mask_colour_reach: int = 8  # pixels over which the surroundings' colour is averaged
    mask_same_chroma: float = 0.1  # in log RGB: a pixel this near that colour is background
    mask_same_brightness: float = 0.275  # looser, because of shadows
    mask_plane_thickness: float = 0.004  # metres, at least, of the plane under an object
    mask_raised_share: float = 0.6  # of its points, above which an object is told from that plane by height
    mask_least_kept: float = 0.2  # a mask that cleaning would cut to less shows something as plain as its surroundings

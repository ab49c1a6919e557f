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
    most_planes: int = 16  # bounds the time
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
    seen_through: float = 0.2  # times a level's own points. If more show through it, a bay's board lies lower,
    lip_height: float = 0.03  # by this many metres
    unseen_side_odds: float = 0.1  # that the frame's origin is not on the side of a table that the sensor saw

    # Totes.
    tote_sides: tuple[float, float] = (0.17, 1.3)  # metres. A narrower one is a food box, and a longer one a room
    shallowest: float = 0.05  # metres from its rim down to the lowest thing that shows in it
    wall_lean: float = math.radians(22)  # from upright. Totes taper so that they nest
    steepest_look: float = math.radians(45)  # from straight down. A camera that is to see inside leans no more
    rim_tolerance: float = 0.04  # metres by which the seen tops of its walls may miss one rectangle
    least_wall_seen: float = 0.5  # of a side's length. Less may be a box in the heap

    # What stands on a support.
    clearance: float = 2.5  # deviations of the noise, above which a point is not the support's own
    least_noise: float = 0.0008  # metres. No table is flatter than a few times this
    overhang: float = 0.3  # metres by which things may reach beyond what was seen of their support. A heap hides much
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
    smallest_far_thing: int = 30  # coarse voxels that clear a floor beyond the main support. Fewer are its ripples
    # In each round, a region joins the larger neighbour that it most likely belongs with, if that beats the round's
    # probability. Regions count as neighbours across the round's gap, in metres.
    merge_probabilities: tuple[float, ...] = (0.9, 0.85, 0.8, 0.8, 0.7, 0.6, 0.5, 0.5)
    merge_gaps: tuple[float, ...] = (0, 0, 0, 0.03, 0.12, 0.12, 0.12, 0.12)
    least_objectness: float = 0.5  # the probability that a region is of an object, and not of a wall or a ripple
    least_wholeness: float = 0.55  # and that it is most of one
    least_adoption: float = 0.04  # and that a piece which is not belongs to a neighbour
    adoption_odds: float = 0.3  # the odds of that bond, over the odds that the piece is a whole, must beat these
    smallest_orphan: float = 0.004  # m². A larger piece that belongs to none is an object,
    least_orphan_wholeness: float = 0.3  # if it is most of one with this probability
    least_doubt: float = 0.1  # and that another way to cut is right, for it to be offered
    smallest_part: float = 0.12  # of an object, for a split there to be offered

    # Colour. Contrasts are relative to the support's colour nearby, so that exposure has no effect.
    ripple_height: float = 2.2  # in clearances. What is lower, and of the support's own colour, is noise
    grain_margin: float = 4.0  # times the support's own mean contrast, so that wood and cloth do not stand out
    soft_edge: float = 0.2  # the mean contrast across an outline. A soft shadow has less
    sharp_edge: float = 0.35  # a blob with less needs depth to confirm it
    edge_blur: float = 0.005  # metres, of an outline in the colour image
    smallest_blob: float = 0.00015  # m²: the cap of a pen
    thinnest: float = 0.004  # metres. Thinner blobs are cables and seams
    low_height: float = 0.035  # metres. Much of a lower thing is lost in the support's own noise
    low_relief: float = 3.5  # in clearances. Depth alone draws the outline of what is higher
    scrap_area: float = 0.004  # m². So small and low a segment may be one piece of a larger thing
    noise_length: float = 0.012  # metres over which a depth camera's errors are alike
    least_rise: float = 0.3  # deviations of the noise. Dark and light print differ a little in depth too
    rise_certainty: float = 1.5  # standard errors of its mean height, by which a blob must rise beyond that
    utensil_lengths: tuple[float, float] = (0.06, 0.35)  # metres. Less is a letter or a knot, and more is a seam
    widest_utensil: float = 0.025  # metres. Depth would show anything broader, so a level one is print
    alone: float = 0.12  # of a level blob's outline, at most, that meets anything but its support
    attached: float = 0.35  # a blob that touches other things with this share of its outline is no object of its own
    roughest_surroundings: float = 0.8  # in clearances: the deviation round a blob. A support alone has half this
    most_holes: float = 0.8  # of a blob. One that has even less depth is the dark beyond a table
    blob_belief: float = 0.4  # that a thing which colour alone has found is whole, and no stain
    unseen_width: float = 0.05  # metres of a thing that may have returned no depth

    # The user's masks.
    mask_bleed: int = 5  # pixels: how far in from its edge a mask may be wrong
    mask_ring: int = 5  # pixels round a mask that show its surroundings
    mask_colour_reach: int = 8  # pixels over which the surroundings' colour is averaged
    mask_same_chroma: float = 0.1  # in log RGB: a pixel this near that colour is background
    mask_same_brightness: float = 0.275  # looser, because of shadows
    mask_plane_thickness: float = 0.004  # metres, at least, of the plane under an object
    mask_raised_share: float = 0.6  # of its points, above which an object is told from that plane by height
    mask_least_kept: float = 0.2  # a mask that cleaning would cut to less shows something as plain as its surroundings

"""The tracker's settings. Ages count frames, so a bag that loops or a clock that jumps is harmless."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tracking:
    # A view is new once its line of sight, shape or colours have changed by this much. Only then is it embedded.
    view_angle: float = math.radians(10)
    view_shape: float = 0.25  # of the points' covariance, as a share of it
    view_colour: float = 0.1  # in log chroma; sensor noise gives about a third of this
    recheck_frames: int = 20  # an unchanged object is embedded again this often, in case of a subtler swap

    fits_per_frame: int = 2  # objects whose models are searched for. The rest wait, which keeps the frames even

    kept_views: int = 8  # for each track, which bounds its memory
    taught_views: int = 5  # as many as a class needs
    view_half_life: float = 24  # in newer views: old evidence fades, so a track follows an object that changes slowly

    # From frame to frame an object's centroid moves by up to the sum of these, as parts of it are hidden.
    reach: float = 0.02  # metres
    reach_radii: float = 1.5  # RMS radii

    # Two sightings are of one object if they differ by less than all of these.
    other_shape: float = 0.5  # in cosine distance between descriptors
    other_size: float = 0.25  # in the log of the two larger spreads
    other_colour: float = 0.25  # in log chroma
    other_side: float = math.radians(90)  # seen from this far round from all earlier views, it may differ twice as much
    moved_strictness: float = 0.8  # of those limits, for an object that turns up elsewhere with only its looks to go by
    seniority: float = 0.5  # in reaches: of two tracks at one place, the older is preferred by up to this

    surface_noise: float = 0.008  # metres by which two sightings of one surface differ, from noise and the pose's error
    on_surface: float = 0.7  # a part of an object has at least this share of its points on the whole
    empty_behind: float = 0.02  # metres: a ray that goes this far past a point shows that nothing is there
    vacated: float = 0.25  # a place is empty if the camera sees through this share of the points that were there
    covered: float = 0.3  # and it is covered if this share lies behind something else
    glimpsed_frames: int = 15  # a sliver at a covered place passes for its object this long, and gives no evidence
    pose_slack: float = 0.012  # metres: a face that is seen edge-on may stick out of the outline by this much
    fullest_fade: float = 0.97  # for each frame: a view that shrinks faster is being hidden, not seen from elsewhere

    # Poses. A misfit is the share of an object and its model that the depth contradicts, less what colours confirm.
    pattern_weight: float = 0.5  # of the correlation of colours, in a misfit
    shift_margin: float = 0.005  # a pose shifts if that lowers its misfit by this much
    turn_margin: float = 0.03  # and turns for this much, which noise does not give a round thing
    jump_margin: float = 0.1  # a search's pose takes over for this much
    lost_share: float = 0.7  # with more contradicted, there is no pose until it is found again

    hidden_frames: int = 300  # a track outlives its last sighting by this long while its place is hidden or out of view
    removed_frames: int = 30  # and by this long once its place is seen empty, in case the object is only being moved
    most_unseen: int = 64  # tracks that are kept without being in view; those nearest their end go first

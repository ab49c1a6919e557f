"""The tracker's settings. Ages count frames, so a bag that loops or a clock that jumps is harmless."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tracking:
    # Reviews: frames that are segmented in steps, in case the checks below have missed something.
    review_gap: int = 12  # frames from the start of one to the next, unless that leaves too little rest
    least_rest: int = 6  # frames between two, in which the objects get their new looks
    step_pixels: int = 640 * 480  # a review takes one step a frame, and more where the image is smaller than this
    review_revealed: float = 0.2  # one begins early once this share of a frame has come into view
    vote_gap: int = 4  # frames between two cuts that both count against an object's history

    # Keyframes. The frames between take over their objects.
    keyframe_revealed: float = 0.1  # a frame is the next if the last knows nothing of this share of it
    urgent_revealed: float = 0.3  # and with this much, it is segmented at once
    noticed_spots: int = 10  # as it is if so many spots, 1/160 of it wide, have changed. Fewer call for a review
    glare_shift: float = 0.02  # metres: once the camera has moved so far, a support's new colour may be glare
    least_overlap: float = 0.5  # with less of a frame in common, the two are not registered
    most_arrived: float = 0.25  # nor if this much lies where the keyframe saw empty space
    same_surface: float = 0.006  # metres between two frames' points of one surface
    same_surface_by_range: float = 0.006  # and this much more, times the square of the range
    same_surface_by_noise: float = 3.0  # or this many times the support's thickness, for a sensor that is noisier
    same_hue: float = 0.12  # between their shares of red, green and blue, summed
    window_margin: float = 0.08  # of an object's size: how far round it its pixels are looked for at first
    changed_share: float = 0.25  # an object has changed if this much of it is gone, or has another colour
    left_share: float = 0.015  # or if something has moved, and the camera sees through this much of it
    least_newcomer: float = 0.35  # of an object: what arrives against it is a part of its own if smaller
    gone_share: float = 0.7  # and with this much gone, the rest is no object
    noticed_pixels: int = 150  # a loss of fewer waits for the next review, since scraps flicker
    same_cut: float = 0.85  # the share of their pixels that two cuts of one object have in common
    most_votes: int = 3  # cuts for which an object's history may overrule the segmenter

    # A view is new once its line of sight, shape or colours have changed by this much. Only then is it embedded.
    view_angle: float = math.radians(10)
    view_shape: float = 0.25  # of the points' covariance, as a share of it
    view_colour: float = 0.1  # in log chroma; sensor noise gives about a third of this
    doubt_frames: int = 2  # an object whose name is in doubt is embedded this often, until it has all its views
    recheck_frames: int = 20  # an unchanged object is embedded again this often, in case of a subtler swap

    overdue: float = 2.0  # times those limits: while several have waited so long, more than one is looked at in a frame
    fits_per_frame: int = 2  # objects whose models are searched for. The rest wait, which keeps the frames even

    sure_confidence: float = 0.8  # a name this likely outlasts views of untaught sides, and may be given them
    new_side: float = 0.2  # a view is of a new side if a model has not seen this share of it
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
    shading_angle: float = math.radians(60)  # that weight fades as the camera goes this far round an object at rest
    slip_margin: float = 0.05  # the pose of an object that seems unchanged is refined once its misfit has grown so much
    sway_angle: float = math.radians(0.1)  # caution is how many steps of this size the camera takes a frame
    most_caution: float = 3.0  # it multiplies the margins for slips and turns, and at 3 halves a shift
    shift_margin: float = 0.005  # a pose shifts if that lowers its misfit by this much
    unseen_weight: float = (
        0.1  # or raises it by less than this share of what it brings from unseen sides onto the model
    )
    tilt_margin: float = 0.02  # tilts for this much
    spin_margin: float = 0.008  # and spins for this much a degree, which a round thing's shading does not give
    jump_margin: float = 0.1  # a search's pose takes over for this much
    settling_angle: float = math.radians(25)  # from a view as new as this, a search may tell more of a pose
    confirmations: int = 2  # after this many, the pose of an object at rest stays unambiguous whatever the view
    claimed_share: float = 0.7  # a segment with this much on a tracked model is part of that object
    doubt_margin: float = 0.25  # a misfit that has grown so much since the last search calls for another
    lost_share: float = 0.7  # with more contradicted, there is no pose until it is found again

    hidden_frames: int = 300  # a track outlives its last sighting by this long while its place is hidden or out of view
    removed_frames: int = 30  # and by this long once its place is seen empty, in case the object is only being moved
    most_unseen: int = 64  # tracks that are kept without being in view; those nearest their end go first

"""The tracker's parameters. Ages count frames, so a bag that loops or a clock that jumps is harmless."""

import math

# A view is new once its line of sight, shape or colours have changed by this much. Only then is it embedded.
VIEW_ANGLE = math.radians(10)
VIEW_SHAPE = 0.25  # of the points' covariance, as a share of it
VIEW_COLOUR = 0.1  # in log chroma; sensor noise gives about a third of this
RECHECK_FRAMES = 20  # an unchanged object is embedded again this often, in case of a swap too subtle for those

KEPT_VIEWS = 8  # for each track
TAUGHT_VIEWS = 5  # as many as a class needs
VIEW_HALF_LIFE = 24  # in newer views: old evidence fades, so a track follows an object that changes slowly

# From frame to frame an object's centroid moves by up to REACH + REACH_RADII × its radius, as parts of it are hidden.
REACH, REACH_RADII = 0.02, 1.5  # metres, and RMS radii
# Two sightings are of one object if they differ by less than all of these.
OTHER_SHAPE = 0.5  # in cosine distance between descriptors
OTHER_SIZE = 0.25  # in the log of the two larger spreads
OTHER_COLOUR = 0.25  # in log chroma
OTHER_SIDE = math.radians(90)  # seen from this far round from all earlier views, it may differ by twice as much
# An object that turns up elsewhere has only its looks to go by, and must be within this share of those limits.
MOVED_STRICTNESS = 0.8

SURFACE_NOISE = 0.008  # metres by which two sightings of one surface differ, from depth noise and the pose's error
ON_SURFACE = 0.7  # a part of an object has at least this share of its points on the whole
EMPTY_BEHIND = 0.02  # metres: a ray that goes this far past a point shows that nothing is there
VACATED = 0.25  # a place is empty if the camera sees through this share of the points that were there
COVERED = 0.3  # and it is covered if this share lies behind something else
GLIMPSED_FRAMES = 15  # a sliver at a covered place passes for its object this long, and gives no evidence
POSE_SLACK = 0.012  # metres: a face that is seen edge-on may stick out of the outline by this much
FULLEST_FADE = 0.97  # for each frame: a view that shrinks faster than this is being hidden, and not seen from elsewhere

HIDDEN_FRAMES = 300  # a track outlives its last sighting by this long while its place is hidden or out of view
REMOVED_FRAMES = 30  # and by this long once its place is seen empty, in case the object is only being moved
MOST_UNSEEN = 64  # tracks that are kept without being in view; those nearest their end go first

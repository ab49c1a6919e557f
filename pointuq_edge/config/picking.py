"""The settings of pick points, and of what lies on what. Lengths are in metres. They were chosen on simulated heaps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Picking:
    scene_points: int = 24_000  # that are kept of a frame. Of 640×480 pixels at a metre, they lie 7 mm apart
    object_points: int = 2500  # that are used of one object
    noise: float = 0.008  # heights that differ by less count as one

    # What lies on what, on a grid that is seen from above.
    cell: float = 0.012  # it grows where the frame's points lie farther apart
    tallest_load: float = 0.3  # anything higher above an object is a lamp or the robot's own arm
    board: float = 0.04  # a shelf's thickness. What lies this near under it is the shelf, and no load

    # The way in: a cylinder behind the tool's point, which must be empty.
    tool_radius: float = 0.015
    tool_length: float = 0.15
    blocking_points: int = 3  # in that cylinder. Fewer are flying pixels

    # Taught picks.
    sure_fit: float = 0.6  # a pose that fits worse lowers the scores of its picks
    same_place: float = 0.012  # two poses agree on a pick if they put it this near
    same_angle: float = 15.0  # and its axes within this many degrees
    doubted_roll: float = 0.4  # what is left of the score if they agree on all but the turn about the approach
    farthest: float = 0.3  # from the model. A pick beyond is in another frame or unit

    # Suction points.
    cup_radius: float = 0.015  # of the patch that must be flat: a cup of 20 mm, and a margin
    roughness: float = 0.0012  # the deviation from a plane, beyond the sensor's own, at which a seal becomes unlikely
    suction_points: int = 3  # the most that an object gets
    best_suction: float = 0.8  # their highest score, so that a taught pick which is as good comes first

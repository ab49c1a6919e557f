"""Every number that joining scans uses. They were chosen on simulated scans, `groceries` and `walk`'s first frames."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Round:
    """Some steps of alignment from each pose that is left, and then a cut."""

    samples: int  # of each view, which has 160
    steps: int  # at most
    partners: int  # the views from the nearest sides, which guide the steps
    witnesses: int  # likewise, which judge the result
    reach: float  # points are paired within this share of the object's radius at first
    colour: float  # its weight beside depth
    keep: int  # distinct poses. With 0, all stay, in their order
    lag: float = 9.0  # poses that score this much less than the best are dropped too


# A pose's score is the sum of these times what is measured of it.
_WEIGHTS = {"overlap": 0.3, "floating": -1.3, "beyond": -1.2, "short_of": -1.2}
_WEIGHTS |= {"detail": 0.5, "print": 0.8, "clash": -0.65}


@dataclass(frozen=True)
class Joining:
    # Views. The tolerance for noise is the hypotenuse of its two parts.
    pixels: int = 1200  # that show the object. More are slower, and show mostly noise
    tolerance_by_range: float = 0.004  # metres for each metre from the camera
    tolerance_by_size: float = 0.03  # a share of the object's radius

    # Aligning one view with others: a glance at each spin, which drops those whose shape lags, and two rounds of steps.
    rounds: tuple[Round, Round, Round] = (
        Round(samples=24, steps=0, partners=1, witnesses=1, reach=0, colour=0, keep=0, lag=0.4),
        Round(samples=64, steps=4, partners=1, witnesses=3, reach=0.25, colour=1, keep=8),
        Round(samples=160, steps=10, partners=2, witnesses=12, reach=0, colour=2, keep=8),
    )
    rounds_in_scene: tuple[Round, Round, Round] = (
        Round(samples=16, steps=0, partners=1, witnesses=1, reach=0, colour=0, keep=0, lag=0.4),
        Round(samples=32, steps=2, partners=1, witnesses=1, reach=0.12, colour=1, keep=6, lag=0.5),
        Round(samples=96, steps=4, partners=1, witnesses=2, reach=0, colour=3, keep=6),
    )
    search_stages: int = 3  # of the fitting's search, which gives the starts
    outline: float = 0.1  # the weight, beside depth, of keeping each view within the others' outlines
    spins: int = 18  # starts about an axis. Colour finds the way between them
    nudge: float = 22.0  # degrees. The best pose is compared with these spins of it
    same_angle: float = 6.0  # degrees. Poses that differ by less are one
    weights: Mapping[str, float] = field(default_factory=_WEIGHTS.copy)
    noise_share: float = 0.009  # of a view, that noise alone puts in conflict
    turned_angle: float = 20.0  # degrees between two views, from which all their `detail` counts as `print`
    hidden_weight: float = -0.3  # in place of `short_of`, in a scene, where other things may cover the object

    # What a scan says of itself adds to the score, and fades over this many degrees.
    upright_bonus: float = 0.15  # if it then stands as the others do
    upright_angle: float = 10.0
    still_bonus: float = 0.6  # if it then lies where the camera's pose puts it
    still_angle: float = 15.0
    still_shift: float = 0.05  # metres, likewise. Odometry is a centimetre or two off
    moved_angle: float = 2.0  # that the camera must have turned, for its pose to count

    # A wrong join is worse than none.
    strong_score: float = 0.65  # only a matching print or the camera's pose gives this, and a narrow overlap then does
    least_score: float = 0.15  # or else this much
    least_overlap: float = 0.25  # over this share of the view
    rival_angle: float = 20.0  # degrees. A pose that differs by more is a rival
    rival_overlap: float = 0.3  # if it overlaps this much
    least_lead: float = 0.12  # over every rival
    harmless_overlap: float = 0.6  # with this much, and no more loss to conflicts, it joins whatever its rivals
    harmless_loss: float = 0.07
    least_whole_fit: float = 0.6  # for a scan to take its place on a mesh

    # The pose of an object in a scene.
    sure_lead: float = 0.2  # a clearly different pose that comes closer makes it ambiguous
    apart_lead: float = 0.1  # that a piece which did not join must have over the main one, to give the pose

    # Cost.
    most_tried: int = 16  # scans in one enrollment, spread evenly over it
    most_views: int = 12  # in one piece, from the sides that lie farthest apart
    joined_at_start: int = 16  # classes of an older store. The rest are joined in the background

    # Sides.
    sectors: int = 12  # round the model's Z
    seen_angle: float = 50.0  # degrees. A camera sees the sides that lie within this of its own
    top_angle: float = 15.0  # above the horizon, from which it sees the top

    # Symmetry.
    symmetry_conflict: float = 0.035  # the share of the views that a turn may move into empty space
    symmetry_clash: float = 0.1  # the share whose colours it may change
    symmetry_detail: float = 0.4  # the correlation of fine colours that it must keep, where all overlaps
    plain_contrast: float = 0.034  # fine colours that deviate less than this are noise, and need not be kept
    symmetry_overlap: float = 0.35  # the share that must land on sides that were seen

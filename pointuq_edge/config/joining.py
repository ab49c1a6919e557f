"""Every number that joining scans uses. They were chosen on simulated scans, and on `groceries` from 180° on."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Round:
    """Some steps of alignment from each pose that is left, and then a cut."""

    samples: int  # of each view
    steps: int
    reach: float  # points are paired within this share of the object's radius at first
    colour: float  # its weight beside depth
    keep: int  # distinct poses. With 0, all stay, in their order


# A pose's score is the sum of these times what is measured of it.
_WEIGHTS = {"overlap": 0.4, "floating": -4, "beyond": -2, "short_of": -2, "detail": 1.3, "clash": -1.3}


@dataclass(frozen=True)
class Joining:
    # Views. The tolerance for noise is the hypotenuse of its two parts.
    pixels: int = 1200  # that show the object. More are slower, and show mostly noise
    tolerance_by_range: float = 0.003  # metres for each metre from the camera
    tolerance_by_size: float = 0.03  # a share of the object's radius

    # Aligning one view with others.
    rounds: tuple[Round, Round] = (
        Round(samples=48, steps=5, reach=0.25, colour=1, keep=10),
        Round(samples=192, steps=6, reach=0, colour=2, keep=10),
    )
    search_stages: int = 3  # of the fitting's search, which gives the starts
    outline: float = 0.1  # the weight, beside depth, of keeping each view within the others' outlines
    slack: float = 0.0  # shape has no say in a motion that it holds less firmly. A plane holds its normal with 1
    spins: int = 18  # starts about an axis. Colour finds the way between them
    same_angle: float = 6.0  # degrees. Poses that differ by less are one
    weights: Mapping[str, float] = field(default_factory=_WEIGHTS.copy)
    hidden_weight: float = -0.5  # in place of `short_of`, in a scene, where other things may cover the object

    # What a scan says of itself adds to the score, and fades over this many degrees.
    upright_bonus: float = 0.15  # if it then stands as the others do
    upright_angle: float = 10.0
    still_bonus: float = 0.5  # if it then lies where the camera's pose puts it
    still_angle: float = 15.0
    still_shift: float = 0.05  # metres, likewise. Odometry is a centimetre or two off
    moved_angle: float = 2.0  # that the camera must have turned, for its pose to count

    # A wrong join is worse than none.
    least_score: float = 0.2
    least_overlap: float = 0.2
    rival_angle: float = 20.0  # degrees. A pose that differs by more is a rival
    least_lead: float = 0.1  # over every rival
    harmless_score: float = 0.4  # above it, rivals show a symmetry, and the choice between them does no harm
    least_whole_fit: float = 0.6  # for a scan to take its place on a mesh

    # The pose of an object in a scene.
    sure_score: float = 0.1  # below it, the object shows a side that the model lacks, and its pose is a guess
    sure_overlap: float = 0.35
    sure_lead: float = 0.07  # a clearly different pose that comes closer makes it ambiguous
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
    symmetry_conflict: float = 0.03  # the share of the views that a turn may move into empty space
    symmetry_clash: float = 0.08  # the share whose colours it may change
    symmetry_detail: float = 0.04  # the deviation of the fine colours that it may leave unmatched
    symmetry_overlap: float = 0.35  # the share that must land on sides that were seen

"""The settings for prompting SAM 2 and choosing among its masks. A cell is a pixel of the image at `grid_width`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SamSettings:
    # When it is asked.
    least_doubt: float = 0.5  # the probability of the likeliest mistake in a cut, above which "in_doubt" asks

    # Prompts.
    grid_width: int = 320  # cells. SAM's own masks are 256 wide, so a finer grid shows no more
    prompt_spacing: float = 15.0  # cells. A segment gets a prompt for each such length of its side
    most_prompts_a_segment: int = 6  # enough to land on each of a few things that touch
    most_spots: int = 10  # of colour that are asked about
    most_prompts: int = 64  # bounds the time of a frame

    # What depth says of a mask's edge.
    edge_reach: tuple[int, int] = (2, 5)  # cells to either side. Nearer, colour and depth are out of register
    least_step: float = 0.0045  # metres, for a step or a crease. A noisier support raises it to its thickness

    # What a mask may do to a segment that depth shows well.
    solid_height: float = 3.0  # the median height of such a segment, in thicknesses of its support
    least_part: float = 0.12  # of a segment or a mask. Less is a fringe, or a scrap
    least_confidence_to_divide: float = 0.6
    most_smooth_cut: float = 0.4  # the share of a new border that the surface may run across
    least_smooth_join: float = 0.8  # and of an old one that it must,
    least_join: float = 0.25  # unless the built-in segmenter gave this probability to their being one

    # The score of a mask: its confidence, which is its quality times its stability, and these.
    agreement_weight: float = 0.4  # times its best IoU with a built-in segment
    smooth_edge_weight: float = 0.8  # off, times the share of its edge that the surface runs across: a label, a face
    segment_confidence: float = 0.4  # what a built-in segment competes with
    least_backing: float = 0.5  # the share of a segment that masks must cover, or SAM takes it for the background
    least_confidence: float = 0.3  # below this a mask counts only if a segment agrees with it
    most_taken: float = 0.3  # the share of a mask that better ones may hold
    least_rest: float = 0.25  # of a solid segment that a mask has divided, for the rest to be an object

    # A mask that lies mostly outside the built-in segments.
    least_confidence_alone: float = 0.6  # higher, as nothing else speaks for it
    heights_alone: tuple[float, float] = (-0.02, 0.15)  # metres over a support, of its middle. Lower is the floor
    least_contrast: float = 2.0  # with its surroundings, in units of the two below. Glare and shadows have less
    same_chroma: float = 0.12  # in log RGB
    same_brightness: float = 0.35
    most_overhang: float = 0.02  # metres beyond its support's outline, which was drawn round a sample
    most_contact: float = 0.1  # of its surroundings that are segments. A shadow or a reflection touches its cause
    longest_flat: float = 0.5  # metres. Anything longer is a mat, or the support itself

    # The outcome.
    same_segment: float = 0.85  # the IoU above which a mask only confirms a segment, whose edge follows depth better
    raised_share: float = 0.9  # as `mask_raised_share`. SAM bleeds little, and half of a book may lie within the noise
    rim: int = 4  # cells. So much of a segment beside a mask goes with that mask

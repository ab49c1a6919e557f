"""Whether a colour image is registered to its depth: where the depth jumps, the colour should change too."""

from typing import TYPE_CHECKING

import numpy as np

from pointuq_edge import _native
from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.formats.images import resized
from pointuq_edge.remarks import note, warn

if TYPE_CHECKING:
    from pointuq_edge.inputs.cloud import Cloud

ALIGN_ADVICE = "Have the camera's driver align the depth to the colour"

_SAME_PROPORTIONS = 0.01  # ScanNet's 1296×968 and 640×480 differ by less
_WIDTH = 320  # pixels. Larger images are thinned to about this, and the distances below are in its pixels
_LINES = 4  # every n-th row and column is searched for outlines
_JUMP = 0.02  # the least jump at an outline, as a share of its depth
_WIDEST_SHADOW = 8  # the pixels without depth that may lie between an outline and what is behind it
_FEWEST_OUTLINES = 20  # along the rows, or along the columns
_SLACK = 3  # how far the outlines of a well registered camera still lie from the colour's
_REACH = 24  # how far to either side of an outline the colour is looked at
_OFFSETS = np.abs(np.arange(-_REACH, _REACH + 1))
# Changes of colour, in levels summed over the channels: one that is noise, and one that only an edge makes.
_NOISE, _EDGE = 12, 60
# On real frames the change at an outline is 1.7 to 4 times the usual, and with another lens's image about 1.2 times.
_LEAST_CONTRAST = 1.45
# The change at the outlines, as a share of the greatest beside them, below which the colour clearly lies to one side.
_LEAST_SHARE, _LEAST_SHARE_IN_HALF = 0.8, 0.6


def fitted_colour(
    frame: "Cloud", images: list[np.ndarray], name: str = "the colour image", is_same_lens: bool = False
) -> np.ndarray:
    """Whichever of these turns of an (H, W, 3) image fits. It is scaled if its lens or its outlines allow that."""
    height, width = shape = frame.shape or images[0].shape[:2]
    if height * width != len(frame.points):
        raise ScanError(f"it is not organised, so {name} cannot be laid over it. Give a depth image or a whole frame.")
    depth = frame.points[:, 2].reshape(shape)
    alike = [each for each in images if abs(len(each) / height * width / each.shape[1] - 1) <= _SAME_PROPORTIONS]
    if len(alike) > 1:
        alike.sort(key=lambda each: not is_registered(depth, resized(each, shape)))
    image = (alike or images)[0]
    if image.shape[:2] != shape:
        size = f"{image.shape[1]}×{image.shape[0]}"
        if not alike or not (is_same_lens or is_registered(depth, resized(image, shape))):
            raise ScanError(
                f"{name} is not registered to the depth: it is {size}, and the depth {width}×{height}. {ALIGN_ADVICE}."
            )
        note("image-scaled", f"{name} is scaled from {size} to the depth's {width}×{height}")
        image = resized(image, shape)
    # A cloud in some other frame has no depth to compare.
    if frame.camera is not None or not (depth[::8, ::8] < 0).any():
        warn_if_unregistered(depth, image, name)
    return image


def is_registered(depth: np.ndarray, rgb: np.ndarray) -> bool | None:
    """For an (H, W) depth in any unit and (H, W, 3) colours. None if either shows too little to tell."""
    step = max(round(depth.shape[1] / _WIDTH), 1)
    depth, rgb = depth[::step, ::step], rgb[::step, ::step]
    contrasts = []
    for lines, colours in ((depth, rgb), (depth.T, rgb.swapaxes(0, 1))):
        lines = lines[::_LINES].astype(np.float32, order="C")
        places, changes = _native.outline_colours(lines, colours[::_LINES], _JUMP, _WIDEST_SHADOW, _REACH)
        count = len(places)
        if count < _FEWEST_OUTLINES or changes.max(axis=1).sum() < 2 * _NOISE * count or changes.mean() > 2 * _EDGE:
            continue
        # Each outline has one vote, however bright it is.
        votes = 1 / np.sqrt(np.einsum("ij,ij->i", changes, changes) / len(_OFFSETS) + _NOISE**2)
        # Another lens shifts the two halves of the image by different amounts, and perhaps one of them by none.
        is_first_half = places < np.sort(places)[count // 2]
        profile, first_half = votes @ changes, votes * is_first_half @ changes
        halves = [first_half, profile - first_half] if count >= 3 * _FEWEST_OUTLINES else []
        if _lie_apart(profile, _LEAST_SHARE) or any(_lie_apart(half, _LEAST_SHARE_IN_HALF) for half in halves):
            return False
        contrasts.append(profile[_OFFSETS <= _SLACK].max() / max(np.sort(profile)[_REACH], 1e-3 * count))
    return bool(sum(contrasts) >= _LEAST_CONTRAST * len(contrasts)) if contrasts else None


def warn_if_unregistered(depth: np.ndarray, rgb: np.ndarray, colour: str = "the colour image") -> None:
    """This is evidence and not proof, so the colour stays and the user decides."""
    if is_registered(depth, rgb) is False:
        warn(
            "colour-unregistered",
            f"{colour} does not seem registered to the depth: their outlines lie apart, so objects would get wrong "
            f"colours. {ALIGN_ADVICE}, or pass --no-rgb (use_rgb=False in Python)",
        )


def _lie_apart(profile: np.ndarray, least_share: float) -> bool:
    return bool(profile[_OFFSETS <= _SLACK].max() < least_share * profile[_OFFSETS >= 2 * _SLACK].max())

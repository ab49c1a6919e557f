"""What a foundation segmenter is asked, and what it answers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

Pixel = tuple[int, int]  # column, row


class Proposal(NamedTuple):
    mask: np.ndarray  # (H, W) booleans
    quality: float  # the model's own guess of its IoU with a real thing or part
    stability: float  # the share of it that stays when the threshold moves


Ask = Callable[[Sequence[Pixel]], list[list[Proposal]]]  # about one image: a few proposals for each pixel
Sam = Callable[[np.ndarray], Ask]  # looks at an (H, W, 3) uint8 image

"""What every segmenter takes and gives."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation

_BLACK = 16  # of 255. A covered lens gives noise up to about this


class Scene(NamedTuple):
    objects: list[Observation]  # largest first, and all within the frame's workspace
    supports: list[Support]  # the one that carries the most comes first

    @staticmethod
    def of(objects: Iterable[Observation], supports: list[Support]) -> "Scene":
        """Leaves out a segment that is too small to describe, so that it cannot fail the frame."""
        usable = (seen for seen in objects if has_enough_points(seen.points))
        return Scene(sorted(usable, key=lambda seen: -len(seen.points)), supports)


Segmenter = Callable[[Frame], Scene]


def without_black_image(frame: Frame) -> Frame:
    """A lens cap, or a camera's first frame, says nothing of where one object ends."""
    if frame.rgb is None or np.any(frame.rgb[:: len(frame.rgb) // 4999 + 1] > _BLACK):
        return frame
    return replace(frame, rgb=None)

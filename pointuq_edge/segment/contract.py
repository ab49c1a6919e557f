"""What every segmenter takes and gives."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation

_BLACK = 16  # of 255. A covered lens gives noise up to about this


class Alternative(NamedTuple):
    """Another way to cut a part of a scene, which the segmenter nearly chose.

    Two objects that give way to one nearly merged, and one that gives way to two nearly split. With none to replace,
    it is a piece that nearly counted as an object.
    """

    replaces: tuple[Observation, ...]  # of the scene's objects. Several alternatives may name one
    rows: tuple[np.ndarray, ...]  # in the frame, of each object that would take their place
    probability: float  # that this is the right way
    up: np.ndarray | None = None  # the normal of what they stand on

    def cut(self, frame: Frame) -> list[Observation]:
        return [Observation.cut_from(frame, rows, None, self.up) for rows in self.rows]


class Scene(NamedTuple):
    objects: list[Observation]  # largest first, and all within the frame's workspace
    supports: list[Support]  # the one that carries the most comes first
    alternatives: Sequence[Alternative] = ()  # the likeliest first
    proposals: Sequence[int] = ()  # a pixel, numbered row by row, of each patch of colour that was not taken
    beliefs: Mapping[Observation, float] = {}  # the probability that each is a whole object, where that is known
    confirmed: Sequence[Observation] = ()  # those of the objects that SAM cut out, or agreed with

    @property
    def doubt(self) -> float:
        """The probability of the likeliest mistake. Many faint ones only say that the scene is crowded."""
        doubts = [1 - self.beliefs.get(seen, 1.0) for seen in self.objects]
        return max(doubts + [each.probability for each in self.alternatives], default=0.0)

    @staticmethod
    def of(objects: Iterable[Observation], supports: list[Support]) -> "Scene":
        """Leaves out a segment that is too small to describe, so that it cannot fail the frame."""
        usable = (seen for seen in objects if has_enough_points(seen.points))
        return Scene(sorted(usable, key=lambda seen: -len(seen.points)), supports)


_Result = TypeVar("_Result")
Steps = Generator[None, None, _Result]  # work that may be put aside at each `yield`


class Segmenter(Protocol):
    def __call__(self, frame: Frame) -> Scene: ...

    def steps(self, frame: Frame) -> Steps[Scene]: ...


def finished(steps: Steps[_Result]) -> _Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def without_black_image(frame: Frame) -> Frame:
    """A lens cap, or a camera's first frame, says nothing of where one object ends."""
    if frame.rgb is None or any((frame.rgb[:: len(frame.rgb) // few + 1] > _BLACK).any() for few in (31, 4999)):
        return frame
    return replace(frame, rgb=None)

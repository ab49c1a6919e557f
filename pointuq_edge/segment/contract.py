"""What every segmenter takes and gives."""

from collections.abc import Callable
from typing import NamedTuple

from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation


class Scene(NamedTuple):
    objects: list[Observation]  # largest first, and all within the frame's workspace
    supports: list[Support]  # the one that carries the most comes first


Segmenter = Callable[[Frame], Scene]

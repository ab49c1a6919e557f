"""An object found in a scene."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pointuq_edge.geometry.scene.boxes import oriented_box, quaternion_of
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import Remark
from pointuq_edge.runtime.scoring.scorer import Prediction


@dataclass(frozen=True, eq=False)
class Detection:
    """Lengths are in metres, and in the scene's frame. The box holds the points that were seen."""

    prediction: Prediction
    observation: Observation  # its points, colours, part of the image and camera: what `enroll` keeps
    centre: np.ndarray  # (3,) of the box
    extents: np.ndarray  # (3,) the box's whole lengths along its axes
    rotation: np.ndarray  # (3, 3) its axes as columns: X is the longer side, and Z is up
    track_id: int | None = None  # from a Tracker

    @staticmethod
    def of(prediction: Prediction, observation: Observation) -> "Detection":
        return Detection(prediction, observation, *oriented_box(observation.points, observation.up))

    @property
    def points(self) -> np.ndarray:
        """(N, 3)."""
        return self.observation.points

    @property
    def indices(self) -> np.ndarray:
        """(N,) the rows of `points` in the scene; of a depth image, its pixels row by row."""
        return np.arange(len(self.points)) if self.observation.indices is None else self.observation.indices

    @property
    def mask_id(self) -> int | None:
        """Which of the caller's masks it came from."""
        return self.observation.mask_id

    @property
    def quaternion(self) -> np.ndarray:
        """`rotation` as (x, y, z, w), the order of ROS."""
        return quaternion_of(self.rotation)


class Detections(list[Detection]):
    """A frame's objects, largest first, with the `supports` that they were looked for on and any `remarks`."""

    def __init__(
        self, objects: Iterable[Detection] = (), supports: Iterable[Support] = (), remarks: Iterable[Remark] = ()
    ) -> None:
        super().__init__(objects)
        self.supports, self.remarks = list(supports), list(remarks)

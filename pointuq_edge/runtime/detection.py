"""An object found in a scene."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.rigid import moved
from pointuq_edge.geometry.scene.boxes import oriented_box, quaternion_of
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import Remark
from pointuq_edge.runtime.picking.covering import covered_share
from pointuq_edge.runtime.picking.picks import Pick, picks_at
from pointuq_edge.runtime.picking.site import Clutter, Site
from pointuq_edge.runtime.pose.search import Location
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
    # The rest is internal, and stays in the camera's frame.
    location: Location | None = field(default=None, repr=False)  # its class's model in its pose, with any rival poses
    taught_picks: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)  # in that model's frame
    clutter: Clutter = field(default_factory=Clutter, repr=False)
    original: "Detection | None" = field(default=None, repr=False)  # that `in_fixed_frame` made this one from

    @staticmethod
    def of(prediction: Prediction, observation: Observation, location: Location | None = None) -> "Detection":
        return Detection(prediction, observation, *oriented_box(observation.points, observation.up), location=location)

    @property
    def pose(self) -> np.ndarray | None:
        """(4, 4) from the frame of its class's model to the scene's. None without a label, a model or a fit."""
        return None if self.location is None else self._to_scene @ self.location.pose

    @property
    def fit(self) -> float:
        """From 0 to 1: how well the model explains what is seen. It is 0 without a pose."""
        return 0.0 if self.location is None else self.location.fit

    @property
    def ambiguous(self) -> bool:
        """Whether clearly different poses fit as well: a plain can's spin, or a mug's with its handle hidden."""
        return self.location is not None and self.location.ambiguous

    @cached_property
    def picks(self) -> list[Pick]:
        """Best first: those that were taught on its model, if it has a pose, and up to three for a suction cup."""
        if self.original is None:
            return picks_at(self._site, self.taught_picks, self.covered)
        return [replace(pick, pose=self._to_scene @ pick.pose) for pick in self.original.picks]

    @cached_property
    def covered(self) -> float:
        """From 0 to 1: how much of it lies under other things. Pick the least covered first."""
        return covered_share(self._site) if self.original is None else self.original.covered

    @property
    def points(self) -> np.ndarray:
        """(N, 3)."""
        return self.observation.points if self.original is None else moved(self.original.points, self._to_scene)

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

    def in_fixed_frame(self) -> "Detection":
        """With its box, points, pose and picks in the frame that the camera's `pose` leads to."""
        if (camera := self.observation.pose) is None:
            raise PointUQError("the camera's pose in a fixed frame is not known. Give pose= with the frame.")
        if self.original is not None:
            return self
        return replace(self, centre=moved(self.centre, camera), rotation=camera[:3, :3] @ self.rotation, original=self)

    @cached_property
    def _site(self) -> Site:
        return Site(self.observation, self.location, self.clutter)

    @property
    def _to_scene(self) -> np.ndarray:
        return np.eye(4) if self.original is None or self.observation.pose is None else self.observation.pose


class Detections(list[Detection]):
    """A frame's objects, largest first, with the `supports` that they were looked for on and any `remarks`."""

    def __init__(
        self, objects: Iterable[Detection] = (), supports: Iterable[Support] = (), remarks: Iterable[Remark] = ()
    ) -> None:
        super().__init__(objects)
        self.supports, self.remarks = list(supports), list(remarks)

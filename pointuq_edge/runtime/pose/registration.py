"""Where a scan lies among others of the same object, and whether that is sure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.geometry.rigid import angle_between, shift_by
from pointuq_edge.geometry.scene.boxes import oriented_box
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.piece import Piece
from pointuq_edge.runtime.pose.surfaces import Surface
from pointuq_edge.runtime.pose.symmetry import Axis, likeliest_axis
from pointuq_edge.runtime.pose.target import colours_of, eyes_of
from pointuq_edge.runtime.pose.views import Aligner, PlacedView, View, spread_round

Z_AXIS = Axis(np.array([0.0, 0.0, 1.0]), np.zeros(3))
_USUAL_UP = np.array([0, -0.8, -0.6])  # in a camera's frame


class Side(NamedTuple):
    """A scan of one side of an object."""

    content: str  # which names it in the store
    view: View
    up: np.ndarray | None  # (3,) in the scan's frame
    camera: np.ndarray | None  # (4, 4) from the scan's frame to the robot's fixed one

    @staticmethod
    def of(content: str, scan: Observation, config: Config) -> "Side | None":
        if len(scan.points) < config.fitting.fewest_points or (eye := eyes_of(scan)[0]) is None:
            return None
        view = View.of(scan.points, colours_of(scan), eye, config.joining)
        up = scan.up if scan.up is not None or scan.pose is None else scan.pose[2, :3]
        return None if view is None else Side(content, view, up, scan.pose)


class Member(NamedTuple):
    side: Side
    pose: np.ndarray  # (4, 4) from the scan's frame to its group's


class Registration(NamedTuple):
    pose: np.ndarray  # (4, 4) from a scan's frame to a group's. If it is not sure, it is the best guess
    score: float
    is_sure: bool


@dataclass(frozen=True, eq=False)
class Group:
    """Scans that have been joined."""

    members: Sequence[Member]
    config: Config

    @cached_property
    def views(self) -> list[PlacedView]:
        """Of many, those from the sides that lie farthest apart."""
        rows = spread_round([pose @ side.view.camera for side, pose in self.members], self.config.joining.most_views)
        return [PlacedView(self.members[row].side.view, self.members[row].pose) for row in rows]

    @cached_property
    def surface(self) -> Surface:
        return Surface.union([view.surface.moved(pose) for view, pose in self.views])

    @cached_property
    def piece(self) -> Piece:
        return Piece(self.surface, self.config.fitting)

    @cached_property
    def axis(self) -> Axis:
        """The line about which it is most nearly round."""
        return likeliest_axis(*self.piece.surfels(), self.piece.centre, self.up)

    @cached_property
    def up(self) -> np.ndarray | None:
        """As most of its scans stood."""
        if not len(ups := np.array([pose[:3, :3] @ side.up for side, pose in self.members if side.up is not None])):
            return None
        agree = ups @ ups.T > np.cos(np.radians(2 * self.config.joining.upright_angle))
        total = agree[agree.sum(axis=1).argmax()] @ ups
        return total / np.linalg.norm(total)

    @cached_property
    def likeliest_up(self) -> np.ndarray:
        """Where no scan says how it stood, the cameras are taken to have looked down on it."""
        if self.up is not None:
            return self.up
        axes = np.linalg.eigh(self.surface.normals.T.astype(float) @ self.surface.normals)[1].T
        leanings = axes @ sum((pose @ view.camera)[:3, :3] @ _USUAL_UP for view, pose in self.views)
        return (axes * np.sign(leanings)[:, None])[np.abs(leanings).argmax()]

    def moved(self, pose: np.ndarray) -> "Group":
        return Group([Member(side, pose @ own) for side, own in self.members], self.config)

    def register(self, side: Side) -> Registration:
        settings, view, still = self.config.joining, side.view, self._if_it_stood_still(side)
        # In a track or on a turntable, each scan is much like the one before, and the camera keeps its height.
        (latest, latest_pose), up = self.members[-1], self.likeliest_up
        own_up = view.camera[:3, :3] @ (up @ (latest_pose @ latest.view.camera)[:3, :3]) if side.up is None else side.up
        own, theirs = box_frame(view.surface.points, own_up), box_frame(self.surface.points, up)
        starts = [*self.searched(view), *theirs @ Z_AXIS.spins(settings.spins) @ np.linalg.inv(own)]
        starts += [latest_pose @ shift_by(latest.view.centre - view.centre), *([] if still is None else [still])]
        ups = None if self.up is None or side.up is None else (side.up, self.up)
        found = Aligner(view, self.views, settings, ups=ups, still=still).explore(np.array(starts), self.axis)
        stands_out = found.is_evident(settings) and not found.rivals(settings.least_lead, settings).any()
        return Registration(found.poses[0], float(found.scores[0]), stands_out or found.is_harmless(settings))

    def searched(self, view: View) -> np.ndarray:
        """(N, 4, 4) rough poses of the view among these, with no guess."""
        stages = self.config.fitting.search[: self.config.joining.search_stages]
        return np.linalg.inv(self.piece.advance(view.as_target, stages)[0])

    def _if_it_stood_still(self, side: Side) -> np.ndarray | None:
        """Its pose by the camera's, if that is known. A camera that has not moved says nothing of a turned object."""
        posed = [(other.camera, pose) for other, pose in self.members if other.camera is not None]
        if side.camera is None or not posed:
            return None
        angles = angle_between(np.array([camera for camera, _ in posed]), side.camera)
        camera, pose = posed[angles.argmin()]
        return pose @ np.linalg.inv(camera) @ side.camera if angles.max() > self.config.joining.moved_angle else None


def box_frame(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(4, 4) to the points' frame from that of their box, whose Z is `up` and whose X is the longer side."""
    box = oriented_box(points, up)
    frame = shift_by(box.centre)
    frame[:3, :3] = box.rotation
    return frame

"""A class's model: what is known of one object's surface, in a frame of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointuq_edge.config.fitting import Fitting
from pointuq_edge.geometry.scene.boxes import oriented_box
from pointuq_edge.geometry.views import is_whole
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.piece import Piece
from pointuq_edge.runtime.pose.surfaces import Surface
from pointuq_edge.runtime.pose.symmetry import SelfLikeness, Symmetries, self_likeness
from pointuq_edge.runtime.pose.target import colours_of, eyes_of


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """The first piece is in the model's frame. Any others lie apart, and vouch for a name but not a pose."""

    pieces: Sequence[Piece]

    @staticmethod
    def of(scans: Sequence[Observation], settings: Fitting) -> "ObjectModel | None":
        """From a class's scans, oldest first. A mesh or a whole scan keeps its frame, and needs no others."""
        scans = [scan for scan in scans if len(scan.points) >= settings.fewest_points]
        wholes = [scan for scan in scans if scan.mesh is not None or (scan.camera is None and is_whole(scan.points))]
        surfaces = [
            whole_surface(scan, settings) if wholes else _upright(seen_surface(scan), scan) for scan in wholes or scans
        ]
        pieces = [Piece(surface, settings) for surface in surfaces if len(surface.points) >= settings.fewest_points]
        return ObjectModel(pieces) if pieces else None

    @property
    def main(self) -> Piece:
        return self.pieces[0]

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self.pieces)

    @property
    def symmetries(self) -> Symmetries:
        return self.likenesses[0].exact

    @cached_property
    def likenesses(self) -> list[SelfLikeness]:
        return list(map(self_likeness, self.pieces))

    def cloud(self) -> Cloud:
        """The surface that is known in the model's frame."""
        surface = self.main.surface
        return Cloud(surface.points.copy(), None if surface.rgb is None else surface.rgb.copy())


def whole_surface(scan: Observation, settings: Fitting) -> Surface:
    if (mesh := (scan.without_colour() if scan.rgb is None else scan).mesh) is not None:
        return Surface.of_mesh(mesh, settings.mesh_points)
    return Surface.of_whole_scan(scan.points, colours_of(scan))


def seen_surface(scan: Observation) -> Surface:
    """Of a scan of one side, in the scan's own frame."""
    eye, rgb = eyes_of(scan)[0], colours_of(scan)
    if eye is None:
        return Surface.of_whole_scan(scan.points, rgb)
    return Surface.seen_from(np.array(eye), scan.points, rgb)


def _upright(surface: Surface, scan: Observation) -> Surface:
    """In the frame of the scan's box: its middle is the origin, X is the longer side, and Z is up."""
    box, pose = oriented_box(scan.points, scan.up), np.eye(4)
    pose[:3, :3], pose[:3, 3] = box.rotation.T, -box.rotation.T @ box.centre
    return surface.moved(pose)

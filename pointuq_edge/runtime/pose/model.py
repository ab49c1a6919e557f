"""A class's model: what is known of one object's surface, in a frame of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pointuq_edge.config import Config
from pointuq_edge.config.fitting import Fitting
from pointuq_edge.geometry.views import is_whole
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.piece import Piece
from pointuq_edge.runtime.pose.registration import Group, Member, Side
from pointuq_edge.runtime.pose.seen_symmetry import seen_symmetries
from pointuq_edge.runtime.pose.surfaces import Surface
from pointuq_edge.runtime.pose.symmetry import SelfLikeness, Symmetries, self_likeness
from pointuq_edge.runtime.pose.target import colours_of, eyes_of
from pointuq_edge.runtime.store.entries import MAIN, SPARE, Place


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """All pieces are in the model's frame, but for any after the first, that is only a guess."""

    pieces: Sequence[Piece]
    groups: Sequence[Group] = ()  # the scans that each piece was joined from. A mesh or a whole scan has none
    is_adrift: bool = False  # whether the first is a guess too, as the scans that its picks were taught on have gone

    @staticmethod
    def of(scans: Mapping[str, Observation], places: Mapping[str, Place], config: Config) -> "ObjectModel | None":
        """From a class's scans, by content and oldest first. A mesh or a whole scan needs no others."""
        settings = config.fitting
        contents = sorted(scans, key=lambda content: places[content].piece != MAIN)
        if wholes := [content for content in contents if is_whole_scan(scans[content], settings)]:
            # Of those that joined, the first stands for all.
            wholes[1:] = [content for content in wholes[1:] if places[content].piece != MAIN]
            surfaces = [whole_surface(scans[each], settings).moved(places[each].pose) for each in wholes]
            pieces = [Piece(each, settings) for each in surfaces if len(each.points) >= settings.fewest_points]
            return ObjectModel(pieces, (), places[wholes[0]].piece != MAIN) if pieces else None
        members: dict[str, list[Member]] = {}
        for content in contents:
            if places[content].piece != SPARE and (side := Side.of(content, scans[content], config)):
                members.setdefault(places[content].piece, []).append(Member(side, places[content].pose))
        groups = [Group(each, config) for each in members.values()][: settings.most_pieces]
        return ObjectModel([group.piece for group in groups], groups, MAIN not in members) if groups else None

    @property
    def main(self) -> Piece:
        return self.pieces[0]

    @property
    def nbytes(self) -> int:
        views = [side.view for group in self.groups for side, _ in group.members]
        return sum(each.nbytes for each in self.pieces) + sum(view.nbytes for view in views)

    @cached_property
    def symmetries(self) -> Symmetries:
        return seen_symmetries(self.groups) if self.groups else self.likenesses[0].exact

    @cached_property
    def likenesses(self) -> list[SelfLikeness]:
        return list(map(self_likeness, self.pieces))

    def cloud(self) -> Cloud:
        """The surface that is known in the model's frame."""
        surface = self.main.surface
        return Cloud(surface.points.copy(), None if surface.rgb is None else surface.rgb.copy())


def is_whole_scan(scan: Observation, settings: Fitting) -> bool:
    """Whether it is a mesh, or a scan that no one camera saw."""
    if scan.mesh is not None:
        return True
    if scan.camera is not None or len(scan.points) < settings.fewest_points:
        return False
    return is_whole(scan.points) or eyes_of(scan)[0] is None


def whole_surface(scan: Observation, settings: Fitting) -> Surface:
    if (mesh := (scan.without_colour() if scan.rgb is None else scan).mesh) is not None:
        return Surface.of_mesh(mesh, settings.mesh_points)
    return Surface.of_whole_scan(scan.points, colours_of(scan))

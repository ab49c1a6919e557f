"""From what was enrolled to a surface: points, each with the normal of the side that can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.inputs.cloud import Cloud

_NEIGHBOURS = 16  # that give a point of a scan its normal
_EXPOSED = 0.04  # a side shows, where 1 is the outside of a ball. Less is the inside of an assembly
_OTHER_SIDE = 0.25  # a wall's second side is kept if it shows this share of what its first does
_CLOSED = 0.02  # the normals of a closed mesh cancel to within this


class Sighting(NamedTuple):
    """What one camera saw. The space behind its points is unseen, and the rest of what it looked at is empty."""

    points: np.ndarray  # (N, 3)
    eye: np.ndarray  # (3,)


@dataclass(frozen=True, eq=False)
class Surface:
    points: np.ndarray  # (N, 3) float64, in metres
    normals: np.ndarray  # (N, 3) float32, outwards
    rgb: np.ndarray | None  # (N, 3) uint8
    sightings: tuple[Sighting, ...] = ()  # that it was seen in. A whole surface has none

    @staticmethod
    def of_mesh(mesh: Cloud, count: int) -> "Surface":
        """`count` points, less any that are hidden inside it. Its faces may be wound either way, or both."""
        corners = mesh.points[mesh.faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        columns = [corners, np.broadcast_to(normals[:, None], corners.shape)]
        if mesh.texture is not None:
            columns.append(mesh.texture.corners)
        elif mesh.rgb is not None:
            columns.append(mesh.rgb[mesh.faces])
        points, normals_at, paint = np.hsplit(sample_surface(np.concatenate(columns, axis=2), count), [3, 6])
        rgb = None if mesh.rgb is None else paint.round().astype(np.uint8)
        if mesh.texture is not None:
            rgb = mesh.texture.colours_at(paint)
        is_closed = np.linalg.norm(normals.sum(axis=0)) < _CLOSED * np.linalg.norm(normals, axis=1).sum()
        return _outside(points, normals_at / np.linalg.norm(normals_at, axis=1, keepdims=True), rgb, is_closed)

    @staticmethod
    def of_whole_scan(points: np.ndarray, rgb: np.ndarray | None) -> "Surface":
        return _outside(points, _unsigned_normals(points, _NEIGHBOURS // 2 + 2), rgb, is_closed=False)

    @staticmethod
    def union(parts: Sequence["Surface"]) -> "Surface":
        """Of surfaces in one frame. It has colours if they all do, and is whole if any is."""
        colours = [part.rgb for part in parts if part.rgb is not None]
        sightings = [part.sightings for part in parts]
        return Surface(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.normals for part in parts]),
            np.concatenate(colours) if len(colours) == len(parts) else None,
            sum(sightings, ()) if all(sightings) else (),
        )

    def moved(self, pose: np.ndarray) -> "Surface":
        """In the frame that the (4, 4) `pose` leads to."""
        turn, shift = pose[:3, :3].T, pose[:3, 3]
        sightings = tuple(Sighting(points @ turn + shift, eye @ turn + shift) for points, eye in self.sightings)
        return Surface(self.points @ turn + shift, (self.normals @ turn).astype(np.float32), self.rgb, sightings)


def _centred(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points - (points.min(axis=0) + points.max(axis=0)) / 2, np.float32)


def _unsigned_normals(points: np.ndarray, neighbours: int) -> np.ndarray:
    return _native.estimate_normals(_centred(points), neighbours)


def _outside(points: np.ndarray, normals: np.ndarray, rgb: np.ndarray | None, is_closed: bool) -> Surface:
    """Each point once for each of its sides that a camera could see."""
    normals = np.ascontiguousarray(normals, np.float32)
    shown = _native.exposure(_centred(points), normals)
    kept = shown > np.maximum(_EXPOSED, _OTHER_SIDE * shown.max(axis=1, keepdims=True))
    # Points cannot tell the two faces of a thin wall apart, but a solid whose faces are all wound one way can.
    votes = np.count_nonzero(kept & ~kept[:, ::-1], axis=0)
    if is_closed and votes.min() < 0.1 * votes.max():
        kept[:, votes.argmin()] = False
    rows, sides = np.nonzero(kept)
    signs = (1 - 2 * sides[:, None]).astype(np.float32)
    return Surface(points[rows], normals[rows] * signs, None if rgb is None else rgb[rows])

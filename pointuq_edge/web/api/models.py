"""A class's 3D model: its surface, the sides that it has, and its pick points. Places are in the model's frame."""

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.kernels import nearest_neighbours
from pointuq_edge.runtime.names import class_name
from pointuq_edge.runtime.picking.site import spread
from pointuq_edge.runtime.picking.suction import tool_pose
from pointuq_edge.runtime.pose.surfaces import Surface
from pointuq_edge.web.api.context import Served
from pointuq_edge.web.api.records import Asked, Matrix, Name, Vector

router = APIRouter(tags=["models"])


class Model(BaseModel):
    points: list[float] = Field(description="X, Y and Z of each in turn.")
    normals: list[float]
    rgb: list[int] | None
    spacing: float = Field(description="The radius of a disc about each point that leaves no gaps.")
    centre: Vector
    radius: float
    size: Vector
    front: Vector = Field(description="The level direction from which it was first seen.")


class Sides(BaseModel):
    seen: list[bool] = Field(description="Equal sectors about the model's Z, anticlockwise from its X.")
    guessed: list[bool] = Field(description="Those that only a scan that did not join seems to show.")
    apart: int = Field(description="How many scans did not join.")
    facing: int | None = Field(description="The sector that the track turns to the camera, if its pose is known.")


class Pick(BaseModel):
    name: str
    pose: Matrix = Field(description="Of the tool, which approaches along its own Z.")


class NewPick(Asked):
    """Give its `pose`, or a `point` on the surface that is to be approached square on."""

    name: Name = Field(description="The class's.")
    pick: Name | None = Field(None, description="Its own name. It replaces the class's pick of that name.")
    pose: Matrix | None = None
    point: Vector | None = None


@router.get("/model")
def get_model(served: Served, name: Name) -> Model | None:
    """Null for a class that has none, as a kind has not."""
    if (model := served.robot.model_of(name)) is None:
        return None
    surface = model.main.surface
    points = surface.points[rows := spread(len(surface.points), SERVING.model_points)]
    (low, high), some = np.quantile(points, [0.001, 0.999], axis=0), points[spread(len(points), 200)]
    front = (surface.sightings[0].eye - (low + high) / 2 if surface.sightings else np.array([1, -2, 0]))[:2]
    return Model(
        points=points.round(5).ravel().tolist(),
        normals=surface.normals[rows].astype(float).round(2).ravel().tolist(),
        rgb=None if surface.rgb is None else surface.rgb[rows].ravel().tolist(),
        spacing=np.median(np.linalg.norm(points[nearest_neighbours(points, some, 7)[:, -1]] - some, axis=1)),
        centre=((low + high) / 2).tolist(),
        radius=np.quantile(np.linalg.norm(points - (low + high) / 2, axis=1), 0.999),
        size=(high - low).tolist(),
        front=[np.cos(angle := np.arctan2(front[1], front[0])), np.sin(angle), 0],
    )


@router.get("/sides")
def get_sides(served: Served, name: Name, track_id: int | None = None) -> Sides | None:
    """Which sides of a class have been taught. Null for one that has no model."""
    if (sides := served.robot.sides(name)) is None:
        return None
    facing, count = None, len(sides.seen)
    for each in served.station.latest.found if served.station.latest else []:
        is_it = each.track_id == track_id and each.prediction.label == class_name(name)
        if is_it and each.location is not None and not each.location.is_guess:
            x, y, _ = np.linalg.inv(each.location.pose)[:3, 3]
            facing = round(np.arctan2(y, x) / (2 * np.pi) * count) % count
    return Sides(seen=list(sides.seen), guessed=list(sides.guessed), apart=sides.apart, facing=facing)


@router.get("/picks")
def list_picks(served: Served, name: Name) -> list[Pick]:
    return [Pick(name=pick, pose=pose.tolist()) for pick, pose in served.robot.picks(name).items()]


@router.post("/picks")
def add_pick(served: Served, asked: NewPick) -> Pick:
    if (asked.pose is None) == (asked.point is None):
        raise PointUQError("give either the pick's pose or a point on the model.")
    pose = np.eye(4) if asked.pose is None else np.array(asked.pose)
    if asked.point is not None and (model := served.robot.model_of(asked.name)):
        pose = _square_on(model.main.surface, np.array(asked.point))
    return Pick(name=served.robot.add_pick(asked.name, pose, asked.pick), pose=pose.tolist())


@router.delete("/picks", status_code=204)
def remove_pick(served: Served, name: Name, pick: Name) -> None:
    served.robot.remove_pick(name, pick)


def _square_on(surface: Surface, point: np.ndarray) -> np.ndarray:
    """A tool pose at `point`. One normal of a scan is noisy, so it follows those around, on the same side of a wall."""
    distances = np.linalg.norm(surface.points - point, axis=1)
    normals = surface.normals[distances <= distances.min() + SERVING.pick_patch].astype(float)
    approach = -normals[normals @ surface.normals[distances.argmin()] > 0].sum(axis=0)
    return tool_pose(point, approach / np.linalg.norm(approach), np.eye(3))

"""Teaching and correcting, from an object in view or from files."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from pointuq_edge.errors import PointUQError
from pointuq_edge.remarks import collect_remarks
from pointuq_edge.runtime.names import class_name
from pointuq_edge.web.api.context import Context, Pointed, Served
from pointuq_edge.web.api.records import Asked, Name, Remark
from pointuq_edge.web.api.uploads import Units, read_sent
from pointuq_edge.web.images import as_data_url, tile

router = APIRouter(tags=["teaching"])


class Pointing(Asked):
    track_id: int


class Spot(Asked):
    pixel: tuple[int, int] = Field(description="A column and a row of the latest frame, for an object with no track.")


class Selection(BaseModel):
    id: str
    thumbnails: list[str] = Field(description="A JPEG of each view, as a data URL.")


class Chosen(Asked):
    """One object: give its `track_id` or a `selection`."""

    track_id: int | None = None
    selection: str | None = None
    latest_only: bool = Field(
        default=False, description="Of a track: only its view in the latest frame, and not up to five."
    )


class Lesson(Chosen):
    name: Name
    instance: bool | None = Field(None, description="True for one product, false for a kind, null to leave it.")


class Taught(BaseModel):
    name: str | None = Field(description="As the store spells it. Null for a rejection.")
    added: int = Field(description="How many scans were new.")
    remarks: list[Remark]


@router.post("/selections")
def select(served: Served, asked: Pointing | Spot) -> Selection:
    """Hold an object's views as they are now, to be taught or rejected after it has moved or left."""
    if isinstance(asked, Spot):
        pointed = Pointed(None, [served.robot.object_at(served.station.current().frame, asked.pixel)])
    else:
        pointed = Pointed(asked.track_id, served.station.tracker.views(asked.track_id))
    return Selection(id=served.selections.add(pointed), thumbnails=[as_data_url(tile(view)) for view in pointed.views])


@router.post("/teach")
def teach(served: Served, lesson: Lesson) -> Taught:
    """Add an object's views to a class, new or not. Those that were lately taught as another class leave that class."""
    name, pointed = class_name(lesson.name), _pointed(served, lesson)
    views = [*served.selections.mistaught(name, pointed.track_id), *pointed.views]
    with collect_remarks() as remarks:
        added = served.robot.enroll(name, views, instance=lesson.instance, move=True)
    served.selections.note_taught(name, pointed)
    return Taught(name=name, added=added, remarks=Remark.all_of(remarks))


@router.post("/learn")
def learn(served: Served, asked: Pointing) -> Taught:
    """Give a surely named object's new sides to its class, of those that it has shown since it came into view."""
    name = served.station.in_view(asked.track_id).prediction.label
    with collect_remarks() as remarks:
        added = served.station.tracker.learn(asked.track_id)
    return Taught(name=name, added=added, remarks=Remark.all_of(remarks))


@router.post("/teach/files")
def teach_from_files(
    served: Served,
    name: Annotated[Name, Form()],
    files: list[UploadFile],
    units: Annotated[Units, Form()] = "m",
    scene: Annotated[bool | None, Form(description="Whether each is a frame of the object alone on a table.")] = None,
    instance: Annotated[bool | None, Form()] = None,
) -> Taught:
    """Add a mesh or scans to a class, all or none. Send their textures, colour images and calibration with them."""
    frames, earlier = read_sent(files, served.robot.reading(units=units))
    with collect_remarks(earlier) as remarks:
        added = served.robot.enroll(name, frames, instance=instance, scene=scene)
    return Taught(name=class_name(name), added=added, remarks=Remark.all_of(remarks))


@router.post("/reject")
def reject(served: Served, chosen: Chosen) -> Taught:
    """Say that an object is none of the classes, so that its like is unknown. Its lately taught views go too."""
    pointed = _pointed(served, chosen)
    with collect_remarks() as remarks:
        added = served.robot.reject([*served.selections.mistaught(None, pointed.track_id), *pointed.views])
    return Taught(name=None, added=added, remarks=Remark.all_of(remarks))


def _pointed(served: Context, chosen: Chosen) -> Pointed:
    station = served.station
    if chosen.selection is not None and chosen.track_id is None:
        return served.selections.held(chosen.selection)
    if chosen.track_id is None or chosen.selection is not None:
        raise PointUQError("give either the object's track_id or a selection. /api/objects lists the tracks.")
    if chosen.latest_only:
        return Pointed(chosen.track_id, [station.in_view(chosen.track_id).observation])
    return Pointed(chosen.track_id, station.tracker.views(chosen.track_id))

"""The classes that were taught: listing, looking over and changing them."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from pointuq_edge.errors import PointUQError
from pointuq_edge.runtime.names import class_name
from pointuq_edge.web.api.context import Served
from pointuq_edge.web.api.records import Asked, Name
from pointuq_edge.web.images import as_jpeg, tile

router = APIRouter(tags=["classes"])


class Listed(BaseModel):
    name: str
    instance: bool = Field(description="One product, or else a kind.")
    scans: int


class Scan(BaseModel):
    id: str
    source: str


class Review(BaseModel):
    name: str
    odd_scans: list[str] = Field(description="The ids of those that are unlike their fellows.")
    confused_with: str | None = Field(description="A class that is hard to tell from it.")
    only_colour_differs: bool = Field(description="If so, making both instances tells them apart.")
    shows_several: bool = Field(description="Whether its scans show several objects, which made it a kind.")


class Renaming(Asked):
    name: Name
    to: Name


class Choice(Asked):
    name: Name
    instance: bool


class Removed(BaseModel):
    removed: int


@router.get("/classes")
def list_classes(served: Served) -> list[Listed]:
    """The taught classes, by name."""
    counts, instances = served.robot.scan_counts(), set(served.robot.instances())
    return [Listed(name=name, instance=name in instances, scans=count) for name, count in counts.items()]


@router.delete("/classes")
def forget_class(served: Served, name: Name) -> Removed:
    return Removed(removed=served.robot.forget(name))


@router.post("/classes/rename", status_code=204)
def rename_class(served: Served, asked: Renaming) -> None:
    served.robot.rename(asked.name, asked.to)


@router.post("/classes/instance", status_code=204)
def make_instance_or_kind(served: Served, asked: Choice) -> None:
    served.robot.enroll(asked.name, [], instance=asked.instance)


@router.get("/reviews")
def review_classes(served: Served, name: Name | None = None) -> list[Review]:
    """Odd scans, and classes that are easily confused: of one class, or of the first 200."""
    reviews = served.robot.review(None if name is None else [name])
    return [Review(name=name, **review._asdict()) for name, review in reviews.items()]


@router.get("/scans")
def list_scans(served: Served, name: Name | None = None) -> list[Scan]:
    """A class's scans, oldest first. Without a name, the rejected ones."""
    scans = served.robot.rejected() if name is None else served.robot.scans(name)
    return [Scan(id=scan, source=source) for scan, source in scans.items()]


@router.delete("/scans")
def forget_scan(served: Served, id: str, name: Name | None = None) -> Removed:
    """Remove one scan of a class. Without a name, take back one rejection."""
    return Removed(removed=served.robot.forget_rejected(id) if name is None else served.robot.forget(name, id))


@router.get("/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def thumbnail(served: Served, name: Name | None = None, id: str | None = None) -> Response:
    """A picture of a class's scan, or of its first. Without a name, of a rejected one."""
    for scan, seen in served.robot.observations(name):
        if id in (scan, None):
            return Response(as_jpeg(tile(seen)), media_type="image/jpeg")
    raise PointUQError(f"{class_name(name or 'rejected')!r} has no such scan. /api/scans lists them.")

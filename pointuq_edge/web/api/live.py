"""What the camera sees, and how it is looked at."""

import time
from pathlib import PurePath
from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from pointuq_edge.errors import PointUQError, ScanError
from pointuq_edge.inputs.formats.calibration import numbers_in
from pointuq_edge.web.api.context import Context, Served
from pointuq_edge.web.api.detections import Seen
from pointuq_edge.web.api.records import Asked
from pointuq_edge.web.api.uploads import Units, read_sent
from pointuq_edge.web.preferences import Preferences
from pointuq_edge.web.sources.contract import Kind
from pointuq_edge.web.sources.table import SimulatedTable
from pointuq_edge.web.view import Picture

router = APIRouter(tags=["camera"])


class SourceState(BaseModel):
    name: str
    kind: Kind
    state: Literal["starting", "playing", "paused", "stopped"]
    trouble: str | None = Field(description="Why the latest frame was not answered, if that is known.")


class Live(BaseModel):
    run: str = Field(description="It changes when the server restarts, and frames and tracks are numbered anew.")
    revision: str = Field(description="It changes whenever the store does, whoever changed it.")
    source: SourceState
    preferences: Preferences
    upload_megabytes: int
    picture: Picture | None = Field(description="Null if there is none yet, or if it is the one that was `seen`.")


class Latest(Seen):
    number: int = Field(description="It grows with each answer.")
    age: float = Field(description="Seconds since this answer was ready.")


class Turn(Asked):
    track_id: int


@router.get("/objects")
def latest_objects(served: Served) -> Latest:
    """The objects in the source's latest frame that lie in the working region. A stopped camera gives 503."""
    number, frame, found, ready = served.station.current()
    return Latest(**dict(Seen.of(frame, found)), number=number, age=time.monotonic() - ready)


@router.post("/detect")
def detect(
    served: Served,
    files: list[UploadFile],
    units: Annotated[Units, Form()] = "m",
    intrinsics: Annotated[str | None, Form(description="FX,FY,CX,CY of a depth image.")] = None,
    depth_scale: Annotated[float | None, Form(description="Metres per step of a depth image.")] = None,
    max_range: Annotated[float | None, Form(description="Points farther from the origin are ignored.")] = None,
    among: Annotated[Literal["all", "enrolled"], Form()] = "all",
) -> Seen:
    """The objects in one posted frame: a cloud, or a depth image with its colour image and its calibration."""
    camera = None if intrinsics is None else numbers_in(intrinsics).tolist()
    if intrinsics is not None and not camera:
        raise ScanError(f"the intrinsics are {intrinsics!r}. Give FX,FY,CX,CY, or send the calibration as a file.")
    reading = served.robot.reading(units=units, intrinsics=camera, depth_scale=depth_scale, max_range=max_range)
    frames, remarks = read_sent(files, reading)
    if len(frames) != 1:
        raise ScanError(f"these files hold {len(frames)} frames. Send one at a time.")
    found = served.robot.detect(frames[0], among)
    found.remarks[:0] = remarks
    return Seen.of(frames[0], found)


@router.get("/live")
async def live(served: Served, seen: int = 0) -> Live:
    """All that the page shows of the camera. `seen` is the number of the picture that the caller has already."""
    await served.pacer.turn()
    station, picture = served.station, served.view.picture()
    return Live(
        run=served.run,
        revision=station.revision,
        source=_source_state(served),
        preferences=station.preferences,
        upload_megabytes=served.upload_megabytes,
        picture=None if picture is None or picture.number == seen else picture,
    )


@router.get("/preferences")
def get_preferences(served: Served) -> Preferences:
    return served.station.preferences


@router.patch("/preferences")
def change_preferences(served: Served, wanted: Preferences) -> Preferences:
    """Change the fields that are given. They are kept for this source, across restarts."""
    served.station.prefer(wanted)
    return served.station.preferences


@router.post("/source/turn", status_code=204)
def turn_object(served: Served, asked: Turn) -> None:
    """On the simulated table, turn an object by an eighth, as a hand would."""
    if served.player is None or not isinstance(table := served.player.source, SimulatedTable):
        raise PointUQError("only the things on the simulated table can be turned from here.")
    table.turn(served.station.in_view(asked.track_id).centre)
    if served.player.is_paused:
        served.player.step()


@router.post("/source/{order}")
def order_source(served: Served, order: Literal["play", "pause", "step"]) -> SourceState:
    """Play or pause a recording or the simulated table, or go on by one frame."""
    if (player := served.player) is None:
        raise PointUQError("these frames come from a camera, which cannot be played or paused from here.")
    {"play": player.play, "pause": player.pause, "step": player.step}[order]()
    return _source_state(served)


def _source_state(served: Context) -> SourceState:
    station, player = served.station, served.player
    kind: Kind = "camera" if player is None else player.source.kind
    state: Literal["starting", "playing", "paused", "stopped"]
    if station.is_live:
        state = "paused" if player and player.is_paused else "playing"
    else:
        state = "stopped" if station.latest or station.trouble else "starting"
    name = PurePath(station.source).name if kind == "recording" else station.source
    return SourceState(name=name, kind=kind, state=state, trouble=station.trouble)

"""What the routes of one server share."""

import secrets
import threading
from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.web.pacing import Pacer
from pointuq_edge.web.player import Player
from pointuq_edge.web.station import Station
from pointuq_edge.web.view import View


class Pointed(NamedTuple):
    track_id: int | None
    views: list[Observation]


class Selections:
    """The views of objects that were pointed at lately. What is taught is what was seen then, whatever has moved."""

    def __init__(self) -> None:
        self._held: dict[str, Pointed] = {}
        self._taught: list[tuple[str, Pointed]] = []  # the latest lessons, each with its name
        self._adding = threading.Lock()

    def add(self, pointed: Pointed) -> str:
        key = secrets.token_hex(8)
        with self._adding:
            self._held = dict([*self._held.items(), (key, pointed)][-SERVING.selections :])
        return key

    def held(self, key: str) -> Pointed:
        if (pointed := self._held.get(key)) is None:
            raise PointUQError("that selection is no longer held. Point at the object again.")
        return pointed

    def note_taught(self, name: str, pointed: Pointed) -> None:
        with self._adding:
            self._taught = [*self._taught, (name, pointed)][-SERVING.selections :]

    def mistaught(self, name: str | None, track_id: int | None) -> list[Observation]:
        """The views of this track that were taught lately under another name. With None, under any."""
        lessons = (each for was, each in self._taught if was != name and each.track_id == track_id)
        return [] if track_id is None else [view for each in lessons for view in each.views]


class Context:
    def __init__(self, station: Station, player: Player | None, upload_megabytes: int) -> None:
        self.station, self.robot, self.player, self.upload_megabytes = station, station.robot, player, upload_megabytes
        self.view, self.pacer, self.selections = View(station), Pacer(), Selections()
        self.run = secrets.token_hex(4)  # tells a browser that frames and tracks are numbered anew


async def _of_app(request: Request) -> Context:
    return request.app.state.context


Served = Annotated[Context, Depends(_of_app)]

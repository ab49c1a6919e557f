"""What the routes of one server share."""

import secrets
import threading
from typing import Annotated

from fastapi import Depends, Request

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.web.pacing import Pacer
from pointuq_edge.web.player import Player
from pointuq_edge.web.station import Station
from pointuq_edge.web.view import View


class Selections:
    """The views of objects that were pointed at lately. What is taught is what was seen then, whatever has moved."""

    def __init__(self) -> None:
        self._held: dict[str, list[Observation]] = {}
        self._adding = threading.Lock()

    def add(self, views: list[Observation]) -> str:
        key = secrets.token_hex(8)
        with self._adding:
            self._held = dict([*self._held.items(), (key, views)][-SERVING.selections :])
        return key

    def views(self, key: str) -> list[Observation]:
        if (views := self._held.get(key)) is None:
            raise PointUQError("that selection is no longer held. Point at the object again.")
        return views


class Context:
    def __init__(self, station: Station, player: Player | None, upload_megabytes: int) -> None:
        self.station, self.robot, self.player, self.upload_megabytes = station, station.robot, player, upload_megabytes
        self.view, self.pacer, self.selections = View(station), Pacer(), Selections()
        self.run = secrets.token_hex(4)  # tells a browser that frames and tracks are numbered anew


async def _of_app(request: Request) -> Context:
    return request.app.state.context


Served = Annotated[Context, Depends(_of_app)]

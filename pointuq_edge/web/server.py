"""The API and the page's files behind the guard, served from a thread of their own."""

import socket
import threading
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError
from pointuq_edge.web.api import classes, live, models, store, teaching
from pointuq_edge.web.api.context import Context
from pointuq_edge.web.api.errors import HANDLERS, Refusal
from pointuq_edge.web.guard import LOCAL_HOSTS, Guard, kept_token
from pointuq_edge.web.player import Player
from pointuq_edge.web.station import Station

_CLOSING_SECONDS = 2  # that a browser gets to finish a request


def make_app(
    station: Station,
    player: Player | None = None,
    token: str | None = None,
    upload_megabytes: int = SERVING.upload_megabytes,
) -> FastAPI:
    """Without a `player`, somebody else brings the station its frames."""
    app = FastAPI(
        title="pointuq-edge",
        version=version("pointuq-edge"),
        summary="Teach the robot, and ask what it sees. Lengths are in metres.",
        docs_url=None,  # both of these pages load their scripts from the internet
        redoc_url=None,
        exception_handlers=HANDLERS,
        responses={"default": {"model": Refusal, "description": "It was refused, and nothing has changed."}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = Context(station, player, upload_megabytes)
    for part in (live, teaching, classes, models, store):
        app.include_router(part.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard, token=token, upload_megabytes=upload_megabytes)
    return app


class Server:
    """It listens from the moment it is made, and answers until `close`. Port 0 takes any that is free."""

    def __init__(
        self,
        station: Station,
        player: Player | None = None,
        host: str = LOCAL_HOSTS[0],
        port: int = SERVING.port,
        upload_megabytes: int = SERVING.upload_megabytes,
    ) -> None:
        self.station = station
        self.token = None if host in LOCAL_HOSTS else kept_token(station.robot.store_file)
        config = uvicorn.Config(
            make_app(station, player, self.token, upload_megabytes),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        self._host, self._socket, self._uvicorn = host, _listening(host, port), uvicorn.Server(config)
        self.port: int = self._socket.getsockname()[1]
        self._thread = threading.Thread(target=self._uvicorn.run, args=([self._socket],), name="pointuq-web")
        self._thread.start()

    @property
    def url(self) -> str:
        """What to open in a browser."""
        host = socket.gethostname() if self._host in ("", "0.0.0.0", "::") else self._host
        query = "" if self.token is None else f"?token={self.token}"
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/{query}"

    def close(self) -> None:
        self._uvicorn.should_exit = True
        self._thread.join()
        self._socket.close()


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise PointUQError(f"cannot listen on {host}, port {port} ({cause}). Choose another port or host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms on its headers
    return listener

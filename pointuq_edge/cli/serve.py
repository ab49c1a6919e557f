"""The command that serves the page."""

import signal
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import show
from pointuq_edge.cli.reading_options import of_frames
from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError, needs_extra
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.tracker import Tracker
from pointuq_edge.web.sources.contract import Source
from pointuq_edge.web.sources.realsense import RealSense
from pointuq_edge.web.sources.recording import Recording

_CAMERA_RATE, _PLAYING_RATE = 30, 8  # frames a second


@options.sharing(reading=of_frames, settings=options.to_teach_and_answer)
def serve(
    reading: Reading,
    settings: dict[str, Any],
    source: Annotated[
        str | None,
        typer.Argument(
            help="A folder of frames, a bag, realsense, realsense:SERIAL or realsense:FILE.",
            show_default="a simulated table",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = SERVING.port,
    host: Annotated[str, typer.Option(help="The address to listen on. Any other needs a token.")] = "127.0.0.1",
    rate: Annotated[
        float | None,
        typer.Option(
            min=0.5, help="The most frames a second.", show_default=f"{_PLAYING_RATE}, or a camera's {_CAMERA_RATE}"
        ),
    ] = None,
    max_upload: Annotated[int, typer.Option(min=1, help="The largest upload, in MB.")] = SERVING.upload_megabytes,
    poses: options.Poses = None,
    among: options.Among = None,
) -> None:
    """Teach and watch the robot from a browser, and answer other programs over HTTP."""
    with needs_extra("web", "serve"):
        from pointuq_edge.web.player import Player
        from pointuq_edge.web.server import Server
        from pointuq_edge.web.station import Station

    frames, stopped = _source(source, reading, poses), threading.Event()
    with Recognizer(**settings) as robot:
        station = Station(robot, Tracker(robot, options.competing(among)), frames.name)
        player = Player(frames, station, rate or (_CAMERA_RATE if frames.kind == "camera" else _PLAYING_RATE))
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: stopped.set())
        with closing(Server(station, player, host, port, max_upload)) as server, player:
            show(f"Open {server.url}")
            if server.token is not None:
                show("Whoever has that address, with its token, can see the camera and change what the robot knows.")
            show(f"Frames come from: {frames.name}")
            show(f"What you teach is kept in: {robot.store_file or 'memory, until you stop'}")
            show("Ctrl+C stops.")
            sys.stdout.flush()
            stopped.wait()


def _source(given: str | None, reading: Reading, poses: Path | None) -> Source:
    scheme, _, which = (given or "").partition(":")
    if given is not None and (scheme != "realsense" or Path(given).exists()):
        return Recording(Path(given), reading, poses)
    if poses is not None:
        raise PointUQError("--poses goes with a folder or a bag. Name one as the source.")
    if given is not None:
        return RealSense(which, reading)
    from pointuq_edge.web.sources.table import SimulatedTable

    return SimulatedTable(reading)

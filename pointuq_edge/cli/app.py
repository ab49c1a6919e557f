"""The list of commands, and the one place where an error becomes an exit code."""

import logging
import sys
from collections.abc import Callable

import typer

from pointuq_edge.cli import demo, info, recognition, workstation
from pointuq_edge.cli.output import NoteHandler, report_error
from pointuq_edge.errors import PointUQError

app = typer.Typer(
    help="Teach a robot a new object from a few 3D scans, with no training.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "On the robot": [recognition.enroll, recognition.classify, info.info, demo.demo],
    "The store": [recognition.classes, recognition.forget, recognition.rename],
    "On a workstation, with the train extra": [workstation.pretrain, workstation.train, workstation.export],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    log = logging.getLogger("pointuq_edge")
    log.setLevel(logging.INFO)
    log.handlers = [NoteHandler()]
    try:
        app(prog_name="pointuq-edge")
    except PointUQError as error:
        report_error(str(error))
        sys.exit(1)
    except OSError as error:
        report_error(f"{error}. Check the path, its permissions and the free space.")
        sys.exit(1)

"""The list of commands, and the one place where an error becomes an exit code."""

import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer

from pointuq_edge.cli.output import NoteHandler, report_error, spell_for_the_terminal
from pointuq_edge.errors import OutOfMemoryError, PointUQError
from pointuq_edge.remarks import times_logged

# By panel of the help: each command, and the module of cli/ that defines it.
_PANELS = {
    "On the robot": {
        "enroll": "enroll",
        "reject": "enroll",
        "classify": "recognition",
        "detect": "recognition",
        "model": "models",
        "pick": "models",
        "serve": "serve",
        "info": "info",
        "demo": "demo",
    },
    "The store": dict.fromkeys(
        ("classes", "forget", "rename", "merge", "history", "undo", "backup", "restore"), "store"
    ),
    "This machine": {"doctor": "device", "bench": "device", "build-engine": "device"},
    "On a workstation, with the train extra": {
        "pretrain": "workstation",
        "train": "workstation",
        "adapt": "adapt",
        "export": "workstation",
        "evaluate": "evaluate",
    },
}


def app(arguments: Sequence[str], **settings: Any) -> None:
    """Runs a command line, and imports only its command. The help, or a misspelt name, takes them all."""
    program = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    program.callback(help="Teach a robot a new object from a few 3D scans, with no training.")(lambda: None)
    commands = [(name, module, panel) for panel, modules in _PANELS.items() for name, module in modules.items()]
    for name, module, panel in [each for each in commands if each[0] in arguments[:1]] or commands:
        function = getattr(import_module(f"pointuq_edge.cli.{module}"), name.replace("-", "_"))
        program.command(name, rich_help_panel=panel)(function)
    program(arguments, prog_name="pointuq-edge", **settings)


def main() -> None:
    log = logging.getLogger("pointuq_edge")
    log.setLevel(logging.INFO)
    log.handlers = [NoteHandler()]
    times_logged.cache_clear()
    spell_for_the_terminal()
    try:
        app(sys.argv[1:])
    except PointUQError as error:
        report_error(str(error))
        sys.exit(1)
    except MemoryError:
        report_error(str(OutOfMemoryError()))
        sys.exit(1)
    except OSError as error:
        report_error(f"{error}. Check the path, its permissions and the free space.")
        sys.exit(1)

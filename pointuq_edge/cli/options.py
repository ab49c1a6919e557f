"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[Path | None, typer.Option(help="A bundle's folder.", show_default="the shipped model")]
Store = Annotated[
    Path | None, typer.Option(help="The store's file.", show_default="POINTUQ_STORE, else in your data folder")
]
Backend = Annotated[str, typer.Option(help="What runs the network: auto or cpu.")]
Units = Annotated[str, typer.Option(help="The files' units: m, cm, mm or in.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Scans = Annotated[list[Path], typer.Argument(help="Scan files, or folders of them.", show_default=False)]

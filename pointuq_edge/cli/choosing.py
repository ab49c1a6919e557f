"""Teaching in place: the one object of a cluttered frame that the user points at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.intake import read_paths, read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.teaching import report_taken

_PANEL = "One object of a cluttered frame"
ObjectNumber = Annotated[
    int | None, typer.Option("--object", min=1, help="The one that `detect` gives this number.", rich_help_panel=_PANEL)
]
Pixel = Annotated[
    str | None, typer.Option(help="The one at COLUMN,ROW, from the image's top left.", rich_help_panel=_PANEL)
]
MaskId = Annotated[int | None, typer.Option(min=1, help="The one with this number in --masks.", rich_help_panel=_PANEL)]


@dataclass(frozen=True)
class Choice:
    number: int | None
    pixel: tuple[int, int] | None  # column, row
    mask_id: int | None

    @staticmethod
    def of(number: int | None, pixel: str | None, mask_id: int | None, masks: Path | None) -> "Choice | None":
        if (given := sum(option is not None for option in (number, pixel, mask_id))) > 1:
            raise typer.BadParameter("Give only one of --object, --pixel and --mask-id.")
        if mask_id is not None and masks is None:
            raise typer.BadParameter("--mask-id needs --masks.")
        if pixel is None:
            return Choice(number, None, mask_id) if given else None
        if not (place := re.fullmatch(r"\s*([0-9]+)\s*,\s*([0-9]+)\s*", pixel)):
            raise typer.BadParameter(f"--pixel is {pixel!r}. Give two whole numbers: COLUMN,ROW.")
        return Choice(None, (int(place[1]), int(place[2])), None)

    def among(self, robot: Recognizer, paths: list[Path], reading: Reading) -> list[Observation]:
        """The chosen object of each frame, cut out as `detect` cuts it."""
        chosen: list[Observation] = []
        for scan in (scan for path in paths for scan in _frames(path, reading)):
            if self.number is not None and chosen:
                raise ScanError(
                    f"{scan.source}: --object takes one frame, as the numbers change from frame to frame. "
                    "Name it as `detect` does, or use --pixel or --mask-id."
                )
            if self.pixel is not None:
                chosen.append(robot.object_at(scan, self.pixel))
            else:
                objects = robot.pipeline.segment(read_scene(scan, Reading())).objects
                chosen.append(objects[self._place(scan, objects)])
            report_taken(chosen[-1])
        return chosen

    def _place(self, frame: Frame, objects: list[Observation]) -> int:
        if self.number is not None:
            wanted, places = f"object {self.number}", [self.number - 1] * (self.number <= len(objects))
        else:
            wanted = f"mask {self.mask_id} that covers enough points"
            places = _where([each.mask_id == self.mask_id for each in objects])
        if not places:
            raise ScanError(
                f"{frame.source}: it has no {wanted}. `detect --picture`, with the same options, "
                f"shows the {len(objects)} that it has."
            )
        return places[0]


def _frames(path: Path, reading: Reading) -> Iterator[Frame]:
    """`run.bag#12` is one message of a bag, as `detect` names it."""
    if path.exists() or not (message := re.fullmatch(r"(.+)#([0-9]+)", str(path))):
        yield from read_paths([path], reading)
        return
    scans = read_paths([Path(message[1])], replace(reading, every=max(int(message[2]), 1)))
    if (scan := next((scan for scan in scans if scan.source == str(path)), None)) is None:
        raise ScanError(f"{path}: the bag has no such message. Name one that `detect` lists.")
    yield scan


def _where(flags: list[bool]) -> list[int]:
    return [place for place, flag in enumerate(flags) if flag]

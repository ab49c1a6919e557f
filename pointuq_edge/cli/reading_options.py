"""The options that describe an input. They become one `Reading`."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli.options import sharing
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.options import Reading

_INPUT, _SCENE = "Reading", "Workspace"

Units = Annotated[str, typer.Option(help="The scans' units: m, cm, mm or in.", rich_help_panel=_INPUT)]
Topic = Annotated[str | None, typer.Option(help="The bag's topic, if it has several.", rich_help_panel=_INPUT)]
Every = Annotated[int, typer.Option(min=1, help="Take each n-th message of a bag.", rich_help_panel=_INPUT)]
Intrinsics = Annotated[
    str | None,
    typer.Option(
        help="A depth image's camera: FX,FY,CX,CY or a file.", show_default="found beside it", rich_help_panel=_INPUT
    ),
]
DepthScale = Annotated[
    float | None,
    typer.Option(
        help="Metres per step of a depth image.", show_default="the camera's, else 0.001", rich_help_panel=_INPUT
    ),
]
DepthKind = Annotated[
    str | None,
    typer.Option(
        help="What a depth pixel holds: z, or ray for its ray's length.", show_default="z", rich_help_panel=_INPUT
    ),
]
ClipPlanes = Annotated[
    str | None, typer.Option(help="NEAR,FAR in metres, if the depth is an OpenGL buffer.", rich_help_panel=_INPUT)
]
Rectified = Annotated[
    bool | None,
    typer.Option(
        help="Whether the depth is undistorted already.", show_default="if its name says so", rich_help_panel=_INPUT
    ),
]
Rgb = Annotated[
    str | None,
    typer.Option(
        help="The colour: an image, a folder with one for each frame, or a bag's topic.",
        show_default="found beside the depth",
        rich_help_panel=_INPUT,
    ),
]
NoRgb = Annotated[bool, typer.Option("--no-rgb", help="Leave colour out.", rich_help_panel=_INPUT)]
Masks = Annotated[
    Path | None,
    typer.Option(
        help="The objects' masks: an image, NPY or JSON file, or a folder with one for each frame.",
        rich_help_panel=_INPUT,
    ),
]
Range = Annotated[
    float | None,
    typer.Option("--range", help="Ignore points farther from the origin, in metres.", rich_help_panel=_SCENE),
]
Crop = Annotated[
    str | None, typer.Option(help="Keep only XMIN,XMAX,YMIN,YMAX,ZMIN,ZMAX, in metres.", rich_help_panel=_SCENE)
]
Up = Annotated[
    str | None,
    typer.Option(help="X,Y,Z of a direction against gravity.", show_default="found", rich_help_panel=_SCENE),
]


def of_files(
    units: Units = "m",
    topic: Topic = None,
    every: Every = 1,
    intrinsics: Intrinsics = None,
    depth_scale: DepthScale = None,
    depth_kind: DepthKind = None,
    clip_planes: ClipPlanes = None,
    rectified: Rectified = None,
    rgb: Rgb = None,
    no_rgb: NoRgb = False,
) -> Reading:
    if no_rgb and rgb is not None:
        raise typer.BadParameter("Give --rgb or --no-rgb, not both.")
    planes = _numbers(clip_planes, "--clip-planes", "two numbers: NEAR,FAR")
    return Reading(
        units, topic, every, intrinsics, depth_scale, depth_kind, planes, rectified, False if no_rgb else rgb
    )


@sharing(reading=of_files)
def of_frames(
    reading: Reading, masks: Masks = None, max_range: Range = None, crop: Crop = None, up: Up = None
) -> Reading:
    return replace(
        reading,
        masks=masks,
        max_range=max_range,
        crop=_numbers(crop, "the crop", "six numbers: XMIN,XMAX,YMIN,YMAX,ZMIN,ZMAX"),
        up=_numbers(up, "up", "three numbers: X,Y,Z"),
    )


def numbers_of(text: str, what: str, form: str, count: int | None = None) -> list[float]:
    """Parted by commas or spaces, and perhaps in brackets, as JSON has them."""
    with suppress(ValueError):
        numbers = [float(part) for part in re.split(r"\s*,\s*|\s+", re.sub(r"[][]", "", text).strip())]
        if count in (None, len(numbers)):
            return numbers
    raise PointUQError(f"{what} is {text!r}. Give {form}.")


def _numbers(text: str | None, what: str, form: str) -> list[float] | None:
    return None if text is None else numbers_of(text, what, form)

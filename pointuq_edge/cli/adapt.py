"""The command that improves name-only classes from unlabelled scans."""

from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import counted, show, show_json
from pointuq_edge.cli.reading_options import of_files
from pointuq_edge.errors import needs_extra
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.training.zero_shot.options import ADAPT_LOSSES, LOSSES, Method

Losses = Annotated[
    list[str] | None,
    typer.Option(
        "--loss", help=f"On unlabelled scans: {', '.join(LOSSES)}. Repeat it.", rich_help_panel=options.ZERO_SHOT
    ),
]


@options.sharing(reading=of_files)
def adapt(
    reading: Reading,
    paths: options.Scans,
    names: Annotated[list[str], typer.Option("--class", help="A class among the scans. Repeat it for each.")],
    descriptions: Annotated[
        list[str] | None, typer.Option("--description", help="Each class's shape, in the order of --class.")
    ] = None,
    only_these: Annotated[bool, typer.Option("--only-these", help="No scan is of a base class.")] = False,
    checkpoint: Annotated[
        Path, typer.Option(help="What `train` wrote.", show_default="the shipped one")
    ] = DEFAULT_CHECKPOINT,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("runs/adapted"),
    text: options.Text = None,
    projection: options.Projection = Method.projection,
    losses: Losses = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    image_model: Annotated[
        str | None, typer.Option(help="A SigLIP model, to look at the scans and say which name fits each.")
    ] = None,
) -> None:
    """Improve classes that rest on a name, from unlabelled scans of one object each. The default loss is balanced."""
    if descriptions and len(descriptions) != len(names):
        raise typer.BadParameter("Give one --description for each --class, or none.")
    with needs_extra("train", "adapt"):
        from pointuq_edge.training.zero_shot.adapt import adapt as run
    classes = dict(zip(names, descriptions or [""] * len(names), strict=True))
    method = Method(projection=projection, losses=tuple(losses or ADAPT_LOSSES))
    scans = run(checkpoint, classes, paths, out, method, reading, text, only_these, seed, image_model)
    if json:
        show_json({"checkpoint": str(out), "classes": names, "scans": scans})
    else:
        same_model = "" if image_model is None else f" --image-model {image_model}"
        show(f"Wrote {out}, from {counted(scans, 'scan')}. Next: pointuq-edge export {out}{same_model}")
        show("On the robot, use that bundle as --model, and enroll each class with --name-only if you have not yet.")

"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.errors import StoreError

ZERO_SHOT = "Zero-shot"
KEYWORDS = ("all", "enrolled")  # of --among


def existing(store: Path | None) -> Path | None:
    """A mistyped name would otherwise be an empty store."""
    if store is not None and str(store) != ":memory:" and not store.expanduser().exists():
        raise StoreError(f"{store}: there is no store here. Check the path, or `enroll` with it to make one.")
    return store


Model = Annotated[Path | None, typer.Option(help="A bundle's folder.", show_default="the shipped model")]
_STORE: dict[str, Any] = {"help": "The store's file.", "show_default": "POINTUQ_STORE, else in your data folder"}
Store = Annotated[Path | None, typer.Option(**_STORE)]
ExistingStore = Annotated[Path | None, typer.Option(callback=existing, **_STORE)]
Backend = Annotated[str, typer.Option(help="What runs the network: auto, cpu, cuda or tensorrt.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides all that is random.")]
Scans = Annotated[list[Path], typer.Argument(help="Scan files, bags, or folders of them.", show_default=False)]

Among = Annotated[
    list[str] | None,
    typer.Option(help="all, enrolled, or a class name. Repeat it for several names.", show_default="all"),
]
Threshold = Annotated[
    float | None, typer.Option(help="The novelty above which a scan is unknown.", show_default="the model's")
]
Size = Annotated[
    bool | None, typer.Option("--size/--no-size", help="Whether metric size counts.", show_default="the model's")
]
Gate = Annotated[str, typer.Option(help="calibrated, or paper for Point-UQ's formula.")]
Consult = Annotated[str, typer.Option(help="When to ask the bundle's image model: in_doubt, always or never.")]
Segmenter = Annotated[
    str, typer.Option(help="When to ask the bundle's SAM 2 about a frame: in_doubt, always or never.")
]
Budget = Annotated[
    float | None,
    typer.Option(
        help="The largest share of scans, and of frames, to ask them about, from 0 to 1.", show_default="no limit"
    ),
]

Fit = Annotated[
    bool,
    typer.Option("--fit/--no-fit", help="Whether the models of instances are fitted, to check names and give poses."),
]

Track = Annotated[
    bool, typer.Option("--track", help="Take the frames as one camera's, in order: keep ids, and fuse the views.")
]
Poses = Annotated[
    Path | None, typer.Option(help="The camera's poses: JSON, NPY, or TUM's or KITTI's text. It implies --track.")
]

Text = Annotated[
    str | None,
    typer.Option(
        help="A text encoder, or an npz of word vectors.", show_default="the model's", rich_help_panel=ZERO_SHOT
    ),
]
Projection = Annotated[str, typer.Option(help="linear, or mlp as in the paper.", rich_help_panel=ZERO_SHOT)]


def sharing(**groups: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Each named parameter of a command gives way to the options of its function, and receives what that returns."""

    def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
        options = {name: inspect.signature(build).parameters for name, build in groups.items()}

        @wraps(command)
        def run(**given: Any) -> Any:
            built = {name: groups[name](**{key: given.pop(key) for key in options[name]}) for name in groups}
            return command(**given, **built)

        own = inspect.signature(command).parameters
        shown = [each for name in own for each in options.get(name, {name: own[name]}).values()]
        run.__dict__["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in shown])
        run.__annotations__ = {each.name: each.annotation for each in shown}
        return run

    return with_groups


def to_teach(model: Model = None, store: Store = None, backend: Backend = "auto") -> dict[str, Any]:
    """The arguments of a `Recognizer` that names nothing."""
    return {"model": model, "store": store, "backend": backend}


@sharing(robot=to_teach)
def to_teach_and_answer(
    robot: dict[str, Any],
    threshold: Threshold = None,
    size: Size = None,
    gate: Gate = "calibrated",
    consult: Consult = "in_doubt",
    segmenter: Segmenter = "in_doubt",
    budget: Budget = None,
    fit: Fit = True,
) -> dict[str, Any]:
    return robot | {
        "threshold": threshold,
        "use_size": size,
        "gate": gate,
        "consult": consult,
        "segmenter": segmenter,
        "budget": budget,
        "fit": fit,
    }


@sharing(robot=to_teach_and_answer)
def to_answer(robot: dict[str, Any]) -> dict[str, Any]:
    existing(robot["store"])
    return robot


def competing(among: list[str] | None) -> str | list[str]:
    """`class:all` is the class that is called "all"."""
    if not among or (len(among) == 1 and among[0] in KEYWORDS):
        return among[0] if among else "all"
    return [name.removeprefix("class:") if name.removeprefix("class:") in KEYWORDS else name for name in among]

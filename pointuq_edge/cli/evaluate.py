"""The command that measures accuracy."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import show, show_json, show_table
from pointuq_edge.errors import PointUQError, needs_extra
from pointuq_edge.runtime.model_folder import DEFAULT_BUNDLE


def evaluate(
    data: Annotated[Path, typer.Argument(help="A folder of classes, or a data set.", show_default=False)],
    protocol: Annotated[
        str | None, typer.Option(help="A class-incremental protocol: modelnet40, for one.", show_default="episodes")
    ] = None,
    new_data: Annotated[Path | None, typer.Option(help="The second data set of a cross-dataset protocol.")] = None,
    shots: Annotated[int, typer.Option(min=1, help="Scans enrolled per class.")] = 5,
    episodes: Annotated[int, typer.Option(min=1, help="Without a protocol: how often to draw them.")] = 20,
    seed: Annotated[int | None, typer.Option(min=0, help="Draws the shots.", show_default="a protocol's own")] = None,
    among: Annotated[str, typer.Option(help="Without a protocol: all lets the base classes compete.")] = "enrolled",
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    threshold: options.Threshold = None,
    size: options.Size = None,
    gate: options.Gate = "calibrated",
    units: options.Units = "m",
    model: Annotated[
        Path | None, typer.Option(help="A bundle or a checkpoint.", show_default="the shipped one")
    ] = None,
    backend: options.Backend = "auto",
    json: options.Json = False,
) -> None:
    """Measure how well classes are told apart from a few scans each. Your store is not touched."""
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise PointUQError(f"{report}: the report is HTML. Give a name that ends in .html.")
    with needs_extra("train", "evaluate"):
        from pointuq_edge.evaluation.evaluate import Options, open_model
        from pointuq_edge.evaluation.evaluate import evaluate as run
        from pointuq_edge.evaluation.report import write_report
    settings = Options(protocol, new_data, shots, episodes, seed, among, threshold, size, gate, units)
    with open_model(model or DEFAULT_BUNDLE, backend) as embedder:
        evaluation = run(data, embedder, settings)
    if json:
        show_json(evaluation.figures)
    else:
        (_show_episodes if protocol is None else _show_stages)(evaluation.figures)
        if pairs := evaluation.figures["confusions"]:
            show("")
            show_table([("CLASS", "TAKEN FOR", "% OF ITS SCANS"), *(tuple(pair.values()) for pair in pairs)])
    if report is not None:
        write_report(evaluation, report)


def _show_stages(figures: dict[str, Any]) -> None:
    rows = [["" if value is None else value for value in stage.values()] for stage in figures["stages"]]
    show_table([[name.upper() for name in figures["stages"][0]], *rows])
    show("{title}: Δ {delta}, ECE {ece}".format(**figures))


def _show_episodes(figures: dict[str, Any]) -> None:
    show("{accuracy}% right (± {accuracy_spread} over {episodes} episodes of {shots} scans a class)".format(**figures))
    unknown = "AUROC {auroc}. The threshold catches {unknown_caught}% of unknown scans, and rejects {known_rejected}%"
    show(f"Unknowns: {unknown.format(**figures['unknown'])} of known ones.")
    show("")
    show_table([("CLASS", "% RIGHT"), *figures["per_class"].items()])

"""Commands that need PyTorch. It is imported only when one of them runs."""

from pathlib import Path
from typing import Annotated

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import show, show_json, show_table
from pointuq_edge.cli.reading_options import Units
from pointuq_edge.errors import needs_extra
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.training.options import BACKBONES, FUSIONS, PretrainOptions, TrainOptions

Out = Annotated[Path, typer.Option(help="The folder to write.")]
Steps = Annotated[int, typer.Option(min=1, help="Optimiser steps.")]
BatchSize = Annotated[int, typer.Option(min=4, help="Scans per step and process.")]
LearningRate = Annotated[float, typer.Option(min=0, help="The peak of the schedule.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]


def pretrain(
    out: Out = Path("runs/encoder"),
    shapes: Annotated[int, typer.Option(min=2, help="Random shapes to make.")] = PretrainOptions.shapes,
    views: Annotated[int, typer.Option(min=2, help="Simulated scans of each.")] = PretrainOptions.views,
    steps: Steps = PretrainOptions.steps,
    batch_size: BatchSize = PretrainOptions.batch_size,
    learning_rate: LearningRate = PretrainOptions.learning_rate,
    seed: options.Seed = PretrainOptions.seed,
    device: Device = "cpu",
    json: options.Json = False,
) -> None:
    """Train the encoder on simulated scans of random shapes. Repeat the command to resume it."""
    with needs_extra("train", "pretrain"):
        from pointuq_edge.training.pretrain import pretrain as run
    if run(out, PretrainOptions(shapes, views, steps, batch_size, learning_rate, seed), device) is None:
        return
    if json:
        show_json({"checkpoint": str(out)})
    else:
        show(f"Wrote {out}. Next: pointuq-edge train --encoder {out}")


def train(
    data: Annotated[
        Path | None, typer.Argument(help="A folder of classes, or a data set.", show_default="everyday shapes")
    ] = None,
    encoder: Annotated[
        Path, typer.Option(help="The checkpoint whose encoder to start from.", show_default="the shipped one")
    ] = DEFAULT_CHECKPOINT,
    backbone: Annotated[
        str | None, typer.Option(help=f"Train a new encoder from nothing instead: {', '.join(BACKBONES)}.")
    ] = None,
    points: Annotated[
        int, typer.Option(min=64, max=4096, help="With --backbone: the points that it reads.")
    ] = TrainOptions.points,
    point_augment: Annotated[bool, typer.Option("--point-augment", help="Learn to deform the scans too.")] = False,
    out: Out = Path("runs/checkpoint"),
    protocol: Annotated[str | None, typer.Option(help="Use only this protocol's base classes.")] = None,
    fusion: Annotated[str, typer.Option(help=f"AAE, or a rival of it: {', '.join(FUSIONS)}.")] = TrainOptions.fusion,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="Train the encoder too.")] = False,
    keep_frame: Annotated[bool, typer.Option("--keep-frame", help="The scans are upright; do not turn them.")] = False,
    size: Annotated[bool, typer.Option(help="Whether the model uses metric size by default.")] = True,
    text: Annotated[
        str, typer.Option(help="A Hugging Face text encoder, an npz of word vectors, or none.")
    ] = TrainOptions.text,
    beta: Annotated[float, typer.Option(min=0, help="The weight of cross-entropy.")] = TrainOptions.beta,
    enrolled_bonus: Annotated[
        float, typer.Option(help="How far an enrolled class may trail a base class, and still win.")
    ] = TrainOptions.enrolled_bonus,
    name_bonus: Annotated[
        float, typer.Option(help="The same for a class that rests on its name.")
    ] = TrainOptions.name_bonus,
    shapes: Annotated[int, typer.Option(min=2, help="Without DATA: shapes per class.")] = TrainOptions.shapes,
    steps: Steps = TrainOptions.steps,
    batch_size: BatchSize = TrainOptions.batch_size,
    learning_rate: LearningRate = TrainOptions.learning_rate,
    seed: options.Seed = TrainOptions.seed,
    units: Units = "m",
    device: Device = "cpu",
    json: options.Json = False,
    image_model: Annotated[
        str | None, typer.Option(help="Keep what this image model makes of the base classes, for `export`.")
    ] = None,
) -> None:
    """Train AAE, the classifier and the text projection on base classes. Repeat the command to resume it."""
    with needs_extra("train", "train"):
        from pointuq_edge.training.train import train as run
    settings = TrainOptions(
        *(steps, batch_size, learning_rate, beta, fine_tune, keep_frame, size, units, text, shapes, seed),
        *(protocol, fusion, enrolled_bonus, backbone, points, point_augment, name_bonus, image_model),
    )
    if (checkpoint := run(data, encoder, out, settings, device)) is None:
        return
    accuracy = checkpoint.recipe["train"]["held_out_accuracy"]
    if json:
        show_json({"checkpoint": str(out), "held_out_accuracy": accuracy})
    else:
        show(f"Wrote {out}, with {accuracy:.1%} right on held-out scans. Next: pointuq-edge export {out}")


def export(
    checkpoint: Annotated[
        Path, typer.Argument(help="What `train` wrote.", show_default="the shipped one")
    ] = DEFAULT_CHECKPOINT,
    target: Annotated[
        str, typer.Option(help="any, cpu, cpu-int8, cuda, jetson-orin, jetson-orin-int8, jetson-thor, or a TOML file.")
    ] = "any",
    out: Out = Path("runs/bundle"),
    data: Annotated[
        Path | None, typer.Option(help="A data set to calibrate and check on.", show_default="simulated scans")
    ] = None,
    units: Units = "m",
    json: options.Json = False,
    image_model: Annotated[
        str | None, typer.Option(help="A DINOv2 or SigLIP model, by Hugging Face name or folder, to consult in doubt.")
    ] = None,
    image_size: Annotated[
        int | None, typer.Option(help="The side of its pictures, in pixels.", show_default="its family's")
    ] = None,
    segmenter: Annotated[
        str | None, typer.Option(help="A SAM 2 model, by Hugging Face name or folder, to cut out objects in doubt.")
    ] = None,
) -> None:
    """Turn a checkpoint into a bundle for the robot, verified against PyTorch."""
    with needs_extra("train", "export"):
        from pointuq_edge.export.exporter import export_bundle
    result = export_bundle(checkpoint, out, target, data, units, image_model, image_size, segmenter)
    image, sam, cpu = result.image, result.segmenter, result.for_cpu
    if json:
        parts = {
            name: part and part._asdict() for name, part in (("image", image), ("segmenter", sam), ("for_cpu", cpu))
        }
        show_json({"bundle": str(out), **result._asdict(), **parts})
        return
    show(f"Wrote {out} for {result.target}. Use it with --model {out}")
    rows = [
        ("graph", f"{result.graph_bytes / 1e6:.1f} MB, {result.precision}"),
        ("feature error", f"{result.feature_error:.2g} RMS, from float32"),
        ("label agreement", f"{result.label_agreement:.1%}"),
    ]
    if cpu is not None:
        rows.append(("encoder for a CPU", f"{cpu.graph_bytes / 1e6:.1f} MB, {cpu.precision}"))
        rows.append(("its error and agreement", f"{cpu.feature_error:.2g} RMS, {cpu.label_agreement:.1%}"))
    if image is not None:
        text = ", with its text tower" if image.reads_text else ""
        rows.append(("image model", f"{image.model} at {image.side} pixels{text}, {image.graph_bytes / 1e6:.1f} MB"))
        rows.append(("its feature error", f"{image.feature_error:.2g} RMS, from float32"))
    if sam is not None:
        rows.append(("segmenter", f"{sam.model}, {sam.graph_bytes / 1e6:.1f} MB, {sam.precision}"))
        rows.append(("its error", f"{sam.error:.2g} of an output's length, from float32"))
    show_table(rows)

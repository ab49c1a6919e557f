"""Commands about the machine itself."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import show, show_json, show_table
from pointuq_edge.cli.reading_options import Units
from pointuq_edge.cli.writing import BENCH_REPORT
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.backends import open_backend
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.store.database import default_store


def doctor(model: options.Model = None, store: options.Store = None, json: options.Json = False) -> None:
    """Report what is installed and usable, and how to mend what is not."""
    from pointuq_edge.device.doctor import examine

    findings = examine(model or DEFAULT_BUNDLE, store or default_store())
    if json:
        show_json({finding.check: {"status": finding.status, "detail": finding.detail} for finding in findings})
    else:
        show_table(findings)
    raise typer.Exit(int(any(finding.status == "broken" for finding in findings)))


def build_engine(
    bundle: Annotated[Path, typer.Argument(help="A bundle's folder.", show_default="the shipped one")] = DEFAULT_BUNDLE,
    json: options.Json = False,
) -> None:
    """Build the TensorRT engine for this GPU ahead of time. The auto backend uses it from then on."""
    from pointuq_edge.runtime.model.backends.cuda_runtime import describe_gpu
    from pointuq_edge.runtime.model.backends.engine_cache import cached_engine, engine_path

    loaded = Bundle.load(bundle)
    for model in loaded.models:
        cached_engine(model, may_build=True, must_keep=True)
    paths, has_run = {model.role: str(engine_path(model.graph)) for model in loaded.models}, False
    try:
        describe_gpu()
    except PointUQError as error:
        warn("engine_untried", f"the engine is built but has not run: {error}")
    else:
        for model in loaded.models:
            open_backend(model, "tensorrt", threads=1).close()
        has_run = True
    if json:
        engines = {f"{role}_engine".removeprefix("encoder_"): path for role, path in paths.items()}
        show_json(engines | {"self_checked": has_run})
        return
    for role, path in paths.items():
        show(f"The {role} engine is in {path}" + (", and passes the bundle's self-check." if has_run else "."))


def bench(
    paths: Annotated[list[Path] | None, typer.Argument(help="Scans to time.", show_default="simulated ones")] = None,
    seconds: Annotated[float, typer.Option(min=0.01, help="How long each timed part runs.")] = 3.0,
    rate: Annotated[float, typer.Option(min=0.1, help="The sensor's rate for the paced run, in hertz.")] = 30.0,
    threads: Annotated[int, typer.Option(min=1, help="CPU threads.")] = 1,
    units: Units = "m",
    model: options.Model = None,
    backend: Annotated[str, typer.Option(help="cpu, cuda or tensorrt. auto compares all at hand.")] = "auto",
    json: options.Json = False,
    report: Annotated[Path | None, typer.Option(help="Also write the table here, in Markdown.")] = None,
) -> None:
    """Measure latency, throughput, memory and, on a Jetson, energy. Your store is not touched."""
    from pointuq_edge.device.bench import Plan
    from pointuq_edge.device.bench import bench as run

    BENCH_REPORT.check(report)
    measured = run(Plan(model or DEFAULT_BUNDLE, scan_files(paths or []), units, threads, seconds, rate), backend)
    setting = [
        ", ".join(f"{name} {value}" for name, value in measured["machine"].items()),
        "{target} bundle in {precision}, threads {threads}, {scans} scans of {median_points} points".format(**measured),
    ]
    columns = {name: dict(_bench_rows(each)) for name, each in measured["backends"].items() if "error" not in each}
    labels = next(iter(columns.values()))
    table = [("", *columns), *((label, *(each.get(label, "") for each in columns.values())) for label in labels)]
    if json:
        show_json(measured)
    else:
        for line in (*setting, ""):
            show(line)
        show_table(table)
        for name in measured["backends"].keys() - columns.keys():
            warn("backend_skipped", f"{name} was not measured: {measured['backends'][name]['error']}")
    if report is not None:
        _write_markdown(setting, table, report)


def _write_markdown(setting: list[str], table: list[tuple[str, ...]], path: Path) -> None:
    rows = (f"| {' | '.join(row)} |" for row in (table[0], ["---"] * len(table[0]), *table[1:]))
    lines = [f"# {BENCH_REPORT.signature}", "", *(f"- {line}" for line in setting), "", *rows, ""]
    BENCH_REPORT.write(path, "\n".join(lines).encode())


def _bench_rows(results: dict[str, Any]) -> Iterator[tuple[str, str]]:
    spread, paced = "{p50:.2f} / {p95:.2f} / {p99:.2f}", results["paced"]
    for step, latency in results["latency_ms"].items():
        yield f"{step.replace('_', ' ')}, ms (p50 / p95 / p99)", spread.format(**latency)
    for picture, latency in results.get("image_model_ms", {}).items():
        yield f"consulting on a {picture}, ms (p50 / p95 / p99)", spread.format(**latency)
    for step, latency in results.get("segmenter_ms", {}).items():
        yield f"SAM: {step.replace('_', ' ')}, ms (p50 / p95 / p99)", spread.format(**latency)
    yield f"at {paced['hertz']:g} Hz, ms (p50 / p95 / p99)", spread.format(**paced)
    yield f"at {paced['hertz']:g} Hz, frames late", "{late} of {frames}".format(**paced) + _energy(paced)
    for size, run in results["throughput"].items():
        yield f"batches of {size}, scans/s", f"{run['scans_per_second']:.0f}{_energy(run)}"
    frames = results["frames"]
    for stage, latency in frames["latency_ms"].items():
        yield f"whole frame: {stage}, ms (p50 / p95 / p99)", spread.format(**latency)
    yield "whole frame: objects with a pose", "{posed:.1f} of {objects}".format(**frames)
    yield f"tracking {frames['objects']} objects, frames/s", f"{frames['frames_per_second']:.1f}{_energy(frames)}"
    yield "cold start, ms", f"{results['cold_start_ms']:.0f}"
    yield "enrolling five scans, ms", f"{results['enroll_five_ms']:.0f}"
    if results["peak_memory_mb"] is not None:
        yield "peak memory, MB", f"{results['peak_memory_mb']:.0f}"


def _energy(run: dict[str, Any]) -> str:
    formats = {
        "watts": ", {:.1f} W",
        "millijoules_per_scan": ", {:.1f} mJ/scan",
        "millijoules_per_frame": ", {:.0f} mJ/frame",
        "celsius": ", {:.0f} °C",
    }
    return "".join(text.format(run[name]) for name, text in formats.items() if run.get(name) is not None)

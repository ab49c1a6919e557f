"""The command that shows the whole path with no camera."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.answers import show_detections, show_predictions
from pointuq_edge.cli.output import show
from pointuq_edge.cli.writing import PICTURE
from pointuq_edge.runtime.recognizer import Recognizer

_SHOTS = 5


def demo(
    picture: Annotated[Path | None, typer.Option(help="Detect on a simulated table, and draw it as a PNG.")] = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
) -> None:
    """Enroll and classify simulated scans. Your store is not touched."""
    PICTURE.check(picture)
    show("All scans here are simulated, and the store is in memory.")
    with Recognizer(model, ":memory:", backend) as robot:
        if picture is None:
            _classify_scans(robot)
        else:
            _detect_on_a_table(robot, picture)


def _detect_on_a_table(robot: Recognizer, file: Path) -> None:
    from PIL import Image

    from pointuq_edge.picture import draw
    from pointuq_edge.simulation.demo_scene import TAUGHT, laid_table, shown_alone

    rng = np.random.default_rng(0)
    scans = {name: [robot.detect(frame)[0] for frame in shown_alone(name, rng, _SHOTS)] for name in TAUGHT}
    robot.enroll_many(scans, instance=True)
    show(f"Enrolled {', '.join(TAUGHT)} from {_SHOTS} frames each. The other names are base classes.")
    found = robot.detect(frame := laid_table(rng))
    show_detections("a simulated table", found)
    PICTURE.write_picture(file, Image.fromarray(draw(frame, found)).quantize(method=Image.Quantize.FASTOCTREE))


def _classify_scans(robot: Recognizer) -> None:
    from pointuq_edge.simulation import demo_objects
    from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
    from pointuq_edge.simulation.scanner import Scanner

    rng = np.random.default_rng(0)
    taught = {"teapot": demo_objects.teapot(), "dumbbell": demo_objects.dumbbell(), "drill": demo_objects.drill()}
    untaught = {"bowl, a base class": EVERYDAY_SHAPES["bowl"](rng), "stool, never taught": demo_objects.stool()}
    scanners = {name: Scanner(shape) for name, shape in (taught | untaught).items()}

    for name in taught:
        robot.enroll(name, [scanners[name].scan(rng, "structured_light") for _ in range(_SHOTS)])
    show(f"Enrolled {', '.join(taught)} from {_SHOTS} scans each. New scans, from other viewpoints:")
    show("")
    show_predictions(
        (f"simulated {name}", robot.classify(scanner.scan(rng, "structured_light")))
        for name, scanner in scanners.items()
    )
    show("")
    show(f"A scan is unknown when its novelty is above {robot.threshold:.2f}.")

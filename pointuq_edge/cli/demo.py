"""The command that shows the whole path with no camera."""

import numpy as np

from pointuq_edge.cli import options
from pointuq_edge.cli.output import show, show_predictions
from pointuq_edge.runtime.recognizer import Recognizer

_SHOTS = 5


def demo(model: options.Model = None, backend: options.Backend = "auto") -> None:
    """Enroll and classify simulated scans. Your store is not touched."""
    from pointuq_edge.simulation import demo_objects
    from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
    from pointuq_edge.simulation.scanner import Scanner

    rng = np.random.default_rng(0)
    taught = {"teapot": demo_objects.teapot(), "dumbbell": demo_objects.dumbbell(), "drill": demo_objects.drill()}
    untaught = {"bowl, a base class": EVERYDAY_SHAPES["bowl"](rng), "stool, never taught": demo_objects.stool()}
    scanners = {name: Scanner(shape) for name, shape in (taught | untaught).items()}

    show("All scans here are simulated, and the store is in memory.")
    with Recognizer(model, ":memory:", backend) as robot:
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

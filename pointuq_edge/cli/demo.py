"""The command that shows the whole path with no camera."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.answers import show_detections, show_predictions
from pointuq_edge.cli.output import show, show_table
from pointuq_edge.cli.writing import PICTURE
from pointuq_edge.geometry.rigid import angle_between, moved, shift_between, shift_by, turns_about
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.runtime.picking.suction import tool_pose
from pointuq_edge.runtime.recognizer import Recognizer

_SHOTS = 5


def demo(
    picture: Annotated[Path | None, typer.Option(help="Detect on a simulated table, and draw it as a PNG.")] = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
) -> None:
    """Enroll, name and locate simulated objects. Your store is not touched."""
    PICTURE.check(picture)
    show("All scans here are simulated, and the store is in memory.")
    with Recognizer(model, ":memory:", backend) as robot:
        if picture is None:
            _classify_scans(robot)
            _locate_a_mesh(robot)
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
    # A pick is taught by showing: where the tool was in one scan, and the model's pose in that scan.
    if (shown := robot.locate(first := scans["teapot"][0])).pose is not None:
        up = first.rotation[:, 2]
        knob = tool_pose(first.points[(first.points @ up).argmax()], -up, first.rotation.T)
        robot.add_pick("teapot", np.linalg.inv(shown.pose) @ knob, name="knob")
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


def _locate_a_mesh(robot: Recognizer) -> None:
    from pointuq_edge.simulation.demo_objects import drill
    from pointuq_edge.simulation.tabletop import looking_at, photograph

    corners, up = drill().reshape(-1, 3), np.eye(3)[2]
    robot.forget("drill")
    robot.enroll("drill", [Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3))])
    robot.add_pick("drill", tool_pose(corners[:, 2].max() * up, -up, np.eye(3)), name="top")
    truth = shift_by(np.array([0.1, 0.05, -corners[:, 2].min()])) @ turns_about(up, 0 * up, np.radians([40]))[0]
    camera = looking_at((0, -0.7, 0.6))
    frame = photograph([moved(drill(), truth)], np.random.default_rng(0), pose=camera)
    show("")
    show("Enrolled the drill again from its mesh, with a pick on top, and stood it on a table.")
    for found in (each.in_fixed_frame() for each in robot.detect(frame.cloud(), pose=camera)):
        if found.pose is not None:
            shift, angle = 1000 * shift_between(found.pose, truth, 0 * up), angle_between(found.pose, truth)
            show(f"Its pose is {shift:.1f} mm and {angle:.1f} degrees from the true one. In the table's frame:")
            show("")
            rows = [(p.name, f"{p.score:.2f}", " ".join(f"{x:6.3f}" for x in p.pose[:3, 3])) for p in found.picks]
            show_table([("PICK", "SCORE", "AT (m)"), *rows])

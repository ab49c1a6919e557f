"""Twenty copies of one mesh in a tote, with and without recognition's say in the cut: python -m benchmarks.totes

With --tuning, it scores other meshes and seeds, and records nothing.
"""

import logging
import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.common import record
from benchmarks.posed_scenes import at_rest, own_paint
from benchmarks.poses import YCBV, taught
from pointuq_edge import Detection
from pointuq_edge.evaluation.bop import BopFrame, BopObject, TruePose, read_objects
from pointuq_edge.evaluation.metrics import percent
from pointuq_edge.geometry.rigid import moved, shift_by
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.recutting.hypothesis import Cut
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.segment.contract import Scene
from pointuq_edge.simulation.paint import Light, plain, random_colour
from pointuq_edge.simulation.rooms import tote
from pointuq_edge.simulation.tabletop import Camera, photograph, rasterise

COPIES, TOTES = 20, 3  # totes for each mesh
MOSTLY = 0.7  # of the pixels that a copy would fill if it were alone
TUNING, SCORED = (3, 6, 10, 14, 19), (4, 5, 7, 8, 9, 13, 18, 21)  # the numbers of the meshes


def heap(thing: BopObject, rng: np.random.Generator) -> BopFrame:
    """In the first tote of a random size that holds them all, through a random camera and light."""
    mesh = thing.mesh
    sides = [moved(mesh.points, at_rest(mesh.points, rng))[mesh.faces] for _ in range(6)]
    while len((room := tote(rng, COPIES, lambda rng: sides[rng.integers(len(sides))])).shapes) < COPIES:
        pass
    poses = [_pose_between(mesh.points[mesh.faces[:, 0]], shape[:, 0]) for shape in room.shapes]
    look = rng.integers(1 << 30)  # the camera sees every copy's colours in the same wrong way
    paints = [
        own_paint(moved(mesh.points, pose), shape, mesh.rgb, np.random.default_rng(look))
        for pose, shape in zip(poses, room.shapes, strict=True)
    ]
    kind, focal = rng.choice(["kinect", "stereo", "filtered_stereo", "time_of_flight"]), rng.choice([525, 615])
    camera = Camera(kind, (focal, focal, 319.5, 239.5), warp=rng.uniform(0, 0.003))
    scene = {"fixtures": room.fixtures, "paints": [*paints, plain(random_colour(rng))], "pose": room.pose}
    frame = photograph(room.shapes, rng, False, **scene, camera=camera, light=Light.random(rng))

    truths, to_camera = [], np.linalg.inv(room.pose)
    for number, (pose, shape) in enumerate(zip(poses, room.shapes, strict=True), 1):
        alone = rasterise(moved(shape, to_camera).astype(np.float32), camera.intrinsics, *camera.shape)[1] >= 0
        mask = frame.objects.reshape(camera.shape) == number
        truths.append(TruePose(thing.number, to_camera @ pose, mask, mask.sum() / max(alone.sum(), 1)))
    return BopFrame(0, 0, frame.cloud(), truths)


def _pose_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    pose = shift_by(after.mean(axis=0))
    pose[:3, :3] = Rotation.align_vectors(after - after.mean(axis=0), before - before.mean(axis=0))[0].as_matrix()
    return pose @ shift_by(-before.mean(axis=0))


def tally(thing: BopObject, frame: BopFrame, found: Sequence[Detection]) -> Counter[str]:
    """Each pose is judged against the copy that most of its detection's points lie on."""
    owners = np.argmax([np.zeros(len(frame.cloud.points)), *(each.mask.ravel() for each in frame.truths)], axis=0)
    counts, posed = Counter[str](), set()
    for each in found:
        if each.pose is None or each.prediction.label != thing.name:
            continue
        number = np.bincount(owners[each.indices]).argmax()
        if number and thing.is_right(each.pose, frame.truths[number - 1].pose):
            counts["duplicates"] += number in posed
            posed.add(number)
        else:
            counts.update(wrong=1, wrong_unmarked=int(not each.ambiguous))
    visible = {number for number, truth in enumerate(frame.truths, 1) if truth.visible >= MOSTLY}
    counts.update(visible=len(visible), posed=len(visible & posed), hidden_posed=len(posed - visible))
    return counts


class AsSegmented(Pipeline):
    """Recognition has no say."""

    def recut(self, frame: Frame, scene: Scene, candidates: Candidates) -> Cut:
        return Cut(
            scene.objects, *self.fit(scene.objects, self.describe(scene.objects), candidates, frame, scene.supports)
        )


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    things, tuning = read_objects(YCBV), "--tuning" in sys.argv
    counts: dict[str, dict[str, Counter[str]]] = {"default": {}, "as_segmented": {}}
    for number in TUNING if tuning else SCORED:
        thing = things[number]
        frames = [heap(thing, np.random.default_rng([not tuning, number, each])) for each in range(TOTES)]
        with taught({number: thing}) as robot:
            for way, pipeline in (("default", robot.pipeline), ("as_segmented", AsSegmented(**vars(robot.pipeline)))):
                robot.pipeline, own = pipeline, counts[way].setdefault(thing.name, Counter())
                for frame in frames:
                    start, found = time.process_time(), robot.detect(frame.cloud)
                    own.update(frames=1, ms=round(1e3 * (time.process_time() - start)))
                    own.update(tally(thing, frame, found))
    results = {
        way: _figures(sum(own.values(), Counter())) | {"meshes": {name: _figures(each) for name, each in own.items()}}
        for way, own in counts.items()
    }
    if tuning:
        print(*results.items(), sep="\n")
    else:
        record("totes", results)


def _figures(counts: Counter[str]) -> dict[str, Any]:
    kept = ("frames", "visible", "hidden_posed", "wrong", "wrong_unmarked", "duplicates")
    shares = {"posed": percent(counts["posed"] / counts["visible"]), "cpu_ms": counts["ms"] // counts["frames"]}
    return shares | {name: counts[name] for name in kept}


if __name__ == "__main__":
    main()

"""Names, ids, poses and time as a camera circles five objects: python -m benchmarks.tracking

With --tuning, it uses only the frames up to 160, on which settings may be chosen, and records nothing.
"""

import logging
import sys
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.common import pin_to_one_core, record, release_seconds
from benchmarks.frames import frame_names, load_frame, notes
from pointuq_edge import Recognizer, Tracker
from pointuq_edge.evaluation.frames import FrameScores, Truth
from pointuq_edge.geometry.rigid import angle_between, moved, shift_by
from pointuq_edge.runtime.detection import Detection

TAUGHT_FROM = ("000", "040", "080", "120", "160")
ONE_SIDE, NEW_SIDE = ("120", "140", "160", "180", "200"), "400"
NAMES = {int(number): name for number, name in notes("walk", "objects").items()}
POSES = notes("walk", "poses")
_FLIP = 45  # degrees from one frame to the next
_RIM = 0.012  # metres
_ROUNDS = 3


def teach_walk(robot: Recognizer, names: Sequence[str] = TAUGHT_FROM) -> dict[str, list[Detection]]:
    scans = {name: [] for name in NAMES.values()}
    for frame in (load_frame("walk", name) for name in names):
        for found in robot.detect(frame.cloud(), masks=frame.mask, pose=POSES[frame.name]):
            scans[NAMES[found.mask_id]].append(found)
    robot.enroll_many(scans, instance=True)
    return scans


def walk(robot: Recognizer, names: list[str], scored_from: str = "") -> dict[str, dict]:
    posed, unposed, hurried = (Tracker(robot, "enrolled") for _ in range(3))
    ways = {
        "no_tracking": lambda cloud, name: robot.detect(cloud, "enrolled", pose=POSES[name]),
        "with_poses": lambda cloud, name: posed.update(cloud, POSES[name]),
        "without_poses": lambda cloud, name: unposed.update(cloud),
        "without_poses_every_4th": lambda cloud, name: hurried.update(cloud),
    }
    scores = {way: FrameScores(NAMES.values()) for way in ways}
    places = {way: defaultdict(dict) for way in ways}
    for count, frame in enumerate(load_frame("walk", name) for name in names):
        cloud = frame.cloud()
        for way in list(ways)[frame.name < scored_from : 4 if count % 4 == 0 else 3]:
            found = ways[way](cloud, frame.name)
            if frame.name >= scored_from:
                scores[way].add(cloud, found, Truth(frame.mask, NAMES))
                for each in reversed([each for each in found if each.pose is not None]):
                    places[way][each.prediction.label][frame.name] = POSES[frame.name] @ each.pose
    figures = {way: scores[way].figures(in_sequence=True) | {"still": stillness(places[way])} for way in ways}
    shared = {
        name: {frame: pose for frame, pose in own.items() if frame in places["no_tracking"].get(name, ())}
        for name, own in places["with_poses"].items()
    }
    figures["with_poses"]["still_where_detect_has_a_pose"] = stillness({n: own for n, own in shared.items() if own})
    return figures


def stillness(places: dict[str, dict[str, np.ndarray]]) -> dict[str, float]:
    """How far the objects' poses in the fixed frame stray. They are given by name, and then by frame.

    An error in a camera's pose moves all the objects as one. That motion is `common_mm`, and `relative_mm` the rest.
    """
    if not places:
        return {}
    poses = {name: np.array(list(own.values())) for name, own in places.items()}
    homes = {name: np.median(own[:, :3, 3], axis=0) for name, own in poses.items()}
    offsets = np.concatenate([np.linalg.norm(own[:, :3, 3] - homes[name], axis=1) for name, own in poses.items()])
    turns = np.concatenate([angle_between(own, own[len(own) // 2]) for own in poses.values()])
    flips = sum(int((angle_between(own[1:], own[:-1]) > _FLIP).sum()) for own in poses.values())
    left, common, wanted = [], [], np.array(list(homes.values()))
    for frame in set.intersection(*map(set, places.values())):
        seen = np.array([own[frame][:3, 3] for own in places.values()])
        middle, centred = seen.mean(axis=0), wanted - wanted.mean(axis=0)
        fitted = Rotation.align_vectors(seen - middle, centred)[0].apply(centred) + middle
        left.extend(np.linalg.norm(seen - fitted, axis=1))
        common.extend(np.linalg.norm(fitted - wanted, axis=1))
    left, common = (1e3 * np.array(each or [np.nan]) for each in (left, common))
    spreads = {"centre_mm": 1e3 * offsets, "relative_mm": left, "common_mm": common, "turn_degrees": turns}
    figures = {"poses": len(offsets), "within_1_cm": 100 * (offsets < 0.01).mean(), "flips": flips}
    figures["common_within_1_cm"] = 100 * (common < 10).mean()
    for name, values in spreads.items():
        figures |= {f"{name}_median": np.median(values), f"{name}_most": values.max()}
    return {name: round(float(value), 1) for name, value in figures.items()}


def floor(names: list[str]) -> dict[str, float]:
    """How still the data's own camera poses let anything be, measured with no model and no tracker.

    The top of each masked object is a rim or a crown, which shows from all sides, so its middle is a landmark.
    """
    places = defaultdict(dict)
    for frame in (load_frame("walk", name) for name in names):
        points = moved(frame.cloud().points, np.array(POSES[frame.name]))
        for number, name in NAMES.items():
            own = points[(frame.mask.ravel() == number) & np.isfinite(points[:, 2])]
            top = np.percentile(own[:, 2], 98)
            ends = np.percentile(own[own[:, 2] > top - _RIM, :2], [2, 98], axis=0)
            places[name][frame.name] = shift_by([*ends.mean(axis=0), top])
    return {name: value for name, value in stillness(places).items() if not name.startswith(("turn", "flips"))}


def speed(robot: Recognizer, taught: dict[str, list[Detection]], names: list[str]) -> dict[str, dict]:
    """The two take turns at the whole walk, and each frame counts at its median. Both are given the camera's poses."""
    frames = [load_frame("walk", name) for name in names]
    scans = {name: [(each.points, each.observation.rgb) for each in own] for name, own in taught.items()}
    calls = [(frame.images(), {"pose": POSES[frame.name]}) for frame in frames]
    rounds = {"last_release": [], "today": []}
    for _ in range(_ROUNDS):
        rounds["last_release"].append(release_seconds("update", calls, scans, instance=True, scene=False))
        tracker, seconds = Tracker(robot, "enrolled"), []
        for frame in frames:
            cloud, start = frame.cloud(), time.process_time()
            tracker.update(cloud, POSES[frame.name])
            seconds.append(time.process_time() - start)
        rounds["today"].append(seconds)
    figures = {who: _timing(1e3 * np.median(seconds, axis=0)) for who, seconds in rounds.items()}
    ratios = {by: figures["last_release"][f"{by}_ms"] / figures["today"][f"{by}_ms"] for by in ("median", "mean")}
    return figures | {"times_as_fast": {by: round(ratio, 2) for by, ratio in ratios.items()}}


def _timing(times: np.ndarray) -> dict[str, float]:
    median = np.median(times)
    figures = {"median_ms": median, "mean_ms": times.mean(), "first_ms": times[0]}
    figures["p99_over_median"] = np.percentile(times, 99) / median
    figures["p99_over_median_after_the_first"] = np.percentile(times[1:], 99) / median
    return {name: round(float(value), 2) for name, value in figures.items()}


def main() -> None:
    logging.getLogger("pointuq_edge").setLevel(logging.ERROR)
    pin_to_one_core()
    tuning, everything = "--tuning" in sys.argv, frame_names("walk")
    names = [name for name in everything if (name <= TAUGHT_FROM[-1]) == tuning]
    with Recognizer(store=":memory:") as robot:
        taught = teach_walk(robot)
        results = {"walk": walk(robot, names), "floor": floor(names), "speed": speed(robot, taught, names)}
    if tuning:
        print(*(item for part in results.values() for item in part.items()), sep="\n")
        return
    with Recognizer(store=":memory:") as robot:
        teach_walk(robot, ONE_SIDE)
        results["new_side"] = walk(robot, [name for name in everything if name >= NEW_SIDE])
        results["new_side_followed"] = walk(robot, [name for name in everything if name > ONE_SIDE[-1]], NEW_SIDE)
    record("tracking", results)


if __name__ == "__main__":
    main()

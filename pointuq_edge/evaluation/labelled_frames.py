"""A user's folder of frames, with masks and an objects.json that names them, scored as the robot would see it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pointuq_edge.errors import PointUQError, ScanError
from pointuq_edge.evaluation.frames import FEWEST_PIXELS, FrameScores, Truth
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.inputs.companions import frame_name
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.poses import Poses, key_of
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.runtime.detection import Detection
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.recognizer import Recognizer
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.runtime.tracker import Tracker

NAMES_FILE = "objects.json"
_LAYOUT = 'Give {"1": "mug"} for all frames, or {"FRAME": {"1": "mug"}} for each.'


class LabelledFrame(NamedTuple):
    scan: Frame  # without its masks, which are the answer
    truth: Truth
    pose: np.ndarray | None


class LabelledFrames:
    """`reading.masks` is the folder of masks, if they do not lie beside the frames."""

    def __init__(self, folder: Path, reading: Reading, poses: Path | None = None) -> None:
        self._file = folder / NAMES_FILE
        self._names = _read_names(self._file)
        self._reading = replace(reading, masks=reading.masks or folder)
        self.files = scan_files([folder])
        self._poses = None if poses is None else Poses(poses, self.files)

    @property
    def is_sequence(self) -> bool:
        """Whether an object has the same mask number in every frame."""
        return None in self._names

    def read(self, places: range) -> Iterator[LabelledFrame]:
        for place in places:
            for scan in read_scans(file := self.files[place], self._reading):
                if (names := self._names.get(None if self.is_sequence else key_of(scan, file))) is None:
                    raise PointUQError(f"{self._file}: it has no entry for {scan.source}. {_LAYOUT}")
                truth = Truth(_label_image(scan), names)
                pose = None if self._poses is None else self._poses.of(scan, file)
                yield LabelledFrame(replace(scan, masks=None), truth, pose)


def evaluate_frames(
    robot: Recognizer,
    frames: LabelledFrames,
    store: Path | None,
    shots: int,
    instance: bool | None,
    among: str,
    track: bool,
    precision: float | None = None,
) -> dict[str, Any]:
    """`robot` starts empty, and takes the classes of `store`, or else learns them from the first half of the frames."""
    if among not in ("all", "enrolled"):
        raise PointUQError(f"among is {among!r}. Give all or enrolled.")
    taught = 0 if store else len(frames.files) // 2
    if store:
        robot.merge(store)
    else:
        _teach(robot, frames, range(taught), shots, instance)
    scores = FrameScores(robot.classes(), unscored=set(robot.base_classes) - set(robot.classes()))
    tracker = Tracker(robot, among)
    for scan, truth, pose in frames.read(range(taught, len(frames.files))):
        found = tracker.update(scan, pose) if track else robot.detect(scan, among)
        scores.add(scan, found, truth)
    kinds = sorted(set(robot.classes()) - set(robot.instances()))
    settings = settings_of(robot.pipeline.scorer, among) | {"instances": robot.instances(), "kinds": kinds}
    advice = {} if precision is None else {"recommended": scores.recommend(precision)}
    return settings | scores.figures(frames.is_sequence) | scores.details() | advice


def settings_of(scorer: Scorer, among: str) -> dict[str, Any]:
    """What a robot must be given to answer as it was scored. JSON has no inf, so that threshold is None."""
    threshold = scorer.threshold if np.isfinite(scorer.threshold) else None
    return {"among": among, "threshold": threshold, "size": scorer.use_size, "gate": scorer.gate}


def _teach(robot: Recognizer, frames: LabelledFrames, places: range, shots: int, instance: bool | None) -> None:
    """Enroll each name from `shots` of its masks, spread evenly over these frames."""
    seen: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for row, frame in enumerate(frames.read(places)):
        sizes = np.bincount(frame.truth.masks.ravel()[is_return(frame.scan.points)])
        for number in frame.truth.names.keys() & np.flatnonzero(sizes >= FEWEST_PIXELS).tolist():
            seen[frame.truth.names[number]].append((row, number))
    if not seen:
        raise PointUQError(
            f"the first half of the frames has no named mask of {FEWEST_PIXELS} pixels to enroll. "
            "Give more frames, or a --store that has the classes."
        )
    chosen = {each[int(at)] for each in seen.values() for at in np.linspace(0, len(each) - 1, shots).round()}
    scans: dict[str, list[Detection]] = defaultdict(list)
    for row, (scan, truth, _) in enumerate(frames.read(places)):
        if numbers := [number for number in truth.names if (row, number) in chosen]:
            for found in robot.detect(scan, masks=np.where(np.isin(truth.masks, numbers), truth.masks, 0)):
                scans[truth.names[found.mask_id or 0]].append(found)
    robot.enroll_many(scans, instance=instance)


def _read_names(file: Path) -> dict[tuple[str, ...] | None, dict[int, str]]:
    """By frame, or under None for all of them. A name may also be given as {"name": "mug"}."""

    def by_number(entries: dict[str, Any]) -> dict[int, str]:
        return {int(key): canonical(each if isinstance(each, str) else each["name"]) for key, each in entries.items()}

    try:
        listed = json.loads(file.read_bytes())
        if all(isinstance(each, str) or "name" in each for each in listed.values()):
            return {None: by_number(listed)}
        return {frame_name(frame): by_number(entries) for frame, entries in listed.items()}
    except OSError as error:
        raise PointUQError(f"{file}: it cannot be read ({error.strerror}). It names the masks. {_LAYOUT}") from error
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise PointUQError(f"{file}: it does not name the masks ({error}). {_LAYOUT}") from error


def _label_image(scan: Frame) -> np.ndarray:
    """(H, W) integers. Of masks that overlap, the later one counts."""
    if (masks := scan.masks) is None:
        raise ScanError(f"{scan.source}: it has no masks to score against. Pass --masks with their folder.")
    if masks.ndim == 3:
        return ((masks != 0) * np.arange(1, len(masks) + 1)[:, None, None]).max(axis=0, initial=0)
    return masks.astype(np.intp)

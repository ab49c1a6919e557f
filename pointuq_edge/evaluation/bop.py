"""A data set in the BOP challenge's layout. Its files are in millimetres, and all that this gives is in metres."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pointuq_edge.errors import PointUQError
from pointuq_edge.evaluation.pose_metrics import RIGHT_WITHIN, add, add_s, mssd
from pointuq_edge.geometry.rigid import turns_about
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading

_SPINS = 315  # about a continuous symmetry's axis: no point then moves by more than 1% of the diameter between two


@dataclass(frozen=True)
class BopObject:
    number: int
    file: Path  # its mesh, in millimetres
    info: dict[str, Any]  # its entry in models_info.json

    @property
    def name(self) -> str:
        return self.info.get("name", self.file.stem)

    @property
    def diameter(self) -> float:
        return self.info["diameter"] / 1000

    @cached_property
    def mesh(self) -> Cloud:
        scan = read_frame(self.file, Reading(units="mm"))
        return scan.mesh or scan

    @cached_property
    def symmetries(self) -> np.ndarray:
        """(S, 4, 4): those that the data set states, and the identity."""
        flips = np.array([np.eye(4).ravel(), *self.info.get("symmetries_discrete", [])]).reshape(-1, 4, 4)
        flips[:, :3, 3] /= 1000
        angles = np.linspace(0, 2 * np.pi, _SPINS, endpoint=False)
        spins = [
            turns_about(np.divide(each["axis"], np.linalg.norm(each["axis"])), np.divide(each["offset"], 1000), angles)
            for each in self.info.get("symmetries_continuous", [])
        ]
        return (np.concatenate(spins)[:, None] @ flips).reshape(-1, 4, 4) if spins else flips

    def distance(self, pose: np.ndarray, truth: np.ndarray) -> float:
        """ADD-S if it is marked `symmetric`, or has symmetries and no such mark. Otherwise ADD."""
        is_symmetric = self.info.get("symmetric", len(self.symmetries) > 1)
        return (add_s if is_symmetric else add)(self.mesh.points, pose, truth)

    def is_right(self, pose: np.ndarray | None, truth: np.ndarray) -> bool:
        return pose is not None and self.distance(pose, truth) < RIGHT_WITHIN * self.diameter

    def mssd(self, pose: np.ndarray, truth: np.ndarray) -> float:
        return mssd(self.mesh.points, pose, truth, self.symmetries)


class TruePose(NamedTuple):
    number: int  # of the object
    pose: np.ndarray  # (4, 4) from its mesh's frame to the camera's
    mask: np.ndarray | None  # (H, W) booleans: the pixels that show it


class BopFrame(NamedTuple):
    scene: int
    image: int
    cloud: Cloud
    truths: list[TruePose]


def read_objects(root: Path) -> dict[int, BopObject]:
    entries = _read_json(root / "models" / "models_info.json")
    return {int(key): BopObject(int(key), root / "models" / f"obj_{int(key):06}.ply", entries[key]) for key in entries}


def read_frames(split: Path) -> Iterator[BopFrame]:
    """Of a folder of scenes, such as `test`. Where the true poses are withheld, a frame has none."""
    for scene in sorted(file.parent for file in split.glob("*/scene_camera.json")):
        truths = _read_json(scene / "scene_gt.json") if (scene / "scene_gt.json").exists() else {}
        for key, camera in _read_json(scene / "scene_camera.json").items():
            stem = f"{int(key):06}"
            if (depth := _image(scene / "depth", stem)) is None:
                continue
            matrix, scale = np.reshape(camera["cam_K"], (3, 3)), camera["depth_scale"] / 1000
            cloud = Cloud.from_depth(depth, matrix, _image(scene / "rgb", stem), scale)
            objects = [_true_pose(entry, scene, f"{stem}_{row:06}") for row, entry in enumerate(truths.get(key, []))]
            yield BopFrame(int(scene.name), int(key), cloud, objects)


def _true_pose(entry: dict[str, Any], scene: Path, stem: str) -> TruePose:
    pose, mask = np.eye(4), _image(scene / "mask_visib", stem)
    pose[:3, :3], pose[:3, 3] = np.reshape(entry["cam_R_m2c"], (3, 3)), np.divide(entry["cam_t_m2c"], 1000)
    return TruePose(entry["obj_id"], pose, None if mask is None else mask > 0)


def _image(folder: Path, stem: str) -> np.ndarray | None:
    file = min(folder.glob(f"{stem}.*"), default=None)
    return None if file is None else np.asarray(Image.open(file))


def _read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise PointUQError(f"{file}: it cannot be read ({error}). Give a folder in BOP's layout.") from error

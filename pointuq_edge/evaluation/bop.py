"""A data set in the BOP challenge's layout. Its files are in millimetres, and all that this gives is in metres."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pointuq_edge.errors import PointUQError, about_scan
from pointuq_edge.evaluation.pose_metrics import RIGHT_WITHIN, add, add_s, mssd
from pointuq_edge.geometry.rigid import turns_about
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading

_CAMERAS, _ANNOTATIONS = "scene_camera.json", ("scene_gt.json", "scene_gt_info.json")
_MODELS = ("models", "models_cad", "models_reconst", "models_eval")  # the first that is there is enrolled
_SPINS = 315  # about a continuous symmetry's axis: no point then moves by more than 1% of the diameter between two


@dataclass(frozen=True)
class BopObject:
    number: int
    file: Path  # its mesh, in millimetres
    info: dict[str, Any]  # its entry in models_info.json
    scored: Path  # the mesh that errors are measured on, which BOP resamples evenly

    @property
    def name(self) -> str:
        return self.info.get("name", self.file.stem)

    @property
    def diameter(self) -> float:
        return self.info["diameter"] / 1000

    @cached_property
    def mesh(self) -> Cloud:
        return _mesh(self.file)

    @cached_property
    def vertices(self) -> np.ndarray:
        return _mesh(self.scored).points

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
        return (add_s if is_symmetric else add)(self.vertices, pose, truth)

    def is_right(self, pose: np.ndarray | None, truth: np.ndarray) -> bool:
        return pose is not None and self.distance(pose, truth) < RIGHT_WITHIN * self.diameter

    def mssd(self, pose: np.ndarray, truth: np.ndarray) -> float:
        return mssd(self.vertices, pose, truth, self.symmetries)


class TruePose(NamedTuple):
    number: int  # of the object
    pose: np.ndarray  # (4, 4) from its mesh's frame to the camera's
    mask: np.ndarray | None  # (H, W) booleans: the pixels that show it
    visible: float = 1.0  # the share of its outline that is not hidden


class BopFrame(NamedTuple):
    scene: int
    image: int
    cloud: Cloud
    truths: list[TruePose]


@dataclass(frozen=True)
class BopSplit:
    root: Path  # of the data set
    folder: Path  # such as `test`
    scenes: list[Path]

    @staticmethod
    def at(path: Path) -> "BopSplit | None":
        """The path may be a data set, one of its splits, or one scene. None if it is none of them."""
        path = path.absolute()
        if (path / _CAMERAS).is_file():
            found = BopSplit(path.parent.parent, path.parent, [path])
        elif scenes := _scenes_in(path):
            found = BopSplit(path.parent, path, scenes)
        else:
            # Where a sensor is named, BOP's own default is the PrimeSense. Some test splits withhold their poses.
            splits = [each for name in ("test*", "val*") for each in sorted(path.glob(name)) if _scenes_in(each)]
            splits.sort(key=lambda each: (not any(each.glob("*/scene_gt.json")), "primesense" not in each.name))
            if not splits:
                return None
            found = BopSplit(path, splits[0], _scenes_in(splits[0]))
        if odd := [scene for scene in found.scenes if not scene.name.isdecimal()]:
            raise PointUQError(f"{odd[0]}: a scene's folder is named by its number, as in 000001. Rename it.")
        return found

    def targets(self) -> set[tuple[int, int]] | None:
        """The scenes and images that the challenge scores, if this is a test split that has such a list."""
        if not self.folder.name.startswith("test") or not (file := self.root / "test_targets_bop19.json").is_file():
            return None
        with _reading(file):
            return {(each["scene_id"], each["im_id"]) for each in _json(file)}

    def frames(self) -> Iterator[BopFrame]:
        """Where the true poses are withheld, a frame has none. Listed images that are not there are left out."""
        targets = self.targets()
        for scene in self.scenes:
            with _reading(scene):
                cameras, truths, infos = (_json(scene / name) for name in (_CAMERAS, *_ANNOTATIONS))
                depths, colours = _images(scene / "depth"), _images(scene / "rgb")
                keys = [key for key in sorted(cameras, key=int) if f"{int(key):06}" in depths]
            for key in keys:
                if targets is not None and (int(scene.name), int(key)) not in targets:
                    continue
                with _reading(depths[stem := f"{int(key):06}"]), about_scan(depths[stem]):
                    cloud = _cloud(depths[stem], colours.get(stem), cameras[key])
                    notes = zip(truths.get(key, []), infos.get(key) or repeat({}), strict=False)
                    masks = (scene / "mask_visib" / f"{stem}_{row:06}.png" for row in count())
                    objects = [_true_pose(*each, mask) for each, mask in zip(notes, masks, strict=False)]
                yield BopFrame(int(scene.name), int(key), cloud, objects)


def read_objects(root: Path) -> dict[int, BopObject]:
    """Those that have a mesh. T-LESS calls its folder `models_cad`, and LM-O lists more objects than it holds."""
    folders = [root / name for name in _MODELS if (root / name / "models_info.json").is_file()]
    if not folders:
        raise PointUQError(f"{root}: it has no models/models_info.json. Unpack the data set's models into it.")
    objects = {}
    with _reading(file := folders[0] / "models_info.json"):
        for key, info in _json(file).items():
            if (mesh := folders[0] / f"obj_{int(key):06}.ply").is_file():
                scored = root / "models_eval" / mesh.name
                info = info | {"diameter": float(info["diameter"])}
                objects[int(key)] = BopObject(int(key), mesh, info, scored if scored.is_file() else mesh)
    if not objects:
        raise PointUQError(f"{folders[0]}: it holds no obj_000001.ply or the like. Unpack the data set's models.")
    return objects


def read_frames(split: Path) -> Iterator[BopFrame]:
    """Of a folder of scenes, such as `test`."""
    return BopSplit(split.parent, split, _scenes_in(split)).frames()


def _scenes_in(split: Path) -> list[Path]:
    return sorted(file.parent for file in split.glob(f"*/{_CAMERAS}"))


def _mesh(file: Path) -> Cloud:
    scan = read_frame(file, Reading(units="mm"))
    return scan.mesh or scan


def _cloud(depth: Path, colour: Path | None, camera: dict[str, Any]) -> Cloud:
    """A grey image gives no colour, as it would match no mesh's."""
    rgb = None
    if colour is not None and (image := Image.open(colour)).mode in ("RGB", "RGBA", "P"):
        rgb = np.asarray(image.convert("RGB"))
    scale = camera.get("depth_scale", 1) / 1000
    return Cloud.from_depth(
        np.asarray(Image.open(depth)), np.reshape(camera["cam_K"], (3, 3)), rgb, scale, depth_kind="z"
    )


def _true_pose(entry: dict[str, Any], info: dict[str, Any], mask: Path) -> TruePose:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.reshape(entry["cam_R_m2c"], (3, 3)), np.ravel(entry["cam_t_m2c"]) / 1000
    pixels = np.asarray(Image.open(mask).convert("L")) > 0 if mask.is_file() else None
    return TruePose(int(entry["obj_id"]), pose, pixels, float(info.get("visib_fract", 1)))


def _images(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in folder.glob("*") if file.suffix.lower() in (".png", ".jpg", ".tif", ".tiff")}


def _json(file: Path) -> Any:
    return json.loads(file.read_text("utf-8")) if file.exists() else {}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise PointUQError(f"{path}: it cannot be read ({cause}). Give a folder in BOP's layout.") from error

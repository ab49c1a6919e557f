"""The data sets of whole frames: household, walk, realsense, shelf and bin."""

import json
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks.common import DATA
from pointuq_edge import Cloud


class Frame(NamedTuple):
    name: str
    depth: np.ndarray  # (H, W) uint16
    rgb: np.ndarray | None  # (H, W, 3) uint8
    mask: np.ndarray | None  # (H, W), with 0 for no object
    camera: dict[str, float]

    def images(self) -> tuple:
        """The arguments of `Cloud.from_depth`."""
        intrinsics = [self.camera[name] for name in ("fx", "fy", "cx", "cy")]
        return self.depth, intrinsics, self.rgb, self.camera["metres_per_step"]

    def cloud(self) -> Cloud:
        return Cloud.from_depth(*self.images())


def frame_names(data_set: str) -> list[str]:
    return sorted(file.name.removesuffix("-depth.png") for file in (DATA / "frames" / data_set).glob("*-depth.png"))


def load_frame(data_set: str, name: str) -> Frame:
    def image(ending: str) -> Any:
        file = DATA / "frames" / data_set / f"{name}-{ending}"
        return np.asarray(Image.open(file)) if file.exists() else None

    return Frame(name, image("depth.png"), image("color.jpg"), image("mask.png"), notes(data_set, "camera"))


def notes(data_set: str, name: str) -> Any:
    """One of a data set's JSON files: camera, episodes, objects, poses or marks."""
    return json.loads((DATA / "frames" / data_set / f"{name}.json").read_text())

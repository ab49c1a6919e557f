"""Data sets with a file for each scan: a user's own class folders, ModelNet's OFF files, CO3D and ShapeNet-55."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from pointuq_edge.datasets.scan import SPLITS, LabelledScan, Split, z_up
from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.folders import class_folders, scan_files
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_cloud, read_scans


def class_folder_scans(root: Path, reading: Reading) -> list[LabelledScan]:
    """`CLASS/*`, or `CLASS/train/*` and `CLASS/test/*`."""
    scans = []
    for folder in class_folders(root):
        parts: dict[Split, Path] = {None: folder}
        if (folder / "train").is_dir():
            parts = {"train": folder / "train", "test": folder / "test"}
        for split, part in parts.items():
            files = scan_files([part]) if split != "test" or any(part.glob("*")) else []
            scans += [_scan(file, folder.name, split, reading) for file in files]
    return scans


def co3d_scans(root: Path, reading: Reading) -> list[LabelledScan]:
    """`CLASS/SEQUENCE/pointcloud.ply`. CO3D splits frames and not objects, so every fifth sequence is a test."""
    return [
        _scan(file, folder.name, "test" if number % 5 == 4 else "train", reading)
        for folder in class_folders(root)
        for number, file in enumerate(sorted(folder.glob("*/pointcloud.ply")))
    ]


def _scan(file: Path, label: str, split: Split, reading: Reading) -> LabelledScan:
    def cloud() -> Cloud:
        return next(read_scans(file, reading))

    return LabelledScan(file, file.name, label, split, partial(read_cloud, file, reading.units), cloud)


def shapenet_scans(root: Path, reading: Reading) -> list[LabelledScan]:
    """As Point-BERT and PoinTr share it: `shapenet_pc/SYNSET-MODEL.npy`, Y up, listed in `ShapeNet-55/`."""
    classes = json.loads(Path(__file__).with_name("shapenet_synsets.json").read_bytes())

    def read(file: Path) -> np.ndarray:
        return z_up(read_cloud(file, reading.units))

    scans = []
    for split in SPLITS:
        listing = root / "ShapeNet-55" / f"{split}.txt"
        for name in listing.read_text("utf-8").split():
            if (synset := name.partition("-")[0]) not in classes:
                raise ScanError(f"{listing}: {name!r} is of no ShapeNet class. Download the list again.")
            file = root / "shapenet_pc" / name
            scans.append(LabelledScan(file, name, classes[synset], split, partial(read, file)))
    return scans

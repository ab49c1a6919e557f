"""A folder for each class: a user's own, ModelNet's OFF files, and CO3D."""

from functools import partial
from pathlib import Path

from pointuq_edge.clouds.folders import class_folders, scan_files
from pointuq_edge.clouds.options import Reading
from pointuq_edge.clouds.reading import read_cloud
from pointuq_edge.datasets.scan import LabelledScan, Split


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
    return LabelledScan(file, file.name, label, split, partial(read_cloud, file, reading.units))

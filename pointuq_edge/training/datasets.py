"""Labelled scans for `train`: a user's folders or npz file, or the simulated everyday shapes."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from pointuq_edge.clouds.folders import class_folders, scan_files
from pointuq_edge.clouds.reading import metres_per, read_cloud
from pointuq_edge.errors import ScanError, about_scan
from pointuq_edge.geometry.cleaning import as_points
from pointuq_edge.geometry.preprocessing import Preprocessing, Sample
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.training.samples import SampleSet
from pointuq_edge.training.simulated import simulate

_VIEWS = 8


@dataclass(frozen=True)
class Dataset:
    classes: list[str]
    stamp: str  # changes when the data does
    preprocess: Callable[[Preprocessing], SampleSet]


@dataclass(frozen=True)
class _Scan:
    source: str
    label: str
    read: Callable[[], np.ndarray]


def everyday_dataset(shapes_per_class: int, seed: int) -> Dataset:
    makers = list(EVERYDAY_SHAPES.values())
    preprocess = partial(simulate, makers, shapes_per_class * len(makers), _VIEWS, seed=[seed, 1])
    return Dataset(list(EVERYDAY_SHAPES), "everyday shapes", preprocess)


def open_dataset(path: Path, units: str) -> Dataset:
    """The training scans of `CLASS/*`, of `CLASS/train/*` or of an npz file. A test split is never read."""
    if path.is_dir():
        files = _class_files(path)
        scans = [_Scan(str(file), name, partial(read_cloud, file, units)) for file, name in files.items()]
    else:
        files = {path: ""}
        scans = _npz_scans(path, metres_per(units))
    classes, counts = np.unique([scan.label for scan in scans], return_counts=True)
    if len(classes) < 2:
        raise ScanError(f"{path}: training needs two classes or more. Give each class a subfolder, or a label.")
    if counts.min() < 2:
        raise ScanError(f"{path}: {str(classes[counts.argmin()])!r} has one scan. Give each class at least two.")
    stamps = [(file.name, name, file.stat().st_size, file.stat().st_mtime_ns) for file, name in files.items()]
    stamp = hashlib.sha256(repr(stamps).encode()).hexdigest()
    return Dataset(classes.tolist(), stamp, partial(_preprocess, scans, classes.tolist()))


def _class_files(root: Path) -> dict[Path, str]:
    return {
        file: folder.name
        for folder in class_folders(root)
        for file in scan_files([folder / "train" if (folder / "train").is_dir() else folder])
    }


def _npz_scans(path: Path, scale: float) -> list[_Scan]:
    """`points` is (N, P, 3), or (total, 3) cut at `offsets`. `labels` names each cloud; `split` is optional."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            points, labels = arrays["points"], arrays["labels"]
            offsets, split = arrays.get("offsets"), arrays.get("split")
    except (OSError, ValueError, KeyError, BadZipFile) as error:
        raise ScanError(
            f"{path}: it is not a data set ({error}). Give a folder of classes, or an npz with points and labels."
        ) from error
    if offsets is not None and not _span(offsets, len(points)):
        raise ScanError(f"{path}: its offsets do not fit its points. Let them rise from 0 to {len(points)}.")
    clouds = points if offsets is None else np.split(points, offsets[1:-1])
    if labels.shape != (len(clouds),) or (split is not None and split.shape != labels.shape):
        raise ScanError(f"{path}: it has {len(clouds)} clouds. Give each one label, and one split if any.")
    rows = np.arange(len(labels)) if split is None else np.flatnonzero(~np.isin(split.astype(str), ["test", "val"]))
    names = labels.astype(str).tolist()

    def read(row: int) -> np.ndarray:
        with about_scan(f"{path}, cloud {row}"):
            return as_points(clouds[row]) * scale

    return [_Scan(f"{path}, cloud {row}", names[row], partial(read, row)) for row in rows.tolist()]


def _span(offsets: np.ndarray, total: int) -> bool:
    if offsets.dtype.kind not in "iu" or offsets.ndim != 1 or len(offsets) == 0:
        return False
    return offsets[0] == 0 and offsets[-1] == total and bool((offsets[1:] >= offsets[:-1]).all())


def _preprocess(scans: list[_Scan], classes: list[str], preprocessing: Preprocessing) -> SampleSet:
    def rows() -> Iterator[tuple[Sample, int, int]]:
        for number, scan in enumerate(tqdm(scans, "reading", unit="scan")):
            points = scan.read()
            with about_scan(scan.source):
                sample = preprocessing.sample(points)
            yield sample, classes.index(scan.label), number

    return SampleSet.collect(rows())

"""The h5 downloads of ModelNet40 and ScanObjectNN. Both hold `data` (N, P, 3), with Y up, and `label`."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from pointuq_edge.datasets.scan import SPLITS, LabelledScan, Split, z_up
from pointuq_edge.errors import ScanError, about_scan, library_errors
from pointuq_edge.geometry.cleaning import as_points
from pointuq_edge.inputs.options import Reading

_SCANOBJECTNN = "bag bin box cabinet chair desk display door shelf table bed pillow sink sofa toilet"


def modelnet_h5_scans(root: Path, reading: Reading) -> list[LabelledScan]:
    """The folder `modelnet40_ply_hdf5_2048`. Its id2file lists name the shapes, and so the official shots."""
    classes, scans = (root / "shape_names.txt").read_text("utf-8").split(), []
    for split in SPLITS:
        for file in sorted(root.glob(f"ply_data_{split}*.h5")):
            listing = root / f"ply_data_{split}_{file.stem.removeprefix(f'ply_data_{split}')}_id2file.json"
            with about_scan(listing), library_errors():
                names = [Path(name).stem for name in json.loads(listing.read_bytes())]
            scans += _scans(file, classes, split, reading, names)
    return scans


def scanobjectnn_scans(root: Path, reading: Reading) -> list[LabelledScan]:
    """A folder such as `main_split`. The protocols use its unperturbed objects."""
    classes = _SCANOBJECTNN.split()
    return [
        *_scans(root / "training_objectdataset.h5", classes, "train", reading),
        *_scans(root / "test_objectdataset.h5", classes, "test", reading),
    ]


def _scans(
    file: Path, classes: Sequence[str], split: Split, reading: Reading, names: Sequence[str] | None = None
) -> list[LabelledScan]:
    with about_scan(file), library_errors("Download it again."):
        archive = h5py.File(file)
        data, labels = archive["data"], archive["label"][:].ravel().tolist()
        names = names or [f"cloud {row:05}" for row in range(len(labels))]
        if not (len(data) == len(labels) == len(names) and set(labels) <= set(range(len(classes)))):
            raise ScanError("its clouds, labels and names do not match. Download it again.")

    def read(row: int) -> np.ndarray:
        with about_scan(file), library_errors("Download it again."):
            return z_up(as_points(data[row])) * reading.metres_per_unit

    return [
        LabelledScan(file, names[row], classes[label], split, partial(read, row)) for row, label in enumerate(labels)
    ]

"""ShapeNet-55 as Point-BERT and PoinTr share it: `shapenet_pc/SYNSET-MODEL.npy`, Y up, listed in `ShapeNet-55/`."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from pointuq_edge.clouds.options import Reading
from pointuq_edge.clouds.reading import read_cloud
from pointuq_edge.datasets.scan import LabelledScan, Split, z_up
from pointuq_edge.errors import ScanError


def shapenet_scans(root: Path, reading: Reading) -> list[LabelledScan]:
    classes = json.loads(Path(__file__).with_name("shapenet_synsets.json").read_bytes())

    def read(file: Path) -> np.ndarray:
        return z_up(read_cloud(file, reading.units))

    scans = []
    splits: tuple[Split, ...] = ("train", "test")
    for split in splits:
        listing = root / "ShapeNet-55" / f"{split}.txt"
        for name in listing.read_text("utf-8").split():
            if (synset := name.partition("-")[0]) not in classes:
                raise ScanError(f"{listing}: {name!r} is of no ShapeNet class. Download the list again.")
            file = root / "shapenet_pc" / name
            scans.append(LabelledScan(file, name, classes[synset], split, partial(read, file)))
    return scans

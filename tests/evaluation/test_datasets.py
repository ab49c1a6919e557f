"""Each download's layout, in miniature."""

import json

import h5py
import numpy as np
import pytest

from pointuq_edge import PointUQError
from pointuq_edge.datasets.loading import load_scans
from pointuq_edge.datasets.protocol import Protocol
from tests.inputs.samples import FILES, POINTS

Z_UP = np.column_stack([POINTS[:, 0], -POINTS[:, 2], POINTS[:, 1]])


def write_h5(path, labels):
    with h5py.File(path, "w") as file:
        file["data"], file["label"] = np.float32([POINTS] * len(labels)), labels


def listed(root, points=Z_UP):
    scans = load_scans(root)
    assert all(np.array_equal(scan.read(), points) for scan in scans)
    return [(scan.label, scan.split) for scan in scans]


def test_modelnet_h5(tmp_path):
    (tmp_path / "shape_names.txt").write_text("bed\nsofa\n")
    for split, label, name in (("train", 1, "sofa/sofa_0002.ply"), ("test", 0, "bed/bed_0600.ply")):
        write_h5(tmp_path / f"ply_data_{split}0.h5", [[label]])
        (tmp_path / f"ply_data_{split}_0_id2file.json").write_text(json.dumps([name]))
    assert listed(tmp_path) == [("sofa", "train"), ("bed", "test")]
    assert load_scans(tmp_path)[0].name == "sofa_0002"


def test_scanobjectnn(tmp_path):
    write_h5(tmp_path / "training_objectdataset.h5", [0, 14])
    write_h5(tmp_path / "test_objectdataset.h5", [4])
    assert listed(tmp_path) == [("bag", "train"), ("toilet", "train"), ("chair", "test")]
    (tmp_path / "test_objectdataset.h5").write_text("404")
    with pytest.raises(PointUQError, match=r"test_objectdataset\.h5: .*Download it again"):
        load_scans(tmp_path)


def test_shapenet(tmp_path):
    for folder in ("shapenet_pc", "ShapeNet-55"):
        (tmp_path / folder).mkdir()
    for split, name in (("train", "02691156-a.npy"), ("test", "03001627-b.npy")):
        np.save(tmp_path / "shapenet_pc" / name, POINTS)
        (tmp_path / "ShapeNet-55" / f"{split}.txt").write_text(name)
    assert listed(tmp_path) == [("airplane", "train"), ("chair", "test")]


def test_co3d(tmp_path):
    for sequence in range(5):
        (folder := tmp_path / "apple" / str(sequence)).mkdir(parents=True)
        (folder / "pointcloud.ply").write_bytes(FILES["little.ply"])
    assert listed(tmp_path, POINTS) == [("apple", "train")] * 4 + [("apple", "test")]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("modelnet40", [20] + [5] * 4),
        ("shapenet55", [25] + [5] * 6),
        ("co3d", [25] + [5] * 5),
        ("modelnet-scanobjectnn", [26, 4, 4, 3]),
        ("shapenet-scanobjectnn", [44] + [5] * 3),
        ("shapenet-co3d", [39] + [5] * 10),
    ],
)
def test_the_protocols_have_their_published_stages(name, sizes):
    assert list(map(len, Protocol.load(name).stages)) == sizes

"""Works out which layout a path holds."""

from pathlib import Path

from pointuq_edge.datasets.folders import class_folder_scans, co3d_scans, shapenet_scans
from pointuq_edge.datasets.hdf5 import modelnet_h5_scans, scanobjectnn_scans
from pointuq_edge.datasets.npz import npz_scans
from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.options import Reading

_LAYOUTS = {
    "ply_data_*.h5": modelnet_h5_scans,
    "training_objectdataset*.h5": scanobjectnn_scans,
    "shapenet_pc": shapenet_scans,
    "*/*/pointcloud.ply": co3d_scans,
}


def load_scans(path: Path, units: str = "m") -> list[LabelledScan]:
    """Every scan of the data set, in the order that is fastest to read."""
    reading = Reading(units)
    if path.suffix.lower() == ".h5":
        raise ScanError(f"{path}: the classes and the other split lie beside it. Give its folder.")
    if not path.is_dir():
        return npz_scans(path, reading)
    loader = next((loader for mark, loader in _LAYOUTS.items() if any(path.glob(mark))), class_folder_scans)
    return loader(path, reading)

"""The point encoders, by name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.training.encoders.dgcnn import Dgcnn
from pointuq_edge.training.encoders.layers import Encoder
from pointuq_edge.training.encoders.patchnet import PatchNet
from pointuq_edge.training.encoders.pointconv import PointConv
from pointuq_edge.training.encoders.pointnet import PointNet


class Kind(NamedTuple):
    build: Callable[[Sequence[int], int], Encoder]
    widths: Sequence[int]
    preprocessing: Callable[[int], Preprocessing]  # for a sample of this many points


def _points_alone(points: int) -> Preprocessing:
    return Preprocessing(points, (points,), patches=False)


ENCODERS = {
    "patchnet": Kind(PatchNet, (64, 128, 256), lambda n: Preprocessing(n, (n // 2, n // 8, n // 32))),
    "pointnet": Kind(PointNet, (64, 128, 1024), _points_alone),
    "dgcnn": Kind(Dgcnn, (64, 64, 128, 256, 1024), _points_alone),
    "pointconv": Kind(PointConv, (128, 256, 1024), lambda n: Preprocessing(n, (n, n // 2, n // 8), 16, patches=False)),
}

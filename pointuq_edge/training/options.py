"""The settings of the two training commands.

This file needs no PyTorch, so that `--help` shows them on any install.
"""

from dataclasses import dataclass

from pointuq_edge.config.scoring import Settings

DEFAULT_TEXT_ENCODER = "Xenova/all-MiniLM-L6-v2"
BACKBONES = ("patchnet", "pointnet", "dgcnn", "pointconv")
FUSIONS = ("attention", "none", "deep", "layerwise", "symmetric")


@dataclass(frozen=True)
class PretrainOptions:
    shapes: int = 20_000
    views: int = 8
    steps: int = 10_000
    batch_size: int = 192
    learning_rate: float = 5e-3
    seed: int = 0


@dataclass(frozen=True)
class TrainOptions:
    steps: int = 2_000
    batch_size: int = 128
    learning_rate: float = 2e-3
    beta: float = 5.0
    fine_tune: bool = False
    keep_frame: bool = False
    use_size: bool = True
    units: str = "m"
    text: str = DEFAULT_TEXT_ENCODER
    shapes: int = 400
    seed: int = 0
    protocol: str | None = None
    fusion: str = "attention"
    enrolled_bonus: float = Settings.enrolled_bonus
    backbone: str | None = None  # a new encoder of this kind, in place of a trained one
    points: int = 1024  # that a new encoder reads
    point_augment: bool = False
    name_bonus: float = Settings.name_bonus
    image_model: str | None = None  # it is shown the base classes, so that `export` needs no data to do so

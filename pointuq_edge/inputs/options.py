"""What a caller may have to say about an input, because the input does not say it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from pointuq_edge.errors import PointUQError, public
from pointuq_edge.geometry.scene.records import Workspace

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


@dataclass(frozen=True)
class Reading:
    """The keywords of every call that takes a scan or a frame."""

    units: str = "m"  # of the points, or of a depth image's values
    topic: str | None = None  # of a bag
    every: int = 1  # take each n-th message of a bag
    intrinsics: Any = None  # of a depth image: anything that `as_intrinsics` takes
    depth_scale: float | None = None  # metres per step of a depth image
    depth_kind: str | None = None  # what a pixel holds: "z", or "ray" for its ray's length. None is z, but is checked
    clip_planes: Sequence[float] | None = None  # near and far, in metres, if the image is an OpenGL depth buffer
    rectified: bool | None = None  # whether its lens's distortion is removed already. None goes by its name
    # None finds a frame's colour, and False leaves all colour out. Else an image, a file, a folder or a bag's topic.
    rgb: Any = None
    masks: Any = None  # an array, a file, or a folder with a file for each frame. They come back as `Frame.masks`
    pose: Any = None  # 4×4, from the camera to a fixed frame with Z up
    up: Any = None  # a direction against gravity, in the frame's own axes. A pose gives it too
    max_range: float | None = None  # in metres from the origin. Nothing farther counts
    crop: Sequence[float] | None = None  # xmin, xmax, ymin, ymax, zmin, zmax. Nothing outside counts

    def __post_init__(self) -> None:
        if not isinstance(self.units, str) or self.units not in METRES_PER_UNIT:
            raise PointUQError(f"{self.units!r} is not a unit. Use one of {', '.join(METRES_PER_UNIT)}.")
        if not isinstance(self.every, Integral) or self.every < 1:
            raise PointUQError(f"every is {self.every!r}. Give a whole number, 1 or more.")
        if self.depth_scale is not None and not (isinstance(self.depth_scale, Real) and 0 < self.depth_scale <= 1):
            raise PointUQError(f"the depth scale is {self.depth_scale!r}. Give metres per step: 0.001 for millimetres.")
        if self.depth_kind not in (None, "z", "ray"):
            raise PointUQError(f"the depth's kind is {self.depth_kind!r}. Give z, or ray for each ray's length.")
        planes = self.clip_planes
        if planes is not None and not (np.shape(planes) == (2,) and 0 < planes[0] < planes[1] < np.inf):
            raise PointUQError(f"the clip planes are {planes!r}. Give the near and the far one, in metres.")
        Workspace(self.max_range, self.crop)
        object.__setattr__(self, "pose", None if self.pose is None else as_pose(self.pose))
        object.__setattr__(self, "up", as_up(self.up))

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.max_range, self.crop)

    @property
    def metres_per_unit(self) -> float:
        return METRES_PER_UNIT[self.units]

    @property
    def stated_depth_scale(self) -> float | None:
        """For a depth image, `units` can only mean the unit of its values."""
        return self.depth_scale or (None if self.units == "m" else self.metres_per_unit)


def reads_input(call: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """As `public`, for a call whose `**keywords` are those of a `Reading`."""
    return public(call, (field.name for field in fields(Reading)))


def as_pose(pose: Any, meaning: str = "that takes the camera's points to a fixed frame with Z up") -> np.ndarray:
    """A caller's pose as a (4, 4) float64 rigid transform."""
    advice = f"Give the 4×4 matrix {meaning}."
    try:
        matrix = np.array(pose, np.float64)
    except (TypeError, ValueError):
        raise PointUQError(f"the pose is a {type(pose).__name__}, and not a matrix of numbers. {advice}") from None
    if matrix.shape != (4, 4):
        raise PointUQError(f"the pose has shape {matrix.shape}. {advice}")
    if not np.isfinite(matrix).all():
        raise PointUQError(f"the pose is not finite. {advice} Leave out one that is unknown.")
    if np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-4:
        raise PointUQError(f"the pose's last row is {matrix[3].tolist()}, so it may be transposed. {advice}")
    turn = matrix[:3, :3]
    if np.abs(turn @ turn.T - np.eye(3)).max() > 0.02 or np.linalg.det(turn) < 0:
        raise PointUQError(f"the pose scales, shears or mirrors, and does not only turn and move. {advice}")
    return matrix


def as_up(up: Any) -> np.ndarray | None:
    """A caller's `up` as a unit vector."""
    if up is None:
        return None
    try:
        vector = np.asarray(up, np.float64)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.shape != (3,) or not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise PointUQError(f"up is {up}. Give the x, y and z of a direction against gravity, such as (0, 0, 1).")
    return vector / length

"""What every input becomes. Units, scales and registration are settled by then, and nothing later asks again."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pointuq_edge.geometry.scene.records import Workspace
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.options import Reading


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Frame(Cloud):
    """A cloud, with where it came from and what is known of the camera's place."""

    source: str = ""  # how messages and results refer to it
    masks: np.ndarray | None = None  # of its size: (H, W) whole numbers with 0 for none, or (M, H, W) booleans
    pose: np.ndarray | None = None  # (4, 4) from the camera to a fixed frame with Z up
    up: np.ndarray | None = None  # (3,) unit, against gravity
    workspace: Workspace = field(default_factory=Workspace)

    @staticmethod
    def of(cloud: Cloud, reading: Reading, **known: Any) -> "Frame":
        """What the caller says of the camera's place goes over what the cloud had."""
        fields = vars(cloud) | known
        if reading.pose is not None:
            fields["pose"] = reading.pose
        if reading.up is not None:
            fields["up"] = reading.up
        elif fields.get("up") is None and fields.get("pose") is not None:
            fields["up"] = fields["pose"][2, :3]
        if reading.workspace.is_bounded:
            fields["workspace"] = reading.workspace
        if reading.rgb is False:
            fields["rgb"] = None
        return Frame(**fields)

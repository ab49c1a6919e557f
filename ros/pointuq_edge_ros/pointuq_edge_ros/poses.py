"""The camera's pose, from TF."""

from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, TransformException, TransformListener

from pointuq_edge import PointUQError


class Poses:
    def __init__(self, node: Node, fixed_frame: str, timeout: float) -> None:
        self._fixed_frame, self._timeout = fixed_frame, Duration(seconds=timeout)
        self._buffer = Buffer(node=node)
        self._listener = TransformListener(self._buffer, node)
        self._latest = 0  # nanoseconds

    def at(self, header: Any) -> np.ndarray:
        """4×4, from the header's frame to the fixed frame. It may wait, so keep it off the executor's thread."""
        camera, stamp = header.frame_id.lstrip("/"), Time.from_msg(header.stamp)
        # A bag has looped, or a simulator restarted. TF would drop what comes now as too old, or mix the two runs.
        if stamp.nanoseconds < self._latest:
            self._buffer.clear()  # static transforms stay
        self._latest = stamp.nanoseconds
        try:
            found = self._buffer.lookup_transform(self._fixed_frame, camera, stamp, self._timeout).transform
        except TransformException as error:
            raise PointUQError(
                f"TF has no transform from {header.frame_id!r} to {self._fixed_frame!r} at its stamp ({error}). "
                "Publish one, raise tf_timeout, or leave fixed_frame empty."
            ) from error
        pose = np.eye(4)
        pose[:3, :3] = _rotation(found.rotation)
        pose[:3, 3] = found.translation.x, found.translation.y, found.translation.z
        return pose


def _rotation(quaternion: Any) -> np.ndarray:
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)

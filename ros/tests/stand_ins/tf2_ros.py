"""Stands in for tf2_ros, which has no wheel. It finds the transforms on /tf by exact stamp, and chains none."""

import time

from rclpy.time import Time
from tf2_msgs.msg import TFMessage


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self, cache_time=None, node=None):
        self._known = {}

    def set_transform(self, transform, authority):
        stamp = Time.from_msg(transform.header.stamp).nanoseconds
        if any(stamp < known - 10**10 for *_, known in list(self._known)):  # as tf2 does, it drops what is too old
            return
        self._known[transform.header.frame_id, transform.child_frame_id, stamp] = transform

    def clear(self):
        self._known = {}

    def lookup_transform(self, target_frame, source_frame, when, timeout):
        key, deadline = (target_frame, source_frame, when.nanoseconds), time.monotonic() + timeout.nanoseconds / 1e9
        while key not in self._known:
            if time.monotonic() > deadline:
                raise TransformException(f"{target_frame} does not exist")
            time.sleep(0.02)
        return self._known[key]


class TransformListener:
    def __init__(self, buffer, node):
        def take(message):
            for each in message.transforms:
                buffer.set_transform(each, "test")

        node.create_subscription(TFMessage, "/tf", take, 100)

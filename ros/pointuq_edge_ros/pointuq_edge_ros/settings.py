"""The node's parameters. One that is None is unset, and takes the library's own default."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import yaml
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from pointuq_edge import PointUQError
from pointuq_edge.inputs.options import Reading


class _Kind(NamedTuple):
    name: str
    holds: Callable[[Any], bool]


def _all_of(values: Any, *types: type) -> bool:
    return isinstance(values, list) and all(type(value) in types for value in values)


# ROS itself would refuse `max_range:=2` for not being 2.0, so the types are checked here.
_TEXT = _Kind("text", lambda value: isinstance(value, str))
_SWITCH = _Kind("true or false", lambda value: isinstance(value, bool))
_COUNT = _Kind("a whole number above 0", lambda value: type(value) is int and value > 0)
_PORT = _Kind("a port, from 1 to 65535", lambda value: type(value) is int and 0 < value < 2**16)
_AMOUNT = _Kind("a number, 0 or more", lambda value: type(value) in (int, float) and value >= 0)
_POSITIVE = _Kind("a finite number above 0", lambda value: type(value) in (int, float) and 0 < value < math.inf)
_NUMBERS = _Kind("a list of numbers", lambda value: _all_of(value, int, float))
_AMONG = _Kind("all, enrolled or a list of names", lambda value: value in ("all", "enrolled") or _all_of(value, str))
_LIST_OF_NUMBERS = re.compile(r"\[ *-?[\d.]+( *, *-?[\d.]+)+ *\]")


def _parameter(default: Any, kind: _Kind, description: str, live: bool = False) -> Any:
    """A `live` parameter can be changed while the node runs."""
    return field(default=default, metadata={"kind": kind, "description": description, "live": live})


@dataclass(frozen=True)
class Settings:
    model: str | None = _parameter(None, _TEXT, "A bundle's folder.")
    store: str | None = _parameter(None, _TEXT, "The store's file.")
    backend: str = _parameter("auto", _TEXT, "cpu, cuda, tensorrt or auto.")
    threads: int | None = _parameter(None, _COUNT, "How many threads run the network.")
    threshold: float | None = _parameter(None, _AMOUNT, "The novelty above which an object is unknown.")
    use_size: bool | None = _parameter(None, _SWITCH, "Whether metric size counts.")
    use_rgb: bool = _parameter(True, _SWITCH, "Whether colour counts. If not, no colour image is awaited.")
    consult: str = _parameter("in_doubt", _TEXT, "When the image model is asked: in_doubt, always or never.")
    segmenter: str = _parameter("in_doubt", _TEXT, "When SAM 2 is asked: in_doubt, always or never.")
    budget: float | None = _parameter(None, _AMOUNT, "The largest share of objects, and of frames, asked about.")
    fit: bool = _parameter(True, _SWITCH, "Whether the models of instances are fitted, to check names and give poses.")

    among: str | Sequence[str] = _parameter("all", _AMONG, "What may be reported: all, enrolled or a list.", live=True)
    max_range: float | None = _parameter(None, _AMOUNT, "Ignore points farther from the camera, in metres.", live=True)
    crop: Sequence[float] | None = _parameter(
        None, _NUMBERS, "xmin, xmax, ymin, ymax, zmin, zmax, in metres.", live=True
    )
    up: Sequence[float] | None = _parameter(None, _NUMBERS, "Against gravity, in the camera's frame.", live=True)
    depth_scale: float | None = _parameter(None, _POSITIVE, "Metres per step of the depth image.", live=True)
    top: int = _parameter(5, _COUNT, "How many ranked names a detection carries.", live=True)

    use_points: bool = _parameter(False, _SWITCH, "Take a PointCloud2 in place of the images.")
    use_masks: bool = _parameter(False, _SWITCH, "Take the objects from a mask image.")
    reliable: bool = _parameter(False, _SWITCH, "Subscribe reliably. The publishers must be reliable too.")
    # Unsynchronised streams of 30 Hz lie up to 17 ms apart.
    sync_tolerance: float = _parameter(0.02, _AMOUNT, "Seconds by which the stamps of one frame may differ.")
    # At 30 Hz, a segmenter has a second to answer.
    sync_queue: int = _parameter(30, _COUNT, "How many messages of a topic wait for the rest of their frame.")
    fixed_frame: str = _parameter("", _TEXT, "A TF frame that stays still and has Z up.")
    tf_timeout: float = _parameter(0.2, _POSITIVE, "Seconds that a frame waits for its transform.")
    tf_prefix: str = _parameter("object_", _TEXT, "What the tracks' TF frames start with. If empty, none are sent.")
    quiet_after: float = _parameter(2.0, _POSITIVE, "Seconds without a message after which a topic is quiet.")

    page_port: int | None = _parameter(None, _PORT, "Serve the teaching page and its HTTP API on this port.")
    page_host: str = _parameter("127.0.0.1", _TEXT, "The address that they listen on. Any other needs a token.")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, kind = getattr(self, each.name), each.metadata["kind"]
            if not (kind.holds(value) or value is each.default):
                raise PointUQError(f"the parameter {each.name} is {value!r}. Give {kind.name}.")
        Reading(max_range=self.max_range, crop=self.crop, up=self.up)

    @classmethod
    def declared_on(cls, node: Node) -> "Settings":
        declared = []
        for each in fields(cls):
            descriptor = ParameterDescriptor(
                description=each.metadata["description"], read_only=not each.metadata["live"], dynamic_typing=True
            )
            declared.append(node.declare_parameter(each.name, each.default, descriptor))
        return cls().changed_by(declared)

    def changed_by(self, parameters: list[Parameter]) -> "Settings":
        own = {each.name for each in fields(self)}
        return replace(self, **{each.name: _plain(each.value) for each in parameters if each.name in own})


def _plain(value: Any) -> Any:
    """`ros2 param set` sends a list of numbers as an array.array, or as text if it mixes integers and floats."""
    if isinstance(value, str) and _LIST_OF_NUMBERS.fullmatch(value):
        return yaml.safe_load(value)
    return value.tolist() if hasattr(value, "tolist") else value

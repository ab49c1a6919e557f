"""The clouds in a recording: PointCloud2, or depth images with their CameraInfo and their colour."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from pointuq_edge.errors import ScanError, library_errors
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.companions import SAME_MOMENT
from pointuq_edge.inputs.formats.recordings import Record, Recording, decodable, open_recording
from pointuq_edge.inputs.messages import depth_message, is_empty, point_cloud2, stamp_of, with_colour
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.topics import Topics
from pointuq_edge.remarks import note, warn

_REPAIR = "Copy it again. If the recording was cut off, repair it with `rosbag reindex` or `mcap recover`."
_HOPELESS = 10  # bad messages at a bag's start, after which the cause is not in the messages

Timed = tuple[float, Any]


def read_bag(path: Path, reading: Reading, colour_topic: str | bool | None) -> Iterator[tuple[int, Cloud]]:
    """Each cloud with its message's number, one at a time. Bad messages are reported after the good ones are given.

    `colour_topic` is None to find one, and False for none.
    """
    with library_errors(_REPAIR), open_recording(path) as recording:
        topics = Topics(recording)
        topic = topics.clouds(reading.topic)
        if reading.topic is None:
            note("topic", f"{path}: reading {topic}")
        frames = _Frames(path, recording, topics, topic, reading, colour_topic)
        faults: dict[int, ScanError] = {}
        given, empty = 0, []
        for number, record in islice(enumerate(recording.records(topic)), 0, None, reading.every):
            try:
                cloud = frames.cloud(record)
            except ScanError as error:
                faults[number] = error
                if not given and len(faults) == _HOPELESS:
                    break
                continue
            if cloud is None:
                empty.append(number)
                continue
            given += 1
            yield number, cloud
    if faults:
        number, fault = next(iter(faults.items()))
        others = f" and {len(faults) - 1} more" if given and len(faults) > 1 else ""
        raise ScanError(f"message {number}{others} on {topic}: {fault}") from fault
    if not given:
        raise ScanError(f"every message on {topic} is empty. Check that the sensor saw something.")
    if empty:
        warn("messages-skipped", f"{path}: skipped {len(empty)} of its messages as empty, first #{empty[0]}")


class _Timeline:
    """Walks a topic in step with another, and holds two messages at a time."""

    def __init__(self, records: Iterator[Record]) -> None:
        # The frames that wanted a damaged message say that they have none.
        self._messages = ((_time(each, record), each) for record, each in decodable(records) if not is_empty(each))
        self._last, self._next = next(self._messages, None), next(self._messages, None)

    def nearest(self, time: float) -> Timed | None:
        while self._last and self._next and (self._next[0] <= time or self._next[0] - time < time - self._last[0]):
            self._last, self._next = self._next, next(self._messages, None)
        return self._last


class _Frames:
    """Makes clouds of one topic's messages, in order, with what the other topics held at the time."""

    def __init__(
        self, path: Path, recording: Recording, topics: Topics, topic: str, reading: Reading, colour: str | bool | None
    ) -> None:
        self._path, self._topic = path, topic
        self._is_depth = recording.topics[topic] != "PointCloud2"
        self._reading = replace(reading, depth_scale=reading.stated_depth_scale or topics.depth_scale(topic))
        self._cameras = None
        if self._is_depth and reading.intrinsics is None:
            if (info := topics.camera_info(topic)) is None:
                raise ScanError(f"it has no CameraInfo for {topic}. Record the one beside it, or pass --intrinsics.")
            self._cameras = _Timeline(recording.records(info))
        self._is_colour_asked_for = isinstance(colour, str)
        self._colour_topic = (
            None if colour is False else topics.colour(topic, colour if isinstance(colour, str) else None)
        )
        if self._colour_topic is not None:
            info = topics.camera_info(self._colour_topic)
            self._colours = _Timeline(recording.records(self._colour_topic))
            self._colour_cameras = _Timeline(iter(()) if info is None else recording.records(info))

    def cloud(self, record: Record) -> Cloud | None:
        """None for an empty message."""
        if is_empty(message := record.decode()):
            return None
        time = _time(message, record)
        if self._is_depth:
            cloud = depth_message(message, replace(self._reading, intrinsics=self._camera(time)), self._topic)
        else:
            cloud = point_cloud2(message)
            cloud = replace(cloud, points=cloud.points * self._reading.metres_per_unit)
        wants_colour = self._is_colour_asked_for or (cloud.rgb is None and cloud.shape is not None)
        return self._in_colour(cloud, time) if wants_colour and self._colour_topic else cloud

    def _camera(self, time: float) -> Any:
        if self._cameras is None:
            return self._reading.intrinsics
        if (found := self._cameras.nearest(time)) is None:
            raise ScanError("its CameraInfo is all zeros. Calibrate the camera, or pass --intrinsics.")
        return found[1]

    def _in_colour(self, cloud: Cloud, time: float) -> Cloud:
        topic, image, camera = self._colour_topic, self._colours.nearest(time), self._colour_cameras.nearest(time)
        if image is None or abs(image[0] - time) > SAME_MOMENT:
            warn(
                "colour-missing",
                f"{self._path}: some frames have no colour, as no image on {topic} is stamped within "
                f"{1000 * SAME_MOMENT:.0f} ms of them",
            )
            return cloud
        try:
            coloured = with_colour(cloud, image[1], camera and camera[1])
        except ScanError as error:
            if self._is_colour_asked_for:
                raise
            warn("colour-left-out", f"{self._path}: {topic} is left out: {str(error).rstrip('.')}")
            return cloud
        if not self._is_colour_asked_for:
            note("colour-topic", f"{self._path}: taking colour from {topic}")
        return coloured


def _time(message: Any, record: Record) -> float:
    """Some drivers leave the stamp at zero."""
    return stamp_of(message) or record.time

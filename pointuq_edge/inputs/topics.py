"""Which of a recording's topics hold the clouds, and which go with them."""

import re
from itertools import islice, takewhile
from operator import eq
from typing import Any

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.formats.recordings import Recording, decodable
from pointuq_edge.inputs.messages import COLOUR_ENCODINGS, DEPTH_ENCODINGS, frame_of, is_empty

_IMAGES = ("Image", "CompressedImage")
_TRANSPORT = re.compile("/(compressed|compressedDepth)$")
_DRAWN = re.compile("(?<!to_)depth|debug|mask|segment|annotat|overlay|detect|marker", re.IGNORECASE)
_INFRARED = re.compile(r"(?<!depth_to)[/_](ir|infra[^/_]*)(/|_|$)", re.IGNORECASE)
_MOST_LISTED = 20
_PATIENCE = 100  # messages that may be empty or damaged at a topic's start


class Topics:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._kinds = recording.topics
        self._firsts: dict[str, Any] = {}

    def clouds(self, wanted: str | None) -> str:
        """The PointCloud2 or depth topic to read."""
        named = _matching(list(self._kinds), wanted or "")
        choices = sorted(t for t, kind in self._kinds.items() if kind == "PointCloud2" or self._is_depth(t, t in named))
        if not choices:
            raise ScanError(f"it has no PointCloud2 and no depth image. Record one of them. {self._contents()}")
        if wanted is not None:
            matching = _matching(choices, wanted)
            if not matching:
                raise ScanError(f"it has no clouds on {wanted!r}. Pass --topic with one of: {', '.join(choices)}.")
            return matching[0]
        choices = [topic for topic in choices if self._kinds[topic] != "CompressedImage"] or choices
        if len(choices) > 1:
            raise ScanError(f"it has clouds on several topics. Pass --topic with one of: {', '.join(choices)}.")
        return choices[0]

    def colour(self, depth: str, wanted: str | None) -> str | None:
        """The colour topic that is likeliest to go with this one."""
        choices = sorted(filter(self._is_colour, self._kinds))
        if wanted is not None:
            matching = _matching(choices, wanted)
            if not matching:
                advice = f"Pass --rgb with one of: {', '.join(choices)}." if choices else self._contents()
                raise ScanError(f"it has no colour images on {wanted!r}. {advice}")
            return matching[0]

        def rank(topic: str) -> tuple[int, ...]:
            is_elsewhere = frame_of(self.first(topic)) != frame_of(self.first(depth))
            is_camera = bool(re.search("colou?r|rgb", topic, re.IGNORECASE))
            shared = _shared_names(depth, topic)
            return (
                is_elsewhere,
                -shared,
                not is_camera,
                "right" in topic,
                "rect" not in topic,
                self._kinds[topic] != "Image",
            )

        def is_drawn(topic: str) -> bool:
            """A picture of the depth, or of some node's results, has the right size and frame too."""
            return bool(_DRAWN.search("/".join(topic.split("/")[_shared_names(depth, topic) :])))

        return min((topic for topic in choices if not is_drawn(topic)), key=rank, default=None)

    def camera_info(self, image: str) -> str | None:
        """The one in the image's namespace, or else in its frame. Another camera's would give the wrong size."""
        infos = sorted(topic for topic, kind in self._kinds.items() if kind == "CameraInfo")
        namespace = _image(image).rpartition("/")[0]
        # The last is the RealSense SDK's.
        names = (
            f"{_image(image)}/camera_info",
            f"{namespace}/camera_info",
            re.sub("image$", "info/camera_info", namespace),
        )
        own = [topic for name in names for topic in infos if topic.lstrip("/") == name.lstrip("/")]
        frame = frame_of(self.first(image))
        own = own or [topic for topic in infos if frame and frame_of(self.first(topic)) == frame]
        return own[0] if own else None

    def depth_scale(self, image: str) -> float | None:
        """The RealSense SDK records its step, which is not a millimetre on every camera."""
        sensor = "/".join(image.split("/")[:3])
        for topic in (f"{sensor}/option/Depth Units/value", f"{sensor}/option/Depth_Units/value"):
            if topic in self._kinds:
                return float(self.first(topic).data)
        return None

    def first(self, topic: str) -> Any:
        """Its first message that holds anything. If none does, one that is empty; if none can be decoded, None."""
        if topic not in self._firsts:
            self._firsts[topic] = None
            for _, message in decodable(islice(self._recording.records(topic), _PATIENCE)):
                self._firsts[topic] = message
                if self._kinds[topic] not in (*_IMAGES, "PointCloud2") or not is_empty(message):
                    break
        return self._firsts[topic]

    def _encoding(self, topic: str) -> str:
        message = self.first(topic) if self._kinds[topic] in _IMAGES else None
        return getattr(message, "encoding", None) or getattr(message, "format", "")

    def _is_depth(self, topic: str, is_wanted: bool) -> bool:
        form = self._encoding(topic)
        encoding = form.partition(";")[0]
        if self._kinds[topic] == "CompressedImage" and not re.search("compressedDepth|png", form):
            return False
        # Infrared cameras publish 16 bits too.
        if encoding in ("mono16", "png", "16UC1") and _INFRARED.search(topic):
            return is_wanted
        if encoding in ("mono16", "png"):
            return is_wanted or "depth" in topic.lower()
        return encoding in DEPTH_ENCODINGS

    def _is_colour(self, topic: str) -> bool:
        form = self._encoding(topic)
        if self._kinds[topic] == "Image":
            return form in COLOUR_ENCODINGS or form.startswith("bayer")
        return bool(form) and not re.search("mono|UC1|FC1|Depth", form)

    def _contents(self) -> str:
        if not self._kinds:
            return "It holds no messages at all."
        topics = sorted(self._kinds, key=lambda topic: (self._kinds[topic] not in _IMAGES, topic))
        described = [
            f"{topic} ({', '.join(filter(None, (self._kinds[topic], self._encoding(topic))))})"
            for topic in topics[:_MOST_LISTED]
        ]
        more = f", and {len(topics) - _MOST_LISTED} more" if len(topics) > _MOST_LISTED else ""
        return f"It holds {', '.join(described)}{more}."


def _image(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def _matching(topics: list[str], wanted: str) -> list[str]:
    """A subscriber names the image, and not its transport."""
    return [topic for topic in topics if wanted.lstrip("/") in (topic.lstrip("/"), _image(topic).lstrip("/"))]


def _shared_names(depth: str, colour: str) -> int:
    """How many of their first names are the camera's, which may be /depth_camera. /depth itself is a stream's."""
    streams = takewhile(lambda name: name != "depth", depth.split("/")[:-1])
    return len(list(takewhile(bool, map(eq, streams, colour.split("/")))))

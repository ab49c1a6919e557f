"""ROS messages, by their fields alone: those of rospy, rclpy and rosbags all serve."""

from dataclasses import replace
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import check_point_count, named_colours
from pointuq_edge.inputs.cloud import Cloud, depth_cloud
from pointuq_edge.inputs.colours import CHANNEL_NAMES, from_yuv422, unless_blank
from pointuq_edge.inputs.companions import is_rectified
from pointuq_edge.inputs.formats.compressed_depth import decode_depth
from pointuq_edge.inputs.formats.images import read_colour
from pointuq_edge.inputs.intrinsics import as_intrinsics
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.registration import ALIGN_ADVICE, fitted_colour
from pointuq_edge.remarks import Remark, collect_remarks, warn

DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
# Each one's bytes a pixel, and which of them are red, green and blue. OpenCV's own types keep blue first.
_RGB_ENCODINGS = {"rgb8": (3, (0, 1, 2)), "bgr8": (3, (2, 1, 0)), "8UC3": (3, (2, 1, 0))}
_RGB_ENCODINGS |= {"rgba8": (4, (0, 1, 2)), "bgra8": (4, (2, 1, 0)), "8UC4": (4, (2, 1, 0))}
# Where a pixel's luma lies in its two bytes.
_YUV_ENCODINGS = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}
COLOUR_ENCODINGS = (*_RGB_ENCODINGS, *_YUV_ENCODINGS)
_MASK_ENCODINGS = {"mono8": "u1", "8UC1": "u1", "mono16": "u2", "16UC1": "u2", "16SC1": "i2", "32SC1": "i4"}
_FIELD_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"], start=1))
_COLOUR_FIELDS = {"rgb", "rgba", *(name for names in CHANNEL_NAMES for name in names)}
_SAME_LENS = 0.01  # how far two calibrations of one camera may differ, as a share of the image's side


def point_cloud2(message: Any) -> Cloud:
    if is_empty(message):
        return _stamped(Cloud(np.empty((0, 3))), message)
    fields = {field.name.lower(): field for field in message.fields}
    if not set("xyz") <= set(fields):
        raise ScanError(f"its fields are {' '.join(fields) or 'missing'}. Publish it with x, y and z.")

    def column(field: Any) -> np.ndarray:
        code = _FIELD_TYPES.get(field.datatype)
        if code is None or not 0 <= field.offset <= message.point_step - int(code[1]):
            raise ScanError(f"its field {field.name!r} has no known type, or lies outside the point. Check its driver.")
        return _grid(message, code, field.offset, message.point_step, message.row_step)

    columns = {name: column(field) for name, field in fields.items() if name in ("x", "y", "z", *_COLOUR_FIELDS)}
    with np.errstate(invalid="ignore"):
        points = np.stack([columns[axis] for axis in "xyz"], axis=-1, dtype=np.float64)
    return _stamped(Cloud(points, unless_blank(named_colours(columns))), message)


def frame_from_messages(depth: Any, camera_info: Any, depth_scale: float | None = None, topic: str = "") -> Cloud:
    """From a depth Image or CompressedImage. The name of its `topic` says whether it is rectified."""
    return depth_message(depth, Reading(intrinsics=camera_info, depth_scale=depth_scale), topic)


def depth_message(depth: Any, reading: Reading, topic: str = "") -> Cloud:
    scale = reading.stated_depth_scale or getattr(depth, "depth_units", None) or None  # the RealSense SDK's own field
    reading = replace(reading, depth_scale=scale, rectified=is_rectified(reading.rectified, topic))
    with collect_remarks() as remarks:
        cloud = depth_cloud(depth_image(depth), reading)
    return _stamped(cloud, depth, tuple(remarks))


def with_colour(frame: Cloud, colour: Any, colour_info: Any = None) -> Cloud:
    """The organised frame in the colours of this message. It refuses what is known not to be registered."""
    image = colour_image(colour)
    size = image.shape[:2]
    lens = None
    if colour_info is not None and frame.camera is not None:
        lens = as_intrinsics(colour_info, size, rectified=not frame.camera.distortion)
    theirs, ours = frame_of(colour), _plain_frame(frame.frame_id)
    is_elsewhere = bool(theirs and ours) and theirs != ours
    if lens is not None and frame.camera is not None and frame.shape is not None:
        if not _is_same_lens(lens, size, frame.camera, frame.shape):
            raise ScanError(f"the colour is not registered to the depth, as their intrinsics differ. {ALIGN_ADVICE}.")
        if is_elsewhere:
            warn(
                "colour-unregistered",
                f"the colour may not be registered to the depth: their intrinsics agree, but its frame is {theirs} "
                f"and the depth's {ours}",
            )
    elif is_elsewhere:
        raise ScanError(
            f"the colour is not registered to the depth: its frame is {theirs}, and the depth's {ours}. {ALIGN_ADVICE}."
        )
    return replace(frame, rgb=fitted_colour(frame, [image], is_same_lens=lens is not None))


def depth_image(message: Any) -> np.ndarray:
    """(H, W) integer steps or float metres."""
    if is_empty(message):
        raise ScanError("the image is empty. Check its driver.")
    if hasattr(message, "format"):
        return decode_depth(message.format, _bytes(message).tobytes())
    return _plane(message, DEPTH_ENCODINGS, "depth")


def mask_image(message: Any) -> np.ndarray:
    """(H, W) integers."""
    return _plane(message, _MASK_ENCODINGS, "mask").astype(np.int32)


def colour_image(message: Any) -> np.ndarray:
    """(H, W, 3) uint8 RGB, from an Image or a CompressedImage."""
    if is_empty(message):
        raise ScanError("the colour image is empty. Check its driver.")
    if hasattr(message, "format"):
        if any(codec in message.format.lower() for codec in ("h264", "h265", "hevc", "zstd")):
            raise ScanError(f"the colour is compressed as {message.format}. Record it raw, or as JPEG or PNG.")
        image = read_colour(_bytes(message).tobytes())[-1]
        # OpenCV encoded it as if blue came first, and the format says when that was not so.
        return image[..., ::-1] if "compressed rgb" in message.format else image
    if message.encoding in _RGB_ENCODINGS:
        step, offsets = _RGB_ENCODINGS[message.encoding]
        return np.stack([_grid(message, "u1", offset, step, message.step) for offset in offsets], axis=-1)
    if message.encoding in _YUV_ENCODINGS and message.width % 2 == 0:
        luma = _YUV_ENCODINGS[message.encoding]
        return from_yuv422(*(_grid(message, "u1", offset, 2, message.step) for offset in (luma, 1 - luma)))
    raise ScanError(f"the colour's encoding is {message.encoding!r}. Publish one of {', '.join(COLOUR_ENCODINGS)}.")


def is_image_message(given: Any) -> bool:
    is_compressed = hasattr(given, "header") and hasattr(given, "format")
    return is_compressed or (hasattr(given, "encoding") and hasattr(given, "step"))


def is_empty(message: Any) -> bool:
    """Of a cloud, an image or a CameraInfo. Drivers publish such as they start, and filters when nothing is left."""
    if hasattr(message, "distortion_model"):
        return not any(np.any(getattr(message, matrix, 0)) for matrix in "kKpP")
    return len(message.data) == 0 if hasattr(message, "format") else message.height * message.width == 0


def stamp_of(message: Any) -> float | None:
    """In seconds."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    if stamp is None:
        return None
    return stamp.secs + stamp.nsecs / 1e9 if hasattr(stamp, "secs") else stamp.sec + stamp.nanosec / 1e9


def frame_of(message: Any) -> str:
    """Empty if it names none."""
    return _plain_frame(getattr(getattr(message, "header", None), "frame_id", None))


def _plain_frame(frame_id: str | None) -> str:
    """The RealSense SDK's recorder puts a number there, which is no frame."""
    return "" if frame_id is None or frame_id.isdecimal() else frame_id.lstrip("/")


def _is_same_lens(one: Intrinsics, its_size: tuple[int, ...], other: Intrinsics, size: tuple[int, ...]) -> bool:
    shares = np.divide(one[:4], its_size[::-1] * 2), np.divide(other[:4], size[::-1] * 2)
    return bool(np.abs(shares[0] - shares[1]).max() <= _SAME_LENS)


def _plane(message: Any, encodings: dict[str, str], kind: str) -> np.ndarray:
    if message.encoding not in encodings:
        raise ScanError(f"its encoding is {message.encoding!r}. Give a {kind} image: {', '.join(encodings)}.")
    code = encodings[message.encoding]
    return _grid(message, code, 0, int(code[1]), message.step)


def _grid(message: Any, code: str, offset: int, step: int, row_step: int) -> np.ndarray:
    """A (height, width) view of the message's data, past any padding after points and rows."""
    height, width = int(message.height), int(message.width)
    check_point_count(height * width)
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    if height * width == 0:
        return np.empty((0, 0), dtype)
    data = _bytes(message)
    # Drivers leave row_step at zero, at one point or at the whole buffer. Data with no room for padding has none.
    if height == 1 or len(data) == height * width * step:
        row_step = width * step
    if len(data) < (least := height * width * step):
        raise ScanError(f"it has {len(data)} bytes, and its {width}×{height} points need {least}. Check its driver.")
    if row_step < width * step or len(data) < (height - 1) * row_step + width * step:
        raise ScanError(f"its rows of {row_step} bytes do not fit its {width}×{height} points. Check its driver.")
    return np.ndarray((height, width), dtype, data, offset, (row_step, step))


def _bytes(message: Any) -> np.ndarray:
    return np.frombuffer(bytes(message.data) if isinstance(message.data, list) else message.data, np.uint8)


def _stamped(cloud: Cloud, message: Any, remarks: tuple[Remark, ...] = ()) -> Cloud:
    frame_id = getattr(getattr(message, "header", None), "frame_id", None)
    return replace(cloud, stamp=stamp_of(message), frame_id=frame_id, remarks=remarks)

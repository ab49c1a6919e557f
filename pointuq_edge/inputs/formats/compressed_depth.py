"""ROS's compressedDepth transport: a header of 12 bytes, and then a PNG or an RVL stream."""

import struct

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import check_point_count
from pointuq_edge.inputs.formats.images import read_depth

_PNG = b"\x89PNG"
_HEADER = struct.Struct("<4xff")
_DAMAGED = "its compressed depth is truncated or malformed. Record it again."


def decode_depth(form: str, data: bytes) -> np.ndarray:
    """(H, W) steps as the camera gave them, or float metres. `form` is the message's format."""
    if "jpeg" in form or "jpg" in form:
        raise ScanError("its depth was compressed as JPEG, which destroys it. Record compressedDepth.")
    if data.startswith(_PNG):  # the plain compressed transport, set to PNG
        return read_depth(data)
    if len(data) < _HEADER.size + 8:
        raise ScanError(_DAMAGED)
    body = data[_HEADER.size :]
    steps = read_depth(body) if body.startswith(_PNG) else _decode_rvl(body)
    if not form.startswith("32FC1"):
        return steps
    # Floats travel as quantised inverse depth.
    numerator, offset = _HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(steps > 0, numerator / (steps.astype(np.float32) - offset), np.nan)


def _decode_rvl(body: bytes) -> np.ndarray:
    """Wilson's run-length coding: a count of zeros, a count of returns, each return's change from the last; repeat."""
    width, height = struct.unpack_from("<II", body)
    check_point_count(width * height)
    numbers = _variable_length_numbers(body[8:])
    is_change = np.ones(len(numbers), bool)
    runs: list[int] = []
    at = pixels = 0
    while pixels < width * height and at + 2 <= len(numbers):
        zeros, returns = numbers[at : at + 2].tolist()
        is_change[at : at + 2] = False
        runs += zeros, returns
        at, pixels = at + 2 + returns, pixels + zeros + returns
    if pixels != width * height or at > len(numbers):
        raise ScanError(_DAMAGED)
    zigzag = numbers[:at][is_change[:at]]
    depth = np.zeros(pixels, np.uint16)
    depth[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)) & 0xFFFF
    return depth.reshape(height, width)


def _variable_length_numbers(stream: bytes) -> np.ndarray:
    """Each nibble holds three bits, lowest first, and a flag for more. Little-endian words fill from their top."""
    octets = np.frombuffer(stream, np.uint8, len(stream) // 4 * 4).reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > 11:
        raise ScanError(_DAMAGED)
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers

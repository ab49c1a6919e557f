"""Colours, however they are spelled, become 8-bit RGB."""

import numpy as np

from pointuq_edge.remarks import warn

CHANNEL_NAMES = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_SAMPLE = 4096  # rows that decide what unnamed columns hold
_NO_VALUE = (0, 0x7F800000, 0x7FC00000, 0x7FFFFFFF)  # the bits of zero, infinity and the usual NaNs, less the sign


def eight_bit(channels: np.ndarray) -> np.ndarray:
    """From fractions of one, or from levels of 8 or 16 bits. Many writers put 8 bits in a wider type."""
    if channels.dtype == np.uint8:
        return channels
    levels = np.nan_to_num(channels, posinf=0, neginf=0)
    brightest = levels.max(initial=0)
    scale = 1 / 257 if brightest > 255 else 255 if channels.dtype.kind == "f" and brightest <= 1.001 else 1
    return np.rint(levels.astype(np.float32) * scale).clip(0, 255).astype(np.uint8)


def unpack_colours(packed: np.ndarray) -> np.ndarray:
    """From PCL's and ROS's 0xRRGGBB, written either as an integer or as the float that its bits spell."""
    is_float32 = packed.dtype.kind == "f" and packed.itemsize == 4
    with np.errstate(all="ignore"):
        if packed.dtype.kind != "f":
            bits = packed.astype("<u4")
        elif not is_float32 and ((packed == np.floor(packed)) & (np.abs(packed) <= 2**32)).all():
            bits = packed.astype(np.int64).astype("<u4")
        else:
            bits = packed.astype("<f4")
    blue, green, red, _ = np.moveaxis(np.ascontiguousarray(bits).view(np.uint8).reshape(*packed.shape, 4), -1, 0)
    return np.stack([red, green, blue], axis=-1)


def unless_blank(colours: np.ndarray | None, is_mesh: bool = False) -> np.ndarray | None:
    """Writers that have a field for colour and none to put there fill it with zeros, or a mesh's with one grey."""
    if colours is None or not colours.any() or (is_mesh and not np.ptp(colours)):
        return None
    return colours


def from_yuv422(luma: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    """(H, W, 3) by BT.601 in video range, as OpenCV has it. Along a row, `chroma` holds U and V by turns."""
    y = 1.164 * (luma.astype(np.float32) - 16)
    u, v = (np.repeat(chroma[:, first::2].astype(np.float32) - 128, 2, axis=1) for first in (0, 1))
    channels = np.stack([y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u], axis=-1)
    return np.rint(channels).clip(0, 255).astype(np.uint8)


def among_columns(extras: np.ndarray) -> np.ndarray | None:
    """The colours in the unnamed columns that follow x, y and z, if their values leave no doubt of which they are."""
    if extras.shape[-1] == 1:
        return _packed_column(extras[..., 0])
    rows = extras.reshape(-1, extras.shape[-1])
    rows = rows[:: len(rows) // _SAMPLE + 1].astype(np.float64)
    rows = rows[np.isfinite(rows).all(axis=1) & rows.any(axis=1)]
    if not len(rows):
        return None
    triples = {start: rows[:, start : start + 3] for start in range(rows.shape[1] - 2)}
    normals = [start for start, triple in triples.items() if _are_normals(triple)]
    starts = [
        start
        for start, triple in triples.items()
        if _are_colours(triple) and all(abs(start - other) >= 3 for other in normals)
    ]
    if len(starts) == 2 and starts[1] == starts[0] + 1 and set(rows[:, starts[0] + 3]) in ({1}, {255}):
        del starts[1]  # the last column is alpha
    if len(starts) > 1:
        warn(
            "colour-left-out",
            f"any three of the {extras.shape[-1]} columns after x, y and z may be red, green and blue, so colour is "
            "left out. Name the columns, or keep only x, y, z, red, green and blue",
        )
    return eight_bit(extras[..., starts[0] : starts[0] + 3]) if len(starts) == 1 else None


def _are_normals(triple: np.ndarray) -> bool:
    lengths = np.linalg.norm(triple[triple.any(axis=1)], axis=1)
    # Pure red, green and blue have unit length too, and are taken for normals only beside a negative value.
    is_primary = np.isin(triple, (0, 1)).all()
    return bool(len(lengths) and not is_primary and np.mean(np.abs(lengths - 1) < 0.01) > 0.95)


def _are_colours(triple: np.ndarray) -> bool:
    if triple.min() < 0 or not triple.any():
        return False
    return bool(triple.max() <= 1 or (triple.max() <= 255 and (triple == np.floor(triple)).all()))


def _packed_column(column: np.ndarray) -> np.ndarray | None:
    """The bits of a colour, read as a float, are never an ordinary number: their top byte is 0 or 255."""
    if column.dtype != np.float32:
        return None
    channels = np.ascontiguousarray(column, "<f4").view(np.uint8).reshape(*column.shape, 4)
    bits = channels.view("<u4").ravel()[:: column.size // _SAMPLE + 1]
    alphas = bits[~np.isin(bits & 0x7FFFFFFF, _NO_VALUE)] >> 24
    if not len(alphas) or not np.isin(alphas, (0, 255)).all():
        return None
    if not alphas.any():
        return unpack_colours(column)
    # Both PCL and the ZED SDK may set alpha, and they differ in the order. Only the SDK always gives an image.
    is_zed = column.ndim == 2 and min(column.shape) > 1
    taken, other = ("the ZED SDK's XYZRGBA", "PCL or ROS") if is_zed else ("PCL and ROS", "the ZED SDK")
    warn(
        "colour-order",
        f"the fourth channel is taken for packed colour in the order of {taken}. If it is from {other}, red and blue "
        "are swapped. To leave no doubt, give x, y and z alone, and the colours as rgb",
    )
    return channels[..., :3] if is_zed else unpack_colours(column)

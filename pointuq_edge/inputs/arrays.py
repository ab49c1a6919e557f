"""Points and colours from arrays, in the layouts that camera SDKs and other libraries give them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.colours import CHANNEL_NAMES, among_columns, eight_bit, unpack_colours

MAX_POINTS = 100_000_000
# x, y and z may be followed by such things as colour and normals. Anything wider is an image, or is transposed.
_MOST_COLUMNS = 12
_TRANSPOSED_ROWS = (3, 4, 6)
# A Gaussian splat's colour is the weight of its first spherical harmonic, about a middle grey.
_SPLAT_COLOURS, _FLAT_HARMONIC = ("f_dc_0", "f_dc_1", "f_dc_2"), 0.5 / np.pi**0.5

Unpacked = tuple[np.ndarray, np.ndarray | None]  # (N, 3) or (H, W, 3) points, and uint8 colours like them


def check_point_count(claimed: int) -> None:
    """Called on a header's word, before anything is allocated."""
    if claimed > MAX_POINTS:
        raise ScanError(
            f"it claims {claimed:,} points, and the limit is {MAX_POINTS:,}. "
            "If it is that large, cut it into parts. If not, it is damaged: copy it again."
        )


def check_array_size(array: np.ndarray) -> None:
    """Of a file that is mapped, and not yet read."""
    is_table = not array.dtype.names and not is_image(array) and array.ndim > 1
    check_point_count(array.size // max(_channels_last(array).shape[-1], 1) if is_table else array.size)


def as_array(given: Any) -> np.ndarray:
    """From a list, a masked array, a table, or a tensor on any device. What is masked becomes NaN."""
    if type(given) is np.ndarray:
        return given
    if hasattr(given, "detach"):  # PyTorch
        given = given.detach().cpu()
        given = given.double() if given.is_floating_point() and given.element_size() < 4 else given
    elif hasattr(given, "__cuda_array_interface__") and hasattr(given, "get"):  # CuPy
        given = given.get()
    elif hasattr(given, "cpu") and hasattr(given, "numpy"):  # Open3D
        given = given.cpu().numpy()
    elif hasattr(given, "to_records") and set("xyz") <= {str(name).lower() for name in given.columns}:  # pandas
        given = given.to_records(index=False)
    elif isinstance(given, np.ma.MaskedArray):
        return _without_masked(given)
    try:
        return np.asarray(given)
    except ValueError as error:
        raise ScanError("its rows differ in length. Give an (N, 3) array of x, y, z.") from error
    except (TypeError, RuntimeError) as error:
        raise ScanError(f"NumPy cannot read this {type(given).__name__} ({error}). Give a NumPy array.") from error


def is_image(array: np.ndarray) -> bool:
    """Whether it has one number a pixel, as (H, W), (H, W, 1) and (1, H, W) have."""
    sides = [side for side in array.shape if side != 1]
    is_numeric = array.dtype.kind in "fiu"
    return is_numeric and len(sides) == 2 and sides[1] > _MOST_COLUMNS and sides[0] not in _TRANSPOSED_ROWS


def is_one_scan(array: np.ndarray) -> bool:
    """Whether it is one scan, and not a stack of them. (H, W, 3) and (B, N, 3) differ only in their values."""
    if array.dtype.names:
        return array.ndim == 1 or is_one_scan(points_and_colours(array)[0])
    if array.dtype.kind not in "fiu" or array.ndim != 3:
        return array.ndim == 2 and array.dtype != object
    if array.shape[2] == 1:
        return True
    if not 3 <= array.shape[2] <= _MOST_COLUMNS or min(array.shape[:2]) < 4:
        return False
    grid = array[..., :3].astype(np.float64)
    grid[~grid.any(axis=2)] = np.nan
    return _lies_on_rays(grid) or (_varies_smoothly(grid) and _varies_smoothly(grid.swapaxes(0, 1)))


def points_and_colours(array: np.ndarray) -> Unpacked:
    if array.dtype.names:
        return _from_records(array)
    table = _channels_last(array)
    if table.dtype.kind not in "fiu" or table.ndim not in (2, 3) or not 3 <= table.shape[-1] <= _MOST_COLUMNS:
        raise ScanError(
            f"it has shape {array.shape} and type {array.dtype}. "
            "Give an (N, 3) array of x, y, z, or a depth image with its intrinsics."
        )
    if table.ndim == 3 and _starts_with_colour(table):
        raise ScanError(
            f"it has shape {array.shape} and holds a colour image. "
            "Give the depth image with its intrinsics, and this as its rgb."
        )
    return (table, None) if table.shape[-1] == 3 else (table[..., :3], among_columns(table[..., 3:]))


def named_colours(fields: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The colours among a cloud's fields, which have lower-case names: three channels, or all packed into one."""
    for names in CHANNEL_NAMES:
        if all(name in fields for name in names):
            return eight_bit(np.stack([fields[name] for name in names], axis=-1))
    if all(name in fields for name in _SPLAT_COLOURS):
        return eight_bit((0.5 + _FLAT_HARMONIC * np.stack([fields[name] for name in _SPLAT_COLOURS], -1)).clip(0, 1))
    packed = fields.get("rgb", fields.get("rgba"))
    if packed is None:
        return None
    if packed.ndim > fields.get("x", packed).ndim:
        return eight_bit(packed[..., :3]) if packed.shape[-1] in (3, 4) else None
    return unpack_colours(packed) if packed.itemsize >= 4 else None


def _without_masked(array: np.ma.MaskedArray) -> np.ndarray:
    if not array.dtype.names:
        is_hidden = np.ma.getmaskarray(array)
        # Integers keep their type, which says what unit a depth is in. A zero is no return either.
        if array.dtype.kind != "f" and is_image(array):
            return np.asarray(array.filled(0))
        return np.where(is_hidden, np.nan, array.data) if is_hidden.any() else np.asarray(array.data)
    records = np.array(array.data)
    for name in array.dtype.names:
        if name.lower() in ("x", "y", "z", "xyz", "f0", "f1", "f2"):
            records[name][np.ma.getmaskarray(array[name])] = np.nan if records[name].dtype.kind == "f" else 0
    return records


def _lies_on_rays(grid: np.ndarray) -> bool:
    """Whether, seen from the origin, its columns run across and its rows down, however rough the depth is."""
    with np.errstate(all="ignore"):
        steps = np.diff(grid[..., 0] / grid[..., 2], axis=1), np.diff(grid[..., 1] / grid[..., 2], axis=0)
    signs = [np.sign(each[np.isfinite(each)]) for each in steps]
    return all(len(each) > 8 and abs(each.mean()) > 0.95 for each in signs)


def _varies_smoothly(grid: np.ndarray) -> bool:
    """Whether each row of points is much nearer to the next than to those far on, as rows of pixels are."""

    def gap(rows: int) -> float:
        gaps = np.linalg.norm(grid[rows:] - grid[:-rows], axis=2)
        return float(np.median(gaps[np.isfinite(gaps)])) if np.isfinite(gaps).any() else np.nan

    return any(gap(rows) > 2 * gap(1) for rows in (min(4, len(grid) - 1), len(grid) // 16 + 1, len(grid) // 2))


def _from_records(records: np.ndarray) -> Unpacked:
    fields = {name.lower(): records[name] for name in records.dtype.names or ()}
    if "xyz" in fields and fields["xyz"].shape[records.ndim :] == (3,):
        fields |= dict(zip("xyz", np.moveaxis(fields["xyz"], -1, 0), strict=True))
    elif list(fields) == ["f0", "f1", "f2"]:  # the RealSense SDK's vertices
        fields = dict(zip("xyz", fields.values(), strict=True))
    if not all(axis in fields and fields[axis].dtype.kind in "fiu" and fields[axis].ndim in (1, 2) for axis in "xyz"):
        raise ScanError(f"its fields are {' '.join(fields)}. Give records with one number each for x, y and z.")
    return np.stack([fields[axis] for axis in "xyz"], axis=-1), named_colours(fields)


def _channels_last(array: np.ndarray) -> np.ndarray:
    while array.ndim > 2 and array.shape[0] == 1:  # a batch of one
        array = array[0]
    is_transposed = array.ndim in (2, 3) and array.shape[0] in _TRANSPOSED_ROWS and array.shape[-1] > _MOST_COLUMNS
    return np.moveaxis(array, 0, -1) if is_transposed else array


def _starts_with_colour(image: np.ndarray) -> bool:
    """True of an RGB image, and of an RGB-D one whose depth is its fourth channel."""
    if image.dtype == np.uint8 or image.shape[2] != 4:
        return image.dtype == np.uint8
    sample = image[::4, ::4, :3]
    return bool(sample.any() and ((sample >= 0) & (sample <= 255) & (sample == np.floor(sample))).all())

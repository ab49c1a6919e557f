"""The scans and the classes in a user's folders."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import is_image
from pointuq_edge.inputs.companions import DEPTH_WORDS, MASK_WORDS, OTHER_WORDS, frame_name, is_camera_file, words_of
from pointuq_edge.inputs.formats.images import DEPTH_EXTENSIONS, IMAGE_EXTENSIONS, image_kind
from pointuq_edge.inputs.formats.npy import map_npy
from pointuq_edge.inputs.formats.recordings import is_bag
from pointuq_edge.inputs.reading import EXTENSIONS
from pointuq_edge.remarks import warn

_OF_THE_SEQUENCE = re.compile(r"(camera_?)?(poses?|odometry|trajectory|imu)\.(csv|txt|npy)", re.IGNORECASE)


def scan_files(paths: Iterable[Path]) -> list[Path]:
    """Each file as it is, and each folder's own scans by name. Of subfolders, only one called depth is entered."""
    return [file for path in paths for file in (_scans_in(path) if _is_folder(path) else [path])]


def class_folders(root: Path) -> list[Path]:
    """The subfolders of `root`, each of which is one class."""
    entries = _visible(root)
    folders = [entry for entry in entries if entry.is_dir()]
    if folders and (loose := [entry for entry in entries if not entry.is_dir() and _is_scan(entry)]):
        _warn_skipped(root, loose, "not in a class's subfolder")
    return folders


def _scans_in(folder: Path) -> list[Path]:
    entries = _visible(folder)
    files = [entry for entry in entries if not _is_folder(entry)]
    scans = list(filter(_is_scan, files))
    if not scans and (folder / "depth").is_dir():
        return _scans_in(folder / "depth")
    # A scan of a face mask may well be called mask_1.png, but then so are its fellows.
    scans = [scan for scan in scans if not _is_other_image(scan)] or scans
    if not scans:
        advice = "Name its subfolders." if len(files) < len(entries) else "Check the path, and name .txt scans singly."
        raise ScanError(f"{folder}: this folder holds no scans. {advice}")
    frames, others = {frame_name(scan.stem) for scan in scans}, set(files) - set(scans)
    if skipped := [file for file in files if file in others and not _is_companion(file, frames)]:
        _warn_skipped(folder, skipped, "not a scan")
    return scans


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_bag(path)


def _is_scan(path: Path) -> bool:
    """Among scans, a .txt is most likely a note. A file that cannot be read counts, so that it is reported."""
    extension = path.suffix.lower()
    # The last is what `rosbag reindex` keeps of the broken file.
    if is_camera_file(path) or _OF_THE_SEQUENCE.fullmatch(path.name) or path.name.endswith(".orig.bag"):
        return False
    if extension == ".bin" and path.with_suffix(".gltf").exists():
        return False
    if extension in DEPTH_EXTENSIONS:
        return image_kind(path) in ("depth", None)
    if extension == ".npy" and (array := _mapped(path)) is not None:
        return array.itemsize > 1 and array.shape != (4, 4)  # neither colours, nor masks, nor a pose
    return is_bag(path) or (extension in EXTENSIONS and extension != ".txt")


def _is_other_image(path: Path) -> bool:
    """Masks and infrared images may have as many bits as depth, so only their names tell."""
    words = set(words_of(path.stem))
    if not (MASK_WORDS | OTHER_WORDS) & words or (DEPTH_WORDS & words and words_of(path.stem)[-1] in DEPTH_WORDS):
        return False
    if path.suffix.lower() == ".npy":
        array = _mapped(path)
        return (
            array is not None and not array.dtype.names and (is_image(array) or min(array.shape[-2:], default=0) > 12)
        )
    return path.suffix.lower() in DEPTH_EXTENSIONS


def _is_companion(path: Path, frames: set[tuple[str, ...]]) -> bool:
    is_of_a_frame = path.suffix.lower() in (*IMAGE_EXTENSIONS, ".npy", ".mtl") and frame_name(path.stem) in frames
    is_of_all = is_camera_file(path) or bool(_OF_THE_SEQUENCE.fullmatch(path.name))
    return is_of_a_frame or is_of_all or path.suffix.lower() == ".json"


def _mapped(path: Path) -> np.ndarray | None:
    try:
        return map_npy(path)
    except (ScanError, OSError):
        return None


def _warn_skipped(folder: Path, files: list[Path], reason: str) -> None:
    more = f" and {len(files) - 3} more" if len(files) > 3 else ""
    warn("files-skipped", f"{folder}: skipped {', '.join(file.name for file in files[:3])}{more} ({reason})")


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=_in_counting_order)
    except OSError as error:
        raise ScanError(f"{folder}: it cannot be read as a folder ({error.strerror}). Check the path.") from error


def _in_counting_order(path: Path) -> tuple[str, str]:
    """Frame 2 comes before frame 10. Digits after a decimal point are in order as they are."""
    return re.sub(r"(?<!\d\.)(?<!\d)\d+", lambda digits: digits[0].zfill(20), path.name), path.name

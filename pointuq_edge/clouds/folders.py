"""The scans and the classes in a user's folders."""

import logging
from collections.abc import Iterable
from pathlib import Path

from pointuq_edge.clouds.bags import is_bag
from pointuq_edge.clouds.png import is_camera_file, is_depth_png
from pointuq_edge.clouds.reading import EXTENSIONS
from pointuq_edge.errors import ScanError

_log = logging.getLogger(__name__)


def scan_files(paths: Iterable[Path]) -> list[Path]:
    """Each file as it is, and each folder's own scans by name. Subfolders are never entered."""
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
    if not scans:
        advice = "Name its subfolders." if len(files) < len(entries) else "Check the path, and name .txt scans singly."
        raise ScanError(f"{folder}: this folder holds no scans. {advice}")
    if skipped := [file for file in sorted(set(files) - set(scans)) if not is_camera_file(file)]:
        _warn_skipped(folder, skipped, "not a scan")
    return scans


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_bag(path)


def _is_scan(path: Path) -> bool:
    """Among scans, a .txt is most likely a note, and a colour PNG a photograph."""
    extension = path.suffix.lower()
    if extension == ".png" and path.is_file() and path.stat().st_size >= 26:
        return is_depth_png(path)
    return is_bag(path) or (extension in EXTENSIONS and extension != ".txt")


def _warn_skipped(folder: Path, files: list[Path], reason: str) -> None:
    more = f" and {len(files) - 3} more" if len(files) > 3 else ""
    _log.warning("%s: skipped %s%s (%s)", folder, ", ".join(file.name for file in files[:3]), more, reason)


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise ScanError(f"{folder}: it cannot be read as a folder ({error.strerror}). Check the path.") from error

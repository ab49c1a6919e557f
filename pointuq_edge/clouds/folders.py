"""The scans and the classes in a user's folders."""

import logging
from collections.abc import Iterable
from pathlib import Path

from pointuq_edge.clouds.reading import READERS
from pointuq_edge.errors import ScanError

_log = logging.getLogger(__name__)


def scan_files(paths: Iterable[Path]) -> list[Path]:
    """Each file as it is, and each folder's own scans by name. Subfolders are never entered."""
    return [file for path in paths for file in (_scans_in(path) if path.is_dir() else [path])]


def subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _visible(folder) if entry.is_dir()]


def _scans_in(folder: Path) -> list[Path]:
    files = [entry for entry in _visible(folder) if not entry.is_dir()]
    scans = [file for file in files if file.suffix.lower() in READERS]
    if not scans:
        advice = "Name its subfolders." if subfolders(folder) else "Check the path."
        raise ScanError(f"{folder}: this folder holds no scans ({', '.join(READERS)}). {advice}")
    if skipped := [file.name for file in files if file.suffix.lower() not in READERS]:
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        _log.warning("%s: skipped %s%s (not a supported format)", folder, ", ".join(skipped[:3]), more)
    return scans


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise ScanError(f"{folder}: it cannot be read as a folder ({error.strerror}). Check the path.") from error

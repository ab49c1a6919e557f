"""The one way in: whatever a caller passes becomes frames, or is an object that was cut from one already."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pointuq_edge.errors import ScanError, about_scan
from pointuq_edge.inputs.arrays import as_array, is_one_scan
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.layers import as_frame
from pointuq_edge.inputs.live import live_cloud
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.inputs.surfaces import as_scan, as_scene
from pointuq_edge.inputs.units import warn_if_scene_too_wide
from pointuq_edge.remarks import collect_remarks

# A Cloud, a Detection, an array, a path, a ROS message or an Open3D cloud. The last two have no type to import.
Scan: TypeAlias = Any
_UNNAMED = "the scene"


def read_frame(scan: Scan, reading: Reading, name: str = _UNNAMED) -> Frame:
    """Of a bag, the first. `name` stands in for the path of a scan that has none."""
    if isinstance(scan, str | PathLike):
        return next(read_scans(Path(scan), reading))
    if (seen := _already_cut(scan, reading, name)) is not None:
        return Frame.of(Cloud(seen.points, seen.rgb, stamp=seen.stamp), reading, source=seen.source)
    name = scan.source if isinstance(scan, Frame) else name
    with about_scan(name), collect_remarks(scan.remarks if isinstance(scan, Cloud) else ()) as remarks:
        return as_frame(as_scan(live_cloud(scan, reading)), reading, name, remarks)


def read_scene(scan: Scan, reading: Reading) -> Frame:
    """A frame that is to be searched for objects."""
    frame = read_frame(scan, reading)
    with collect_remarks(frame.remarks) as remarks:
        frame = as_scene(frame)
        warn_if_scene_too_wide(frame.source, frame.points)
    return frame if len(remarks) == len(frame.remarks) else replace(frame, remarks=tuple(remarks))


def read_each(scans: Iterable[Scan], reading: Reading) -> Iterator[Frame | Observation]:
    """One for each scan."""
    for scan, own, name in _numbered(scans, reading):
        yield _already_cut(scan, own, name) or read_frame(scan, own, name)


def read_all(scans: Iterable[Scan], reading: Reading) -> Iterator[Frame | Observation]:
    """As `read_each`, with every file of a folder and every message of a bag."""
    for scan, own, name in _numbered(scans, reading):
        if isinstance(scan, str | PathLike):
            yield from read_paths([Path(scan)], own)
        else:
            yield _already_cut(scan, own, name) or read_frame(scan, own, name)


def read_paths(paths: Iterable[Path], reading: Reading) -> Iterator[Frame]:
    return (frame for file in scan_files(list(paths)) for frame in read_scans(file, reading))


def _already_cut(scan: Scan, reading: Reading, name: str) -> Observation | None:
    """A detection's observation, or one of a track's views. None for any other scan."""
    if not isinstance(seen := getattr(scan, "observation", scan), Observation):
        return None
    seen = seen.without_colour() if reading.rgb is False else seen
    return replace(seen, source=name) if seen.source in ("", _UNNAMED) else seen


def _numbered(scans: Iterable[Scan], reading: Reading) -> Iterator[tuple[Scan, Reading, str]]:
    """Each scan, with how to read it and the name that it goes by if it has no path.

    A list of `masks` or `rgb` images that is as long as the list of scans is dealt out among them.
    """
    if not isinstance(scans, Iterable) or isinstance(scans, str | PathLike) or _is_array(scans):
        raise ScanError("this is one scan, where a list of scans belongs. Put it in a list.")
    dealt = {field: given for field in ("masks", "rgb") if isinstance(given := getattr(reading, field), list | tuple)}
    if isinstance(next(iter(dealt.get("masks", ())), None), Mapping):  # SAM's records are those of one frame
        del dealt["masks"]
    if dealt:
        scans = list(scans)
        dealt = {field: given for field, given in dealt.items() if len(given) == len(scans)}
    for index, scan in enumerate(scans):
        own = replace(reading, **{field: given[index] for field, given in dealt.items()}) if dealt else reading
        yield scan, own, f"scan {index}"


def _is_array(scans: Iterable[Scan]) -> bool:
    """Of one scan. A stack of scans is as good as a list."""
    return hasattr(scans, "shape") and is_one_scan(as_array(scans))

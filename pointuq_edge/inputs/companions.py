"""The files that belong to a frame, found by their names: its calibration, its colour image and its masks."""

import re
import time
from functools import lru_cache
from itertools import takewhile
from operator import eq
from pathlib import Path

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.formats.images import IMAGE_EXTENSIONS, image_kind
from pointuq_edge.inputs.intrinsics import as_intrinsics
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.remarks import note

# Colour and depth that are further apart in time than this, in seconds, show a moving thing in two places.
SAME_MOMENT = 0.05

DEPTH_WORDS = frozenset({"depth", "depths", "depthmap", "dep", "distance"})
COLOUR_WORDS = frozenset({"color", "colors", "colour", "colours", "rgb", "rgba", "image", "images", "img"})
COLOUR_WORDS |= {"left", "texture", "bgr", "col"}  # ZED's and Photoneo's names for it, and two common ones
MASK_WORDS = frozenset({"mask", "masks", "label", "labels", "seg", "segmask", "segmentation", "instance", "instances"})
# A camera's other images have 16 bits too.
OTHER_WORDS = frozenset({"ir", "infra", "infrared", "amplitude", "confidence", "conf", "disparity", "normals"})
_IDLE_WORDS = frozenset({"frame", "raw", "rect", "aligned", "registered", "to", "visib", "map", "camera", "plane"})
_IDLE_WORDS |= {"rectified", "undistorted", "semantic"}
_CAMERA_FILE = re.compile(
    r"(.*(intrinsic|camera|calib|cam_k|cam_params).*|k|_info)\.(json|txt|ya?ml|xml|ini|npy)|.*\.intr"
    r"|(.*_metadata|camera_matrix)\.csv",
    re.IGNORECASE,
)
_SETTLED = 3.0  # seconds. FAT, as on memory cards, keeps times to two
_LARGEST_CAMERA_NPY = 256  # bytes: a 4×4 matrix with its header


@lru_cache(maxsize=1 << 16)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case, and numbers without their leading zeros."""
    words = re.findall(r"\d+\.\d+|\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return tuple(word.lstrip("0") or "0" if word.isdecimal() else word for word in words)


@lru_cache(maxsize=1 << 16)
def frame_name(name: str) -> tuple[str, ...]:
    """What `7-depth`, `color_007` and `7` share."""
    roles = DEPTH_WORDS | COLOUR_WORDS | MASK_WORDS | OTHER_WORDS | _IDLE_WORDS
    return tuple(word for word in words_of(name) if word not in roles)


def is_rectified(stated: bool | None, name: str) -> bool:
    """As the user says, or else as the name of the image's topic or file does."""
    return bool({"rect", "rectified", "undistorted"} & set(words_of(name))) if stated is None else stated


def is_camera_file(path: Path) -> bool:
    if not _CAMERA_FILE.fullmatch(path.name) or not path.is_file():
        return False
    return path.suffix.lower() != ".npy" or path.stat().st_size <= _LARGEST_CAMERA_NPY


def camera_beside(image: Path, shape: tuple[int, ...], rectified: bool) -> Intrinsics:
    """From the nearest folder that has a calibration: the image's own, or one above it."""
    folder = image.absolute().parent
    places = [folder, folder.parent]
    if DEPTH_WORDS & set(words_of(folder.name)):
        places += [
            *(folder.parent / name for name in ("intrinsic", "intrinsics", "camera_params")),
            folder.parent.parent,
        ]
    for place in places:
        cameras, faults = {}, []
        for file in _likeliest(image, [file for file in _entries(place) if is_camera_file(file)]):
            try:
                cameras[file] = as_intrinsics(file, shape, image, rectified)
            except ScanError as error:
                faults.append(error)
        if len(set(cameras.values())) > 1:
            names = ", ".join(file.name for file in cameras)
            raise ScanError(f"any of {names} may be its intrinsics. Pass --intrinsics with the right one.")
        for file, camera in cameras.items():
            note("intrinsics-found", f"using the intrinsics in {file}")
            return camera
        if faults:
            raise faults[0]
    raise ScanError("it needs its camera's intrinsics. Pass --intrinsics FILE or --intrinsics FX,FY,CX,CY.")


def colour_beside(depth: Path) -> list[Path]:
    """The colour images of this frame: in its own folder, or in an rgb folder beside its depth folder."""
    folder = depth.absolute().parent
    places = [folder]
    if DEPTH_WORDS & set(words_of(folder.name)):
        places += [place for place in _entries(folder.parent) if _is_colour_folder(place, folder)]
    return [file for place in places for file in colour_in(place, depth.stem) if file != depth.absolute()]


def colour_in(folder: Path, frame: str) -> list[Path]:
    """The images in this folder that have the frame's name, and are neither grey nor a picture of its depth."""

    def could_be(file: Path) -> bool:
        return not (DEPTH_WORDS | MASK_WORDS | OTHER_WORDS) & set(words_of(file.stem))

    files = [file for file in _of_frame(folder, frame, IMAGE_EXTENSIONS) if could_be(file)]
    files = [file for file in files if image_kind(file) in ("colour", None)]
    return [file for file in files if COLOUR_WORDS & set(words_of(file.stem))] or files


def masks_in(folder: Path, frame: str, is_beside: bool) -> list[Path]:
    """One file with all of the frame's masks, or else one for each object, numbered after the frame's name.

    `is_beside` says that the frames lie in this folder too, so that only a name can tell a mask from them.
    """

    def likeliest(files: list[Path]) -> list[Path]:
        named = [file for file in files if MASK_WORDS & set(words_of(file.stem))]
        return named or [file for file in files if not (is_beside or DEPTH_WORDS & set(words_of(file.stem)))]

    # SAM's own script writes a folder for each image, with a numbered file for each mask and a table of them.
    own = frame_name(frame)
    for place in [folder, *(each for each in _entries(folder) if frame_name(each.name) == own)]:
        if (place / "metadata.csv").is_file() or (own and place != folder):
            numbered = [file for file in _entries(place) if file.suffix.lower() == ".png" and file.stem.isdecimal()]
            if numbered:
                return sorted(numbered, key=lambda file: int(file.stem))

    extensions = (*IMAGE_EXTENSIONS, ".npy")
    annotations = [file for file in _of_frame(folder, frame, (".json", ".txt")) if not is_camera_file(file)]
    images = [file for file in _of_frame(folder, frame, extensions) if file.suffix.lower() not in (".jpg", ".jpeg")]
    if whole := likeliest(images) or annotations:
        if len(whole) > 1:
            raise ScanError(f"{' and '.join(map(str, whole))} may each be its masks. Keep one of them in the folder.")
        return whole
    parts = [
        file
        for file in _entries(folder)
        if file.suffix.lower() in extensions
        if (name := frame_name(file.stem)) and name[:-1] == own and name[-1].isdecimal()
    ]
    return sorted(likeliest(parts), key=lambda file: int(frame_name(file.stem)[-1]))


def _of_frame(folder: Path, frame: str, extensions: tuple[str, ...]) -> list[Path]:
    """Files of the same name, or where names are times, as in TUM's data, those of the nearest time."""
    names = {file: frame_name(file.stem) for file in _entries(folder) if file.suffix.lower() in extensions}
    own = frame_name(frame)
    if (moment := _time(own)) is None:
        return [file for file, name in names.items() if name == own]
    gaps = {
        file: abs(other - moment)
        for file, name in names.items()
        if (other := _time(name)) is not None and name[:-1] == own[:-1] and file.stem != frame
    }
    same = [file for file in names if file.stem == frame]
    least = min(min(gaps.values(), default=SAME_MOMENT), SAME_MOMENT)
    return same or [file for file, gap in gaps.items() if gap == least]


def _time(name: tuple[str, ...]) -> float | None:
    return float(name[-1]) if name and re.fullmatch(r"\d{9,10}\.\d+", name[-1]) else None


def _is_colour_folder(place: Path, depths: Path) -> bool:
    words = set(words_of(place.name))
    is_colour = bool(COLOUR_WORDS & words) and not (DEPTH_WORDS | MASK_WORDS | OTHER_WORDS) & words
    return is_colour and frame_name(place.name) == frame_name(depths.name) and place.is_dir()


def _likeliest(image: Path, files: list[Path]) -> list[Path]:
    """Those whose names start with most of the image's words, and of them the depth camera's."""

    def fit(file: Path) -> tuple[int, bool, bool]:
        words = words_of(file.stem)
        shared = len(list(takewhile(bool, map(eq, words_of(image.stem), words))))
        has_number = any(word.isdecimal() and word in words for word in frame_name(image.stem))
        return shared, has_number, "depth" in words

    fits = {file: fit(file) for file in files}
    best = max(fits.values(), default=None)
    return [file for file in files if fits[file] == best]


def _entries(folder: Path) -> list[Path]:
    """Each frame of a folder asks again. A listing is kept once the folder's clock would show a change to it."""
    try:
        changed = folder.stat().st_mtime
        listing = _listing if time.time() - changed > _SETTLED else _listing.__wrapped__
        return listing(folder.absolute(), changed)
    except OSError:  # a folder that is only searched in passing may be missing, or another user's
        return []


@lru_cache(maxsize=16)
def _listing(folder: Path, _changed: float) -> list[Path]:
    return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=str)

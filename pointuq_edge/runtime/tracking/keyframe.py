"""A frame that has been segmented. Later frames are registered to it, and take over its objects where they agree."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge import _native
from pointuq_edge._native import ARRIVED, BACKGROUND, NO_RETURN, REVEALED
from pointuq_edge.config.tracking import Tracking
from pointuq_edge.geometry.cleaning import has_enough_points
from pointuq_edge.geometry.rigid import moved
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation

_PROBES = 96  # of each object's points, which show where in a later image it should be
_ORIGINS = 400  # of a segment's points, whose origins stand for those of all
_OVERHANG = 0.05  # metres
_SAME_UP = np.cos(np.radians(10))


class Carried(NamedTuple):
    """One of a keyframe's objects, in a later frame."""

    seen: Observation | None  # None if too little is left
    is_there: bool  # whether most of it is where it was, in the same colours
    is_missed: bool  # whether enough of it is not, for a new keyframe
    has_left: bool  # whether the camera sees through where a part of it was

    @property
    def is_unchanged(self) -> bool:
        return self.is_there and not self.has_left


class Comparison(NamedTuple):
    motion: np.ndarray  # (4, 4) from the later frame to the keyframe
    supports: list[Support]
    recoloured: list[float]  # the share of each object
    revealed: float  # the share of the later frame of which the keyframe knows nothing
    intrusions: int  # spots over a support at which something may have come
    is_disturbed: bool  # whether something has clearly come, or moved


class Keyframe:
    def __init__(self, frame: Frame, objects: Sequence[Observation], supports: list[Support], config: Tracking) -> None:
        """It keeps no array of the caller's, who may write the next frame into them."""
        assert frame.camera is not None
        origins = np.full(len(frame.points), BACKGROUND, np.uint8)
        for number, seen in enumerate(objects):
            if seen.crop is not None and seen.window is not None:
                top, left, height, width = seen.window
                origins.reshape(frame.shape)[top : top + height, left : left + width][seen.crop.mask] = number
            origins[seen.indices] = number
        noise = 1.0
        if supports:
            usual = config.same_surface + config.same_surface_by_range * supports[0].centre[2] ** 2
            noise = max(config.same_surface_by_noise * supports[0].thickness / usual, 1)
        tolerances = noise * config.same_surface, noise * config.same_surface_by_range, config.same_hue
        self._tolerances = tolerances[:2]
        self._cells = _native.Keyframe(_grid(frame), frame.rgb, origins, frame.camera[:4], tolerances, _slabs(supports))
        self._setup, self._up, self._supports, self._config = _setup_of(frame), frame.up, supports, config
        self._ups, self._sizes = [seen.up for seen in objects], [len(seen.points) for seen in objects]
        rows = [np.asarray(seen.indices)[np.arange(_PROBES) * len(seen.points) // _PROBES] for seen in objects]
        self._probes = frame.points[np.array(rows, np.intp).reshape(-1, _PROBES)]

    @staticmethod
    def of(
        frame: Frame, objects: Sequence[Observation], supports: list[Support], config: Tracking
    ) -> "Keyframe | None":
        """A depth image can be one, unless it brings its own masks."""
        can_be = frame.camera is not None and frame.shape is not None and frame.masks is None
        return Keyframe(frame, objects, supports, config) if can_be and len(objects) < BACKGROUND else None

    def compare(self, frame: Frame, guess: np.ndarray) -> Comparison | None:
        """`guess` is of the motion. None if the two frames cannot be brought to agree."""
        if frame.masks is not None or _setup_of(frame) != self._setup:
            return None
        motion, tally, recoloured, intrusions = self._cells.compare(_grid(frame), frame.rgb, guess)
        config, counts, back = self._config, tally.tolist(), np.linalg.inv(motion)
        known, returns = sum(counts[:REVEALED]), sum(counts[:NO_RETURN])
        if known <= config.least_overlap * returns or counts[ARRIVED] > config.most_arrived * known:
            return None
        # ICP may have slid along the table, which agrees with itself anywhere.
        least = config.least_overlap * returns / len(frame.points)
        found = sum(count > least * size for count, size in zip(counts, self._sizes, strict=False))
        if len(self._sizes) > 1 and found < (1 - config.gone_share) * len(self._sizes):
            return None
        supports = [_moved_support(each, back) for each in self._supports]
        is_tipped = (frame.up is None) != (self._up is None) or (
            frame.up is not None and self._up @ motion[:3, :3] @ frame.up < _SAME_UP
        )
        pixels, spots = intrusions.T
        spots = spots[_are_over(frame.points[pixels], supports, frame)] if len(spots) else spots
        # Once the camera has moved, a new colour on a support may be glare.
        is_still = math.hypot(*motion[:3, 3]) < config.glare_shift
        is_disturbed = is_tipped or np.count_nonzero(is_still | (spots == ARRIVED)) >= config.noticed_spots
        shares = [recoloured.item(number) / max(counts[number], 1) for number in range(len(self._sizes))]
        return Comparison(motion, supports, shares, counts[REVEALED] / returns, len(spots), bool(is_disturbed))

    def carry(self, frame: Frame, comparison: Comparison) -> list[Carried]:
        assert frame.camera is not None
        config, back = self._config, np.linalg.inv(comparison.motion)
        probes = moved(self._probes.reshape(-1, 3), back).reshape(self._probes.shape)
        depths = np.maximum(probes[..., 2], 1e-3, out=probes[..., 2])
        places = frame.camera.project(probes).clip(-1e6, 1e6)
        columns, rows, (height, width, _) = places[..., 0], places[..., 1], _grid(frame).shape
        bounds = (each.tolist() for each in (columns.min(1), rows.min(1), columns.max(1), rows.max(1)))
        windows = [_window(config.window_margin, *each) for each in zip(*bounds, strict=True)]
        found = self._cells.carry(_grid(frame), comparison.motion, windows)
        in_view = (np.minimum(columns, rows) >= 0) & (columns < width) & (rows < height)
        scales = ((in_view * np.square(self._probes[..., 2] / depths)).sum(axis=1) / _PROBES).tolist()

        objects = []
        for number, ((rows, holes, count), up) in enumerate(zip(found, self._ups, strict=True)):
            if frame.workspace.is_bounded:
                rows = rows[inside := frame.workspace.holds(frame.points[rows])]
                count -= int(np.count_nonzero(~inside))
            size = self._sizes[number] * scales[number] + 1
            lost, seen = 1 - count / size, None
            if lost < config.gone_share and len(rows):
                pixels = np.concatenate([rows, holes])
                seen = Observation.cut_from(frame, rows, pixels, None if up is None else back[:3, :3] @ up)
                seen = seen if has_enough_points(seen.points) else None
            is_there = seen is not None and max(lost, comparison.recoloured[number]) < config.changed_share
            is_missed = not is_there and lost * size > config.noticed_pixels
            # A thing that is turned in place leaves most of itself where it was, but not its handle.
            has_left = (is_missed or comparison.is_disturbed) and config.left_share < np.mean(
                in_view[number] & self._seen_through(frame, places[number], depths[number])
            )
            objects.append(Carried(seen, is_there, is_missed, bool(has_left)))
        return objects

    def _seen_through(self, frame: Frame, places: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """For points at these columns and rows, and these depths: whether all the rays round each go past it."""
        z = _grid(frame)[..., 2]
        around = places[..., None, :].astype(int) + np.array([[-2, 0], [2, 0], [0, -2], [0, 2]])
        columns, rows = np.moveaxis(around.clip(0, np.array(z.shape[::-1]) - 1), -1, 0)
        near, by_range = self._tolerances
        return (z[rows, columns] > (depths + near + by_range * depths**2)[..., None]).all(axis=-1)

    def settled(self, frame: Frame, comparison: Comparison, unchanged: Collection[int]) -> np.ndarray:
        """(N,) booleans: the rows that show nothing new. A flat thing may have been laid on a disturbed background."""
        is_settled = np.zeros(256, bool)
        is_settled[[*unchanged, NO_RETURN]], is_settled[BACKGROUND] = True, not comparison.intrusions
        return is_settled[self._cells.origins(frame.points, comparison.motion)]

    def origins(self, segments: Sequence[Observation], comparison: Comparison) -> np.ndarray:
        """(segments, 256): how many of each one's pixels are of each object, or are BACKGROUND, REVEALED or ARRIVED."""
        counts = np.zeros((len(segments), 256))
        for row, seen in enumerate(segments):
            step = len(seen.points) // _ORIGINS + 1
            counts[row] = step * np.bincount(
                self._cells.origins(seen.points[::step].copy(), comparison.motion), None, 256
            )
        return counts


def _are_over(points: np.ndarray, supports: list[Support], frame: Frame) -> np.ndarray:
    """What moves elsewhere, or flickers on a far wall, is no object."""
    is_over = [(each.heights(points) > -each.thickness) & (each.overhang(points) < _OVERHANG) for each in supports]
    return frame.workspace.holds(points) & np.any(is_over, axis=0)


def _window(share: float, left: float, top: float, right: float, bottom: float) -> tuple[int, ...]:
    margin = share * max(right - left, bottom - top) + 4
    return int(left - margin), int(top - margin), int(right + margin), int(bottom + margin)


def _grid(frame: Frame) -> np.ndarray:
    return frame.points.reshape(*frame.shape or (), 3)


def _setup_of(frame: Frame) -> tuple:
    return frame.camera, frame.shape, frame.rgb is None, frame.workspace.bounds


def _slabs(supports: list[Support]) -> np.ndarray:
    return np.array([[*each.normal, -each.normal @ each.centre, each.thickness] for each in supports]).reshape(-1, 5)


def _moved_support(support: Support, pose: np.ndarray) -> Support:
    centre, outline = moved(support.centre, pose), moved(support.outline, pose)
    return replace(support, centre=centre, normal=pose[:3, :3] @ support.normal, outline=outline)

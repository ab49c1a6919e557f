"""Which sides of an object its model has seen, and what the user is told of that."""

from dataclasses import dataclass

import numpy as np

from pointuq_edge.config.joining import Joining
from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.pose.model import ObjectModel

_DIRECTIONS = ("front", "front right", "right", "back right", "back", "back left", "left", "front left")


@dataclass(frozen=True)
class Sides:
    """Of N equal sectors round the model's Z, sector i has its middle at 360° · i / N from X towards Y."""

    seen: tuple[bool, ...]  # by a scan that is joined, or like such a side by symmetry
    guessed: tuple[bool, ...]  # only by a scan that did not join, as far as its place can be guessed
    top: bool
    bottom: bool
    front: float  # in degrees, likewise: where the first joined scan was taken from
    apart: int  # how many scans did not join

    @staticmethod
    def of(model: ObjectModel, settings: Joining) -> "Sides":
        count = settings.sectors
        if not model.groups:
            return Sides((True,) * count, (False,) * count, True, True, 0.0, 0)
        eyes = [np.array([(pose @ view.camera)[:3, 3] for view, pose in group.views]) for group in model.groups]
        joined = (eyes[0] @ model.symmetries.sampled()[:, :3, :3].swapaxes(1, 2)).reshape(-1, 3)
        heights = joined[:, 2] / np.linalg.norm(joined, axis=1)
        seen, steep = _sectors(joined, settings), np.sin(np.radians(settings.top_angle))
        guessed = _sectors(np.concatenate(eyes), settings) & ~seen
        return Sides(
            tuple(seen.tolist()),
            tuple(guessed.tolist()),
            top=bool(heights.max() > steep),
            bottom=bool(heights.min() < -steep),
            front=float(np.degrees(np.arctan2(eyes[0][0, 1], eyes[0][0, 0])) % 360),
            apart=sum(len(group.members) for group in model.groups[1:]),
        )

    @property
    def missing(self) -> str | None:
        """The middle of the widest gap, in words, for someone who stands at the `front`."""
        if all(self.seen):
            return None
        angles = np.arange(len(self.seen)) * 360 / len(self.seen)
        gaps = _apart(angles[:, None], angles[np.array(self.seen)]).min(axis=1, initial=180)
        return _DIRECTIONS[round((angles[gaps.argmax()] - self.front) / 45) % 8]


def remark_on_model(name: str, model: ObjectModel, settings: Joining) -> None:
    if model.is_adrift:
        warn(
            "picks-adrift",
            f"the model of {name!r} no longer joins the scans that its picks were taught on, so its poses are "
            "ambiguous and those picks score 0. Undo this, or remove the picks and teach them again",
        )
    sides = Sides.of(model, settings)
    if sides.apart:
        scans = "1 scan" if sides.apart == 1 else f"{sides.apart} scans"
        advice = "A scan from halfway between two sides joins them"
        note("scans-apart", f"{scans} of {name!r} did not join the rest, so poses from there are ambiguous. {advice}")
    if sides.missing:
        share = f"{100 * np.mean(sides.seen):.0f}% of the way round"
        note(
            "side-missing",
            f"the model of {name!r} goes {share}. Its first scan being the front, it lacks the {sides.missing}",
        )


def _sectors(eyes: np.ndarray, settings: Joining) -> np.ndarray:
    """Those that cameras at these (N, 3) places see. One straight overhead sees none."""
    eyes = eyes[np.hypot(eyes[:, 0], eyes[:, 1]) > np.tan(np.radians(settings.top_angle)) * np.abs(eyes[:, 2])]
    angles = np.arange(settings.sectors) * 360 / settings.sectors
    gaps = _apart(angles[:, None], np.degrees(np.arctan2(eyes[:, 1], eyes[:, 0])))
    return gaps.min(axis=1, initial=np.inf) < settings.seen_angle


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs((a - b + 180) % 360 - 180)

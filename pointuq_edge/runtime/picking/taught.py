"""A pick that was taught on a model follows the model's pose, through its symmetries."""

import numpy as np

from pointuq_edge.config.picking import Picking
from pointuq_edge.errors import PointUQError
from pointuq_edge.geometry.rigid import angle_between, moved
from pointuq_edge.runtime.picking.site import Site
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.search import Location

_STAY = 0.02  # of the ease, that half a turn from the pose itself must gain, so that noise does not swap equivalents


def follow(pick: np.ndarray, location: Location, site: Site) -> tuple[np.ndarray, float] | None:
    """The equivalent of a (4, 4) pick that is easiest to reach, and its score. None if all come from below."""
    poses = _equivalents(pick, location, site)
    tools = poses @ pick
    poses = poses[is_above := ~site.is_from_below(tools[:, :3, 3], tools[:, :3, 2])]
    if not len(tools := tools[is_above]):
        return None
    places, approaches = tools[:, :3, 3], tools[:, :3, 2]
    is_free, eases = ~site.is_blocked(places, approaches, _strangers(site, location)), site.ease(places, approaches)
    best = (is_free + eases - _STAY * angle_between(poses, location.pose) / 180).argmax()
    trust = min(location.fit / site.settings.sure_fit, 1) * _agreement(pick, poses[best], location, site.settings)
    return tools[best], float(is_free[best] * trust * (0.7 + 0.3 * eases[best]))


def check_near(pick: np.ndarray, model: ObjectModel, settings: Picking) -> None:
    if model.is_adrift:
        raise PointUQError("the model has lost the frame of its picks. Remove them all, and then teach them again.")
    gap = np.linalg.norm(model.main.surface.points - pick[:3, 3], axis=1).min()
    if gap > max(settings.farthest, model.main.diameter):
        raise PointUQError(
            f"the pick lies {gap:.3g} m from the model. Give it in metres and in the model's frame: "
            "a tool pose in the scene is inv(detection.pose) @ tool there."
        )


def _equivalents(pick: np.ndarray, location: Location, site: Site) -> np.ndarray:
    """(N, 4, 4) poses of the model that look the same. For a ball, the last has the tool coming straight down."""
    symmetries, downward = location.model.symmetries, np.eye(4)
    downward[:3, :3] = (site.axes.T * (1, -1, -1)) @ pick[:3, :3].T
    return np.concatenate([location.pose @ symmetries.sampled(), [symmetries.nearest(location.pose, downward)]])


def _strangers(site: Site, location: Location) -> np.ndarray:
    """The neighbours' points. Those within the model's own box are mostly its own, which the segmenter left out."""
    surface, margin = location.model.main.surface.points, site.settings.noise
    inside = moved(site.others, np.linalg.inv(location.pose))
    return site.others[((inside < surface.min(axis=0) - margin) | (inside > surface.max(axis=0) + margin)).any(axis=1)]


def _agreement(pick: np.ndarray, pose: np.ndarray, location: Location, settings: Picking) -> float:
    """1 if every rival pose has this pick in the same place, and 0 if any has it elsewhere, or for a guess."""
    if location.is_guess:
        return 0.0
    rivals = np.array([pose, *(location.model.symmetries.nearest(rival, pose) for rival in location.rivals)])
    changes, least = np.linalg.inv(pose @ pick) @ rivals @ pick, np.cos(np.radians(settings.same_angle))
    if np.linalg.norm(changes[:, :3, 3], axis=1).max() > settings.same_place or changes[:, 2, 2].min() < least:
        return 0.0
    return 1.0 if np.abs(changes[:, 0, 0]).min() >= least else settings.doubted_roll  # two fingers may swap sides

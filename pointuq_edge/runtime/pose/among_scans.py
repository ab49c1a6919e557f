"""The exact pose of a scanned model, whose views tell more than its surfels: of fine print, and of what is unseen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.piece import Piece, Placement
from pointuq_edge.runtime.pose.target import Target
from pointuq_edge.runtime.pose.views import Aligner, View


class Settled(NamedTuple):
    """The fields of a `Location`, after its model."""

    pose: np.ndarray
    fit: float
    rivals: np.ndarray
    is_guess: bool


def view_for(model: ObjectModel, target: Target) -> View | None:
    """None unless the model was joined from scans, and one camera saw a surface of the target."""
    return View.of(*target.source, model.groups[0].config.joining) if model.groups and target.source else None


def settle_among_scans(
    model: ObjectModel, piece: Piece, target: Target, placements: Sequence[Placement], view: View
) -> Settled | None:
    """From the placements that a search found for one of its pieces. None if the model fits too badly."""
    main, settings = model.groups[0], model.groups[0].config.joining
    starts = np.linalg.inv([each.pose for each in placements])
    group = model.groups[model.pieces.index(piece)]
    found = Aligner(view, group.views, settings, in_scene=True).explore(starts, group.axis)
    is_guess = model.is_adrift or group is not main
    if group is not main:
        # The piece lies where it most likely belongs, so its poses are the likeliest on the main one too.
        on_main = Aligner(view, main.views, settings, in_scene=True).explore(found.poses[:2], main.axis)
        if on_main.scores[0] > found.scores[0] - settings.apart_lead:
            piece, found, is_guess = model.main, on_main, model.is_adrift
    poses = np.linalg.inv(found.poses)
    (best,) = piece.fit(target, [replace(piece.settings.scoring, keep=0)], poses[:1])
    if best.fit < piece.settings.least_fit:  # no view shows this side, and the steps have gone astray
        best, is_guess = placements[0], True
    if best.fit < piece.settings.least_fit:
        return None
    is_guess = is_guess or not (found.is_evident(settings) or found.is_harmless(settings))
    rivals = poses[found.rivals(settings.sure_lead, settings)]
    pose = best.pose if model.symmetries.is_trivial else model.symmetries.nearest(best.pose, np.eye(4))
    return Settled(pose, best.fit, rivals, is_guess)

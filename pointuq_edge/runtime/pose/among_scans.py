"""The exact pose of a scanned model, whose views tell more than its surfels: of fine print, and of what is unseen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.piece import Piece, Placement
from pointuq_edge.runtime.pose.target import Target
from pointuq_edge.runtime.pose.views import View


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
    found = model.groups[model.pieces.index(piece)].explore(view, starts, in_scene=True)
    if piece is not model.main:
        starts = np.concatenate([found.poses[:2], main.searched(view)])
        if (on_main := main.explore(view, starts, in_scene=True)).scores[0] > found.scores[0] - settings.apart_lead:
            piece, found = model.main, on_main
    pose = np.linalg.inv(found.poses[0])
    (measured,) = piece.fit(target, [replace(piece.settings.scoring, keep=0)], pose[None])
    if measured.fit < piece.settings.least_fit:
        return None
    is_sure = found.is_evident(settings) or found.is_harmless(settings)
    rivals = np.linalg.inv(found.rivals(view, settings.sure_lead, settings))
    is_guess = model.is_adrift or piece is not model.main or not is_sure
    return Settled(model.symmetries.nearest(pose, np.eye(4)), measured.fit, rivals, bool(is_guess))

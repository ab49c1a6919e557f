"""The symmetries of a scanned model: turns after which its views agree with each other as well as before."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pointuq_edge.runtime.pose.registration import Z_AXIS, Group
from pointuq_edge.runtime.pose.symmetry import Symmetries
from pointuq_edge.runtime.pose.views import Agreement, Aligner

_SPINS = 7  # so that no box or nut passes for round
_VIEWS = 4  # that are turned


def seen_symmetries(groups: Sequence[Group]) -> Symmetries:
    """As far as it has been seen. A piece that did not join shows a side unlike the rest, so there is then none."""
    if len(groups) > 1:
        return Symmetries()
    (group,) = groups
    spins = group.axis.spins(_SPINS)
    is_harmless, is_seen = _changes_nothing(group, spins[1:])
    if is_harmless.all() and is_seen.any():
        return Symmetries(axis=group.axis)
    (view, pose), settings = group.views[0], group.config.joining
    turns = Z_AXIS.spins(4)[1:] @ pose
    for each in settings.rounds[1:]:
        turns = Aligner(view, group.views, settings).align(turns, replace(each, keep=0)).poses
    turns = turns @ np.linalg.inv(pose)
    is_harmless, is_seen = _changes_nothing(group, turns)
    is_turn = np.abs(turns[:, :3, :3] - Z_AXIS.spins(4)[1:, :3, :3]).max(axis=(1, 2)) < 0.15
    kept = is_harmless & is_turn & is_seen
    return Symmetries(np.array([np.eye(4), *(turns if kept.all() else turns[1:2][kept[1:2]])]))


def _changes_nothing(group: Group, turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of (N, 4, 4) turns: whether nothing speaks against it, and whether enough is seen to tell."""
    settings, turns = group.config.joining, np.array([np.eye(4), *turns])
    measuring, views = (
        replace(settings.rounds[-1], steps=0, keep=0),
        group.views[:: (len(group.views) - 1) // _VIEWS + 1],
    )
    each = [Aligner(view, group.views, settings).align(turns @ pose, measuring).agreement for view, pose in views]
    found = Agreement(*np.mean(each, axis=0))
    is_plain = np.mean([view.image.contrast for view, _ in views]) < settings.plain_contrast
    is_seen = found.overlap > settings.symmetry_overlap
    keeps_detail = is_plain | ~is_seen | (found.detail > settings.symmetry_detail * found.overlap)
    conflicts, clashes = found.floating + found.beyond + found.short_of, (found.clash - found.clash[0]) * found.overlap
    keeps_shape = conflicts - conflicts[0] < settings.symmetry_conflict
    return (keeps_shape & keeps_detail & (clashes < settings.symmetry_clash))[1:], is_seen[1:]

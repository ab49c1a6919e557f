"""Gives each scan of an instance its place in the model. A scan that has a place in the main piece never moves."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.geometry.rigid import angle_between, shift_by
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.pose.model import ObjectModel, is_whole_scan, whole_surface
from pointuq_edge.runtime.pose.piece import Piece
from pointuq_edge.runtime.pose.registration import Group, Member, Registration, Side, box_frame
from pointuq_edge.runtime.pose.search import register, search, settle
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.pose.views import spread_round
from pointuq_edge.runtime.store.entries import MAIN, SPARE, Place

Scans = Mapping[str, Observation]  # by content, oldest first
Places = dict[str, Place]  # likewise


def join(scans: Scans, known: Mapping[str, Place], has_picks: bool, config: Config) -> Places:
    """A place for each of the scans. Those that are not `known` to be in the main piece are tried, or tried again.

    With `has_picks` the frame must not change, so no new main piece is begun: if it has no scans left, all stay apart.
    """
    wholes = [content for content, scan in scans.items() if is_whole_scan(scan, config.fitting)]
    places = {content: known[content] for content in scans if content in known}
    frame = next((place.frame for place in known.values()), _name_of(scans))
    if not has_picks and wholes and not any(places[each].piece == MAIN for each in places.keys() & wholes):
        frame = _name_of(wholes[:1])
        places = {wholes[0]: Place(np.eye(4), MAIN, frame)}  # a mesh brings its own frame
    if not has_picks:
        places = _with_main_piece(places)
    main = {content: place.pose for content, place in places.items() if place.piece == MAIN}
    waiting = _worth_trying([each for each in scans if each not in main], places, wholes, config.joining.most_tried)

    if anchors := [content for content in wholes if content in main]:
        pieces = [main | _on_whole(scans, anchors[0], main[anchors[0]], waiting, wholes, config)]
    else:
        groups = _grouped(scans, places, [each for each in waiting if each not in wholes], has_picks, config)
        pieces = [{side.content: pose for side, pose in group.members} for group in groups] or [{}]
        pieces[0] |= main
        for content in wholes:
            pieces[0] |= _whole_among(content, scans, pieces[0], config)

    found = dict.fromkeys(scans, Place(np.eye(4), SPARE, frame))
    for row, poses in enumerate(pieces):
        # If a merge mixes two robots' placements, only those that were made together are one piece.
        piece = _name_of([*poses, *(pose.tobytes().hex() for pose in poses.values())]) if row else MAIN
        found |= {content: Place(pose, piece, frame) for content, pose in poses.items()}
    return found


def _with_main_piece(places: Places) -> Places:
    """Where the main piece has lost all its scans, the largest other takes over."""
    counts = Counter(place.piece for place in places.values() if place.piece != SPARE)
    if MAIN in counts or not counts:
        return places
    heir = counts.most_common(1)[0][0]
    return {content: place._replace(piece=MAIN) if place.piece == heir else place for content, place in places.items()}


def _worth_trying(contents: Sequence[str], places: Places, wholes: Sequence[str], most: int) -> list[str]:
    """In their order. Those that were left spare before come only if there is room."""
    spare = [each for each in contents if each in places and places[each].piece == SPARE and each not in wholes]
    chosen = _evenly([each for each in contents if each not in spare], most)
    chosen += _evenly(spare, most - len(chosen))
    return [each for each in contents if each in chosen]


def _evenly(contents: Sequence[str], most: int) -> list[str]:
    return [contents[row] for row in np.linspace(0, len(contents) - 1, min(most, len(contents))).round().astype(int)]


def _grouped(scans: Scans, places: Places, waiting: Sequence[str], has_picks: bool, config: Config) -> list[Group]:
    """The main group, which may be empty, and then those that stay apart. All are in the model's frame."""
    placed = [content for content, place in places.items() if place.piece == MAIN]
    if placed:
        rows = spread_round([places[each].pose for each in placed], config.joining.most_views)
        placed = [placed[row] for row in sorted({*rows, len(placed) - 1})]
    sides = {content: side for content in [*placed, *waiting] if (side := Side.of(content, scans[content], config))}
    left = [sides[content] for content in waiting if content in sides]
    main = _grown(Group([Member(sides[each], places[each].pose) for each in placed if each in sides], config), left)
    apart: list[Group] = []
    while left and len(apart) < config.fitting.most_pieces - 1:
        seed = left.pop(0)
        apart.append(_grown(Group([Member(seed, shift_by(-seed.view.centre))], config), left))
    apart.sort(key=lambda group: -len(group.members))
    if not placed and not has_picks and apart:
        main = _upright(apart.pop(0))
    return [main, *(_guessed(group, main) if main.members else _upright(group) for group in apart)]


def _grown(group: Group, left: list[Side]) -> Group:
    """With each of the scans that joins it, which then leaves the list. One that joins may open the way for others."""
    failures = 0
    while group.members and failures < len(left):
        if (found := group.register(side := left.pop(0))).is_sure:
            group, failures = Group([*group.members, Member(side, found.pose)], group.config), 0
        else:
            left.append(side)
            failures += 1
    return group


def _guessed(group: Group, main: Group) -> Group:
    """Where it most likely lies beside the main one."""
    side, pose = group.members[0]
    return group.moved(main.register(side).pose @ np.linalg.inv(pose))


def _upright(group: Group) -> Group:
    """In the frame of its box."""
    return group.moved(np.linalg.inv(box_frame(group.surface.points, group.likeliest_up)))


def _on_whole(
    scans: Scans, anchor: str, pose: np.ndarray, waiting: Sequence[str], wholes: Sequence[str], config: Config
) -> dict[str, np.ndarray]:
    """A mesh needs no other scans. They are placed all the same, so that its frame outlasts it."""
    if not waiting or (piece := _whole_piece(scans[anchor], config)) is None:
        return {}
    found = {content: _located(piece, scans[content], content in wholes, config) for content in waiting}
    return {content: pose @ each.pose for content, each in found.items() if each and each.is_sure}


def _whole_among(content: str, scans: Scans, main: Mapping[str, np.ndarray], config: Config) -> dict[str, np.ndarray]:
    """A mesh that comes after the picks takes the frame that they were taught in."""
    if not main or (piece := _whole_piece(scans[content], config)) is None:
        return {}
    found = [(_located(piece, scans[each], False, config), main[each]) for each in _evenly([*main], 4)]
    sure = [(each.score, pose @ np.linalg.inv(each.pose)) for each, pose in found if each and each.is_sure]
    return {content: max(sure, key=lambda each: each[0])[1]} if sure else {}


def _whole_piece(scan: Observation, config: Config) -> Piece | None:
    surface = whole_surface(scan, config.fitting)
    return Piece(surface, config.fitting) if len(surface.points) >= config.fitting.fewest_points else None


def _located(whole: Piece, scan: Observation, is_whole: bool, config: Config) -> Registration | None:
    """From the scan's frame to that of the whole."""
    if is_whole:
        found = (other := _whole_piece(scan, config)) and register(whole, other)
        best = found[0] if found else None
        return best and Registration(np.linalg.inv(best.pose), best.fit, best.fit > config.joining.least_whole_fit)
    match = search(ObjectModel([whole]), Surroundings(config.fitting).targets(scan))
    if (location := match and settle(match)) is None:
        return None
    # Rivals that a symmetry explains do no harm.
    nearest = [location.model.symmetries.nearest(rival, location.pose) for rival in location.rivals]
    is_alone = all(angle_between(each, location.pose) < config.joining.rival_angle for each in nearest)
    is_sure = is_alone and location.fit > config.joining.least_whole_fit
    return Registration(np.linalg.inv(location.pose), location.fit, is_sure)


def _name_of(parts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]

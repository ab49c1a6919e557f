"""What a user hears after a change to the store: what else it did, and advice on the new scans."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.evidence import match_classes
from pointuq_edge.runtime.scoring.prototypes import ClassModel, enrolled_class
from pointuq_edge.runtime.scoring.scorer import Scorer
from pointuq_edge.runtime.store.scans import REJECTED
from pointuq_edge.runtime.store.store import Added, forget_command


def remark_on_added(added: Sequence[Added], pipeline: Pipeline) -> None:
    new: dict[str, dict[str, Added]] = defaultdict(dict)
    for scan in added:
        if scan.gained_colour:
            note("colour-added", f"{scan.source}: this scan was already kept, and now its colour is too")
        if scan.was == REJECTED and scan.is_new:
            note("scan-moved", f"{scan.source}: this scan was rejected, and is now enrolled as {scan.name!r} instead")
        if scan.name == REJECTED and scan.was:
            left = f"this scan was enrolled as {scan.was!r}, and has left that class. Enroll it again to undo that"
            warn("scan-moved", f"{scan.source}: {left}")
        if scan.name != REJECTED and scan.is_new:
            new[scan.name][scan.id] = scan
    if len(new) > (most := pipeline.scorer.settings.teaching.most_classes):
        note("advice-limited", f"only the first {most} classes are checked for odd scans and look-alikes")
    if new:
        _advise(dict(list(new.items())[:most]), pipeline)


def _advise(new: dict[str, dict[str, Added]], pipeline: Pipeline) -> None:
    """`new` has each class's new scans, by id. Each class is compared with the few that are most like it."""
    snapshot, rows = pipeline.gallery.first_rows(new)
    models = list(snapshot.enrolled.values())
    prototypes = np.array([model.prototype.descriptors[0] for model in models])
    for name, scans in new.items():
        # Another thread or process may have forgotten some already.
        if by_row := {row: scans[scan] for scan, row in rows[name].items() if scan in scans}:
            own = snapshot.enrolled[name]
            order = np.argsort(-prototypes @ own.prototype.descriptors[0])
            nearest = [models[row] for row in order[: pipeline.scorer.settings.teaching.neighbours + 1]]
            _advise_on(own, by_row, Candidates([own, *(each for each in nearest if each is not own)]), pipeline.scorer)


def _advise_on(own: ClassModel, new: Mapping[int, Added], neighbours: Candidates, scorer: Scorer) -> None:
    """`new` has the class's scans that have just come, by their rows in its examples."""
    scans, settings = own.examples, scorer.settings.teaching
    if own.shows_several:
        several = f"the scans of {own.name!r} show several objects, so it is a kind, which names all of its shape"
        note("several-objects", f"{several}. If it is one product, enroll it with --instance (instance=True)")
    rows = list(new)[: settings.most_scans]
    earlier = [row for row in range(len(scans)) if row not in new][:5]
    fits = np.array([_fit_to_fellows(row, scans, scorer) for row in rows + earlier])

    usual = fits[:, int(own.instance)]
    if len(scans) >= 3:
        is_odd = usual[: len(rows)] < min(1 - scorer.threshold, np.median(usual) - settings.odd_margin)
        for scan in (new[row] for row, odd in zip(rows, is_odd, strict=True) if odd):
            remedy = f"If it shows something else, remove it: {forget_command(own.name, scan.id)}"
            warn("odd-scan", f"{scan.source}: it is unlike the other scans of {own.name!r}. {remedy}")
    _warn_of_rival(own.name, scans[np.array(rows)], fits[: len(rows)], neighbours, scorer)


def _warn_of_rival(name: str, scans: Cues, fits: np.ndarray, neighbours: Candidates, scorer: Scorer) -> None:
    """`fits` is (N, 2): how well the scans fit their own class, by geometry and with appearance."""
    settings, column = scorer.settings, neighbours.names.index(name)
    rivals, (geometry, with_colour) = match_classes(scans, neighbours, settings, scorer.use_size), fits.T[:, :, None]

    def close(theirs: np.ndarray, own: np.ndarray) -> np.ndarray:
        # A scan that matches nothing well is odd, and not a sign that two classes are alike.
        often = (theirs >= np.maximum(own, 1 - scorer.threshold)).mean(axis=0) >= settings.teaching.rival_share
        return often & (np.arange(len(often)) != column)

    alike_with_colour = close(rivals.fit(settings), with_colour)
    by_colour_alone = np.zeros_like(alike_with_colour)
    if "colour" in rivals.distances:
        differ = np.mean(rivals.distances["colour"] > settings.appearance["colour"].neutral, axis=0) > 0.5
        by_colour_alone = close(rivals.geometry, geometry - settings.teaching.close_call) & differ
    both_instances = neighbours.instances & neighbours.instances[column]
    if (rival := by_colour_alone & ~both_instances).any():
        remedy = "If each is one product, enroll both with --instance (instance=True)"
        warn("only-colour-differs", f"only colour tells {name!r} from {neighbours.names[rival.argmax()]!r}. {remedy}")
    elif (rival := np.where(both_instances, alike_with_colour, close(rivals.geometry, geometry))).any():
        remedy = "Enroll views that show how they differ, or give both one name"
        warn("look-alike", f"{name!r} is hard to tell from {neighbours.names[rival.argmax()]!r}. {remedy}")


def _fit_to_fellows(row: int, scans: Cues, scorer: Scorer) -> tuple[float, float]:
    """By geometry alone, and with appearance in full."""
    if len(scans) == 1:
        return (scorer.settings.teaching.twin_similarity,) * 2
    fellows = Candidates([enrolled_class("", scans[np.arange(len(scans)) != row], scorer.knowledge)])
    match = match_classes(scans[row : row + 1], fellows, scorer.settings, scorer.use_size)
    return match.geometry.item(), match.fit(scorer.settings).item()

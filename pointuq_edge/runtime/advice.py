"""What a user hears after a change to the store: what else it did, and advice on the new scans."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.review import review_classes
from pointuq_edge.runtime.store.scans import REJECTED
from pointuq_edge.runtime.store.store import Added, forget_command


def remark_on_added(added: Sequence[Added], pipeline: Pipeline) -> None:
    new: dict[str, dict[str, Added]] = defaultdict(dict)
    for scan in added:
        if scan.gained_colour:
            note("colour-added", f"{scan.source}: this scan was already kept, and now its colour is too")
        if scan.was == REJECTED and scan.is_new:
            note("scan-moved", f"{scan.source}: this scan was rejected, and is now enrolled as {scan.name!r} instead")
        elif scan.was and scan.is_new:
            left = f"this scan was enrolled as {scan.was!r}, and has left that class. Enroll it again to undo that"
            warn("scan-moved", f"{scan.source}: {left}")
        if scan.name != REJECTED and scan.is_new:
            new[scan.name][scan.id] = scan
    if len(new) > (most := pipeline.scorer.settings.teaching.most_classes):
        note("advice-limited", f"only the first {most} classes are checked for odd scans and look-alikes")
    if new:
        _advise(dict(list(new.items())[:most]), pipeline)


def _advise(new: Mapping[str, Mapping[str, Added]], pipeline: Pipeline) -> None:
    """`new` has each class's new scans, by id."""
    for name, review in review_classes(new, pipeline).items():
        if review.shows_several:
            several = f"the scans of {name!r} show several objects, so it is a kind, which names all of its shape"
            note("several-objects", f"{several}. If it is one product, enroll it with --instance (instance=True)")
        for scan in map(new[name].__getitem__, review.odd_scans):
            remedy = f"If it shows something else, remove it: {forget_command(name, scan.id)}"
            warn("odd-scan", f"{scan.source}: it is unlike the other scans of {name!r}. {remedy}")
        if review.only_colour_differs:
            remedy = "If each is one product, enroll both with --instance (instance=True)"
            warn("only-colour-differs", f"only colour tells {name!r} from {review.confused_with!r}. {remedy}")
        elif review.confused_with is not None:
            remedy = "Enroll views that show how they differ, or give both one name"
            warn("look-alike", f"{name!r} is hard to tell from {review.confused_with!r}. {remedy}")

"""Reconciles two stores. Keeping the later of two entries is commutative and idempotent, so order does not matter."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pointuq_edge.runtime.store.entries import NAME, PICK, SCAN, Entry, by_class, same_scan, with_free_id
from pointuq_edge.runtime.store.scans import REJECTED


@dataclass(frozen=True)
class MergeReport:
    # The numbers of scans.
    added: int
    renamed: int
    removed: int
    rejected: int
    taken_back: int  # that are no longer rejected
    names: int  # how many changed, of the classes that rest on a name
    removed_classes: list[str]  # those that are gone, and not merely renamed
    renamed_classes: dict[str, str]
    switched_classes: list[str]  # between an instance, a kind and neither
    repicked_classes: list[str]  # that lost a pick point, or in which one moved
    doubtful_classes: list[str]  # that the two stores seem to use for different things


def taken_from(theirs: Sequence[Entry], ours: Sequence[Entry]) -> list[Entry]:
    """The entries that a merge adds to ours, or puts in the place of one."""
    merged = {entry[:2]: entry for entry in ours}
    twins = defaultdict[str, dict[str, Entry]](dict)  # by shape and id
    for entry in ours:
        twins[entry.shape][entry.id] = entry
    taken = []
    # Of scans with the same points, the one that has the plain id comes first, and so keeps it.
    for offered in sorted(theirs, key=lambda entry: (entry.id != entry.shape, entry.id)):
        if offered.kind == SCAN:
            alike = list(twins[offered.shape].values())
            held = same_scan(alike, offered.look)
            kept = with_free_id(offered, alike) if held is None else _joined(held, offered)
            twins[kept.shape][kept.id] = kept
        else:
            held = merged.get(offered[:2])
            kept = max(held or offered, offered, key=_order)
        if kept != held:
            taken.append(kept)
    return taken


def report_on(ours: Sequence[Entry], taken: Sequence[Entry], doubtful: list[str]) -> MergeReport:
    held = {entry[:2]: entry for entry in ours}
    counts, moves = Counter[str](), {}
    for entry in taken:
        old = held.get(entry[:2], entry.forgotten())
        was, now = old.name, entry.name
        if entry.kind == NAME:
            counts["names"] += (was, old.value) != (now, entry.value)
        if entry.kind == SCAN and was != now:
            counts["renamed" if was and now else "added" if now else "removed"] += bool(was or now)
            counts.update(rejected=now == REJECTED, taken_back=was == REJECTED)
        if was and now and was != now:
            moves[was] = now
    before, after = by_class(ours), by_class(list((held | {entry[:2]: entry for entry in taken}).values()))
    gone, stayed = [name for name in before if name and name not in after], [name for name in before if name in after]
    picked = [name for name in stayed if before[name].of_kind(PICK)]
    return MergeReport(
        **{what: int(counts[what]) for what in ("added", "renamed", "removed", "rejected", "taken_back", "names")},
        removed_classes=[name for name in gone if name not in moves],
        renamed_classes={name: moves[name] for name in gone if name in moves},
        switched_classes=[name for name in stayed if before[name].instance != after[name].instance],
        repicked_classes=[name for name in picked if not _listed(before[name].picks) <= _listed(after[name].picks)],
        doubtful_classes=doubtful,
    )


def _joined(held: Entry, offered: Entry) -> Entry:
    """Two copies of one scan: the later class, and the parts of the fuller copy."""
    later = max(held, offered, key=lambda entry: _order(entry)[:3])
    if later.name is None:
        return later._replace(id=held.id, look=held.look or offered.look)
    if held.name is None:
        return offered._replace(id=held.id)
    return held.filled_from(offered)._replace(name=later.name, changed_ns=later.changed_ns)


def _order(entry: Entry) -> tuple[int, bool, str, str]:
    return entry.changed_ns, entry.name is not None, entry.name or "", entry.value


def _listed(poses: dict) -> set[tuple[str, bytes]]:
    return {(name, pose.tobytes()) for name, pose in poses.items()}

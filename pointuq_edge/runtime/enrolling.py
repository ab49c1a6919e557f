"""Enrolling: cut each object out, embed it, join it to its class's model, store it, and advise."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass

from pointuq_edge.errors import ScanError, about_scan
from pointuq_edge.inputs.intake import Scan, read_all
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.advice import remark_on_added
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.pose.sides import remark_on_model
from pointuq_edge.runtime.store.entries import Place
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan
from pointuq_edge.runtime.store.store import Store
from pointuq_edge.runtime.teaching import objects_to_teach


@dataclass(frozen=True)
class Enroller:
    """All scans are taken in before any is kept, so that a bad one changes nothing."""

    store: Store
    pipeline: Pipeline

    def take_in(
        self, name: str, scans: Iterable[Scan], reading: Reading, scene: bool | None, switching: bool = False
    ) -> list[StoredScan]:
        """Read each scan, cut out its object, and reduce that to what is kept."""
        self.pipeline.gallery.require_open()
        kept = list(map(_reduced, objects_to_teach(read_all(scans, reading), scene, self.pipeline)))
        if not kept and not (switching and isinstance(scans, Sized) and len(scans) == 0):
            wanted = "frames that show it alone on a table" if scene else "scans"
            purpose = "to reject" if name == REJECTED else f"for {name!r}"
            raise ScanError(f"{purpose}, there are no {wanted}. Give at least one.")
        return kept

    def keep(
        self, classes: Mapping[str, Sequence[StoredScan]], instance: bool | None, move: bool = False
    ) -> Counter[str]:
        """Embed, join, store in one transaction, and advise. Counts each class's new scans."""
        if not classes:
            return Counter()
        gallery = self.pipeline.gallery
        gallery.describe([scan for scans in classes.values() for scan in scans])
        placements = self._join(classes, instance)
        # A rejection or a move may take a scan from any class, and an enrollment only from the rejected.
        with gallery.changing(None if move or REJECTED in classes else [*classes, REJECTED]):
            added = self.store.add(classes, instance, placements, move)
        new = [scan for scan in added if scan.is_new]
        remark_on_added(added, self.pipeline)
        self.remark_on_models(dict.fromkeys(name for scan in new for name in (scan.name, scan.was) if name))
        return Counter(scan.name for scan in new)

    def remark_on_models(self, names: Iterable[str]) -> None:
        if (library := self.pipeline.library) is None:
            return
        for taught in map(self.pipeline.gallery.taught, names):
            # A mesh has no side to miss, and is slow to build.
            if taught and (taught.picks or not taught.whole) and (model := library.model_of(taught, wait=True)):
                remark_on_model(taught.name, model, self.pipeline.config.joining)

    def _join(self, classes: Mapping[str, Sequence[StoredScan]], instance: bool | None) -> dict[str, Place]:
        gallery, library, placements = self.pipeline.gallery, self.pipeline.library, dict[str, Place]()
        for name, scans in classes.items():
            if library and name != REJECTED and gallery.would_be_instance(name, scans, instance):
                placements |= library.places_with(gallery.taught(name), scans)
        return placements


def _reduced(seen: Observation) -> StoredScan:
    with about_scan(seen.source):
        return StoredScan.of(seen)

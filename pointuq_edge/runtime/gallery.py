"""The base, enrolled and named classes in memory, kept in step with the store.

Answers read a `Snapshot`, which never changes. Whoever changes the store builds the next one meanwhile, so no answer
waits for an enrollment or a merge.
"""

import atexit
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate, islice

import numpy as np

from pointuq_edge.errors import ModelError, PointUQError, StoreError
from pointuq_edge.geometry.views import views_of
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import note, warn
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.image_knowledge import with_image_rows
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import ClassModel, base_classes_of, enrolled_class
from pointuq_edge.runtime.snapshot import Among, Snapshot
from pointuq_edge.runtime.store.database import StoreBusy
from pointuq_edge.runtime.store.entries import Entry, StoredClass
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan
from pointuq_edge.runtime.store.store import Store
from pointuq_edge.runtime.stored_cues import StoredCues, batches

_BATCH = 32  # scans that are read and embedded together. An answer waits for one batch at most
_SLOW_BATCH = 4  # the same for the image model, so that `close` need not wait long
_PUBLISH_SECONDS = 2.0  # how often the background's progress shows in the answers


class Gallery:
    """With an `image_model`, stored scans that lack its cues get them in the background."""

    def __init__(self, store: Store, embedder: Embedder, image_model: ImageModel | None = None) -> None:
        self._store, self._embedder, self._knowledge = store, embedder, embedder.bundle.knowledge
        self._shape = StoredCues(store.cache, embedder.cache_key, self._describe_views, _BATCH)
        self._image = None
        if image_model is not None:
            self._image = StoredCues(store.cache, image_model.cache_key, image_model.tables, _SLOW_BATCH)
        self._sources = [self._shape] if self._image is None else [self._shape, self._image]
        self._base_spelling = {canonical(name): name for name in self._knowledge.classes}
        self.snapshot = Snapshot(store.path, base_classes_of(self._knowledge))

        self._refreshing = threading.Lock()  # answers take turns at it, so that none misses what another is reading
        self._updating = threading.Lock()  # guards all that follows, and the backlogs
        self._stored: dict[str, StoredClass] = {}  # as last read
        self._stale: set[str] = set()  # the classes of which the snapshot is behind that
        self._worker: threading.Thread | None = None
        self._closed = False

    def load(self) -> None:
        """Read the whole store, and raise if it cannot be read."""
        with self._updating:
            self._update(None, wait=True)

    def refresh(self) -> None:
        """Take in what others have done to the store, unless that means waiting for a writer."""
        with self._refreshing:
            if self._updating.acquire(blocking=False):
                try:
                    self._try_update((), wait=False)
                finally:
                    self._updating.release()

    def candidates(self, among: Among) -> Candidates:
        """As the store has them now. It is the same object for as long as nothing changes."""
        self.require_open()
        self.refresh()
        return self.snapshot.candidates(among)

    def taught(self, name: str) -> ClassModel | None:
        """The class as the store has it now, if it has scans."""
        self.require_open()
        self.refresh()
        return self.snapshot.enrolled.get(name)

    def require_open(self) -> None:
        if self._closed:
            raise PointUQError("this Recognizer is closed. Make a new one.")

    def describe(self, scans: Collection[StoredScan]) -> None:
        """Embed scans before they are stored, which spares every robot on this store from doing so as it answers."""
        for source in self._sources:
            source.embed(scans)

    def would_be_instance(self, name: str, scans: Sequence[StoredScan], instance: bool | None) -> bool:
        """Once the class has these scans too, which must have been described."""
        held = self._store.listing([name])[1].get(name, StoredClass())
        if (said := held.instance if instance is None else instance) is not None:
            return said
        contents = dict.fromkeys([*(entry.content for entry in held.scans), *(scan.content for scan in scans)])
        if not (tables := [table for each in contents if (table := self._shape.tables.get(each)) is not None]):
            return False
        cues = self._embedder.from_table(np.concatenate(tables))
        return enrolled_class(name, cues, self._knowledge, None, list(map(len, tables))).instance

    def describe_arrivals(self, other: Store, entries: Iterable[Entry]) -> None:
        """The same before a merge. The image model is too slow for that."""
        for batch in batches(self._shape.recall(entry for entry in entries if entry.content).values(), _BATCH):
            self._shape.embed(other.scans(batch))

    @contextmanager
    def changing(self, names: Collection[str] | None) -> Iterator[None]:
        """The block changes these classes in the store, or any if None. Answers show it once the block has ended."""
        self.require_open()
        with self._updating:
            yield
            self._try_update(names, wait=True)

    def first_rows(self, names: Iterable[str]) -> tuple[Snapshot, dict[str, dict[str, int]]]:
        """The snapshot, and in each class's examples the row of each scan, by id. Its rendered views follow it."""
        rows: dict[str, dict[str, int]] = {}
        with self._updating:
            for name in names:
                views = {} if name in self._stale else self._views(name)
                rows[name] = {scan.id: row for scan, row in zip(views, accumulate([0, *views.values()]), strict=False)}
            return self.snapshot, rows

    @property
    def backlog(self) -> int:
        """How many stored scans still lack a cue."""
        return sum(len(source.backlog) for source in self._sources)

    def catch_up(self) -> None:
        """Wait until the background has embedded every stored scan."""
        self.require_open()
        self.refresh()
        if worker := self._worker:
            worker.join()

    def close(self) -> None:
        self._closed = True
        if worker := self._worker:
            worker.join()

    def _try_update(self, names: Collection[str] | None, wait: bool) -> None:
        """A store that cannot be read for now, say halfway through a copy, does not stop the answers."""
        try:
            if self._store.database.changed_elsewhere(wait):
                self._update(None, wait)
            elif names is None or names:
                self._update(names, wait)
        except StoreError as error:
            if wait:
                self._store.database.acknowledge(None)  # our own change is still to be read
            if not isinstance(error, StoreBusy):
                warn("store-unreadable", f"{error} Until then, answers come from the classes that were last read")

    def _update(self, only: Collection[str] | None, wait: bool) -> None:
        """Bring these classes, or all, up to date. Without `wait`, many new scans are left to the background."""
        revision, found = self._store.listing(only, wait)
        names = {*found, *self._stored} if only is None else {*only}
        self._stale |= {name for name in names if found.get(name) != self._stored.get(name)}
        left = {entry.content for name in names if name in self._stored for entry in self._stored.pop(name).entries}
        self._stored |= found
        scans = [scan for held in found.values() for scan in held.scans]
        for source in self._sources:
            source.drop(left - {scan.content for scan in scans})
            source.backlog |= source.recall(scans)

        if waiting := list(self._shape.backlog.values()):
            note("embedding", f"embedding {len(waiting)} kept scans with this model")
        if wait or len(waiting) <= _BATCH or not self.snapshot.enrolled:
            for batch in islice(batches(waiting, _BATCH), None if wait else 1):
                self._shape.embed(self._store.scans(batch, wait))
                self._take_off_backlog(self._shape, batch)
        self._publish()
        if only is None:
            self._store.database.acknowledge(revision)
        if self.backlog and not self._closed and not (self._worker and self._worker.is_alive()):
            self._worker = threading.Thread(target=self._work_off_backlog, name="pointuq-embedding", daemon=True)
            self._worker.start()

    def _take_off_backlog(self, source: StoredCues, scans: Iterable[Entry]) -> None:
        done = (source.backlog.pop(scan.content, None) for scan in scans)
        self._stale |= {scan.name for scan in done if scan is not None and scan.name is not None}

    def _publish(self) -> None:
        """Build the stale classes anew. Until all of a new store is embedded, the old one is the better to answer."""
        old = self.snapshot
        if not self._stale or (self._shape.backlog and old.enrolled):
            return
        enrolled = {name: model for name, model in old.enrolled.items() if name not in self._stale}
        named = {name: model for name, model in old.named.items() if name not in self._stale}
        for name in (self._stale & self._stored.keys()) - {REJECTED}:
            if (cues := self._cues_of(name)) is not None:
                instance, views = self._stored[name].instance, self._views(name)
                taught = enrolled_class(self._spelled(name), cues, self._knowledge, instance, list(views.values()))
                wholes = [scan for scan, rows in views.items() if rows > 1]
                held = self._stored[name]
                enrolled[name] = replace(taught, scans=wholes or list(views), picks=held.picks, stored=held)
            if (model := self._named_class(name)) is not None:
                named[name] = model
        rejected = self._cues_of(REJECTED) if REJECTED in self._stale else old.rejected
        # In order of name, so that ties fall the same way on every robot.
        self.snapshot = Snapshot(old.path, old.base, _by_name(enrolled), _by_name(named), rejected)
        self._stale = set()

    def _views(self, name: str) -> dict[Entry, int]:
        """The class's scans that are embedded, in order, each with its number of rows."""
        scans, tables = self._stored.get(name, StoredClass()).scans, self._shape.tables
        return {scan: len(tables[scan.content]) for scan in scans if scan.content in tables}

    def _cues_of(self, name: str) -> Cues | None:
        """A row for each view of each scan. An image cue that is still to come has zeros, as any missing cue does."""
        if not (ready := [scan.content for scan in self._views(name)]):
            return None
        cues = self._embedder.from_table(np.concatenate([self._shape.tables[content] for content in ready]))
        if self._image is None or not (seen := {c: self._image.tables[c] for c in ready if c in self._image.tables}):
            return cues
        width = next(iter(seen.values())).shape[1]
        rows = [seen.get(c, np.zeros((len(self._shape.tables[c]), width), np.float32)) for c in ready]
        return with_image_rows(cues, np.concatenate(rows))

    def _named_class(self, name: str) -> ClassModel | None:
        if (kept := self._stored[name].named) is None:
            return None
        try:
            for trained in (model for model in self.snapshot.base if model.name == self._spelled(name)):
                # Beside other names, a text tower judges it as it does them.
                return replace(trained, meaning=self._knowledge.meaning(name))
            return kept.as_class(name, self._knowledge)
        except ModelError as error:
            if not self._stored[name].scans:
                warn("name-unreadable", f"{name!r} does not compete, as {error}")
            return None

    def _spelled(self, name: str) -> str:
        """A base class keeps the Unicode form that it was trained with."""
        return self._base_spelling.get(name, name)

    def _describe_views(self, scans: Sequence[Observation]) -> list[np.ndarray]:
        views = [views_of(scan, self._embedder.bundle.preprocessing.keep_frame) for scan in scans]
        table = self._embedder.cues([view for of_scan in views for view in of_scan]).to_table()
        return np.split(table, np.cumsum([len(of_scan) for of_scan in views])[:-1])

    def _work_off_backlog(self) -> None:
        """If it fails, the next change to the store starts it again."""
        atexit.register(self.close)  # a thread that is cut off inside ONNX Runtime aborts the process
        try:
            while not self._closed and self._embed_for(_PUBLISH_SECONDS):
                note("embedding", f"{self.backlog} kept scans are still to be embedded")
        except Exception as error:  # this thread has no caller to tell
            warn("embedding-failed", f"{self.backlog} kept scans cannot be embedded for now: {error}")
        finally:
            atexit.unregister(self.close)

    def _embed_for(self, seconds: float) -> bool:
        """Embed some of the backlog and publish it. Says whether more is left."""
        with self._updating:
            source = next((source for source in self._sources if source.backlog), self._shape)
            queue = list(source.backlog.values())
        done, deadline = [], time.monotonic() + seconds
        for batch in batches(queue, source.batch):
            source.embed(self._store.scans(batch))
            done += batch
            if self._closed or time.monotonic() > deadline:
                break
        with self._updating:
            self._take_off_backlog(source, done)
            self._publish()
            if not self.backlog:
                self._worker = None
            return bool(self.backlog)


def _by_name(models: dict[str, ClassModel]) -> dict[str, ClassModel]:
    return {name: models[name] for name in sorted(models)}

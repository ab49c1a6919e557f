"""The base, enrolled and named classes in memory, kept in step with the store.

Answers read a `Snapshot`, which never changes. Whoever changes the store builds the next one meanwhile, so no answer
waits for an enrollment or a merge.
"""

import atexit
import logging
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate

import numpy as np

from pointuq_edge.errors import ModelError, PointUQError, StoreError
from pointuq_edge.geometry.views import views_of
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.image_knowledge import with_image_rows
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.names import StoredName, canonical
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import ClassModel, base_classes_of, enrolled_class
from pointuq_edge.runtime.snapshot import Among, Snapshot
from pointuq_edge.runtime.store.cache import Tables
from pointuq_edge.runtime.store.database import StoreBusy
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan
from pointuq_edge.runtime.store.store import Store
from pointuq_edge.runtime.stored_cues import StoredCues, batches

_BATCH = 64  # scans that are read, embedded and cached together
_SLOW_BATCH = 4  # the same for the image model, so that `close` need not wait long
_EMBEDDED_AT_ONCE = 32  # an answer waits for up to this many scans that the cache lacks. More go to the background
_PUBLISH_SECONDS = 2.0  # how often the background's progress is logged, and shows in the answers
_log = logging.getLogger(__name__)


class Gallery:
    """With an `image_model`, stored scans that lack its cues get them in the background."""

    def __init__(self, store: Store, embedder: Embedder, image_model: ImageModel | None = None) -> None:
        self._store, self._embedder, self._knowledge = store, embedder, embedder.bundle.knowledge
        self._shape = StoredCues(store, embedder.cache_key, self._describe_views, _BATCH)
        self._image = None
        if image_model is not None:
            self._image = StoredCues(store, image_model.cache_key, image_model.tables, _SLOW_BATCH)
        self._sources = [self._shape] if self._image is None else [self._shape, self._image]
        self._base_spelling = {canonical(name): name for name in self._knowledge.classes}
        self.snapshot = Snapshot(store.path, base_classes_of(self._knowledge))

        self._refreshing = threading.Lock()  # answers take turns at it, so that none misses what another is reading
        self._updating = threading.Lock()  # guards all that follows
        self._members: dict[str, dict[str, str]] = {}
        self._instances: dict[str, bool] = {}
        self._names: Mapping[str, StoredName] = {}
        self._backlog: dict[tuple[StoredCues, str], str] = {}  # scans still to be embedded, each with its class
        self._incomplete: set[str] = set()  # classes that the background gave up on. The next change retries them
        self._worker: threading.Thread | None = None
        self._complaint, self._closed = "", False

    def load(self) -> None:
        """Read the whole store, and raise if it cannot be read."""
        with self._updating:
            self._update(None, wait=True)
            self._start_worker()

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

    def require_open(self) -> None:
        if self._closed:
            raise PointUQError("this Recognizer is closed. Make a new one.")

    def describe(self, scans: Iterable[StoredScan]) -> dict[str, Tables]:
        """Every cue of scans that are about to be stored, by cache key."""
        by_content = {scan.content: scan for scan in scans}
        return {source.key: source.compute(by_content) for source in self._sources}

    def describe_arrivals(self, other: Store, contents: Collection[str]) -> dict[str, Tables]:
        """Done before a merge, it spares every robot on this store from embedding the scans while it answers."""
        return {self._shape.key: self._shape.compute_uncached(other, contents)}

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
            waiting = {name for (source, _), name in self._backlog.items() if source is self._shape}
            for name in names:
                members = {} if name in waiting else self._members.get(name, {})
                views = [len(self._shape.tables.get(content, ())) for content in members.values()]
                rows[name] = {
                    scan: row for scan, row, n in zip(members, accumulate([0, *views]), views, strict=False) if n
                }
            return self.snapshot, rows

    @property
    def backlog(self) -> int:
        """How many stored scans still lack a cue."""
        return len(self._backlog)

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
            self._complaint = ""
        except StoreError as error:
            if wait:
                self._store.database.acknowledge(None)  # our own change is still to be read
            if not isinstance(error, StoreBusy) and str(error) != self._complaint:
                _log.warning("%s Until then, answers come from the classes that were last read", error)
                self._complaint = str(error)
        self._start_worker()

    def _update(self, only: Collection[str] | None, wait: bool) -> None:
        """Bring these classes, or all, up to date. If it raises, they are as they were."""
        replaced = self._store.database.was_replaced()
        listing = self._store.listing(only, wait)
        stale = {
            name: members
            for name in ({*listing.members, *self._members} if only is None else only)
            if (members := listing.members.get(name, {})) != self._members.get(name, {})
            or listing.instances.get(name) != self._instances.get(name)
            or name in self._incomplete
        }
        holders = {content: name for name, members in stale.items() for content in members.values()}
        missing = {source: source.recall(holders, wait) for source in self._sources}
        if wait or replaced or len(missing[self._shape]) <= _EMBEDDED_AT_ONCE:
            self._embed_now(missing.pop(self._shape), holders, wait)

        for content in {content for name in stale for content in self._members.get(name, {}).values()} - holders.keys():
            for source in self._sources:
                source.tables.pop(content, None)
                self._backlog.pop((source, content), None)
        self._backlog |= {(source, content): holders[content] for source in missing for content in missing[source]}
        self._members = {name: members for name, members in (self._members | stale).items() if members}
        self._instances, self._incomplete = listing.instances, self._incomplete - stale.keys()
        self._publish(stale, listing.names)
        if only is None:
            self._store.database.acknowledge(listing.revision)

    def _embed_now(self, contents: Sequence[str], holders: Mapping[str, str], wait: bool) -> None:
        if contents:
            names = {holders[content] for content in contents}
            of = f"{len(names)} classes" if len(names) > 1 else repr(*names) if names != {REJECTED} else "no class"
            _log.info("embedding %d kept scans of %s with this model", len(contents), of)
        for batch in batches(contents, _BATCH):
            self._shape.embed(batch, wait)

    def _publish(self, stale: Collection[str], names: Mapping[str, StoredName]) -> None:
        """Replace the snapshot with one in which these classes are built anew."""
        old, renamed = self.snapshot, names != self._names
        if not stale and not renamed:
            return
        enrolled, rejected = dict(old.enrolled), old.rejected
        for name in stale:
            scans = self._cues_of(self._members.get(name, {}).values())
            if name == REJECTED:
                rejected = scans
            elif scans is None:
                enrolled.pop(name, None)
            else:
                tables, instance = self._shape.tables, self._instances.get(name)
                views = [len(tables[content]) for content in self._members[name].values() if content in tables]
                enrolled[name] = enrolled_class(self._spelled(name), scans, self._knowledge, instance, views)
        named = self._named_classes(names) if renamed else old.named
        self._names, self.snapshot = names, Snapshot(old.path, old.base, enrolled, named, rejected)

    def _cues_of(self, contents: Iterable[str]) -> Cues | None:
        """A row for each view of each scan. An image cue that is still to come has zeros, as any missing cue does."""
        if not (ready := [content for content in contents if content in self._shape.tables]):
            return None
        cues = self._embedder.from_table(np.concatenate([self._shape.tables[content] for content in ready]))
        if self._image is None or not (seen := {c: self._image.tables[c] for c in ready if c in self._image.tables}):
            return cues
        width = next(iter(seen.values())).shape[1]
        rows = [seen.get(c, np.zeros((len(self._shape.tables[c]), width), np.float32)) for c in ready]
        return with_image_rows(cues, np.concatenate(rows))

    def _named_classes(self, names: Mapping[str, StoredName]) -> dict[str, ClassModel]:
        base, named = {entry.name: entry for entry in self.snapshot.base}, {}
        for name, kept in names.items():
            try:
                if (trained := base.get(self._spelled(name))) is None:
                    named[name] = kept.as_class(name, self._knowledge)
                else:  # beside other names, a text tower judges it as it does them
                    named[name] = replace(trained, meaning=self._knowledge.meaning(name))
            except ModelError as error:
                if name not in self._members:
                    _log.warning("%r does not compete, as %s", name, error)
        return named

    def _spelled(self, name: str) -> str:
        """A base class keeps the Unicode form that it was trained with."""
        return self._base_spelling.get(name, name)

    def _describe_views(self, scans: Sequence[Observation]) -> list[np.ndarray]:
        views = [views_of(scan, self._embedder.bundle.preprocessing.keep_frame) for scan in scans]
        table = self._embedder.cues([view for of_scan in views for view in of_scan]).to_table()
        return np.split(table, np.cumsum([len(of_scan) for of_scan in views])[:-1])

    def _start_worker(self) -> None:
        if self._backlog and not self._closed and not (self._worker and self._worker.is_alive()):
            self._worker = threading.Thread(target=self._work_off_backlog, name="pointuq-embedding", daemon=True)
            self._worker.start()

    def _work_off_backlog(self) -> None:
        atexit.register(self.close)  # a thread that is cut off inside ONNX Runtime aborts the process
        try:
            _log.info("embedding %d kept scans in the background", self.backlog)
            while not self._closed and self._embed_for(_PUBLISH_SECONDS):
                _log.info("%d kept scans are still to be embedded", self.backlog)
        finally:
            atexit.unregister(self.close)

    def _embed_for(self, seconds: float) -> bool:
        """Embed some of the backlog and publish it. Says whether more is left."""
        with self._updating:
            queues = {source: [scan for of, scan in self._backlog if of is source] for source in self._sources}
        done, deadline = [], time.monotonic() + seconds
        for source, batch in ((of, batch) for of, queue in queues.items() for batch in batches(queue, of.batch)):
            try:
                source.embed(batch, wait=True)
            except Exception as error:  # this thread has no caller to tell
                _log.warning("%d kept scans cannot be embedded for now: %s", len(batch), error)
            done += [(source, content) for content in batch]
            if self._closed or time.monotonic() > deadline:
                break
        with self._updating:
            holders = {task: self._backlog.pop(task) for task in done if task in self._backlog}
            self._incomplete |= {name for (source, scan), name in holders.items() if scan not in source.tables}
            self._publish(set(holders.values()), self._names)
            if not self._backlog:
                self._worker = None
            return bool(self._backlog)

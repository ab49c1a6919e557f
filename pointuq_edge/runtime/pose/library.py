"""The models of the enrolled classes. Each is built when it is first wanted, and their memory is bounded.

Enrolling writes each scan's place to the store. Scans that lack one, as in an older store or after a merge, are joined
in the background, and their places go to the cache: a robot that only answers never writes its store.
"""

import json
import threading
from collections import OrderedDict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.errors import StoreError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.pose.joining import Places, join
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.views import spread_round
from pointuq_edge.runtime.scoring.prototypes import ClassModel
from pointuq_edge.runtime.store.entries import MAIN, SPARE, Entry, Place, StoredClass
from pointuq_edge.runtime.store.scans import StoredScan
from pointuq_edge.runtime.store.store import Store

_MAKER = "places 2"  # in the cache. A change to joining needs a new one


class ModelLibrary:
    """A model depends on its scans and their places alone, so it outlives a rename. Threads may share this."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self.config, self.settings = store, config, config.fitting
        self._lock = threading.Lock()  # guards all that follows. Each is by a class's `model_key`
        self._built: OrderedDict[tuple[str, bool], ObjectModel | None] = OrderedDict()  # the latest used last
        self._joined: dict[str, Places] = {}
        self._waiting: dict[str, StoredClass] = {}
        self._worker: threading.Thread | None = None
        self.nbytes = 0

    def model_of(self, taught: ClassModel, wait: bool = False) -> ObjectModel | None:
        """Only an instance has one. Without `wait`, scans that must first be joined or waited for are left out."""
        if not taught.instance or (held := taught.stored) is None:
            return None
        with self._lock:
            if (key := (held.model_key, True)) in self._built:
                self._built.move_to_end(key)
                return self._built[key]
        try:
            places = self.places(taught, wait)
            key, places = (held.model_key, places is not None), places or held.placements
            if (built := self._built.get(key)) is not None:
                return built
            scans = self._read(self._worth_reading(taught, places), wait)
        except StoreError:
            if wait:
                raise
            return None
        return self._keep(key, ObjectModel.of(scans, places, self.config))

    def places(self, taught: ClassModel, wait: bool = True) -> Places | None:
        """Of all the class's scans. Without `wait`, None if they have yet to be joined, which is then begun."""
        if _is_placed(held := taught.stored or StoredClass(), taught.scans):
            return held.placements
        if (places := self._recalled(held)) is not None:
            return places
        if wait or len(held.scans) == 1:
            return self._join(held, wait)
        with self._lock:
            self._waiting[held.model_key] = held
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, name="pointuq-joining")
                self._worker.start()
        return None

    def places_with(self, taught: ClassModel | None, new: Sequence[StoredScan]) -> Places:
        """What to store with these scans of an instance, and with those that it has."""
        held, known = (taught.stored, self.places(taught) or {}) if taught and taught.stored else (StoredClass(), {})
        shapes = {entry.shape for entry in held.scans}
        if not (fresh := {scan.shape: scan for scan in new if scan.shape not in shapes}):
            return known
        scans = self._read(held.scans) | {scan.content: scan.observation() for scan in fresh.values()}
        return join(scans, known, bool(held.picks), self.config)

    def prepare(self, classes: Collection[ClassModel]) -> None:
        """Join the scans that have no place. A few classes are waited for, so that a small store answers in full."""
        begun = 0
        for key in {*self._joined} - {each.stored.model_key for each in classes if each.stored}:
            self._joined.pop(key, None)  # its class has changed or gone
        for taught in classes:
            held = taught.stored or StoredClass()
            if (
                taught.instance
                and len(held.scans) > 1
                and not _is_placed(held, taught.scans)
                and not self._recalled(held)
            ):
                self.places(taught, wait=begun < self.config.joining.joined_at_start)
                begun += 1

    @property
    def backlog(self) -> int:
        """How many scans are still to be joined."""
        with self._lock:
            return sum(len(held.scans) for held in self._waiting.values())

    def catch_up(self) -> None:
        if worker := self._worker:
            worker.join()

    def close(self) -> None:
        with self._lock:
            self._waiting.clear()
        self.catch_up()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not (self._waiting and threading.main_thread().is_alive()):
                    self._worker = None
                    return
                held = next(iter(self._waiting.values()))
            try:
                self._join(held, wait=True)
            except Exception as error:  # this thread has no caller to tell
                warn("joining-failed", f"the scans of {held.scans[0].name!r} cannot be joined for now: {error}")
            with self._lock:
                self._waiting.pop(held.model_key, None)

    def _join(self, held: StoredClass, wait: bool) -> Places:
        places = join(self._read(held.scans, wait), held.placements, bool(held.picks), self.config)
        text = json.dumps({content: place.to_json() for content, place in places.items()})
        self._store.cache.write(_MAKER, {held.model_key: np.frombuffer(text.encode(), np.uint8)})
        return self._joined.setdefault(held.model_key, places)

    def _recalled(self, held: StoredClass) -> Places | None:
        if (key := held.model_key) not in self._joined and key not in self._waiting:
            for text in self._store.cache.read(_MAKER, [key]).values():
                self._joined[key] = {each: Place.of(fields) for each, fields in json.loads(text.tobytes()).items()}
        return self._joined.get(key)

    def _worth_reading(self, taught: ClassModel, places: Mapping[str, Place]) -> list[Entry]:
        """The wholes if there are any, and else a few scans of each piece, from the sides that lie farthest apart."""
        pieces: dict[str, list[Entry]] = {}
        for entry in (entry for entry in taught.scans if entry.content in places):
            pieces.setdefault(places[entry.content].piece, []).append(entry)
        if taught.whole:
            return [*pieces.pop(MAIN, [])[:1], *chain(*pieces.values())][: self.settings.most_pieces]
        pieces.pop(SPARE, None)
        return [
            entries[row]
            for entries in pieces.values()
            for row in spread_round([places[each.content].pose for each in entries], self.config.joining.most_views)
        ]

    def _read(self, entries: Sequence[Entry], wait: bool = True) -> dict[str, Observation]:
        if len(scans := self._store.scans(entries, wait) if entries else []) < len(entries):
            raise StoreError(f"{self._store.path}: it changed while it was being read. Try again.")
        return {scan.content: scan.observation() for scan in scans}

    def _keep(self, key: tuple[str, bool], model: ObjectModel | None) -> ObjectModel | None:
        with self._lock:
            if key not in self._built:
                self._built[key] = model
                self.nbytes += model.nbytes if model else 0
            while self.nbytes > self.settings.memory and len(self._built) > 1:
                dropped = self._built.popitem(last=False)[1]
                self.nbytes -= dropped.nbytes if dropped else 0
            return self._built.get(key, model)


def _is_placed(held: StoredClass, modelled: Sequence[Entry]) -> bool:
    """Whether the store has all the places. Without picks to hold the frame, one of the `modelled` must hold it."""
    places = held.placements
    if any(entry.content not in places for entry in held.scans):
        return False
    return bool(held.picks) or any(places[entry.content].piece == MAIN for entry in modelled)

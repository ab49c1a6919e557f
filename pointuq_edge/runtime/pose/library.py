"""The models of the enrolled classes. Each is built when it is first wanted, and their memory is bounded."""

import threading
from collections import OrderedDict

import numpy as np

from pointuq_edge.config.fitting import Fitting
from pointuq_edge.errors import StoreError
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.scoring.prototypes import ClassModel
from pointuq_edge.runtime.store.store import Store


class ModelLibrary:
    """A model depends on its scans alone, so it outlives a rename, and is never out of date. Threads may share this."""

    def __init__(self, store: Store, settings: Fitting) -> None:
        self._store, self.settings = store, settings
        self._built: OrderedDict[tuple[str, ...], ObjectModel | None] = OrderedDict()  # the latest used last
        self._lock = threading.Lock()
        self.nbytes = 0

    def model_of(self, taught: ClassModel, wait: bool = False) -> ObjectModel | None:
        """Only an instance has one. Without `wait`, nor has one whose scans cannot be read just now."""
        if not (taught.instance and taught.scans):
            return None
        rows = np.linspace(0, len(taught.scans) - 1, min(len(taught.scans), self.settings.most_pieces))
        entries = [taught.scans[round(row)] for row in rows.tolist()]
        key = tuple(entry.content for entry in entries)
        with self._lock:
            if key in self._built:
                self._built.move_to_end(key)
                return self._built[key]
        try:
            scans = [scan.observation() for scan in self._store.scans(entries, wait)]
        except StoreError:
            if wait:
                raise
            return None
        # If a scan has left the store meanwhile, what is left might begin another frame.
        return self._keep(key, ObjectModel.of(scans, self.settings)) if len(scans) == len(entries) else None

    def _keep(self, key: tuple[str, ...], model: ObjectModel | None) -> ObjectModel | None:
        with self._lock:
            if key not in self._built:
                self._built[key] = model
                self.nbytes += model.nbytes if model else 0
            while self.nbytes > self.settings.memory and len(self._built) > 1:
                dropped = self._built.popitem(last=False)[1]
                self.nbytes -= dropped.nbytes if dropped else 0
            return self._built.get(key, model)

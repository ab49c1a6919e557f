"""One model's cues of the stored scans: from memory, else from the store's cache, else computed."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from pointuq_edge.errors import StoreError
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.store.database import StoreBusy
from pointuq_edge.runtime.store.scans import StoredScan
from pointuq_edge.runtime.store.store import Store

# For each observation, a (views, width) table.
Describe = Callable[[Sequence[Observation]], Iterable[np.ndarray]]
_Item = TypeVar("_Item")
_log = logging.getLogger(__name__)


def batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class StoredCues:
    """Scans are named by their content. A cache that cannot be read or written costs time, and nothing else."""

    def __init__(self, store: Store, key: str, describe: Describe, batch: int) -> None:
        self.key, self.batch = key, batch
        self.tables: dict[str, np.ndarray] = {}
        self._store, self._describe = store, describe
        self._warned_unsaved = False

    def compute(self, scans: Mapping[str, StoredScan]) -> dict[str, np.ndarray]:
        tables: dict[str, np.ndarray] = {}
        for batch in batches(scans, self.batch):
            described = self._describe([scans[content].observation() for content in batch])
            tables.update(zip(batch, (np.array(table, np.float32, ndmin=2) for table in described), strict=True))
        return tables

    def recall(self, contents: Iterable[str], wait: bool) -> list[str]:
        """Load what the cache has of these scans, and return those that are still to be embedded."""
        if not (missing := [content for content in contents if content not in self.tables]):
            return []
        cached, damaged = self._store.cached(self.key, missing, wait)
        if damaged:
            _log.warning(
                "%s: the cached cues of %d scans are damaged, and are computed again from the scans",
                *(self._store.path, damaged),
            )
        self.tables.update(cached)
        return [content for content in missing if content not in cached]

    def embed(self, contents: Collection[str], wait: bool) -> None:
        """Compute these stored scans' tables, and cache them if the store allows."""
        self.tables.update(fresh := self.compute(self._store.scans(contents, wait)))
        try:
            if fresh:
                self._store.cache(self.key, fresh, wait)
        except StoreBusy:
            pass  # they are in memory, and whoever next misses them computes them again
        except StoreError as error:
            if not self._warned_unsaved:
                _log.warning(
                    "%s: this model's cues cannot be saved (%s). They are kept in memory, so each start is slower",
                    *(self._store.path, error.__cause__ or error),
                )
            self._warned_unsaved = True

    def compute_uncached(self, other: Store, contents: Collection[str]) -> dict[str, np.ndarray]:
        """The tables that another store's cache lacks, by the content that its scans will have once merged."""
        cached, _ = other.cached(self.key, contents)
        tables: dict[str, np.ndarray] = {}
        for batch in batches((content for content in contents if content not in cached), self.batch):
            tables |= self.compute({scan.content: scan for scan in other.scans(batch).values()})
        return tables

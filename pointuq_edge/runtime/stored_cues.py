"""One model's cues of the stored scans: from memory, else from the cache, else computed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from pointuq_edge.inputs.observation import Observation
from pointuq_edge.runtime.store.cache import Cache
from pointuq_edge.runtime.store.entries import Entry
from pointuq_edge.runtime.store.scans import StoredScan

# For each observation, a (views, width) table.
Describe = Callable[[Sequence[Observation]], Iterable[np.ndarray]]
_Item = TypeVar("_Item")


def batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class StoredCues:
    def __init__(self, cache: Cache, key: str, describe: Describe, batch: int) -> None:
        self._cache, self._key, self._describe, self.batch = cache, key, describe, batch
        self.tables: dict[str, np.ndarray] = {}  # by a scan's content
        self.backlog: dict[str, Entry] = {}  # stored scans that are still to be embedded

    def recall(self, scans: Iterable[Entry]) -> dict[str, Entry]:
        """Load what the cache has of these scans, and return the others by content."""
        if missing := {scan.content: scan for scan in scans if scan.content not in self.tables}:
            self.tables |= self._cache.read(self._key, missing)
        return {content: scan for content, scan in missing.items() if content not in self.tables}

    def drop(self, contents: Iterable[str]) -> None:
        for content in contents:
            self.tables.pop(content, None)
            self.backlog.pop(content, None)

    def embed(self, scans: Iterable[StoredScan]) -> None:
        for batch in batches((scan for scan in scans if scan.content not in self.tables), self.batch):
            described = zip(batch, self._describe([scan.observation() for scan in batch]), strict=True)
            tables = {scan.content: np.array(table, np.float32, ndmin=2) for scan, table in described}
            self._cache.write(self._key, tables)
            self.tables |= tables

"""The robot's interface: enroll a few scans, then classify."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pointuq_edge.clouds.cloud import Cloud
from pointuq_edge.clouds.folders import scan_files
from pointuq_edge.clouds.reading import read_scan
from pointuq_edge.errors import PointUQError, ScanError, about_scan
from pointuq_edge.geometry.cleaning import as_points
from pointuq_edge.runtime.bundle import Bundle
from pointuq_edge.runtime.catalogue import Among, Catalogue
from pointuq_edge.runtime.database import default_store
from pointuq_edge.runtime.decision import Decider, Prediction
from pointuq_edge.runtime.embedder import Embedder
from pointuq_edge.runtime.model_folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.store import KeptScan, Store

Scan = ArrayLike | str | PathLike[str]


class Recognizer:
    """Learns objects from a few scans each, keeps them in a store, and names new scans.

    A scan is one object's points: an (N, 3) array in metres and in any frame, or the path of a file.

    Args:
        model: A bundle's folder. None is the model that ships with the package.
        store: The store's file. None is the one the command line uses, and ":memory:" keeps nothing.
        backend: "auto" or "cpu".
        threads: How many threads run the network. None is one.
        threshold: The novelty above which a scan is unknown. None is the model's own.
        use_size: Whether metric size counts. Turn it off for data without units. None is the model's own.
        gate: "calibrated", or "paper" for Point-UQ's formula as published.
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        store: str | PathLike[str] | None = None,
        backend: str = "auto",
        threads: int | None = None,
        threshold: float | None = None,
        use_size: bool | None = None,
        *,
        gate: str = "calibrated",
    ) -> None:
        if threads is not None and threads < 1:
            raise PointUQError(f"threads is {threads}. Give 1 or more, or None.")
        self._bundle = Bundle.load(DEFAULT_BUNDLE if model is None else Path(model).expanduser())
        self._decider = Decider(self._bundle.head, threshold, use_size, gate)
        self._embedder = Embedder(self._bundle, backend, threads or 1)
        self._store = Store(default_store() if store is None else Path(store))
        self._catalogue = Catalogue(self._store, self._embedder)
        self._lock, self._closed = threading.Lock(), False
        try:
            self._catalogue.refresh()
        except BaseException:
            self.close()
            raise

    @property
    def backend(self) -> str:
        """The backend in use."""
        return self._embedder.backend.name

    @property
    def threshold(self) -> float:
        """The novelty above which a scan is unknown."""
        return self._decider.threshold

    @property
    def base_classes(self) -> list[str]:
        """The classes that the model knows from its training."""
        return list(self._bundle.head.classes)

    def enroll(self, name: str, scans: Iterable[Scan], *, units: str = "m") -> int:
        """Add scans to a class, all of them or none, and return how many were new to it.

        A path may be a folder of scans. `units` is that of the files; arrays are always in metres.
        """
        return self.enroll_many({name: scans}, units=units)[name]

    def enroll_many(self, classes: Mapping[str, Iterable[Scan]], *, units: str = "m") -> dict[str, int]:
        """As `enroll`, for several classes in one transaction."""
        kept: list[tuple[str, KeptScan]] = []
        samples = []
        for name, scans in classes.items():
            before = len(kept)
            for source, cloud in _clouds(_with_folders_opened(scans), units):
                with about_scan(source):
                    scan = KeptScan.of(cloud, source)
                    # Embedding what is kept gives the same result now as after a change of model.
                    samples.append(self._embedder.sample(scan.points))
                kept.append((name, scan))
            if len(kept) == before:
                raise ScanError(f"there are no scans of {name!r}. Give at least one.")
        if not kept:
            return {}
        vectors = self._embedder.embed(samples).to_table()
        with self._exclusive():
            new = self._store.add(kept, vectors, self._bundle.fingerprint)
            self._catalogue.reload(classes)
        added = [name for (name, _), is_new in zip(kept, new, strict=True) if is_new]
        return {name: added.count(name) for name in classes}

    def classify(self, scan: Scan, among: Among = "all", *, units: str = "m") -> Prediction:
        """Name one scan. `among` is "all", "enrolled", or a list of class names."""
        return self.classify_many([scan], among, units=units)[0]

    def classify_many(self, scans: Iterable[Scan], among: Among = "all", *, units: str = "m") -> list[Prediction]:
        """As `classify`, in batches."""
        with self._exclusive():
            gallery = self._catalogue.gallery(among)
        samples = []
        for source, cloud in _clouds(scans, units):
            with about_scan(source):
                samples.append(self._embedder.sample(cloud.points))
        return self._decider.decide(self._embedder.embed(samples), gallery) if samples else []

    def classes(self) -> list[str]:
        """The enrolled classes, by name."""
        return list(self.scan_counts())

    def scan_counts(self) -> dict[str, int]:
        """How many scans each enrolled class has."""
        with self._exclusive():
            return self._store.scan_counts()

    def forget(self, name: str) -> int:
        """Remove a class's scans, and return how many there were. A base class goes back to what the model knew."""
        with self._exclusive():
            removed = self._store.forget(name)
            self._catalogue.reload([name])
        return removed

    def rename(self, old: str, new: str) -> None:
        with self._exclusive():
            self._store.rename(old, new)
            self._catalogue.reload([old, new])

    def close(self) -> None:
        with self._lock:
            self._store.close()
            self._closed = True

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise PointUQError("this Recognizer is closed. Make a new one.")
            yield


def _listed(scans: Iterable[Scan]) -> Iterable[Scan]:
    if isinstance(scans, str | PathLike) or (isinstance(scans, np.ndarray) and scans.ndim == 2):
        raise ScanError("this is one scan, where a list of scans belongs. Put it in a list.")
    return scans


def _with_folders_opened(scans: Iterable[Scan]) -> Iterator[Scan]:
    for scan in _listed(scans):
        yield from scan_files([Path(scan)]) if isinstance(scan, str | PathLike) else [scan]


def _clouds(scans: Iterable[Scan], units: str) -> Iterator[tuple[str, Cloud]]:
    """Each scan, with the name that messages know it by."""
    for index, scan in enumerate(_listed(scans)):
        if isinstance(scan, str | PathLike):
            yield str(Path(scan)), read_scan(Path(scan), units)
        else:
            with about_scan(source := f"scan {index}"):
                points = as_points(scan)
            yield source, Cloud(points)

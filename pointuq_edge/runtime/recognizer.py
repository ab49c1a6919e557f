"""The robot's interface: enroll a few scans, then classify."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import PointUQError, ScanError, public
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.intake import Scan, read_each, read_scene
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading, as_pose, reads_input
from pointuq_edge.runtime.consulting import Consultant, check_budget, check_modes, frame_gate
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.enrolling import Enroller
from pointuq_edge.runtime.gallery import Gallery
from pointuq_edge.runtime.merges import merge_stores
from pointuq_edge.runtime.model.bundle import Bundle
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.model.sam_model import SamModel
from pointuq_edge.runtime.names import StoredName, class_name
from pointuq_edge.runtime.picking.picks import pick_name
from pointuq_edge.runtime.picking.taught import check_near
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.pose.library import ModelLibrary
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.sides import Sides
from pointuq_edge.runtime.review import Review, review_classes
from pointuq_edge.runtime.scoring.scorer import Prediction, Scorer
from pointuq_edge.runtime.snapshot import Among
from pointuq_edge.runtime.store.database import IN_MEMORY, default_store
from pointuq_edge.runtime.store.entries import Place
from pointuq_edge.runtime.store.history import Change
from pointuq_edge.runtime.store.merging import MergeReport
from pointuq_edge.runtime.store.scans import REJECTED, StoredScan
from pointuq_edge.runtime.store.store import Store
from pointuq_edge.runtime.stored_cues import batches
from pointuq_edge.runtime.teaching import object_at
from pointuq_edge.segment.built_in import BuiltInSegmenter
from pointuq_edge.segment.sam.segmenter import SamSegmenter

_PLAIN_READING = Reading()
_DECIDED_TOGETHER = 16  # `classify_many` holds no more scans than this in memory


class Recognizer:
    """Learns objects from a few scans each, keeps them in a store, and names new scans. Threads may share it.

    A scan is one object: a `Cloud`, a `Detection`, an (N, 3) array in metres and in any frame, the path of a file,
    a PointCloud2 message, an Open3D cloud or a depth image. The `keywords` of a method say what its input
    does not, such as `units`, `intrinsics` or `masks`. They are the fields of `Reading`.

    Args:
        model: A bundle's folder. None is the model that ships with the package.
        store: The store's file. None is the one the command line uses, and ":memory:" keeps nothing.
        backend: "cpu", "cuda", "tensorrt", or "auto" for the best of them that is ready.
        threads: How many threads describe and fit the objects of a frame. None is one.
        threshold: The novelty above which a scan is unknown. None is the model's own.
        use_size: Whether metric size counts. Turn it off for data without units. None is the model's own.
        gate: "calibrated", or "paper" for Point-UQ's formula as published.
        use_rgb: False treats every scan and frame as if its sensor had no colour.
        consult: When to ask the bundle's image model, if it has one: "in_doubt", "always" or "never".
        segmenter: The same for the bundle's SAM 2, which cuts frames into objects.
        budget: The largest share, from 0 to 1, of scans and of frames that "in_doubt" may ask about. None is no limit.
        fit: Whether the models of instances are fitted, which checks their names and gives poses. It needs `use_size`.
    """

    @public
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
        use_rgb: bool = True,
        consult: str = "in_doubt",
        segmenter: str = "in_doubt",
        budget: float | None = None,
        fit: bool = True,
    ) -> None:
        if threads is not None and threads < 1:
            raise PointUQError(f"threads is {threads}. Give 1 or more, or None.")
        check_modes(consult=consult, segmenter=segmenter)
        self._bundle = Bundle.load(DEFAULT_BUNDLE if model is None else Path(model).expanduser())
        check_budget(budget, self._bundle, consult, segmenter)
        scorer = Scorer(self._bundle.knowledge, threshold, use_size, gate)
        embedder = Embedder(self._bundle, backend, threads or 1)
        image_model = consultant = None
        if self._bundle.image is not None and consult != "never":
            image_model = ImageModel(self._bundle, backend, threads or 1)
            consultant = Consultant(image_model.knowledge, scorer.settings.consulting, consult, budget)
        config, sam, self._sam_model = self._bundle.config, None, None
        built_in = BuiltInSegmenter(config.segmenting, self._bundle.segmenter)
        if self._bundle.sam is not None and segmenter != "never":
            self._sam_model = SamModel(self._bundle.sam, backend, threads or 1)
            sam = SamSegmenter(built_in, self._sam_model, config, frame_gate(segmenter, budget, config))
        self._store = Store(default_store() if store is None else Path(store))
        self._gallery, self._use_rgb = Gallery(self._store, embedder, image_model), use_rgb
        self._library = ModelLibrary(self._store, self._bundle.config)
        library = self._library if fit and scorer.use_size else None
        self.pipeline = Pipeline(built_in, embedder, self._gallery, scorer, image_model, consultant, library, sam)
        self._enroller = Enroller(self._store, self.pipeline)
        try:
            self._gallery.load()
            self._prepare_models()
        except BaseException:
            self.close()
            raise

    @property
    def backend(self) -> str:
        """The backend in use."""
        return self.pipeline.embedder.backend.name

    @property
    def threshold(self) -> float:
        """The novelty above which a scan is unknown. It may be set while the robot runs, and None is the model's."""
        return self.pipeline.scorer.threshold

    @threshold.setter
    def threshold(self, threshold: float | None) -> None:
        self.pipeline.scorer.set_threshold(threshold)
        self._gallery.snapshot.renew()

    @property
    def store_file(self) -> Path | None:
        """None if the store is in memory."""
        return None if self._store.path == IN_MEMORY else self._store.database.file

    @property
    def revision(self) -> str:
        """It differs after any change to the store, whoever made it. While one is being written, this may raise."""
        return self._open_store().revision()

    @property
    def base_classes(self) -> list[str]:
        """The classes that the model knows from its training."""
        return list(self._bundle.knowledge.classes)

    @property
    def backlog(self) -> int:
        """How many stored scans are still being embedded or joined in the background."""
        return self._gallery.backlog + self._library.backlog

    @reads_input
    def enroll(
        self,
        name: str,
        scans: Iterable[Scan],
        *,
        instance: bool | None = None,
        scene: bool | None = None,
        move: bool = False,
        **keywords: Any,
    ) -> int:
        """Add scans to a class, all of them or none, and return how many were new to it.

        `instance` True makes the class one product, whose colours count in full, and False makes it a kind. None
        leaves it as it is: a new class is an instance until its scans clearly show several objects. To switch a class,
        give `instance` and an empty list.

        A path may be a folder of scans, or a bag. With `scene` True, each scan is a frame in which the object stands
        alone on a table. With None, a scan that looks like such a frame is refused.

        So is a scan that another class holds, unless `move` takes it from there.
        """
        return self.enroll_many({name: scans}, instance=instance, scene=scene, move=move, **keywords)[name]

    @reads_input
    def enroll_many(
        self,
        classes: Mapping[str, Iterable[Scan]],
        *,
        instance: bool | None = None,
        scene: bool | None = None,
        move: bool = False,
        **keywords: Any,
    ) -> dict[str, int]:
        """As `enroll`, for several classes in one transaction."""
        reading, switching = self.reading(**keywords), instance is not None
        kept: dict[str, list[StoredScan]] = defaultdict(list)
        for name, scans in classes.items():
            kept[class_name(name)] += self._enroller.take_in(name, scans, reading, scene, switching)
        new = self._enroller.keep(kept, instance, move)
        return {name: new[class_name(name)] for name in classes}

    @reads_input
    def reject(self, scans: Iterable[Scan], *, scene: bool | None = None, **keywords: Any) -> int:
        """Say that these are none of your classes, so that their like is unknown. Returns how many were new.

        Scans are read as for `enroll`. One that is enrolled leaves its class, and enrolling one takes it back.
        """
        kept = self._enroller.take_in(REJECTED, scans, self.reading(**keywords), scene)
        return self._enroller.keep({REJECTED: kept}, None).total()

    def enroll_name(self, name: str, description: str | None = None) -> None:
        """Add a class with no scans. That is much weaker than one scan, and any scans of it take over.

        A `description` of its shape helps. It needs the text extra, as does a name outside the model's vocabulary.
        """
        kept = StoredName.of(name := class_name(name), description, self._bundle.knowledge)
        with self._gallery.changing([name]):
            self._store.add_name(name, kept)

    @reads_input
    def classify(self, scan: Scan, among: Among = "all", **keywords: Any) -> Prediction:
        """Name one scan. `among` limits the answer to "all", "enrolled", or a list of class names."""
        candidates, (seen,) = self._gallery.candidates(among), read_each([scan], self.reading(**keywords))
        return self.pipeline.classify([_as_one_object(seen)], candidates)[0]

    @reads_input
    def classify_many(self, scans: Iterable[Scan], among: Among = "all", **keywords: Any) -> list[Prediction]:
        """As `classify`, in batches."""
        candidates, scans = self._gallery.candidates(among), read_each(scans, self.reading(**keywords))
        together = batches(map(_as_one_object, scans), _DECIDED_TOGETHER)
        return [each for objects in together for each in self.pipeline.classify(objects, candidates)]

    @reads_input
    def locate(self, scan: Scan, among: Among = "all", **keywords: Any) -> Detection:
        """As `classify`, with the object's box and pose in the scan's frame."""
        candidates, (seen,) = self._gallery.candidates(among), read_each([scan], self.reading(**keywords))
        return self.pipeline.locate(_as_one_object(seen), candidates)

    @reads_input
    def detect(self, scene: Scan, among: Among = "all", **keywords: Any) -> Detections:
        """Find the objects that stand on a table, a floor or a shelf, or those of `masks`, and name each.

        With the camera's `pose`, as for `Tracker.update`, each one can be had `in_fixed_frame`.
        """
        return self.pipeline.detect(read_scene(scene, self.reading(**keywords)), among)

    @reads_input
    def object_at(self, scene: Scan, pixel: tuple[int, int], **keywords: Any) -> Observation:
        """The object at a (column, row) of a frame, to `enroll` or `reject`. A bundle's SAM 2 takes it as a prompt."""
        return object_at(read_scene(scene, self.reading(**keywords)), pixel, self.pipeline)

    def object_model(self, name: str) -> Cloud | None:
        """The known surface of an instance, in the frame that its poses start from. Any other class has None."""
        model = self.model_of(name)
        return None if model is None else model.cloud()

    def sides(self, name: str) -> Sides | None:
        """Which sides of an instance its model has seen. Any other class has None."""
        model = self.model_of(name)
        return None if model is None else Sides.of(model, self._bundle.config.joining)

    @public
    def add_pick(self, of: str, /, pose: Any, name: str | None = None) -> str:
        """Teach a class a 4×4 tool pose, in metres and in its model's frame. The tool approaches along its own Z.

        It replaces the class's pick of the same `name`. Without one it gets a new name, which is returned.
        """
        pose, name = as_pose(pose, "of the tool in the model's frame"), pick_name(name, self.picks(of))
        if (model := self.model_of(of)) is None:
            raise PointUQError(
                f"{of!r} has no model to pick, as only an instance has one. Enroll a mesh or scans of one object, "
                "with instance=True or --instance."
            )
        check_near(pose, model, self._bundle.config.picking)
        placements = self._placements_of(of)
        with self._gallery.changing([of := class_name(of)]):
            self._store.add_pick(of, name, pose, placements)
        return name

    def picks(self, of: str, /) -> dict[str, np.ndarray]:
        """The picks that a class was taught, by name, as `add_pick` took them."""
        return self._open_store().held(class_name(of)).picks

    def remove_pick(self, of: str, /, name: str) -> None:
        with self._gallery.changing([of := class_name(of)]):
            self._store.remove_pick(of, pick_name(name or ""))

    def classes(self) -> list[str]:
        """The enrolled classes, by name."""
        return list(self.scan_counts())

    def instances(self) -> list[str]:
        """Those of the enrolled classes that are instances, as was said or as their scans show. The rest are kinds."""
        said, names = self._open_store().instances(), self.classes()
        self._gallery.refresh()
        enrolled = self._gallery.snapshot.enrolled
        return [name for name in names if (enrolled[name].instance if name in enrolled else name in said)]

    def scan_counts(self) -> dict[str, int]:
        """How many scans each enrolled class has. One that rests on its name alone has 0."""
        return self._open_store().scan_counts()

    def scans(self, name: str) -> dict[str, str]:
        """The ids of a class's scans, each with the source that it was enrolled from."""
        return self._open_store().sources(class_name(name))

    def rejected(self) -> dict[str, str]:
        """The ids of the rejected scans, each with its source."""
        return self._open_store().sources(REJECTED)

    def observations(self, name: str | None) -> Iterator[tuple[str, Observation]]:
        """What is kept of each scan of a class, with its id. With None, of each rejected scan."""
        return self._open_store().observations(REJECTED if name is None else class_name(name))

    def review(self, names: Iterable[str] | None = None) -> dict[str, Review]:
        """The odd scans of these classes, or of the first 200, and the class that each is easily confused with."""
        first = self.classes()[: self.pipeline.scorer.settings.teaching.most_classes]
        self._gallery.refresh()
        return review_classes(dict.fromkeys(first if names is None else map(class_name, names)), self.pipeline)

    def forget(self, name: str, scan: str | None = None) -> int:
        """Remove a class's scans, and return how many there were. A base class goes back to what the model knew.

        With `scan`, only that one goes: give its source, or the start of its id.
        """
        placements = None if scan is None else self._placements_of(name)
        with self._gallery.changing([name := class_name(name)]):
            count = self._store.forget(name, scan, placements)
        self._enroller.remark_on_models([name])
        return count

    def forget_rejected(self, scan: str | None = None) -> int:
        """Take back every rejection, or that of one `scan`, and return how many there were."""
        with self._gallery.changing([REJECTED]):
            return self._store.forget(REJECTED, scan)

    def rename(self, old: str, new: str) -> None:
        with self._gallery.changing(names := (class_name(old), class_name(new))):
            self._store.rename(*names)

    def merge(self, store: str | PathLike[str], *, dry_run: bool = False) -> MergeReport:
        """Take in another store's scans, renames, removals and rejections, whatever model it was used with.

        The other store stays as it is, and with `dry_run` so does this one.
        """
        report = merge_stores(self._open_store(), Store.existing(Path(store)), self.pipeline, dry_run)
        self._prepare_models()
        return report

    def history(self) -> list[Change]:
        """The changes that can be undone, the latest first."""
        return self._open_store().history()

    def undo(self, *, redo: bool = False) -> Change:
        """Take back the latest change, whoever made it, and return it. `redo` makes the last undone one again."""
        with self._gallery.changing(None):
            return self._store.undo(redo)

    def erase_history(self) -> None:
        """Erase for good all that was forgotten, replaced or undone."""
        with self._gallery.changing(()):
            self._store.erase_history()

    def backup(self, path: str | PathLike[str]) -> None:
        """Write a checked copy of the store, whatever else is using it."""
        self._open_store().backup(Path(path))

    def restore(self, path: str | PathLike[str]) -> None:
        """Replace the classes with those of a backup, as one change that can be undone."""
        with self._gallery.changing(None):
            self._store.restore(Path(path))

    def catch_up(self) -> None:
        """Wait until the `backlog` is empty."""
        self._gallery.catch_up()
        self._prepare_models()
        self._library.catch_up()

    def close(self) -> None:
        self._gallery.close()
        self._library.close()
        self._store.close()
        self.pipeline.embedder.backend.close()
        if self.pipeline.image_model is not None:
            self.pipeline.image_model.backend.close()
        if self._sam_model is not None:
            self._sam_model.close()

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def reading(self, **keywords: Any) -> Reading:
        """Internal: how this robot reads an input that comes with these keywords."""
        if not self._use_rgb:
            keywords["rgb"] = False
        return Reading(**keywords) if keywords else _PLAIN_READING

    def model_of(self, name: str) -> ObjectModel | None:
        """Internal: what `object_model` gives, with its normals and pieces."""
        taught = self._gallery.taught(class_name(name))
        return None if taught is None else self._library.model_of(taught, wait=True)

    def _placements_of(self, name: str) -> dict[str, Place] | None:
        """Written with a change, they hold the model's frame even if the store had none."""
        taught = self._gallery.taught(class_name(name))
        return self._library.places(taught) if taught and taught.instance else None

    def _prepare_models(self) -> None:
        if self.pipeline.library:
            self._library.prepare(self._gallery.snapshot.enrolled.values())

    def _open_store(self) -> Store:
        self._gallery.require_open()
        return self._store


def _as_one_object(scan: Frame | Observation) -> Observation:
    if isinstance(scan, Observation):
        return scan
    if scan.masks is not None:
        raise ScanError(f"{scan.source}: `classify` names one object. Give its masks to `detect`, which names each.")
    return Observation.whole(scan)

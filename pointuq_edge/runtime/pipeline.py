"""The algorithm, with no IO. The recognizer, the tracker, `evaluate` and the benchmarks all answer through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.errors import about_scan
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.geometry.scene.records import Support
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.units import check_units
from pointuq_edge.remarks import collect_remarks
from pointuq_edge.runtime.consulting import Consultant
from pointuq_edge.runtime.detection import Detection, Detections
from pointuq_edge.runtime.gallery import Gallery
from pointuq_edge.runtime.model.colour import has_colour
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.picking.site import Clutter
from pointuq_edge.runtime.pose.fitter import Fitter, Matches
from pointuq_edge.runtime.pose.library import ModelLibrary
from pointuq_edge.runtime.pose.search import settle
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.recutting.choosing import choose
from pointuq_edge.runtime.recutting.copies import with_copies_apart
from pointuq_edge.runtime.recutting.hypothesis import Cut, Examiner
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Prediction, Scorer
from pointuq_edge.runtime.snapshot import Among
from pointuq_edge.runtime.threads import map_in_threads
from pointuq_edge.segment.contract import Scene, Segmenter
from pointuq_edge.segment.masks import segment_by_masks
from pointuq_edge.segment.sam.segmenter import SamSegmenter


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    embedder: Embedder
    gallery: Gallery
    scorer: Scorer
    image_model: ImageModel | None = None
    consultant: Consultant | None = None
    library: ModelLibrary | None = None  # None if no models are fitted
    sam: SamSegmenter | None = None

    @property
    def config(self) -> Config:
        return self.embedder.bundle.config

    def detect(self, frame: Frame, among: Among) -> Detections:
        """Find the objects in a frame, name each, and give its pose."""
        with collect_remarks(frame.remarks) as remarks:
            candidates = self.gallery.candidates(among)
            scene, found = self.segment(frame), []
            if scene.objects:
                objects, cues, matches = self.recut(frame, scene, candidates)
                cues = self.consult(objects, cues, candidates)
                predictions = self.scorer.decide(cues, candidates)
                named = list(zip(predictions, objects, matches, strict=True))
                found = map_in_threads(
                    lambda each: self.place(*each), named, self.embedder.threads if any(matches) else 1
                )
                found = self.offer_picks(found, candidates, frame, scene.supports)
        return Detections(found, scene.supports, remarks)

    def classify(self, objects: Sequence[Observation], candidates: Candidates) -> list[Prediction]:
        """Name objects that the caller has cut out, which may hold rows without a return, or be in another unit."""
        return self._name(objects, candidates)[0]

    def locate(self, seen: Observation, candidates: Candidates) -> Detection:
        """As `classify`, for one object, with its box and pose."""
        (prediction,), (matches,) = self._name([seen], candidates)
        return self.offer_picks([self.place(prediction, seen.only_returns(), matches)], candidates)[0]

    def segment(self, frame: Frame, settled: np.ndarray | None = None) -> Scene:
        """Cut the frame into objects, along its own masks if it has any. SAM leaves the (N,) `settled` rows alone."""
        with about_scan(frame.source):
            if frame.masks is not None:
                return segment_by_masks(frame, self.config.segmenting)
            scene = self.segmenter(frame)
            return scene if self.sam is None else self.sam.refine(frame, scene, settled)

    def describe(self, objects: Sequence[Observation]) -> Cues:
        """The shape, size, colour and outline of each. There must be at least one."""
        return self.embedder.cues(objects)

    def fit(
        self,
        objects: Sequence[Observation],
        cues: Cues,
        candidates: Candidates,
        frame: Frame | None = None,
        supports: Sequence[Support] = (),
    ) -> tuple[Cues, list[Matches]]:
        """Fit the models of the classes that the cues propose. Gives the cues with those findings, and the fits."""
        fitter = self._fitter(candidates, frame, supports)
        return fitter(objects, cues) if fitter else (cues, [{}] * len(objects))

    def recut(self, frame: Frame, scene: Scene, candidates: Candidates) -> Cut:
        """Describe and fit the scene's objects, and let the names and fits mend its cut. There must be at least one."""
        objects, fitter = scene.objects, self._fitter(candidates, frame, scene.supports)
        if fitter is None or frame.masks is not None:
            return Cut(objects, *self.fit(objects, self.describe(objects), candidates, frame, scene.supports))
        examiner = Examiner(frame, self.describe, fitter)
        held = choose(examiner.examine(objects), scene.alternatives, examiner, self.config.recutting)
        return Cut.of(with_copies_apart(held, examiner, self.config.recutting))

    def consult(self, objects: Sequence[Observation], cues: Cues, candidates: Candidates) -> Cues:
        """The cues, with the image model's for those objects that are in doubt."""
        if (model := self.image_model) is None or self.consultant is None:
            return cues
        coloured = [has_colour(seen) for seen in objects]
        return self.consultant.consult(
            lambda row, wanted: model.row(objects[row], wanted), coloured, cues, candidates, self.scorer
        )

    def place(self, prediction: Prediction, seen: Observation, matches: Matches) -> Detection:
        """With its box, and its pose if the model of its label was fitted."""
        match = None if prediction.label is None else matches.get(prediction.label)
        return Detection.of(prediction, seen, match and settle(match))

    def offer_picks(
        self,
        found: Sequence[Detection],
        candidates: Candidates | None,
        frame: Frame | None = None,
        supports: Sequence[Support] = (),
    ) -> list[Detection]:
        """Give each detection what its `picks` and `covered` are worked out from, should they be asked for."""
        settings, models = self.config.picking, candidates.models if candidates else ()
        clutter = Clutter(settings) if frame is None else Clutter.of(frame.points, supports, settings)
        taught = {model.name: model.picks for model in models if model.picks}
        return [
            replace(each, clutter=clutter, taught_picks=taught.get(each.prediction.label or "", {})) for each in found
        ]

    def _fitter(self, candidates: Candidates, frame: Frame | None, supports: Sequence[Support]) -> Fitter | None:
        if self.library is None or not candidates.instance_columns:
            return None
        around = Surroundings(self.library.settings, frame, supports)
        return Fitter(candidates, self.scorer, self.library.model_of, around, self.embedder.threads)

    def _name(self, objects: Sequence[Observation], candidates: Candidates) -> tuple[list[Prediction], list[Matches]]:
        cues = self.describe(objects)
        if self.scorer.use_size:
            for seen, size in zip(objects, cues.sizes, strict=True):
                check_units(seen.source, seen.points, size, candidates.enrolled_log_radii)
        dropped = [len(seen.points) - int(np.count_nonzero(is_return(seen.points))) for seen in objects]
        cues, matches = self.fit(objects, cues, candidates)
        return self.scorer.decide(self.consult(objects, cues, candidates), candidates, dropped), matches

"""The algorithm, with no IO. The recognizer, the tracker, `evaluate` and the benchmarks all answer through it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.errors import about_scan
from pointuq_edge.geometry.cleaning import is_return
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
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Prediction, Scorer
from pointuq_edge.runtime.snapshot import Among
from pointuq_edge.segment.contract import Scene, Segmenter
from pointuq_edge.segment.masks import segment_by_masks


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    embedder: Embedder
    gallery: Gallery
    scorer: Scorer
    image_model: ImageModel | None = None
    consultant: Consultant | None = None

    @property
    def config(self) -> Config:
        return self.embedder.bundle.config

    def detect(self, frame: Frame, among: Among) -> Detections:
        """Find the objects in a frame, and name each."""
        with collect_remarks(frame.remarks) as remarks:
            candidates = self.gallery.candidates(among)
            objects, supports = self.segment(frame)
            predictions = []
            if objects:
                cues = self.describe(objects)
                cues = self.consult(objects, cues, candidates)
                predictions = self.scorer.decide(cues, candidates)
        return Detections(map(Detection.of, predictions, objects), supports, remarks)

    def classify(self, objects: Sequence[Observation], candidates: Candidates) -> list[Prediction]:
        """Name objects that the caller has cut out, which may hold rows without a return, or be in another unit."""
        cues = self.describe(objects)
        if self.scorer.use_size:
            for seen, size in zip(objects, cues.sizes, strict=True):
                check_units(seen.source, seen.points, size, candidates.enrolled_log_radii)
        dropped = [len(seen.points) - int(np.count_nonzero(is_return(seen.points))) for seen in objects]
        return self.scorer.decide(self.consult(objects, cues, candidates), candidates, dropped)

    def segment(self, frame: Frame) -> Scene:
        """Cut the frame into objects, along its own masks if it has any."""
        with about_scan(frame.source):
            return self.segmenter(frame) if frame.masks is None else segment_by_masks(frame, self.config.segmenting)

    def describe(self, objects: Sequence[Observation]) -> Cues:
        """The shape, size, colour and outline of each. There must be at least one."""
        return self.embedder.cues(objects)

    def consult(self, objects: Sequence[Observation], cues: Cues, candidates: Candidates) -> Cues:
        """The cues, with the image model's for those objects that are in doubt."""
        if (model := self.image_model) is None or self.consultant is None:
            return cues
        coloured = [has_colour(seen) for seen in objects]
        return self.consultant.consult(
            lambda row, wanted: model.row(objects[row], wanted), coloured, cues, candidates, self.scorer
        )

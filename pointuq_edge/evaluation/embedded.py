"""A data set as the robot sees it. Each scan is embedded once, and then enrolled or asked about many times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pointuq_edge.config import Config
from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.inputs.options import Reading
from pointuq_edge.runtime.consulting import Consultant
from pointuq_edge.runtime.maths import softmax
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.embedder import Embedder
from pointuq_edge.runtime.model.image_knowledge import IMAGE_CUES, was_shown, with_image_rows
from pointuq_edge.runtime.model.image_model import ImageModel
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.pose.fitter import Fitter
from pointuq_edge.runtime.pose.joining import Places, join
from pointuq_edge.runtime.pose.model import ObjectModel
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import ClassModel, enrolled_class
from pointuq_edge.runtime.scoring.scorer import Scorer

_CHUNK = 256


class Answers(NamedTuple):
    rows: np.ndarray  # of the embedded set
    truth: np.ndarray
    top: np.ndarray  # the first of each ranking, whether or not the scan is unknown
    confidence: np.ndarray
    novelty: np.ndarray
    entropy: np.ndarray
    alpha: np.ndarray
    least_threshold: np.ndarray  # at which `top` is the label
    consulted: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return self.top == self.truth

    @staticmethod
    def join(parts: Sequence["Answers"]) -> "Answers":
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class EmbeddedSet:
    scans: Sequence[LabelledScan]
    labels: np.ndarray
    cues: Cues
    image_model: ImageModel | None = None  # it is shown a scan only once, and only if the robot would show it
    consult: str = "in_doubt"
    fitting: Config | None = None  # with which the models of instances are joined and fitted, if they are
    _places: dict[tuple[int, ...], Places] = field(default_factory=dict)  # by a class's rows
    _image_rows: dict[tuple[int, str], np.ndarray] = field(default_factory=dict)

    @staticmethod
    def of(
        scans: Sequence[LabelledScan], embedder: Embedder, consult: str = "in_doubt", use_rgb: bool = True
    ) -> "EmbeddedSet":
        parts = []
        with tqdm(total=len(scans), desc="embedding", unit="scan") as progress:
            for start in range(0, len(scans), _CHUNK):
                chunk = [_observed(scan, use_rgb) for scan in scans[start : start + _CHUNK]]
                parts.append(embedder.cues(chunk))
                progress.update(len(chunk))
        image_model = None
        if embedder.bundle.image is not None and consult != "never":
            image_model = ImageModel(embedder.bundle, embedder.backend.name, threads=1)
        return EmbeddedSet(scans, np.array([scan.label for scan in scans]), Cues.join(parts), image_model, consult)

    def image_row(self, row: int, cues: Sequence[str] = IMAGE_CUES) -> np.ndarray:
        assert self.image_model is not None
        if unseen := [cue for cue in cues if (row, cue) not in self._image_rows]:
            seen = self._observation(row)
            self._image_rows.update({(row, cue): self.image_model.row(seen, [cue]) for cue in unseen})
        return np.sum([self._image_rows[row, cue] for cue in cues], axis=0)

    def all_cues(self, rows: np.ndarray) -> Cues:
        """With the image model's, as for scans that are enrolled."""
        if self.image_model is None:
            return self.cues[rows]
        return with_image_rows(self.cues[rows], np.array([self.image_row(row) for row in rows.tolist()]))

    def enroll(self, rows: np.ndarray, knowledge: BaseKnowledge, instance: bool | None = False) -> list[ClassModel]:
        """A `ClassModel` for each class among the rows."""
        names = np.unique(self.labels[rows]).tolist()
        return [
            enrolled_class(name, self.all_cues(rows[self.labels[rows] == name]), knowledge, instance) for name in names
        ]

    def ask(
        self, rows: np.ndarray, models: Sequence[ClassModel], scorer: Scorer, enrolled: np.ndarray | None = None
    ) -> Answers:
        """Given the rows that were `enrolled`, the instances' models are fitted, as on the robot."""
        candidates, parts, built = Candidates(models), [], {}
        if (config := self.fitting) and enrolled is not None and scorer.use_size:
            built = {
                name: self._model(enrolled[self.labels[enrolled] == name], config)
                for name in candidates.instance_columns
            }
        for chunk in np.array_split(rows, len(rows) // _CHUNK + 1):
            cues = self.cues[chunk]
            if config and built:
                seen, around = [*map(self._observation, chunk.tolist())], Surroundings(config.fitting)
                cues = Fitter(candidates, scorer, lambda taught: built.get(taught.name), around)(seen, cues)[0]
            cues = self._after_the_gate(chunk, cues, candidates, scorer)
            scores = scorer.score(cues, candidates)
            top, share = np.array(candidates.names)[scores.logits.argmax(axis=1)], softmax(scores.logits).max(axis=1)
            figures = scores.novelty, scores.entropy, scores.alpha, scores.least_threshold
            parts.append(Answers(chunk, self.labels[chunk], top, share, *figures, was_shown(cues)))
        return Answers.join(parts)

    def _observation(self, row: int) -> Observation:
        return _observed(self.scans[row], use_rgb=bool(self.cues.rows_of("colour", 1)[row].any()))

    def _model(self, rows: np.ndarray, config: Config) -> ObjectModel | None:
        scans = {str(row): self._observation(row).only_returns() for row in rows.tolist()}
        if (key := tuple(rows.tolist())) not in self._places:
            self._places[key] = join(scans, {}, False, config)
        return ObjectModel.of(scans, self._places[key], config)

    def _after_the_gate(self, rows: np.ndarray, cues: Cues, candidates: Candidates, scorer: Scorer) -> Cues:
        if self.image_model is None:
            return cues
        coloured = [bool(row.any()) for row in cues.rows_of("colour", 1)]
        return Consultant(self.image_model.knowledge, scorer.settings.consulting, self.consult).consult(
            lambda at, wanted: self.image_row(int(rows[at]), wanted), coloured, cues, candidates, scorer
        )


def _observed(scan: LabelledScan, use_rgb: bool) -> Observation:
    cloud = scan.cloud()
    if use_rgb and cloud.rgb is not None:
        return Observation.whole(Frame.of(cloud, Reading(), source=scan.source))
    return Observation(cloud.points, source=scan.source)

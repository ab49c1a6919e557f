"""A track's name: the pipeline's later steps for its new views, and one answer from all that it has kept."""

from dataclasses import replace

import numpy as np

from pointuq_edge.config.tracking import Tracking
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.image_knowledge import was_shown
from pointuq_edge.runtime.pipeline import Pipeline
from pointuq_edge.runtime.pose.fitter import Matches
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.scorer import Prediction, Scorer
from pointuq_edge.runtime.tracking.stream import Cut
from pointuq_edge.runtime.tracking.track import Proof, Track
from pointuq_edge.runtime.tracking.views import View


def examine(
    tracks: list[Track], candidates: Candidates | None, pipeline: Pipeline, frame: Frame, cut: Cut, is_fresh: bool
) -> dict[Track, Matches]:
    """Fit models to a few of the tracks that have new views, and ask the image model about them. The others wait."""
    things = {track: thing for track, thing in zip(tracks, cut.things, strict=True) if not track.glimpses}
    waiting = sorted(
        (track for track in things if track.awaits_fit), key=lambda track: track.fitted_at - track.sightings
    )
    if candidates is not None and not is_fresh:
        # A name that has never been checked comes first, and is the only reason to add to a keyframe's time.
        predictions_of([track for track in waiting if not track.fitted_at], candidates, pipeline.scorer)
        unchecked = [track for track in waiting if not track.fitted_at and track.name]
        rest = [] if cut.is_busy else [track for track in waiting if track not in unchecked]
        waiting = (unchecked + rest)[: pipeline.config.tracking.fits_per_frame]
    if candidates is None or not waiting:
        return {}
    fits = {t: (cues, found) for t in waiting if (cues := things[t].cues) and (found := things[t].matches) is not None}
    if unfitted := [track for track in waiting if track not in fits]:
        cues = Cues.join([track.views.latest_cues() for track in unfitted])
        cues, matches = pipeline.fit([things[track].seen for track in unfitted], cues, candidates, frame, cut.supports)
        fits |= {track: (cues[np.array([row])], matches[row]) for row, track in enumerate(unfitted)}
    for track, (fitted, _) in fits.items():
        own = replace(track.views.latest_cues(), findings=fitted.findings)
        track.examined(own if was_shown(own).any() else pipeline.consult([things[track].seen], own, candidates))
    return {track: matches for track, (_, matches) in fits.items()}


def predictions_of(tracks: list[Track], candidates: Candidates | None, scorer: Scorer) -> list[Prediction]:
    if candidates is None:
        return [Prediction(None, [], novelty=1.0, entropy=0.0, alpha=1.0) for _ in tracks]
    stale = [track for track in tracks if not (track.answer and track.answer[0] is candidates)]
    # With one view there is nothing to fuse, and a batch is much quicker.
    new = [track for track in stale if len(track.views.kept) == 1]
    decided = scorer.decide(Cues.join([track.views.cues() for track in new]), candidates) if new else []
    alone = dict(zip(new, decided, strict=True))
    for track in stale:
        fused = alone.get(track) or scorer.fuse(track.views.cues(), candidates, track.views.weights)
        track.answer = candidates, _with_proof(track, fused, candidates, scorer)
    return [replace(answer, ranking=list(answer.ranking)) for answer in (t.answer[1] for t in tracks if t.answer)]


def _with_proof(track: Track, fused: Prediction, candidates: Candidates, scorer: Scorer) -> Prediction:
    """A side that was never taught is no evidence against an instance's name. The side that earned it can be."""
    latest, config = track.views.kept[-1].sighting, track.config
    if (proof := track.proof) and proof.among is not candidates:
        again = scorer.fuse(proof.views.cues(), candidates, proof.views.weights)
        proof = proof._replace(prediction=again, among=candidates) if is_sure(again, candidates, config) else None
    if proof and fused.label != proof.prediction.label:
        is_denied = dict(fused.ranking).get(proof.prediction.label or "", 0) < 1 - config.sure_confidence
        is_refuted = is_denied and latest.angle_to(proof.line) < config.view_angle
        if not (is_refuted or fused.label in candidates.instance_columns):
            track.proof = proof
            return proof.prediction
        proof = None
    is_best = proof is None or fused.least_threshold < proof.prediction.least_threshold
    if is_best and is_sure(fused, candidates, config) and not track.awaits_fit:
        is_whole = candidates.wholes[candidates.instance_columns[str(fused.label)]]  # then no side is untaught
        proof = None if is_whole else Proof(track.views, fused, candidates, latest.centre - latest.eye)
    track.proof = proof
    return fused


def is_sure(prediction: Prediction, candidates: Candidates, config: Tracking) -> bool:
    """Whether it surely names an instance."""
    return prediction.label in candidates.instance_columns and prediction.confidence >= config.sure_confidence


def shows_new_side(view: View, name: str, candidates: Candidates, pipeline: Pipeline) -> bool:
    """Whether the view would not get this name by itself, or shows much that the class's model has not seen."""
    cues, (matches,) = pipeline.fit([view.observation], view.cues, candidates)
    if pipeline.scorer.decide(cues, candidates)[0].label != name:
        return True
    return name in matches and matches[name].placements[0].measures.unseen > pipeline.config.tracking.new_side

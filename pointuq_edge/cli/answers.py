"""Predictions and detections as tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from pointuq_edge.cli.output import counted, show, show_table
from pointuq_edge.runtime.detection import Detections
from pointuq_edge.runtime.names import shown_label
from pointuq_edge.runtime.scoring.scorer import Prediction


def show_predictions(answers: Iterable[tuple[str, Prediction]]) -> None:
    sources, predictions = zip(*answers, strict=True)
    _show_columns({"SCAN": sources, **_name_columns(predictions)})


def show_detections(source: str, found: Detections) -> None:
    """Objects are numbered as `enroll --object` takes them."""
    on = f" on {counted(len(found.supports), 'support')}" if found.supports else ""
    show(f"{source}: {counted(len(found), 'object')}{on}")
    is_fixed = all(each.observation.pose is not None for each in found)
    centres = [" ".join(f"{value:6.3f}" for value in each.centre) for each in found]
    fixed = [" ".join(f"{value:6.3f}" for value in each.in_fixed_frame().centre) for each in found if is_fixed]
    columns: dict[str, Sequence[Any]] = {
        "OBJECT": range(1, len(found) + 1),
        "TRACK": [each.track_id and f"#{each.track_id}" for each in found],
        "MASK": [each.mask_id for each in found],
        **_name_columns([each.prediction for each in found]),
        "CENTRE (m)": centres,
        "IN THE FIXED FRAME (m)": fixed,
        "SIZE (cm)": [" × ".join(f"{100 * side:.1f}" for side in each.extents) for each in found],
        "FIT": ["" if each.pose is None else f"{each.fit:.0%}" + " ambiguous" * each.ambiguous for each in found],
        "COVERED": [f"{each.covered:.0%}" if each.covered >= 0.005 else "" for each in found],
    }
    _show_columns(columns)


def _name_columns(predictions: Sequence[Prediction]) -> dict[str, Sequence[Any]]:
    names = [shown_label(each.label) + (f" like {each.like}" if each.like else "") for each in predictions]
    return {"LABEL": names, "CONFIDENCE": [f"{each.confidence:.0%}" for each in predictions]}


def _show_columns(columns: dict[str, Sequence[Any]]) -> None:
    """One with nothing in it is left out."""
    show_table(zip(*([title, *cells] for title, cells in columns.items() if any(cells)), strict=True))

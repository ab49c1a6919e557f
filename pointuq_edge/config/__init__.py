"""Every setting, with its unit and its reason: one frozen dataclass for each topic. A bundle holds them all.

After changing a default, run `python -m pointuq_edge.export.configure` to write it into the shipped bundle.
"""

from dataclasses import asdict, dataclass, field, is_dataclass, replace
from typing import Any

from pointuq_edge.config.fitting import Fitting
from pointuq_edge.config.joining import Joining
from pointuq_edge.config.picking import Picking
from pointuq_edge.config.recutting import Recutting
from pointuq_edge.config.sam import SamSettings
from pointuq_edge.config.scoring import Settings
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.config.tracking import Tracking


@dataclass(frozen=True)
class Config:
    scoring: Settings = field(default_factory=Settings)  # fitted with the model, and so saved with its head
    segmenting: Segmenting = field(default_factory=Segmenting)
    fitting: Fitting = field(default_factory=Fitting)
    joining: Joining = field(default_factory=Joining)
    recutting: Recutting = field(default_factory=Recutting)
    picking: Picking = field(default_factory=Picking)
    sam: SamSettings = field(default_factory=SamSettings)
    tracking: Tracking = field(default_factory=Tracking)

    def to_json(self) -> dict[str, Any]:
        return {topic: values for topic, values in asdict(self).items() if topic != "scoring"}

    @staticmethod
    def from_json(given: dict[str, Any], scoring: Settings) -> "Config":
        """A missing topic or field takes its default. An unknown one raises KeyError with its name."""
        return _overlaid(Config(scoring), given)


def _overlaid(default: Any, given: Any) -> Any:
    if is_dataclass(default) and not isinstance(default, type):
        return replace(default, **{name: _overlaid(vars(default)[name], value) for name, value in given.items()})
    if isinstance(given, list):
        return tuple(_overlaid(default[0] if default else None, each) for each in given)
    return given

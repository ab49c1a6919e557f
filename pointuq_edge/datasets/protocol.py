"""A protocol: base classes, then new ones at each stage, enrolled from a few scans or from their names."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.errors import PointUQError
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.model.knowledge import plain_name

_FOLDER = Path(__file__).with_name("protocols")


@dataclass(frozen=True)
class Protocol:
    title: str
    stages: list[list[str]]  # the first is the base classes
    cross_dataset: bool = False  # whether the new classes come from a second data set
    # By method: the accuracy at the last stage, or under zero-shot the `zsl` and `harmonic` figures.
    published: dict[str, Any] = field(default_factory=dict)
    zero_shot: bool = False  # whether the new classes come with no scans
    may_lack: list[str] = field(default_factory=list)  # base classes that the usual download does not have

    @property
    def new_classes(self) -> list[str]:
        return [name for stage in self.stages[1:] for name in stage]

    def with_base_classes_among(self, present: Iterable[str]) -> "Protocol":
        """Less the base classes that it may lack, and that are not `present`."""
        absent = set(map(plain_name, self.may_lack)) - set(map(plain_name, present))
        if not (lacking := [name for name in self.stages[0] if plain_name(name) in absent]):
            return self
        names = ", ".join(lacking)
        warn("classes_lacking", f"the data lacks {names}, so the figures are not comparable with published ones")
        base = [name for name in self.stages[0] if name not in lacking]
        return replace(self, title=f"{self.title}, without {names}", stages=[base, *self.stages[1:]])

    @staticmethod
    def load(name: str) -> "Protocol":
        """A built-in one by name, or a JSON file of these fields."""
        built_in = {file.stem: file for file in sorted(_FOLDER.glob("*.json"))}
        try:
            protocol = Protocol(**json.loads(built_in.get(name, Path(name)).read_text("utf-8-sig")))
            classes = [plain_name(each) for stage in protocol.stages for each in stage]
            if len(protocol.stages) < 2 or not all(isinstance(stage, list) and stage for stage in protocol.stages):
                raise ValueError("it needs two stages or more, each a list of classes")
            if len(set(classes)) < len(classes):
                raise ValueError("a class is in it twice")
        except (OSError, ValueError, TypeError) as error:
            raise PointUQError(
                f"{name}: this is not a protocol ({error}). Give one of {', '.join(built_in)}, or a JSON file."
            ) from error
        return protocol


def of_classes(scans: list[LabelledScan], classes: Iterable[str], data: Path) -> list[LabelledScan]:
    """The scans of these classes, labelled as `classes` spells them."""
    spelling = {plain_name(name): name for name in classes}
    chosen = [replace(scan, label=spelling[key]) for scan in scans if (key := plain_name(scan.label)) in spelling]
    if missing := sorted(set(spelling.values()) - {scan.label for scan in chosen}):
        raise PointUQError(
            f"{data}: it has no scans of {', '.join(missing)}. Check that it is the protocol's data set, "
            "or give a protocol file without these classes."
        )
    return chosen

"""All that a robot knows at one moment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pointuq_edge.errors import PointUQError
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.names import canonical
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import ClassModel, beside

Among = Literal["all", "enrolled"] | Iterable[str]
_KEPT_SELECTIONS = 8


@dataclass(frozen=True, eq=False)
class Snapshot:
    path: Path  # of the store
    base: Sequence[ClassModel]
    enrolled: Mapping[str, ClassModel] = field(default_factory=dict)
    named: Mapping[str, ClassModel] = field(default_factory=dict)
    rejected: Cues | None = None
    _selections: dict[str | frozenset[str], Candidates] = field(default_factory=dict)

    def candidates(self, among: Among) -> Candidates:
        """The same object for the same `among`, as long as this snapshot lasts."""
        key = among if isinstance(among, str) else _names_in(among)
        if (found := self._selections.get(key)) is None:
            if len(self._selections) >= _KEPT_SELECTIONS:
                self._selections.clear()
            found = self._selections[key] = self._select(key)
        return found

    def renew(self) -> None:
        """A tracker keeps its answers for as long as the candidates are the same object. Now they will not be."""
        self._selections.clear()

    def _select(self, among: str | frozenset[str]) -> Candidates:
        """Taught classes always compete. A base class does so only if it may be reported."""
        taught = list({**self.named, **self.enrolled}.values())  # scans take over from a name
        if among == "enrolled":
            if not taught:
                raise PointUQError(f"{self.path}: nothing is enrolled. Enroll a class, or ask among all.")
            return Candidates(taught, self.rejected)
        base = beside(taught, self.base)
        added = [model for model in taught if not model.trained or model.meaning is not None]
        if among == "all":
            return Candidates(base + added, self.rejected)
        if isinstance(among, str) or not among:
            raise _not_a_selection(among or [])
        reported = {model.name for model in base + added if canonical(model.name) in among}
        if missing := among - set(map(canonical, reported)):
            listed = ", ".join(sorted(map(repr, missing)))
            raise PointUQError(f"there is no class {listed}. `pointuq-edge classes --all` lists the classes.")
        return Candidates([model for model in base if model.name in reported] + added, self.rejected, reported)


def _names_in(among: Iterable[str]) -> frozenset[str]:
    try:
        return frozenset(map(canonical, among))
    except TypeError:
        raise _not_a_selection(among) from None


def _not_a_selection(among: object) -> PointUQError:
    return PointUQError(f"among is {among!r}. Give 'all', 'enrolled' or a list of class names.")

"""What every source gives."""

from collections.abc import Generator
from typing import Literal, Protocol

from pointuq_edge.inputs.cloud import Cloud

Kind = Literal["camera", "recording", "simulation"]


class Source(Protocol):
    @property
    def name(self) -> str:
        """The same from run to run, since preferences are kept under it."""

    @property
    def kind(self) -> Kind: ...

    def frames(self) -> Generator[Cloud, None, None]:
        """From the start, and at least one. If it ends, or raises a `PointUQError`, it is called again."""

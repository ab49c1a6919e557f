"""What the operator has set. It is kept beside the store and not in it, since a store travels to other cameras."""

import threading
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError
from pointuq_edge.files import staged_file

Share = Annotated[float, Field(ge=0, le=1)]
Corners = list[tuple[Share, Share]]


class Preferences(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    caution: int = Field(
        default=0,
        ge=-SERVING.caution_steps,
        le=SERVING.caution_steps,
        description="Above 0, fewer names are wrong and more objects are unknown.",
    )
    region: Corners | None = Field(
        default=None,
        min_length=3,
        max_length=32,
        description="A polygon, in shares of the picture's width and height. Only objects whose middle is in it count.",
    )

    @field_validator("region")
    @classmethod
    def _has_an_inside(cls, region: Corners | None) -> Corners | None:
        if region is not None and np.linalg.matrix_rank(np.diff(region, axis=0), 0.01) < 2:
            raise ValueError("its corners lie on a line, so it would hide everything")
        return region

    def holds(self, x: float, y: float) -> bool:
        """Whether a ray to the right of this place crosses the region's edge an odd number of times."""
        if (corners := self.region) is None:
            return True
        edges = zip(corners, [*corners[1:], corners[0]], strict=True)
        crossed = ((y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0) for (x0, y0), (x1, y1) in edges)
        return sum(crossed) % 2 == 1


class _Kept(BaseModel):
    sources: dict[str, Preferences] = {}


class KeptPreferences:
    """Those of one source. A region that was drawn on a recording must not hide things from a camera."""

    def __init__(self, store: Path | None, source: str) -> None:
        self._file = store and store.with_name(f"{store.name}.page.json")
        self._source, self._changing = source, threading.Lock()
        self.current = self._read().sources.get(source, Preferences())

    def change(self, wanted: Preferences) -> Preferences:
        """Only the fields that `wanted` was given."""
        with self._changing:
            changed = self.current.model_copy(update=wanted.model_dump(exclude_unset=True))
            if self._file is not None:
                kept = _Kept(sources=self._read().sources | {self._source: changed})
                with staged_file(self._file) as staged:
                    staged.write_text(kept.model_dump_json(indent=2), "utf-8")
            self.current = changed
        return changed

    def _read(self) -> _Kept:
        if self._file is None or not self._file.exists():
            return _Kept()
        try:
            return _Kept.model_validate_json(self._file.read_text("utf-8-sig", errors="replace"))
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise PointUQError(f"{self._file}: it cannot be read ({cause}). Mend it, or delete it.") from None

"""What several routes take and give."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from pointuq_edge import remarks

Name = Annotated[str, Field(min_length=1, max_length=200)]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
Row = Annotated[list[Number], Field(min_length=4, max_length=4)]
Matrix = Annotated[list[Row], Field(min_length=4, max_length=4)]


class Asked(BaseModel):
    """A request's body. A misspelt field is an error, and not a default in silence."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Remark(BaseModel):
    code: str = Field(description="It stays the same from release to release, which the message may not.")
    message: str
    is_warning: bool

    @staticmethod
    def all_of(given: Iterable[remarks.Remark]) -> list["Remark"]:
        return [Remark(**vars(each)) for each in given]

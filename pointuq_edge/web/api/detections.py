"""A frame's objects, as `detect --json` prints them. These records only describe that for OpenAPI."""

from pydantic import BaseModel, ConfigDict, Field

from pointuq_edge.inputs.frame import Frame
from pointuq_edge.runtime.answers import frame_fields
from pointuq_edge.runtime.detection import Detections
from pointuq_edge.web.api.records import Matrix, Remark, Row, Vector


class Printed(BaseModel):
    model_config = ConfigDict(extra="allow")


class Offered(Printed):
    name: str = Field(description="As it was taught, or `suction`.")
    pose: Matrix = Field(description="Of the tool, which approaches along its own Z.")
    score: float = Field(description="From 0 to 1. Do not use a pick of 0.")


class Found(Printed):
    """Places are in the frame's own axes."""

    number: int
    track_id: int | None = Field(description="What `teach` and `reject` take. Null in a posted frame.")
    label: str | None = Field(description="Null for unknown.")
    like: str | None = Field(description="For an unknown object, the taught class that it resembles.")
    confidence: float = Field(description="The probability that `label` is right.")
    ranking: list[tuple[str, float]]
    centre: Vector = Field(description="Of its box.")
    extents: Vector
    quaternion: Row = Field(description="The box's axes, as x, y, z and w.")
    pose: Matrix | None = Field(description="From the model's frame to the scene's, row by row.")
    fit: float = Field(description="From 0 to 1: how well the model explains what is seen.")
    ambiguous: bool = Field(description="Whether clearly different poses fit as well.")
    picks: list[Offered] = Field(description="The best first.")
    covered: float = Field(description="From 0 to 1: how much of it lies under other things.")


class Seen(Printed):
    source: str
    stamp: float | None
    frame_id: str | None
    objects: list[Found] = Field(description="The largest first.")
    remarks: list[Remark]

    @classmethod
    def of(cls, frame: Frame, found: Detections) -> "Seen":
        return cls.model_validate(frame_fields(frame, found) | {"remarks": Remark.all_of(found.remarks)})

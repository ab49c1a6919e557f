"""The one place where an error becomes a response."""

from collections.abc import Callable
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from pointuq_edge.errors import PointUQError
from pointuq_edge.web.station import NoFrames


class Refusal(BaseModel):
    error: str = Field(description="The cause and the next step.")


def _refusal(status: int, message: str) -> Response:
    text = message.encode(errors="backslashreplace").decode()  # it may quote half of a surrogate pair
    return Response(Refusal(error=text).model_dump_json(), status, media_type="application/json")


def _of_the_library(request: Request, error: PointUQError) -> Response:
    message = str(error).removeprefix(f"{request.app.state.context.robot.store_file}: ")
    return _refusal(503 if isinstance(error, NoFrames) else 400, message)


def _of_the_disk(_: Request, error: OSError) -> Response:
    return _refusal(500, f"a file cannot be written or read ({error.strerror}). Check the robot's free space.")


def _of_the_request(_: Request, error: RequestValidationError) -> Response:
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
    return _refusal(422, f"{'; '.join(faults)}. /openapi.json describes the request.")


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Any]] = {
    PointUQError: _of_the_library,
    OSError: _of_the_disk,
    RequestValidationError: _of_the_request,
    HTTPException: lambda _, error: _refusal(error.status_code, error.detail),
}

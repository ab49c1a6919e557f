"""The store's safety net."""

import tempfile
from datetime import datetime, timezone
from pathlib import Path

from fastapi import APIRouter, HTTPException, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from pointuq_edge.web.api.context import Served
from pointuq_edge.web.api.records import Asked
from pointuq_edge.web.api.uploads import received

router = APIRouter(tags=["store"])
_SQLITE = "application/vnd.sqlite3"


class Change(BaseModel):
    number: int
    time: datetime
    summary: str


class Undoing(Asked):
    number: int | None = Field(None, description="If given, it is undone only while this change is the latest.")


@router.get("/history")
def history(served: Served) -> list[Change]:
    """The changes that can be undone, the latest first, whoever made them."""
    return [Change(**vars(change)) for change in served.robot.history()]


@router.post("/undo")
def undo(served: Served, asked: Undoing | None = None) -> Change:
    if asked and asked.number is not None and [each.number for each in served.robot.history()[:1]] != [asked.number]:
        raise HTTPException(409, "something else has changed since. Look at the history, and undo from there.")
    return Change(**vars(served.robot.undo()))


@router.post("/redo")
def redo(served: Served) -> Change:
    """Take back the latest undo."""
    return Change(**vars(served.robot.undo(redo=True)))


@router.get("/backup", response_class=FileResponse, responses={200: {"content": {_SQLITE: {}}}})
def backup(served: Served) -> FileResponse:
    """A whole copy of the store."""
    scratch = tempfile.TemporaryDirectory(prefix="pointuq-")
    file = Path(scratch.name, f"pointuq-edge-{datetime.now(timezone.utc):%Y-%m-%d}.db")
    served.robot.backup(file)
    return FileResponse(file, media_type=_SQLITE, filename=file.name, background=BackgroundTask(scratch.cleanup))


@router.post("/restore", status_code=204)
def restore(served: Served, file: UploadFile) -> None:
    """Make the classes those of a backup. It is one change, which can be undone."""
    with received([file]) as folder:
        served.robot.restore(next(folder.iterdir()))

from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from pointuq_edge import Tracker
from pointuq_edge.config.serving import SERVING
from pointuq_edge.web.server import make_app
from pointuq_edge.web.station import Station
from tests.web.serving import table_frame


@pytest.fixture
def station(robot, monkeypatch):
    """No player brings it frames, so a test does. None is held back, and none gets old on a busy machine."""
    prompt = replace(SERVING, picture_seconds=0, longest_wait=0, revision_seconds=0, quiet_seconds=1000)
    for module in ("pacing", "station", "view"):
        monkeypatch.setattr(f"pointuq_edge.web.{module}.SERVING", prompt)
    return Station(robot, Tracker(robot), "a camera")


@pytest.fixture
def client(station):
    return TestClient(make_app(station, upload_megabytes=4), "http://127.0.0.1:8765")


@pytest.fixture
def look(station, client):
    """Shows the station a frame, and gives the page's picture of it."""

    def picture(frame=None):
        station.answer(table_frame() if frame is None else frame)
        return client.get("/api/live").json()["picture"]

    return picture

import asyncio
import base64
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, Recognizer, Tracker, web
from pointuq_edge.simulation.changing_table import ChangingTable
from pointuq_edge.web import pacing
from pointuq_edge.web import station as station_module
from pointuq_edge.web.station import Station
from tests.web.serving import frame_files, table_frame, track_at

LEFT_THIRD = [[0, 0], [0.37, 0], [0.37, 1], [0, 1]]


def labels(picture):
    return {each["track_id"]: each["label"] for each in picture["objects"]}


def teach(client, picture, thing, name=None):
    response = client.post("/api/teach", json={"name": name or thing, "track_id": track_at(picture, thing)})
    assert response.is_success, response.text
    return response.json()


def names(client):
    return [each["name"] for each in client.get("/api/classes").json()]


def test_an_object_that_is_pointed_at_is_named_in_the_next_frame(client, look):
    picture = look()
    assert len(picture["objects"]) == 6
    assert Image.open(io.BytesIO(base64.b64decode(picture["image"].partition(",")[2]))).size == (768, 512)
    taught = teach(client, picture, "cola", " cola ")
    assert (taught["name"], taught["added"]) == ("cola", 1)
    picture = look()
    cola, lemonade = track_at(picture, "cola"), track_at(picture, "lemonade")
    assert [track for track, label in labels(picture).items() if label == "cola"] == [cola]
    assert [each["like"] for each in picture["objects"] if each["track_id"] == lemonade] == ["cola"]
    assert client.get("/api/classes").json() == [{"name": "cola", "instance": True, "scans": 1}]
    assert client.get("/api/live", params={"seen": picture["number"]}).json()["picture"] is None


def test_a_selection_is_taught_after_its_object_has_gone(client, station, look):
    selection = client.post("/api/selections", json={"track_id": track_at(look(), "teapot")}).json()
    station.tracker.reset()
    assert client.post("/api/teach", json={"name": "pot", "selection": selection["id"]}).json()["added"] == 1
    assert labels(picture := look())[track_at(picture, "teapot")] == "pot"


def test_an_object_is_selected_by_a_pixel_too(client, look):
    teapot = track_at(look(), "teapot")
    assert client.post("/api/selections", json={"pixel": [700, 480]}).status_code == 400
    assert client.post("/api/selections", json={"pixel": [-1, 10**6]}).status_code == 400
    selection = client.post("/api/selections", json={"pixel": [430, 180]}).json()
    client.post("/api/teach", json={"name": "pot", "selection": selection["id"]})
    assert labels(look())[teapot] == "pot"


def test_a_wrong_name_is_corrected_in_one_change_and_none_of_mine_is_unknown(client, look):
    cola = track_at(picture := look(), "cola")
    teach(client, picture, "cola", "lemonade")
    teach(client, picture, "cola")
    assert labels(look())[cola] == "cola" and names(client) == ["cola"]
    client.post("/api/reject", json={"track_id": cola})
    assert labels(look())[cola] is None and len(rejected := client.get("/api/scans").json()) == 1
    assert client.get("/api/thumbnail", params={"id": rejected[0]["id"]}).headers["content-type"] == "image/jpeg"
    client.post("/api/undo")
    client.post("/api/undo")
    assert labels(look())[cola] == "lemonade"


def test_none_of_mine_takes_back_what_was_just_taught_from_an_earlier_frame(client, look):
    cola = track_at(picture := look(), "cola")
    teach(client, picture, "cola")
    later = replace(frame := table_frame(), points=frame.points * 1.0001)
    assert labels(look(later))[cola] == "cola"
    client.post("/api/reject", json={"track_id": cola, "latest_only": True})
    assert names(client) == [] and labels(look(later))[cola] is None


@pytest.mark.parametrize("name", ["../..", "a/b?c#d%2F", "<img src=x>", "杯 'x\"; --"])
def test_a_class_of_any_name_is_shown_changed_and_forgotten(client, robot, teapots, name):
    robot.enroll(name, teapots[:2])
    first, second = client.get("/api/scans", params={"name": name}).json()
    assert Image.open(io.BytesIO(client.get("/api/thumbnail", params={"name": name}).content)).size == (192, 192)
    client.delete("/api/scans", params={"name": name, "id": first["id"]})
    client.post("/api/classes/instance", json={"name": name, "instance": False})
    client.post("/api/classes/rename", json={"name": name, "to": name * 2})
    assert list(robot.scans(name * 2)) == [second["id"]] and not robot.instances()
    assert client.delete("/api/classes", params={"name": name * 2}).json() == {"removed": 1}
    assert len(client.get("/api/history").json()) == 5


def test_a_stale_undo_leaves_somebody_elses_change_alone(client, robot, teapots, dumbbells):
    robot.enroll("teapot", teapots[:1])
    (mine,), revision = client.get("/api/history").json(), client.get("/api/live").json()["revision"]
    with Recognizer() as other:
        other.enroll("dumbbell", dumbbells[:1])
    assert client.get("/api/live").json()["revision"] != revision
    assert client.post("/api/undo", json={"number": mine["number"]}).status_code == 409
    assert names(client) == ["dumbbell", "teapot"]
    assert client.post("/api/undo").is_success and names(client) == ["teapot"]
    assert client.post("/api/redo").is_success and names(client) == ["dumbbell", "teapot"]


def test_a_backup_is_restored_and_a_damaged_one_changes_nothing(client, robot, teapots):
    robot.enroll("teapot", teapots[:1])
    backup = client.get("/api/backup").content
    robot.rename("teapot", "pot")
    refusal = client.post("/api/restore", files={"file": ("old.db", backup[:5000])})
    assert refusal.json()["error"].startswith("old.db: ") and names(client) == ["pot"]
    assert client.post("/api/restore", files={"file": ("old.db", backup)}).is_success and names(client) == ["teapot"]


def test_reviews_show_the_odd_scan_and_the_twins(client, robot, teapots, dumbbells):
    robot.enroll("teapot", [*teapots[:4], dumbbells[0]], instance=True)
    (review,) = client.get("/api/reviews", params={"name": "teapot"}).json()
    assert review["odd_scans"] == list(robot.scans("teapot"))[4:] and review["confused_with"] is None
    robot.enroll("twin", [1.01 * scan for scan in teapots[:4]], instance=True)
    assert [each["confused_with"] for each in client.get("/api/reviews").json()] == ["twin", "teapot"]


def test_the_region_and_the_slider_take_effect_and_outlast_a_restart(client, station, look):
    picture, usual = look(), station.robot.threshold
    client.patch("/api/preferences", json={"region": LEFT_THIRD})
    client.patch("/api/preferences", json={"caution": 2})
    assert set(labels(look())) == {track_at(picture, "cola"), track_at(picture, "cereal")}
    assert len(client.get("/api/objects").json()["objects"]) == 2 and station.robot.threshold < usual
    with Recognizer() as robot:
        assert Station(robot, Tracker(robot), "another camera").preferences.region is None
        assert Station(robot, Tracker(robot), "a camera").preferences == station.preferences
        assert robot.threshold == station.robot.threshold


def test_the_slider_changes_the_answer_for_an_object_that_stands_still(client, look):
    def named_at(caution):
        client.patch("/api/preferences", json={"caution": caution})
        return {track for track, label in labels(look()).items() if label}

    assert named_at(3) < named_at(-3)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "preferences", '{"region": [[0, 0], [0.5, 0.5], [1, 1]]}'),
        ("PATCH", "preferences", '{"region": [[0, 0], [NaN, 0], [1, 1]]}'),
        ("PATCH", "preferences", '{"caution": 4}'),
        ("PATCH", "preferences", '{"cuation": 1}'),
        ("POST", "teach", '{"name": " ", "track_id": 1}'),
        ("POST", "teach", '{"name": "\\ud800", "track_id": 1}'),
        ("POST", "teach", '{"name": "a", "track_id": 99}'),
        ("POST", "teach", '{"name": "a", "selection": "gone"}'),
        ("POST", "teach", '{"name": "a"}'),
        ("POST", "teach", "{"),
        ("POST", "undo", "{}"),
        ("POST", "source/pause", ""),
        ("POST", "source/turn", '{"track_id": 1}'),
        ("POST", "picks", '{"name": "a", "point": [0, 0, NaN]}'),
        ("POST", "picks", '{"name": "a", "point": [0, 0, 0]}'),
        ("POST", "picks", '{"name": "a"}'),
        ("DELETE", "classes", ""),
        ("GET", "thumbnail?name=nothing", ""),
    ],
)
def test_a_bad_request_gets_a_sentence_and_changes_nothing(client, station, store, method, path, body):
    response = client.request(method, f"/api/{path}", content=body, headers={"content-type": "application/json"})
    assert 400 <= response.status_code < 500 and response.json()["error"].endswith(".")
    assert str(store) not in response.text and not list(store.parent.glob("*"))


def test_a_stopped_camera_gives_no_old_answer_and_recovers(client, look, monkeypatch):
    def state():
        return client.get("/api/live").json()["source"]["state"], client.get("/api/objects").status_code

    assert state() == ("starting", 503)
    look()
    with monkeypatch.context() as impatient:
        impatient.setattr(station_module, "SERVING", replace(station_module.SERVING, quiet_seconds=0))
        assert state() == ("stopped", 503)
    look()
    assert state() == ("playing", 200)


def test_a_posted_frame_is_answered_as_the_command_line_answers_it(client, look, cli, tmp_path, monkeypatch):
    teach(client, look(), "teapot")
    files = frame_files(table_frame())
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    answer = client.post("/api/detect", files=[("files", each) for each in files.items()]).json()
    printed = json.loads(cli("detect", "0-depth.png", "--json").out)
    assert answer["source"] == "0-depth.png"
    assert answer["objects"] == printed["objects"]
    assert "teapot" in [each["label"] for each in answer["objects"]]


def test_files_are_taught_all_or_none_under_their_own_names(client, robot, teapots):
    def as_text(points):
        return "\n".join(" ".join(map(str, point)) for point in 1000 * points)

    files = [("files", (f"{number}.xyz", as_text(scan))) for number, scan in enumerate(teapots[:2])]
    fields = {"name": "teapot", "units": "mm"}
    refusal = client.post("/api/teach/files", data=fields, files=[*files, ("files", ("bad.ply", b"ply"))])
    assert refusal.json()["error"].startswith("bad.ply: ") and not robot.classes()
    assert client.post("/api/teach/files", data=fields, files=files).json()["added"] == 2
    assert list(robot.scans("teapot").values()) == ["0.xyz", "1.xyz"] and robot.classify(teapots[0]).label == "teapot"


def test_the_side_that_faces_the_camera_follows_a_turn_and_is_known_once_taught(client, station, look):
    def sides():
        return client.get("/api/sides", params={"name": "mug", "track_id": track_at(picture, "mug")}).json()

    table, picture = ChangingTable(), look()
    teach(client, picture, "mug")
    picture = look()
    before = sides()
    assert before["seen"][before["facing"]] and not before["seen"][before["facing"] - 6]
    assert client.post("/api/learn", json={"track_id": track_at(picture, "mug")}).json()["added"] == 0

    table.turn(station.in_view(track_at(picture, "mug")).centre)
    picture = look(table.frame())
    client.post("/api/teach", json={"name": "mug", "track_id": track_at(picture, "mug"), "latest_only": True})
    picture = look(table.frame())
    assert sum(sides()["seen"]) > sum(before["seen"]) and (sides()["facing"] - before["facing"]) % 12 in (1, 2)


def test_a_pick_is_placed_square_on_the_model_and_shown_where_the_object_stands(client, look):
    teach(client, look(), "cereal")
    model = client.get("/api/model", params={"name": "cereal"}).json()
    points = np.reshape(model["points"], (-1, 3))
    lid = np.median(points[points[:, 2] > points[:, 2].max() - 0.008], axis=0)
    pick = client.post("/api/picks", json={"name": "cereal", "pick": "lid", "point": lid.tolist()}).json()
    assert pick["pose"][2][2] < -0.97 and client.get("/api/picks", params={"name": "cereal"}).json() == [pick]
    ((x, y),) = [place for each in look()["objects"] for place in each["picks"]]
    assert np.hypot(x - 190, y - 68) < 25

    assert client.delete("/api/picks", params={"name": "cereal", "pick": "lid"}).is_success
    client.post("/api/classes/instance", json={"name": "cereal", "instance": False})
    assert client.get("/api/model", params={"name": "cereal"}).json() is None
    assert "no model" in client.post("/api/picks", json={"name": "cereal", "point": [0, 0, 0]}).json()["error"]


def test_browsers_wait_for_as_long_as_their_work_is_over_its_share(monkeypatch):
    clock = SimpleNamespace(now=100.0, used=0.0)

    async def sleep(seconds):
        clock.now += seconds

    async def ask(times):
        for _ in range(times):
            await pacer.turn()
            clock.now, clock.used = clock.now + 0.02, clock.used + 0.02

    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.used))
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(sleep=sleep))
    pacer = pacing.Pacer()
    asyncio.run(ask(100))
    assert clock.used / (clock.now - 100) == pytest.approx(0.1, rel=0.02)


def test_clouds_without_a_camera_or_a_grid_are_drawn_too(client, station, look):
    frame = table_frame()
    teach(client, look(), "teapot")
    posed = [
        [each["axes"] for each in look(each)["objects"] if each["label"] == "teapot"]
        for each in (frame, replace(frame, camera=None))
    ]
    assert np.allclose(*posed, atol=3)
    picture = look(Cloud(frame.points[::3], frame.rgb[::3]))
    assert not picture["is_camera_image"] and len(picture["objects"]) == 6


def test_openapi_describes_every_request_that_the_page_makes(client):
    paths = client.get("/openapi.json").json()["paths"]
    scripts = "".join(file.read_text("utf-8") for file in Path(web.__file__).with_name("static").rglob("*.js"))
    asked = set(re.findall(r'(?<![\w.])(?:get|send|remove|address)\("([\w/]+)"', scripts))
    assert len(asked) > 15 and {f"/api/{path}" for path in asked} <= set(paths)

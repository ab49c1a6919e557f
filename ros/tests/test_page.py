"""The node serves the page when asked."""

import json
import socket
from urllib.request import ProxyHandler, Request, build_opener

from ros.tests.harness import PATIENCE, eventually, running


def test_what_is_taught_and_marked_on_the_page_holds_for_the_nodes_detections(pair):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def ask(method, path, **fields):
        body, headers = json.dumps(fields).encode() if fields else None, {"Content-Type": "application/json"}
        request = Request(f"http://127.0.0.1:{port}/{path}", body, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            return json.load(response) if path else response.read().decode()

    def names():
        return {int(each.id): each.results[0].hypothesis.class_id for each in robot.show(pair.messages()).detections}

    with running(page_port=port, among="enrolled") as robot:
        assert len(names()) == 2 and f"http://127.0.0.1:{port}/" in robot.log and "Teach the robot" in ask("GET", "")
        left = min(ask("GET", "api/objects")["objects"], key=lambda each: each["centre"][0])["track_id"]
        ask("POST", "api/teach", name="red mug", track_id=left)
        ask("PATCH", "api/preferences", region=[[0, 0], [0.5, 0], [0.5, 1], [0, 1]])
        assert names() == {left: "red mug"}
        eventually(lambda: [each["label"] for each in ask("GET", "api/live")["picture"]["objects"]] == ["red mug"])

        eventually(lambda: "quiet" in (ask("GET", "api/live")["source"]["trouble"] or ""))
        eventually(lambda: ask("GET", "api/live")["source"]["state"] == "stopped")
        names()
        assert ask("GET", "api/live")["source"]["state"] == "playing"

"""The services, and the store that the node shares with the command line."""

import subprocess

import numpy as np
from pointuq_edge_interfaces.srv import Enroll, Forget, ListClasses, Reject

from pointuq_edge import Recognizer
from ros.tests.harness import running


def left_to_right(answer):
    return sorted(answer.detections, key=lambda each: each.bbox.center.position.x)


def names(answer):
    return [each.results[0].hypothesis.class_id for each in left_to_right(answer)]


def listed(robot):
    response = robot.call(ListClasses, "list")
    return dict(zip(response.names, response.scans, strict=True))


def test_what_is_taught_is_named_and_outlives_the_node(tmp_path, mug, pair, swapped):
    store = tmp_path / "store.db"
    with running(store=store, among="enrolled") as robot:
        assert names(robot.show(mug.messages())) == ["(unknown)"]
        taught = robot.call(Enroll, "enroll", name="Zoë's mug")
        assert taught.success and taught.added == 1, taught.message

        answer = robot.show(pair.messages())
        assert names(answer) == ["Zoë's mug", "(unknown)"]
        assert len(left_to_right(answer)[1].results) == 1
        assert robot.call(Enroll, "enroll", name="lemonade", id=left_to_right(answer)[1].id, instance=True).success
        assert names(robot.show(pair.messages())) == ["Zoë's mug", "lemonade"]

    with running(store=store, among="enrolled") as robot:
        assert listed(robot) == {"Zoë's mug": 1, "lemonade": 1}
        answer = robot.show(swapped.messages())
        assert names(answer) == ["lemonade", "Zoë's mug"]

        assert robot.call(Reject, "reject", id=left_to_right(answer)[0].id).success
        assert names(robot.show(swapped.messages())) == ["(unknown)", "Zoë's mug"]

        assert robot.call(Forget, "forget", name="Zoë's mug").removed == 1
        assert names(robot.show(swapped.messages())) == ["(unknown)", "(unknown)"]
        assert listed(robot) == {"lemonade": 1}


def test_the_command_lines_changes_show_in_the_next_frame(tmp_path, mug):
    store, scan = tmp_path / "store.db", tmp_path / "scan.npy"
    with Recognizer(store=":memory:") as library:
        np.save(scan, library.detect(mug.cloud())[0].points)

    def command_line(*arguments):
        subprocess.run(["pointuq-edge", *arguments, "--store", store], check=True)

    with running(store=store) as robot:
        before = names(robot.show(mug.messages()))
        command_line("enroll", "--class", "my mug", scan)
        assert names(robot.show(mug.messages())) == ["my mug"] != before
        command_line("forget", "my mug")
        assert names(robot.show(mug.messages())) == before


def test_a_request_that_cannot_be_met_says_why_and_changes_nothing(pair):
    def refusal(kind, service, /, **request):
        response = robot.call(kind, service, **request)
        assert not response.success
        return response.message

    with running(quiet_after=600) as robot:
        assert "no object is in view" in refusal(Enroll, "enroll", name="mug")
        one, other = (each.id for each in robot.show(pair.messages()).detections)
        assert f"Give one's id: {one}, {other}" in refusal(Enroll, "enroll", name="mug")
        assert "2 objects" in refusal(Reject, "reject")
        assert "999" in refusal(Enroll, "enroll", name="mug", id="999")
        assert "not an id" in refusal(Enroll, "enroll", name="mug", id="-1")
        assert "name" in refusal(Enroll, "enroll", name="", id=one)
        assert "both" in refusal(Enroll, "enroll", name="mug", id=one, instance=True, kind=True)
        assert "teapot" in refusal(Forget, "forget", name="teapot")
        assert listed(robot) == {}

"""What the node publishes for each kind of input, and what it does when the input is bad, fast or absent."""

import io
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from PIL import Image as Picture
from pointuq_edge_interfaces.srv import Enroll
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from visualization_msgs.msg import Marker, MarkerArray

from pointuq_edge import Cloud, Recognizer, Tracker
from pointuq_edge.picture import draw
from pointuq_edge.simulation.solids import rotation
from ros.tests.conftest import CAMERA
from ros.tests.harness import (
    FIXED_FRAME,
    PATIENCE,
    cloud_message,
    command,
    eventually,
    image,
    running,
    same_answer,
    transform,
)


@pytest.fixture
def tracker():
    with Recognizer(store=":memory:", threshold=1e9) as library:
        yield Tracker(library)


def test_images_get_the_librarys_answer_and_markers_and_a_picture(tracker, pair):
    with running(threshold=1e9, top=3) as robot:
        markers, pictures = robot.listen(MarkerArray, "pointuq_edge/markers"), robot.listen(Image, "pointuq_edge/image")
        answer, expected = robot.show(pair.messages(), nanoseconds=1_234_567_891), tracker.update(pair.cloud())
        assert len(expected) == 2 and same_answer(answer, expected, top=3)
        assert (answer.header.stamp.sec, answer.header.stamp.nanosec) == (1, 234_567_891)
        assert all(each.header == answer.header for each in answer.detections)

        clear, *drawn = markers.get(timeout=PATIENCE)[0].markers
        assert clear.action == Marker.DELETEALL and all(each.header == answer.header for each in drawn)
        boxes, names = ([each for each in drawn if each.ns == kind] for kind in ("boxes", "names"))
        assert [(each.pose, each.scale) for each in boxes] == [
            (each.bbox.center, each.bbox.size) for each in answer.detections
        ]
        assert [each.text for each in names] == [f"{d.prediction.label}\n#{d.track_id}" for d in expected]
        assert all(0 < each.scale.x < each.scale.z for each in names)  # the width of a space

        picture, _ = pictures.get(timeout=PATIENCE)
        assert (picture.header, picture.encoding) == (answer.header, "rgb8")
        assert np.array_equal(
            np.reshape(picture.data, (picture.height, picture.width, 3)), draw(pair.cloud(), expected)
        )


def test_a_cloud_with_masks_that_come_late(tracker, pair, mug):
    def grid(shot):
        return shot.cloud().points.reshape(shot.rgb.shape).astype(np.float32)

    only_bottle = 300 * (pair.masks == 2).astype(np.uint16)
    first, second = ({"points": cloud_message(grid(shot), shot.rgb)} for shot in (pair, mug))
    masks = {"masks": image(only_bottle, "mono16")}
    with running(use_points=True, use_masks=True, threshold=1e9) as robot:
        robot.connect(first | masks)
        robot.publish(first, nanoseconds=10**9)
        robot.publish(second, nanoseconds=2 * 10**9)
        expected = tracker.update(Cloud(grid(pair), pair.rgb), masks=only_bottle)
        assert len(expected) == 1 and same_answer(robot.show(masks, nanoseconds=10**9), expected)


def test_an_unorganised_cloud_is_answered_and_drawn(tracker, pair):
    seen = pair.depth.ravel() > 0
    points, rgb = pair.cloud().points[seen].astype(np.float32), pair.cloud().rgb[seen]
    up = pair.pose[2, :3].tolist()
    with running(use_points=True, threshold=1e9, up=up) as robot:
        pictures = robot.listen(Image, "pointuq_edge/image")
        answer = robot.show({"points": cloud_message(points[None], rgb[None])})
        assert len(answer.detections) == 2 and same_answer(answer, tracker.update(Cloud(points, rgb), up=up))
        assert pictures.get(timeout=PATIENCE)[0].height > 1


def test_compressed_images_over_a_reliable_link(tracker, pair):
    def png(pixels):
        Picture.fromarray(pixels).save(file := io.BytesIO(), "png")
        return file.getvalue()

    messages = {
        "camera_info": pair.messages()["camera_info"],
        "rgb/compressed": CompressedImage(format="rgb8; png compressed bgr8", data=png(pair.rgb)),
        "z/compressedDepth": CompressedImage(
            format="16UC1; compressedDepth png", data=struct.pack("<iff", 0, 0, 0) + png(4 * pair.depth)
        ),
    }
    remappings = [("color", "rgb/compressed"), ("depth", "z/compressedDepth")]
    with running(remappings, reliable=True, depth_scale=0.00025, threshold=1e9) as robot:
        robot.camera_qos = 5
        assert same_answer(robot.show(messages), tracker.update(pair.cloud()))
        (subscription,) = robot.peer.get_subscriptions_info_by_topic(f"{robot.peer.get_namespace()}/rgb/compressed")
        assert subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_a_lens_that_distorts_moves_no_object(tracker, mug):
    (focal, _, *middle), strength = CAMERA.intrinsics, 1.5
    seen = (np.dstack(np.indices(CAMERA.shape)[::-1]) - middle) / focal
    true = seen
    for _ in range(30):
        true = seen / (1 + strength * np.square(true).sum(axis=2, keepdims=True))
    columns, rows = np.rint(true * focal + middle).astype(int).transpose(2, 0, 1)
    messages = mug._replace(depth=mug.depth[rows, columns], rgb=mug.rgb[rows, columns]).messages()
    (expected,) = tracker.update(mug.cloud())

    def error():
        (found,) = robot.show(messages).detections
        return abs(found.bbox.center.position.x - expected.centre[0])

    with running() as robot:
        assert error() > 0.012
        messages["camera_info"].distortion_model = "plumb_bob"
        messages["camera_info"].d = [strength, 0.0, 0.0, 0.0, 0.0]
        assert error() < 0.004


def test_tf_gives_the_pose_and_gravity(pair):
    here = np.eye(4)
    here[:3] = rotation(2, 2.0) @ pair.pose[:3]
    jumped = here + np.outer([5, 0, 0, 0], [0, 0, 0, 1])
    jumped[:3] = rotation(0, 0.1) @ jumped[:3]

    def ids(pose):
        return {each.id for each in robot.show(pair.messages() | {"/tf": transform(pose)}).detections}

    with running(fixed_frame=FIXED_FRAME, tf_timeout=1) as robot:
        assert len(first := ids(here)) == 2 and ids(here) == first
        # The depth shows that the camera has not moved, so a jump changes no id. Up is TF's all the same.
        found = robot.show(pair.messages() | {"/tf": transform(jumped)}).detections
        assert {each.id for each in found} == first
        for turn in (each.bbox.center.orientation for each in found):
            z_of_z = 1 - 2 * (turn.x**2 + turn.y**2)
            assert abs(z_of_z - jumped[2, 2]) < 1e-3 < abs(z_of_z - here[2, 2])

        robot.publish(pair.messages())
        eventually(lambda: "TF has no transform from 'camera_color_optical_frame' to 'odom'" in robot.log)
        assert ids(here) == first

        # The frame that shows time to have run back is lost, as TF has dropped its transform by then.
        robot.publish(looped := pair.messages() | {"/tf": transform(here)}, nanoseconds=10**9)
        eventually(lambda: robot.diagnostics()["frames_failed"] == "2")
        assert {each.id for each in robot.show(looped, nanoseconds=2 * 10**9).detections} == first


def test_a_bad_message_costs_one_frame_and_one_warning(mug):
    truncated = mug.messages()["depth"]
    truncated.data = truncated.data[:1000]
    faults = [
        {"depth": truncated},
        {"depth": truncated},
        {"depth": image(mug.rgb, "rgb8")},
        {"depth": Image(encoding="16UC1")},
        {"color": image(mug.rgb, "no such encoding")},
        {"camera_info": CameraInfo()},
    ]
    with running(quiet_after=600) as robot:
        (before,) = robot.show(mug.messages()).detections
        for count, fault in enumerate(faults, 1):
            robot.publish(mug.messages() | fault)
            eventually(lambda count=count: robot.diagnostics()["frames_failed"] == str(count))
        report = robot.diagnostics()
        assert report["level"] == DiagnosticStatus.ERROR and "intrinsics" in report["message"]
        assert robot.log.count("/depth: it has 1000 bytes") == 1 and "no such encoding" in robot.log

        (after,) = robot.show(mug.messages()).detections
        assert after.id == before.id and robot.diagnostics()["level"] == DiagnosticStatus.OK


def test_a_flood_is_dropped_and_the_newest_frame_answered(pair):
    with running(quiet_after=600) as robot:
        robot.connect(messages := pair.messages())
        headers = [robot.publish(messages, nanoseconds=number * 10**8) for number in range(1, 21)]
        robot.answer_to(headers[-1])
        report = robot.diagnostics()
        assert int(report["frames_dropped"]) > 0 and int(report["frames_answered"]) < len(headers)
        assert float(report["latency_ms"]) > 0 and report["backend"] == "cpu"
        for _ in range(3):  # so that Ctrl-C finds it at work
            robot.publish(messages)


def test_a_quiet_camera_is_reported_by_topic_and_is_not_taught_from(mug):
    def reports(text):
        return (report := robot.diagnostics())["level"] == DiagnosticStatus.ERROR and text in report["message"]

    with running([("color", "/eye/rgb")], quiet_after=1.5) as robot:
        depth = mug.messages()
        colour = {"/eye/rgb": depth.pop("color")}
        robot.show(depth | colour)
        eventually(lambda: reports("/depth"))
        refused = robot.call(Enroll, "enroll", name="mug")
        assert not refused.success and "quiet" in refused.message

        eventually(lambda: robot.publish(depth) and reports("nothing arrives on /eye/rgb."))
        eventually(lambda: robot.publish(depth) and robot.publish(colour, 1) and reports("stamps do not match"))
        assert "The camera is quiet" in robot.log


def test_the_workspace_can_be_changed_while_it_runs(pair):
    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return robot.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    depth_alone = {topic: message for topic, message in pair.messages().items() if topic != "color"}
    with running(use_rgb=False, threshold=1e9, max_range=2, crop=[-1, 0, -1, 1, 0, 2.5]) as robot:
        (left,) = robot.show(depth_alone).detections
        assert set_parameter("crop", [0.0, 1.0, -1.0, 1.0, 0.0, 2.0]).successful
        assert set_parameter("crop", "[0, 1, -1, 1, 0, 2.5]").successful
        assert "xmin, xmax" in set_parameter("crop", [1.0, 2.0]).reason
        assert not set_parameter("store", "other.db").successful
        (right,) = robot.show(depth_alone).detections
        assert left.bbox.center.position.x < 0 < right.bbox.center.position.x
        assert set_parameter("among", ["bowl"]).successful
        assert len(robot.show(depth_alone).detections[0].results) == 1 < len(right.results)
        assert set_parameter("max_range", 0.2).successful
        assert not robot.show(depth_alone).detections


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"max_range": "far"}, "max_range is 'far'. Give a number"),
        ({"model": "/no/bundle"}, "/no/bundle"),
        ({"max_rnage": 1.5}, "Did you mean max_range?"),
    ],
)
def test_a_bad_parameter_stops_it_at_the_start(parameters, said):
    result = subprocess.run(command(parameters), capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert result.returncode == 1 and said in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot be read"),
        ("/**:\n  ros__parameters:\n    treshold: 2", "Did you mean threshold?"),
        ("/**:\n  ros__parameters:\n    crop: [0, 1", "not valid YAML"),
        ("max_range: 2", "ros__parameters"),
    ],
)
def test_a_bad_parameter_file_stops_it_at_the_start(tmp_path, content, said):
    if content is not None:
        (tmp_path / "robot.yaml").write_text(content)
    arguments = command({}, params=tmp_path / "robot.yaml")
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert result.returncode == 1 and said in result.stderr and "Traceback" not in result.stderr


def test_a_parameter_file_may_mix_integers_and_floats_and_serve_other_nodes(tmp_path, pair):
    (file := tmp_path / "robot.yaml").write_text("/**:\n  ros__parameters: {crop: [-1, 0, -1, 1, 0, 2.5], wheels: 4}")
    with running(params=file) as robot:
        (left,) = robot.show(pair.messages()).detections
        assert left.bbox.center.position.x < 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_it_starts_is_clean_too(number):
    def is_importing():
        return "_rclpy" in Path(f"/proc/{process.pid}/maps").read_text()

    with subprocess.Popen(command({"store": ":memory:"}), stderr=subprocess.PIPE, text=True) as process:
        eventually(is_importing)
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1] and process.returncode == 0

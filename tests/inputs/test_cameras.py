"""Depth images, ROS messages and bags."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from rosbags import rosbag1, rosbag2

from pointuq_edge import PointUQError, read_cloud
from pointuq_edge.inputs.live import live_cloud
from pointuq_edge.inputs.options import Reading
from tests.inputs.samples import CAMERA, DEPTH, FRAME, MATRIX, ROS1, ROS2, camera_message, cloud_message, depth_message

POINTS = FRAME.reshape(-1, 3)


@pytest.fixture(params=["ros1", "SQLITE3", "MCAP"])
def bag(request, tmp_path):
    if request.param == "ros1":
        ros, serialise, writer = ROS1, ROS1.serialize_ros1, rosbag1.Writer(path := tmp_path / "walk.bag")
    else:
        ros, serialise, path = ROS2, ROS2.serialize_cdr, tmp_path / "walk"
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[request.param])
    topics = {
        "/points": [cloud_message(ros, second) for second in range(5)],
        "/depth/image_rect_raw": [depth_message(ros, second) for second in range(5)],
        "/depth/camera_info": [camera_message(ros)],
    }
    with writer:
        for topic, messages in topics.items():
            connection = writer.add_connection(topic, messages[0].__msgtype__, typestore=ros)
            for number, each in enumerate(messages, 1):
                writer.write(connection, number, serialise(each, each.__msgtype__))
    return path


@pytest.mark.parametrize("topic", ["/points", "depth/image_rect_raw"])
def test_a_bag_gives_its_clouds_and_its_depth_images_with_their_headers(bag, topic, cli):
    np.testing.assert_allclose(read_cloud(bag, topic=topic), POINTS, atol=1e-7)
    frames = map(json.loads, cli("detect", bag, "--topic", topic, "--every", 2, "--json").out.splitlines())
    assert [(frame["stamp"], frame["frame_id"]) for frame in frames] == [(s, "camera") for s in (0.5, 2.5, 4.5)]


@pytest.mark.parametrize("topic", [None, "/scan"])
def test_an_ambiguous_or_missing_topic_lists_the_choices(bag, topic):
    with pytest.raises(PointUQError, match="one of: /depth/image_rect_raw, /points"):
        read_cloud(bag, topic=topic)


def test_a_corrupted_bag_gives_points_or_a_typed_error(bag):
    file = bag if bag.is_file() else next(file for file in bag.iterdir() if file.suffix != ".yaml")
    rng, whole, refused = np.random.default_rng(0), np.fromfile(file, np.uint8), 0
    for _ in range(25):
        content = whole[: rng.choice([len(whole), len(whole), rng.integers(len(whole))])].copy()
        content[rng.integers(len(content), size=20)] = rng.integers(256, size=20)
        content.tofile(file)
        try:
            assert read_cloud(file, topic="/points").shape[1] == 3
        except PointUQError:
            refused += 1
    assert refused


def test_live_inputs_give_the_same_points(robot):
    open3d = SimpleNamespace(points=POINTS, has_colors=lambda: False)
    inputs = [
        (cloud_message(), {}),
        (open3d, {}),
        (depth_message(), {"intrinsics": camera_message()}),
        (DEPTH, {"intrinsics": CAMERA}),
        (DEPTH * 4, {"intrinsics": MATRIX, "depth_scale": 0.00025}),
        (DEPTH / 1000, {"intrinsics": {"fx": 50, "fy": 40, "ppx": 8, "ppy": 6}}),
    ]
    for scan, reading in inputs:
        np.testing.assert_allclose(live_cloud(scan, Reading(**reading)).points, POINTS, atol=1e-7)
        assert robot.classify(scan, **reading).dropped == 1


def test_a_message_with_any_wrong_number_gives_points_or_a_typed_error():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        cloud = cloud_message()
        part, name = [
            *((cloud, name) for name in ("height", "width", "point_step", "row_step")),
            *((cloud.fields[0], name) for name in ("offset", "datatype")),
        ][rng.integers(6)]
        setattr(part, name, int(rng.choice([0, 1, 9, 13, 400, 2**32 - 1])))
        try:
            assert live_cloud(cloud, Reading()).points.shape[1] == 3
        except PointUQError:
            refused += 1
    assert refused


def test_a_picture_of_depth_is_not_taken_for_depth(tmp_path):
    Image.fromarray(DEPTH.astype(np.uint8)).save(tmp_path / "depth.png")
    with pytest.raises(PointUQError, match="not a 16-bit grey PNG"):
        read_cloud(tmp_path / "depth.png", intrinsics=CAMERA)

"""Depth images, ROS messages and bags."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from pointuq_edge import PointUQError, read_cloud
from pointuq_edge.clouds.intrinsics import as_intrinsics
from pointuq_edge.clouds.live import live_cloud
from pointuq_edge.clouds.options import Reading

DEPTH = np.random.default_rng(0).integers(500, 560, (12, 16)).astype(np.uint16)
DEPTH[0, 0] = 0
CAMERA = (50.0, 40.0, 8.0, 6.0)
MATRIX = np.array([[50.0, 0, 8], [0, 40, 6], [0, 0, 1]])
POINTS = np.array([[(u - 8) * z / 50e3, (v - 6) * z / 40e3, z / 1e3] for (v, u), z in np.ndenumerate(DEPTH + 0.0)])
POINTS[0] = np.nan
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)


def message(ros, kind, second=0, **fields):
    stamp = ros.types["builtin_interfaces/msg/Time"](second, 500_000_000)
    header = ros.types["std_msgs/msg/Header"](*([0] if ros is ROS1 else []), stamp, "camera")
    return ros.types[f"sensor_msgs/msg/{kind}"](header=header, height=12, width=16, **fields)


def cloud_message(ros=ROS2, second=0):
    """Big-endian, with the fields out of order, and padding after each point and each row."""
    point = np.dtype({"names": ["z", "x", "y"], "formats": [">f8", ">f4", ">f4"], "itemsize": 20})
    rows = np.zeros(12, [("points", point, 16), ("padding", "u1", 7)])
    for axis, values in zip("xyz", POINTS.T, strict=True):
        rows["points"][axis] = values.reshape(12, 16)
    fields = [ros.types["sensor_msgs/msg/PointField"](*f, 1) for f in [("z", 0, 8), ("x", 8, 7), ("y", 12, 7)]]
    layout = {"is_bigendian": True, "point_step": 20, "row_step": 327, "is_dense": False}
    return message(ros, "PointCloud2", second, fields=fields, data=rows.view(np.uint8), **layout)


def depth_message(ros=ROS2, second=0):
    return message(ros, "Image", second, encoding="16UC1", is_bigendian=0, step=32, data=DEPTH.view(np.uint8).ravel())


def camera_message(ros=ROS2):
    matrices = {"d": np.zeros(5), "k": MATRIX.ravel(), "r": np.eye(3).ravel(), "p": (MATRIX @ np.eye(3, 4)).ravel()}
    matrices = {name.upper() if ros is ROS1 else name: values for name, values in matrices.items()}
    roi = ros.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return message(ros, "CameraInfo", distortion_model="plumb_bob", binning_x=0, binning_y=0, roi=roi, **matrices)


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


CAMERA_FILES = {
    "intrinsics.txt": "50 0 8\n0 40 6\n0 0 1\n",
    "camera.json": json.dumps({"width": 16, "height": 12, "intrinsic_matrix": MATRIX.T.ravel().tolist()}),
    "camera_info.yaml": f"image_width: 16\nimage_height: 12\ncamera_matrix:\n  data: {MATRIX.ravel().tolist()}\n",
}


@pytest.mark.parametrize("name", CAMERA_FILES)
def test_a_depth_png_finds_its_intrinsics_beside_it(tmp_path, name):
    Image.fromarray(DEPTH).save(image := tmp_path / "depth.png")
    with pytest.raises(PointUQError, match="--intrinsics"):
        read_cloud(image)
    (tmp_path / name).write_text(CAMERA_FILES[name])
    np.testing.assert_allclose(read_cloud(image), POINTS)
    with pytest.raises(PointUQError, match="not those of a 16×12 image"):
        read_cloud(image, intrinsics="525,525,319.5,239.5")


@pytest.mark.parametrize("name", CAMERA_FILES)
def test_a_corrupted_camera_file_gives_a_camera_or_a_typed_error(tmp_path, name):
    rng = np.random.default_rng(0)
    for _ in range(200):
        content = bytearray(CAMERA_FILES[name].encode())
        content[rng.integers(len(content))] = rng.choice([rng.integers(256), *b'09-.e[]{}:" \n'])
        (tmp_path / name).write_bytes(content)
        try:
            assert as_intrinsics(tmp_path / name).fx > 0
        except PointUQError as error:
            assert "Give fx,fy,cx,cy" in str(error)


def test_a_picture_of_depth_is_not_taken_for_depth(tmp_path):
    Image.fromarray(DEPTH.astype(np.uint8)).save(tmp_path / "depth.png")
    with pytest.raises(PointUQError, match="not a 16-bit grey PNG"):
        read_cloud(tmp_path / "depth.png", intrinsics=CAMERA)

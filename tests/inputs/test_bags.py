"""Bags as recorders leave them."""

import io
import struct

import numpy as np
import pytest
from PIL import Image
from rosbags import rosbag1, rosbag2

from pointuq_edge import PointUQError, read_cloud
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.messages import colour_image, frame_from_messages, point_cloud2
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from tests.inputs.samples import DEPTH, FRAME, IMAGE, ROS1, ROS2, camera_message, cloud_message, depth_message, message

POINTS = FRAME.reshape(-1, 3)


def record(path, topics, storage="MCAP", compression=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, messages in topics.items():
            connection = writer.add_connection(topic, messages[0].__msgtype__, typestore=ROS2)
            for number, each in enumerate(messages, 1):
                writer.write(connection, number, ROS2.serialize_cdr(each, each.__msgtype__))
    return path


def scans(path, **reading):
    return [scan for file in scan_files([path]) for scan in read_scans(file, Reading(**reading))]


def compressed(form, data, second=0):
    header = depth_message(second=second).header
    return ROS2.types["sensor_msgs/msg/CompressedImage"](header, form, np.frombuffer(data, np.uint8))


def png(array):
    Image.fromarray(array).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def colour_message(image=IMAGE, second=0, encoding="rgb8"):
    data = np.ascontiguousarray(image).ravel()
    return message(ROS2, "Image", second, encoding=encoding, is_bigendian=0, step=len(data) // 12, data=data)


def rvl(depth):
    """The plain way, one pixel at a time."""
    numbers, last, pixels = [], 0, depth.astype(np.int16).ravel().tolist()
    while pixels:
        zeros = next((i for i, value in enumerate(pixels) if value), len(pixels))
        end = next((i for i, value in enumerate(pixels) if i >= zeros and not value), len(pixels))
        numbers += zeros, end - zeros
        for value in pixels[zeros:end]:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
        pixels = pixels[end:]
    digits = "".join(f"{int(d) + 8 * (i < len(f'{n:o}') - 1):x}" for n in numbers for i, d in enumerate(f"{n:o}"[::-1]))
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *depth.shape[::-1], *words)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_split_bag_is_one_recording_in_any_compression_with_or_without_its_metadata(tmp_path, storage, compression):
    (walk := tmp_path / "walk").mkdir()
    for number in (0, 1, 2, 10):
        topics = {"/depth/image": [depth_message(second=number)]} | (
            {} if number else {"/depth/camera_info": [camera_message()]}
        )
        (file,) = record(tmp_path / str(number), topics, storage, compression).glob(f"{number}.*")
        file.rename(walk / f"walk_{number}{''.join(file.suffixes)}")
    assert [scan.stamp for scan in scans(walk)] == [0.5, 1.5, 2.5, 10.5]
    (walk / "metadata.yaml").write_text("relative_file_paths:\n- walk_10.mcap\n- walk_0.mcap\ncompression_mode: ''\n")
    assert [scan.source for scan in scans(walk, every=2)] == [f"{walk}#0", f"{walk}#2"]
    np.testing.assert_allclose(read_cloud(next(walk.glob("walk_0*"))), POINTS)


def test_an_mcap_whose_recorder_was_killed_is_read_as_far_as_it_goes(tmp_path, caplog):
    file = record(tmp_path / "walk", {"/points": [cloud_message()] * 3}) / "walk.mcap"
    file.write_bytes(file.read_bytes()[:-60])
    assert len(scans(file)) == 3 and "truncated" in caplog.text


def test_empty_messages_are_skipped_and_a_bad_one_is_reported_after_the_rest(tmp_path, caplog):
    messages = [cloud_message(second=second) for second in range(4)]
    messages[0].height, messages[0].fields = 0, []
    assert [scan.source[-2:] for scan in scans(record(tmp_path / "a", {"/points": messages}))] == ["#1", "#2", "#3"]
    assert "skipped 1 of its messages as empty" in caplog.text
    messages[2].data = messages[2].data[:100]
    stream = read_scans(record(tmp_path / "b", {"/points": messages}), Reading())
    assert [next(stream).stamp for _ in range(2)] == [1.5, 3.5]
    with pytest.raises(PointUQError, match="message 2 on /points: it has 100 bytes"):
        next(stream)


@pytest.mark.parametrize("row_step", [0, 20, 20 * 192])
def test_a_wrong_row_step_does_not_matter_where_rows_have_no_padding(row_step):
    cloud = cloud_message()
    cloud.data, cloud.row_step = cloud.data.reshape(12, -1)[:, :320].ravel(), row_step
    np.testing.assert_allclose(point_cloud2(cloud).points, POINTS, atol=1e-7)
    assert point_cloud2(cloud).shape == (12, 16)


@pytest.mark.parametrize(("name", "encode"), [("", png), (" png", png), (" rvl", rvl)])
def test_compressed_depth_is_read(tmp_path, name, encode):
    steps = np.where(DEPTH % 7 == 0, 0, DEPTH * np.where(DEPTH % 5, 1, 100)).astype(np.uint16)
    whole = compressed(f"16UC1; compressedDepth{name}", bytes(12) + encode(steps))
    bag = record(tmp_path / "a", {"/depth/image/compressedDepth": [whole], "/depth/camera_info": [camera_message()]})
    np.testing.assert_allclose(np.nan_to_num(read_cloud(bag, topic="/depth/image")[:, 2]), steps.ravel() / 1000)

    inverse = np.where(DEPTH > 0, np.rint(10100 / (DEPTH.clip(1) / 1000) - 1009), 0).astype(np.uint16)
    floats = compressed(f"32FC1; compressedDepth{name}", struct.pack("<iff", 0, 10100, -1009) + encode(inverse))
    np.testing.assert_allclose(frame_from_messages(floats, camera_message()).points, POINTS, atol=1e-4)
    floats.data = floats.data[:-40]
    with pytest.raises(PointUQError, match="truncated"):
        frame_from_messages(floats, camera_message())


def test_the_realsense_recorders_images_end_with_their_depth_step(tmp_path):
    with rosbag1.Writer(tmp_path / "sdk.bag") as writer:
        stream = "/device_0/sensor_0/Depth_0"
        for topic, each, more in (
            ("info/camera_info", camera_message(ROS1), b""),
            ("image/data", depth_message(ROS1), struct.pack("<f", 0.0001)),
        ):
            connection = writer.add_connection(f"{stream}/{topic}", each.__msgtype__, typestore=ROS1)
            writer.write(connection, 1, bytes(ROS1.serialize_ros1(each, each.__msgtype__)) + more)
    np.testing.assert_allclose(read_cloud(tmp_path / "sdk.bag"), POINTS / 10, atol=1e-7)


def test_a_bag_without_clouds_lists_what_it_holds(tmp_path):
    bag = record(tmp_path / "a", {"/color/image": [colour_message()], "/color/camera_info": [camera_message()]})
    with pytest.raises(PointUQError, match=r"It holds /color/image \(Image, rgb8\), /color/camera_info \(CameraInfo\)"):
        read_cloud(bag)


def test_colour_is_matched_by_its_stamp(tmp_path, caplog):
    topics = {
        "/camera/depth/image": [depth_message(second=second) for second in (1, 3, 9)],
        "/camera/depth/camera_info": [camera_message()],
        "/camera/depth/colorized": [colour_message(IMAGE // 99, second) for second in range(5)],
        "/camera/color/image/compressed": [
            compressed("rgb8; png compressed bgr8", png(IMAGE // (s + 1)), s) for s in range(5)
        ],
        "/other": [colour_message(IMAGE[::-1], 1)],
    }
    bag = record(tmp_path / "a", topics)
    first, second, late = (scan.rgb for scan in scans(bag))
    np.testing.assert_array_equal([first, second], [IMAGE.reshape(-1, 3) // 2, IMAGE.reshape(-1, 3) // 4])
    assert late is None and "some frames have no colour" in caplog.text
    np.testing.assert_array_equal(scans(bag, rgb="/other")[0].rgb, IMAGE[::-1].reshape(-1, 3))
    assert scans(bag, rgb=False)[0].rgb is None
    with pytest.raises(PointUQError, match="Pass --rgb with one of"):
        scans(bag, rgb="/absent")


@pytest.mark.parametrize("differs", ["frame", "intrinsics"])
def test_another_cameras_colour_is_left_out_if_found_and_refused_if_asked_for(tmp_path, caplog, differs):
    topics = {
        "/depth/image": [depth_message()],
        "/depth/camera_info": [camera_message()],
        "/rgb/image": [colour_message()],
    }
    if differs == "frame":
        topics["/rgb/image"][0].header.frame_id = "colour"
    else:
        topics["/rgb/camera_info"] = [info := camera_message()]
        info.p[0] *= 1.5
    bag = record(tmp_path / "a", topics)
    assert scans(bag)[0].rgb is None and "not registered" in caplog.text
    with pytest.raises(PointUQError, match=f"not registered.*{differs}"):
        scans(bag, rgb="/rgb/image")


def test_colour_images_come_as_rgb_in_any_encoding():
    bgra = np.dstack([IMAGE[..., ::-1], IMAGE[..., 0]])
    for each in (
        colour_message(IMAGE[..., ::-1], 0, "bgr8"),
        colour_message(bgra, 0, "bgra8"),
        compressed("png", png(IMAGE)),
    ):
        np.testing.assert_array_equal(colour_image(each), IMAGE)
    red = np.tile(np.uint8([81, 90, 81, 240]), (12, 8))
    np.testing.assert_allclose(colour_image(colour_message(red, 0, "yuv422_yuy2"))[3, 5], (255, 0, 0), atol=1)


def test_a_raw_topic_is_undistorted_and_a_rectified_one_takes_the_projection_matrix(tmp_path):
    info = camera_message()
    info.d[0], info.p[[0, 5]] = 2, (100, 80)
    raw, rectified = (
        scans(record(tmp_path / topic, {f"/depth/{topic}": [depth_message()], "/depth/camera_info": [info]}))[0].points
        for topic in ("image_raw", "image_rect_raw")
    )
    np.testing.assert_allclose(rectified, POINTS * (0.5, 0.5, 1))
    slopes = raw[:, :2] / raw[:, 2:]
    distorted = slopes * (1 + 2 * (slopes**2).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(distorted, POINTS[:, :2] / POINTS[:, 2:], atol=1e-6)
    np.testing.assert_array_equal(frame_from_messages(depth_message(), info).points, raw)
    np.testing.assert_array_equal(scans(tmp_path / "image_raw", rectified=True)[0].points, rectified)


def test_infrared_is_not_taken_for_depth(tmp_path):
    topics = {name: [depth_message()] for name in ("/depth_camera/ir/image", "/aligned_depth_to_infra1/image")}
    bag = record(tmp_path / "a", topics | {"/aligned_depth_to_infra1/camera_info": [camera_message()]})
    np.testing.assert_allclose(read_cloud(bag), POINTS)

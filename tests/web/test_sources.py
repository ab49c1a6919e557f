import gc
import socket
import time
from contextlib import closing

import httpx2
import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError
from pointuq_edge.inputs.options import Reading
from pointuq_edge.web.player import Player
from pointuq_edge.web.server import Server
from pointuq_edge.web.sources.realsense import RealSense
from pointuq_edge.web.sources.recording import Recording
from pointuq_edge.web.sources.table import SimulatedTable
from tests.inputs.samples import ROS2, cloud_message
from tests.inputs.test_bags import record as record_bag
from tests.web.serving import Serving, eventually, table_frame

CAMERA = (190, 190, 95.5, 63.5)  # of every fourth pixel of the simulated table


def small_images():
    frame = table_frame()
    depth, rgb = np.nan_to_num(frame.points[:, 2]).reshape(frame.shape), frame.rgb.reshape(*frame.shape, 3)
    return depth[2::4, 2::4].copy(), rgb[2::4, 2::4].copy()


@pytest.fixture
def folder(tmp_path):
    """Three good frames, and a damaged one."""
    (folder := tmp_path / "frames").mkdir()
    for number in (0, 1, 3):
        np.save(folder / f"{number}.npy", Cloud.from_depth(small_images()[0], CAMERA).points.reshape(128, 192, 3))
    (folder / "2.npy").write_bytes(b"\x93NUMPY")
    return folder


def test_a_folder_pauses_steps_past_a_damaged_frame_and_starts_again(station, folder):
    def shown():
        return station.latest and station.latest.frame.source[-5]

    player = Player(Recording(folder, Reading()), station, rate=100)
    player.pause()
    with player:
        eventually(lambda: station.latest and station.latest.number > 1)  # a paused frame is answered again
        assert shown() == "0"
        for following in "130":
            player.step()
            eventually(lambda: shown() == following)  # noqa: B023
        player.play()
        eventually(lambda: shown() == "3")


def test_a_bag_is_played_in_order_past_a_browser_that_never_reads(station, tmp_path):
    bag = record_bag(tmp_path / "run", {"/points": [cloud_message(ROS2, second) for second in range(3)]})
    player, stamps = Player(Recording(bag, Reading()), station, rate=100), []
    player.pause()
    with player, closing(Server(station, player, port=0)) as server, socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", server.port))
        eventually(lambda: station.latest)
        stalled.sendall(b"GET /api/live HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500)
        for _ in range(4):
            stamps.append(station.latest.frame.stamp)
            player.step()
            eventually(lambda: station.latest.frame.stamp != stamps[-1])
        assert httpx2.get(f"{server.url}api/live", trust_env=False, timeout=30).json()["picture"]["image"]
    assert stamps == [0.5, 1.5, 2.5, 0.5]


def test_a_source_that_fails_is_reported_and_tried_again(station, folder):
    source, away = Recording(folder, Reading()), folder.with_name("away")
    folder.rename(away)
    with Player(source, station, rate=100):
        assert "cannot be read" in eventually(lambda: station.trouble)
        away.rename(folder)
        eventually(lambda: station.is_live and not station.trouble)


def test_things_come_and_go_on_the_simulated_table(robot):
    frames = SimulatedTable(Reading(), visit_frames=1).frames()
    assert [len(robot.detect(next(frames))) for _ in range(2)] == [6, 5]


@pytest.fixture
def rs():
    return pytest.importorskip("pyrealsense2", exc_type=ImportError)


def record(rs, file, depth, bgr):
    """Through the SDK's software device and its recorder, with half a millimetre to a step."""
    device, opened = rs.software_device(), []
    for uid, (kind, layout, image) in enumerate([("depth", "z16", depth), ("color", "bgr8", bgr)]):
        camera, stream, sensor = rs.intrinsics(), rs.video_stream(), device.add_sensor(kind)
        (camera.height, camera.width), (camera.fx, camera.fy, camera.ppx, camera.ppy) = depth.shape, CAMERA
        stream.type, stream.fmt = getattr(rs.stream, kind), getattr(rs.format, layout)
        stream.uid, stream.fps, stream.bpp, stream.intrinsics = uid, 30, image.nbytes // depth.size, camera
        stream.height, stream.width = depth.shape
        opened.append((sensor, sensor.add_video_stream(stream, True), image))
    opened[0][0].add_read_only_option(rs.option.depth_units, 0.0005)
    unmoved = rs.extrinsics()
    unmoved.rotation, unmoved.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
    opened[0][1].register_extrinsics_to(opened[1][1], unmoved)

    recorder, queue = rs.recorder(str(file), device), rs.frame_queue(20)
    for sensor, profile, _ in opened:
        sensor.open(profile)
        sensor.start(queue)
    for number in range(6):
        for sensor, profile, image in opened:
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = image, image.nbytes // depth.size, image.strides[0]
            frame.frame_number, frame.timestamp, frame.depth_units = number, 33.3 * number, 0.0005
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)
        time.sleep(0.03)
    for sensor, _, _ in opened:
        sensor.stop()
        sensor.close()
    recorder.pause()


def test_a_realsense_recording_gives_metres_and_rgb(rs, robot, tmp_path):
    depth, rgb = small_images()
    record(rs, file := tmp_path / "recording.db3", np.rint(2000 * depth).astype(np.uint16), rgb[..., ::-1].copy())
    gc.collect()  # the recorder closes its file when it goes
    frames = RealSense(str(file), Reading()).frames()
    frame = [next(frames) for _ in range(8)][-1]  # it starts again at its end
    frames.close()
    assert np.array_equal(frame.rgb, rgb.reshape(-1, 3)) and frame.camera[:4] == CAMERA
    assert np.nanmedian(np.abs(frame.points[:, 2] - depth.ravel())) < 0.002
    assert len(robot.detect(frame)) == 6


def test_a_damaged_realsense_recording_is_a_plain_error(rs, tmp_path):
    (file := tmp_path / "recording.db3").write_bytes(b"no recording")
    with pytest.raises(PointUQError, match="gives no frames"):
        next(RealSense(str(file), Reading()).frames())


def test_on_another_address_the_command_prints_a_token_that_it_then_needs(folder, cli):
    with Serving(folder, "--host", "127.0.0.2") as server, httpx2.Client(trust_env=False, timeout=30) as client:
        address, _, token = server.url.partition("?token=")
        assert client.get(f"{address}api/classes").status_code == 401
        assert client.get(f"{address}api/classes", headers={"authorization": f"Bearer {token}"}).json() == []
        second = cli("serve", folder, "--host", "127.0.0.2", "--port", server.port)
        assert second.code == 1 and "Choose another port" in second.err


@pytest.mark.parametrize("arguments", [["nowhere"], ["--poses", "poses.json"]])
def test_a_wrong_source_is_an_error_at_once(cli, arguments):
    result = cli("serve", *arguments)
    assert result.code == 1 and arguments[0] in result.err

"""The installed node as a process, and a robot that talks to it over DDS. The benchmark uses them too."""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from array import array
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from pointuq_edge.geometry.scene.boxes import quaternion_of

PROGRAM = Path(get_package_prefix("pointuq_edge_ros"), "lib", "pointuq_edge_ros", "tracker")
CAMERA_FRAME, FIXED_FRAME = "camera_color_optical_frame", "odom"
PATIENCE = 60  # seconds; it runs out only when something is broken
_numbers = itertools.count(1)


def image(pixels, encoding):
    height, width = pixels.shape[:2]
    data = array("B", pixels.tobytes())
    return Image(height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def camera_messages(depth, rgb, intrinsics):
    fx, fy, cx, cy = map(float, intrinsics)
    info = CameraInfo(height=depth.shape[0], width=depth.shape[1], k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0])
    return {"camera_info": info, "color": image(rgb, "rgb8"), "depth": image(depth, "16UC1")}


def cloud_message(points, rgb):
    """From (H, W, 3) arrays, packed as PCL does."""
    packed = np.zeros(points.shape[:2], [("xyz", "f4", 3), ("bgra", "u1", 4)])
    packed["xyz"], packed["bgra"][..., :3] = points, rgb[..., ::-1]
    names = enumerate(["x", "y", "z", "rgb"])
    fields = [PointField(name=name, offset=4 * place, datatype=PointField.FLOAT32, count=1) for place, name in names]
    (height, width), data = packed.shape, array("B", packed.tobytes())
    return PointCloud2(height=height, width=width, fields=fields, point_step=16, row_step=16 * width, data=data)


def transform(pose):
    message = TransformStamped(child_frame_id=CAMERA_FRAME)
    message.transform.translation = Vector3(**dict(zip("xyz", pose[:3, 3].tolist(), strict=True)))
    message.transform.rotation = Quaternion(**dict(zip("xyzw", quaternion_of(pose[:3, :3]).tolist(), strict=True)))
    return TFMessage(transforms=[message])


def same_answer(message, detections, top=5):
    """Whether a Detection3DArray says what the library's detections do."""

    def agrees(sent, found):
        prediction = found.prediction
        ranking = [("(unknown)", prediction.unknown)] if prediction.label is None else prediction.ranking[:top]
        box, results = sent.bbox, [result.hypothesis for result in sent.results]
        numbers = [getattr(part, axis) for part in (box.center.position, box.size) for axis in "xyz"]
        numbers += [getattr(box.center.orientation, axis) for axis in "xyzw"] + [each.score for each in results]
        expected = [*found.centre, *found.extents, *found.quaternion, *(score for _, score in ranking)]
        return (
            sent.id == str(found.track_id)
            and [each.class_id for each in results] == [name for name, _ in ranking]
            and np.allclose(numbers, expected, rtol=0, atol=1e-5)
        )

    return len(message.detections) == len(detections) and all(map(agrees, message.detections, detections))


def eventually(condition):
    """Wait for a true result, and return it."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)
    return result


def command(parameters, remappings=(), params=None):
    options = [("-p", f"{name}:={json.dumps(value, default=str)}") for name, value in parameters.items()]
    options += [("-r", f"{old}:={new}") for old, new in remappings]
    options += [("--params-file", params)] if params else []
    return [PROGRAM, "--ros-args", *itertools.chain(*options)]


class Robot:
    """The node's surroundings: a camera, and a client of all that the node offers."""

    def __init__(self, peer, process=None, log=None):
        self.camera_qos = qos_profile_sensor_data
        self.peer, self.process, self._log = peer, process, log
        self._publishers, self._clients = {}, {}
        self._reports = self.listen(DiagnosticArray, "/diagnostics")
        self.answers = self.listen(Detection3DArray, "pointuq_edge/detections")

    @property
    def log(self):
        return self._log.read_text()

    def listen(self, kind, topic):
        """A queue of the topic's messages, each with the time.perf_counter() of its arrival."""
        heard = queue.SimpleQueue()
        self.peer.create_subscription(kind, topic, lambda message: heard.put((message, time.perf_counter())), 100)
        self._wait_for(lambda: self.peer.count_publishers(self.peer.resolve_topic_name(topic)))
        return heard

    def publish(self, messages, nanoseconds=None):
        """Send messages by topic, under one stamp, and return their header."""
        stamp = Time(nanoseconds=time.time_ns() if nanoseconds is None else nanoseconds).to_msg()
        for topic, message in messages.items():
            stamped, frame = (message.transforms[0], FIXED_FRAME) if topic == "/tf" else (message, CAMERA_FRAME)
            stamped.header = Header(stamp=stamp, frame_id=frame)
            self._publisher(topic, type(message)).publish(message)
        return Header(stamp=stamp, frame_id=CAMERA_FRAME)

    def connect(self, messages):
        for topic, message in messages.items():
            self._publisher(topic, type(message))
        self.diagnostics()  # Discovery is not mutual at once, and best effort does not resend.

    def show(self, messages, nanoseconds=None):
        """Publish a frame, and return the answer to it."""
        if not messages.keys() <= self._publishers.keys():
            self.connect(messages)
        return self.answer_to(self.publish(messages, nanoseconds))[0]

    def answer_to(self, header):
        while (answer := self.answers.get(timeout=PATIENCE))[0].header != header:
            pass
        return answer

    def call_later(self, kind, service, /, **request):
        if service not in self._clients:
            self._clients[service] = self.peer.create_client(kind, f"pointuq_edge/{service}")
            self._wait_for(self._clients[service].service_is_ready)
        return self._clients[service].call_async(kind.Request(**request))

    def call(self, kind, service, /, **request):
        eventually((pending := self.call_later(kind, service, **request)).done)
        return pending.result()

    def diagnostics(self):
        """The next report's values, with its `level` and `message`."""
        asked = self.peer.get_clock().now()
        while True:
            report, _ = self._reports.get(timeout=PATIENCE)
            (status,) = report.status
            if Time.from_msg(report.header.stamp) > asked and status.name.startswith(self.peer.get_namespace() + "/"):
                values = {each.key: each.value for each in status.values}
                return {"level": status.level, "message": status.message, **values}

    def interrupt(self):
        """Ctrl-C. Under `ros2 launch` it arrives twice: from the terminal, and from launch."""
        for _ in range(2):
            self.process.send_signal(signal.SIGINT)
            time.sleep(0.01)
        return self.process.wait(PATIENCE)

    def _publisher(self, topic, kind):
        if topic not in self._publishers:
            qos = 100 if topic == "/tf" else self.camera_qos
            self._publishers[topic] = self.peer.create_publisher(kind, topic, qos)
            self._wait_for(self._publishers[topic].get_subscription_count)
        return self._publishers[topic]

    def _wait_for(self, condition):
        def alive():
            return self.process is None or self.process.poll() is None

        eventually(lambda: condition() or not alive())
        assert alive(), self.log


def new_node(name, namespace=None, **options):
    """In a namespace of its own, unless one is given."""
    if not rclpy.ok():
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    return rclpy.create_node(name, namespace=namespace or f"/robot{next(_numbers)}", **options)


@contextmanager
def spinning(node):
    executor, done = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin():
        while not done.is_set():
            executor.spin_once(timeout_sec=0.05)

    (thread := threading.Thread(target=spin)).start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()


@contextmanager
def running(remappings=(), params=None, **parameters):
    """The node as a process. At the end it must stop cleanly at Ctrl-C."""
    environment = os.environ | {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{Path(__file__).with_name('stand_ins')}"}
    with spinning(new_node("peer")) as peer, tempfile.NamedTemporaryFile() as log:
        arguments = command({"store": ":memory:", **parameters}, [("__ns", peer.get_namespace()), *remappings], params)
        process = subprocess.Popen(arguments, stdout=log, stderr=log, env=environment)
        try:
            yield (robot := Robot(peer, process, Path(log.name)))
            assert robot.interrupt() == 0 and "Traceback" not in robot.log, robot.log
        finally:
            process.kill()
            process.wait()
            print(Path(log.name).read_text(), file=sys.stderr)

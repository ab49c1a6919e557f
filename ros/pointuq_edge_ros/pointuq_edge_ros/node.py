"""Frames in, named objects out. The executor's thread only receives, and a second thread does the work."""

import logging
import threading
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from pointuq_edge import Cloud, PointUQError, Recognizer, Tracker
from pointuq_edge.errors import about_scan, needs_extra
from pointuq_edge.inputs.messages import frame_from_messages, mask_image, point_cloud2, with_colour
from pointuq_edge_ros.health import Health
from pointuq_edge_ros.inbox import Frame, Inbox
from pointuq_edge_ros.outputs import (
    detections_message,
    image_message,
    markers_message,
    picks_message,
    transforms_message,
)
from pointuq_edge_ros.settings import Settings
from pointuq_edge_ros.teaching import Teaching

if TYPE_CHECKING:
    from pointuq_edge.web.server import Server

_TYPES = {"points": PointCloud2, "depth": Image, "color": Image, "camera_info": CameraInfo, "masks": Image}
_log = logging.getLogger(__name__)


class Tracking:
    """All that the node does, from now until `close`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._settings = settings = Settings.declared_on(node)
        node.add_on_set_parameters_callback(self._change_settings)

        self._robot = _recognizer(settings)
        self._tracker = Tracker(self._robot)
        self._latest_tracks: list[int] = []
        self._poses = None
        if settings.fixed_frame:
            from pointuq_edge_ros.poses import Poses  # only a robot that reads TF needs tf2_ros

            self._poses = Poses(node, settings.fixed_frame, settings.tf_timeout)

        self._detections = node.create_publisher(Detection3DArray, "~/detections", 10)
        self._picks = node.create_publisher(Detection3DArray, "~/picks", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        self._image = node.create_publisher(Image, "~/image", 1)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.teaching = Teaching(node, self._robot, self._tracker, self._in_view)

        self._inbox = Inbox(_inputs(settings), settings.sync_tolerance, settings.sync_queue)
        self._topics = topics = {topic: self._subscribe(topic) for topic in _inputs(settings)}
        self._health = Health(self._inbox, topics, settings.quiet_after, self._robot.backend)
        # Simulated time stops when a bag does, which is just when a quiet camera must be reported.
        node.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))

        self._page = self._serve_page(settings.page_host, settings.page_port) if settings.page_port else None
        self._worker = threading.Thread(target=self._answer_frames)
        self._worker.start()
        node.get_logger().info(f"Listening to {', '.join(topics.values())}, on the {self._robot.backend} backend.")

    def close(self) -> None:
        self._inbox.close()
        self._worker.join()
        if self._page:
            self._page.close()
        self.teaching.close()
        self._robot.close()

    def _answer(self, frame: Frame, settings: Settings) -> None:
        cloud, masks = self._read(frame.messages, settings.depth_scale)
        pose = self._poses.at(frame.header) if self._poses else None
        options = {name: getattr(settings, name) for name in ("among", "up", "max_range", "crop")}
        update = self._page.station.answer if self._page else self._tracker.update
        found = update(cloud, pose, masks=masks, **options)
        self._latest_tracks = [each.track_id for each in found if each.track_id is not None]
        self._health.answered(frame.arrived)
        if found and settings.tf_prefix:  # first, so that whoever gets a detection can look its frame up
            self._tf.publish(transforms_message(frame.header, found, settings.tf_prefix, settings.fixed_frame))
        self._detections.publish(detections_message(frame.header, found, settings.top))
        if self._picks.get_subscription_count():
            self._picks.publish(picks_message(frame.header, found))
        if self._markers.get_subscription_count():
            self._markers.publish(markers_message(frame.header, found, settings.quiet_after))
        if self._image.get_subscription_count():
            self._image.publish(image_message(frame.header, cloud, found))

    def _read(self, messages: dict[str, Any], depth_scale: float | None) -> tuple[Cloud, np.ndarray | None]:
        """The cloud and the masks. An error names the topic at fault."""
        if "points" in messages:
            with about_scan(self._topics["points"]):
                cloud = point_cloud2(messages["points"])
        else:
            with about_scan(self._topics["depth"]):
                cloud = frame_from_messages(
                    messages["depth"], messages["camera_info"], depth_scale, self._topics["depth"]
                )
        # Colour that cannot be used costs the frame. Without it, look-alikes would get each other's names.
        if "color" in messages:
            with about_scan(self._topics["color"]):
                cloud = with_colour(cloud, messages["color"])
        if "masks" not in messages:
            return cloud, None
        with about_scan(self._topics["masks"]):
            return cloud, mask_image(messages["masks"])

    def _answer_frames(self) -> None:
        while frame := self._inbox.take():
            try:
                self._answer(frame, self._settings)
            except PointUQError as error:
                self._health.failed(reason := f"A frame was skipped: {error}")
                _log.warning("%s", reason)
            except Exception as error:
                self._health.failed(f"A frame was skipped after an unexpected error: {error!r}")
                _log.exception("A frame was skipped after an unexpected error.")

    def _subscribe(self, topic: str) -> str:
        """Returns the topic's name after remapping."""
        name, qos = self._node.resolve_topic_name(topic), copy(qos_profile_sensor_data)
        if self._settings.reliable:
            qos.reliability = ReliabilityPolicy.RELIABLE
        # image_transport names its compressed topics so.
        kind = CompressedImage if name.endswith(("/compressed", "/compressedDepth")) else _TYPES[topic]
        self._node.create_subscription(kind, topic, partial(self._inbox.put, topic), qos)
        if "/color/image_raw" in name:  # a RealSense publishes one or the other, and a D405 the second
            other = name.replace("/color/image_raw", "/color/image_rect_raw")
            self._node.create_subscription(kind, other, partial(self._inbox.put, topic), qos)
        return name

    def _serve_page(self, host: str, port: int) -> "Server":
        with needs_extra("web", "page_port"):
            from pointuq_edge.web.server import Server
            from pointuq_edge.web.station import Station

        camera = next(iter(self._topics.values()))
        page = Server(Station(self._robot, self._tracker, camera), host=host, port=port)
        self._node.get_logger().info(f"Open {page.url} to teach.")
        return page

    def _in_view(self) -> list[int]:
        if trouble := self._health.trouble():
            raise PointUQError(f"the node cannot tell what is in view. {trouble}")
        return self._latest_tracks

    def _report(self) -> None:
        report = DiagnosticArray(status=[self._health.status(self._node.get_fully_qualified_name())])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(report)
        if self._page:
            self._page.station.trouble = self._health.trouble() or None
        if silence := self._health.silence():
            _log.warning("%s", silence)

    def _change_settings(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._settings = self._settings.changed_by(parameters)
        except PointUQError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _recognizer(settings: Settings) -> Recognizer:
    return Recognizer(
        model=settings.model or None,
        store=settings.store or None,
        backend=settings.backend,
        threads=settings.threads,
        threshold=settings.threshold,
        use_size=settings.use_size,
        use_rgb=settings.use_rgb,
        consult=settings.consult,
        segmenter=settings.segmenter,
        budget=settings.budget,
        fit=settings.fit,
    )


def _inputs(settings: Settings) -> list[str]:
    camera = ["points"] if settings.use_points else ["depth", "camera_info", *["color"] * settings.use_rgb]
    return camera + ["masks"] * settings.use_masks

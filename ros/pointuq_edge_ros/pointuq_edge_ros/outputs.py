"""Detections as messages. Each carries the header of the frame that it answers."""

from array import array
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.duration import Duration
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from pointuq_edge import Cloud, Detection, Prediction
from pointuq_edge.picture import colour_of, draw
from pointuq_edge.runtime.names import shown_label

_TEXT_HEIGHT = 0.03  # metres
_SPACE_WIDTH = 0.012  # RViz takes it from scale.x. Its default does not shrink with the text, and tears names apart


def detections_message(header: Header, detections: Sequence[Detection], top: int) -> Detection3DArray:
    message = Detection3DArray(header=header)
    for found in detections:
        detection = Detection3D(header=header, id=str(found.track_id))
        detection.bbox.center, detection.bbox.size = _box(found)
        for name, probability in _ranking(found.prediction, top):
            result = ObjectHypothesisWithPose()
            result.hypothesis.class_id, result.hypothesis.score = shown_label(name), float(probability)
            result.pose.pose = detection.bbox.center
            detection.results.append(result)
        message.detections.append(detection)
    return message


def markers_message(header: Header, detections: Sequence[Detection], lifetime: float) -> MarkerArray:
    """A box and a name for each object, in place of the last frame's. They fade if no more frames come."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for found in detections:
        assert found.track_id is not None
        shared = {"header": header, "id": found.track_id, "lifetime": Duration(seconds=lifetime).to_msg()}
        red, green, blue = (value / 255 for value in colour_of(found.track_id))
        box = Marker(ns="boxes", type=Marker.CUBE, color=ColorRGBA(r=red, g=green, b=blue, a=0.4), **shared)
        box.pose, box.scale = _box(found)

        name = Marker(ns="names", type=Marker.TEXT_VIEW_FACING, color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), **shared)
        name.text = f"{shown_label(found.prediction.label)}\n#{found.track_id}"
        name.scale = Vector3(x=_SPACE_WIDTH, y=_TEXT_HEIGHT, z=_TEXT_HEIGHT)
        name.pose.position = _point(found.centre + found.rotation[:, 2] * (found.extents[2] / 2 + _TEXT_HEIGHT))
        markers += [box, name]
    return MarkerArray(markers=markers)


def image_message(header: Header, cloud: Cloud, detections: Sequence[Detection]) -> Image:
    picture = draw(cloud, detections)
    height, width, _ = picture.shape
    # An array.array is taken as it is, where bytes would be checked one by one.
    data = array("B", picture.tobytes())
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def _ranking(prediction: Prediction, top: int) -> Sequence[tuple[str | None, float]]:
    # Consumers take the best name without asking more, so a stranger must not carry any.
    return [(None, prediction.unknown)] if prediction.label is None else prediction.ranking[:top]


def _box(found: Detection) -> tuple[Pose, Vector3]:
    x, y, z, w = found.quaternion.tolist()
    pose = Pose(position=_point(found.centre), orientation=Quaternion(x=x, y=y, z=z, w=w))
    length, width, height = found.extents.tolist()
    return pose, Vector3(x=length, y=width, z=height)


def _point(coordinates: np.ndarray) -> Point:
    x, y, z = coordinates.tolist()
    return Point(x=x, y=y, z=z)

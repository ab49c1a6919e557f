"""Detections as messages. Each carries the header of the frame that it answers."""

from array import array
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from rclpy.duration import Duration
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from pointuq_edge import Cloud, Detection, Pick, Prediction
from pointuq_edge.geometry.scene.boxes import quaternion_of
from pointuq_edge.picture import colour_of, draw
from pointuq_edge.runtime.names import shown_label
from pointuq_edge.runtime.picking.picks import SUCTION
from pointuq_edge.runtime.picking.site import spread
from pointuq_edge.runtime.pose.model import ObjectModel

_TEXT_HEIGHT = 0.03  # metres
_SPACE_WIDTH = 0.012  # RViz takes it from scale.x. Its default does not shrink with the text, and tears names apart
_DOT, _ARROW, _MOST_DOTS = 0.004, 0.06, 600
_DOTS: WeakKeyDictionary[ObjectModel, list[Point]] = WeakKeyDictionary()  # messages are slow to build
_ANY_TURN = np.diag([0, 0, 0, *[np.pi**2 / 3] * 3]).ravel()  # the variance of an angle of which nothing is known


def detections_message(header: Header, detections: Sequence[Detection], top: int) -> Detection3DArray:
    """The first result has the model's pose, if there is one. Any other has the box's, whose turn says nothing."""
    message = Detection3DArray(header=header)
    for found in detections:
        message.detections.append(detection := _boxed(header, found))
        for rank, (name, probability) in enumerate(_ranking(found.prediction, top)):
            pose = found.pose if rank == 0 else None
            result = _result(shown_label(name), probability, detection.bbox.center if pose is None else _pose(pose))
            if pose is None or found.ambiguous:
                result.pose.covariance = _ANY_TURN
            detection.results.append(result)
    return message


def picks_message(header: Header, detections: Sequence[Detection]) -> Detection3DArray:
    """In the order to pick in. An object's results are its usable picks, and one that has none is left out."""
    message = Detection3DArray(header=header)
    for found in sorted(filter(_usable_picks, detections), key=lambda each: (each.covered, -each.picks[0].score)):
        message.detections.append(detection := _boxed(header, found))
        detection.results = [_result(pick.name, pick.score, _pose(pick.pose)) for pick in _usable_picks(found)]
    return message


def transforms_message(header: Header, detections: Sequence[Detection], prefix: str, fixed_frame: str) -> TFMessage:
    """A frame for each track's box, and another for its model, so that none jumps when a pose comes or goes.

    They hang from the `fixed_frame`, if there is one, and so stay put while the camera moves on.
    """
    message, parent = TFMessage(), Header(stamp=header.stamp, frame_id=fixed_frame or header.frame_id)
    for found in map(Detection.in_fixed_frame, detections) if fixed_frame else detections:
        poses = {"": _box(found)[0]} | ({} if found.pose is None else {"_model": _pose(found.pose)})
        for suffix, pose in poses.items():
            shift = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
            child, transform = (
                f"{prefix}{found.track_id}{suffix}",
                Transform(translation=shift, rotation=pose.orientation),
            )
            message.transforms.append(TransformStamped(header=parent, child_frame_id=child, transform=transform))
    return message


def markers_message(header: Header, detections: Sequence[Detection], lifetime: float) -> MarkerArray:
    """Each object's box, name, model and picks, in place of the last frame's. They fade if no more frames come."""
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

        if found.location is not None and found.pose is not None:
            colour = ColorRGBA(r=red, g=green, b=blue, a=0.3 if found.ambiguous else 1.0)
            markers.append(model := Marker(ns="models", type=Marker.POINTS, color=colour, **shared))
            model.pose, model.points = _pose(found.pose), _dots(found.location.model)
            model.scale = Vector3(x=_DOT, y=_DOT, z=_DOT)
        for rank, pick in enumerate(_usable_picks(found)):
            colour = ColorRGBA(r=1.0, g=0.9, b=1.0 if pick.name == SUCTION else 0.15, a=0.3 + 0.7 * pick.score)
            markers.append(arrow := Marker(ns=f"picks/{rank}", type=Marker.ARROW, color=colour, **shared))
            arrow.pose, arrow.points = _pose(pick.pose), [Point(z=-_ARROW), Point()]
            arrow.scale = Vector3(x=_DOT, y=3 * _DOT, z=_ARROW / 3)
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


def _usable_picks(found: Detection) -> list[Pick]:
    return [pick for pick in found.picks if pick.score > 0]


def _boxed(header: Header, found: Detection) -> Detection3D:
    detection = Detection3D(header=header, id=str(found.track_id))
    detection.bbox.center, detection.bbox.size = _box(found)
    return detection


def _result(name: str, score: float, pose: Pose) -> ObjectHypothesisWithPose:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score, result.pose.pose = name, float(score), pose
    return result


def _box(found: Detection) -> tuple[Pose, Vector3]:
    length, width, height = found.extents.tolist()
    return _pose(np.column_stack([found.rotation, found.centre])), Vector3(x=length, y=width, z=height)


def _pose(matrix: np.ndarray) -> Pose:
    x, y, z, w = quaternion_of(matrix[:3, :3]).tolist()
    return Pose(position=_point(matrix[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def _dots(model: ObjectModel) -> list[Point]:
    if model not in _DOTS:
        points = model.main.surface.points
        _DOTS[model] = list(map(_point, points[spread(len(points), _MOST_DOTS)]))
    return _DOTS[model]


def _point(coordinates: np.ndarray) -> Point:
    x, y, z = coordinates.tolist()
    return Point(x=x, y=y, z=z)

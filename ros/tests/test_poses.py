"""Poses and picks, as detections, TF frames and markers."""

import numpy as np
import pytest
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from pointuq_edge import Cloud, Recognizer
from pointuq_edge.geometry.rigid import moved, shift_by
from pointuq_edge.geometry.scene.boxes import quaternion_of
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.solids import box
from pointuq_edge.simulation.tabletop import looking_at, photograph, placed
from ros.tests.conftest import CAMERA
from ros.tests.harness import CAMERA_FRAME, FIXED_FRAME, PATIENCE, camera_messages, running, transform

DRILL, VIEW = demo_objects.drill(), looking_at((0, -0.55, 0.5), (0, 0, 0.05))
PLACE, TOP = shift_by([-0.15, 0, -DRILL[..., 2].min()]), shift_by([0.01, 0, 0.2]) @ np.diag([1, -1, -1, 1])


def is_near(place, turn, truth):
    quaternion = [getattr(turn, axis) for axis in "xyzw"]
    shift = [getattr(place, axis) for axis in "xyz"] - truth[:3, 3]
    return np.linalg.norm(shift) < 0.008 and abs(quaternion_of(truth[:3, :3]) @ quaternion) > 0.999


@pytest.mark.parametrize("fixed_frame", ["", FIXED_FRAME])
def test_a_taught_mesh_is_published_with_its_pose_frame_and_pick(tmp_path, fixed_frame):
    with Recognizer(store=tmp_path / "store.db") as library:
        library.enroll("drill", [Cloud(DRILL.reshape(-1, 3), faces=np.arange(DRILL.size // 3).reshape(-1, 3))])
        library.add_pick("drill", TOP, name="top")
    shapes = [moved(DRILL, PLACE), placed(box(0.1, 0.08, 0.05), 0.15, 0)]
    frame = photograph(shapes, np.random.default_rng(0), pose=VIEW, camera=CAMERA)
    messages = camera_messages(
        np.nan_to_num(1000 * frame.depth).round().astype(np.uint16), frame.rgb, CAMERA.intrinsics
    )
    truth = np.linalg.inv(VIEW) @ PLACE

    with running(store=tmp_path / "store.db", among="enrolled", fixed_frame=fixed_frame) as robot:
        markers, frames = robot.listen(MarkerArray, "pointuq_edge/markers"), robot.listen(TFMessage, "/tf")
        picks = robot.listen(Detection3DArray, "pointuq_edge/picks")
        answer = robot.show(messages | ({"/tf": transform(VIEW)} if fixed_frame else {}))
        stranger, drill = sorted(answer.detections, key=lambda each: each.results[0].hypothesis.class_id)
        posed, boxed = drill.results[0].pose, stranger.results[0].pose
        assert is_near(posed.pose.position, posed.pose.orientation, truth) and not posed.covariance.any()
        assert boxed.pose == stranger.bbox.center and boxed.covariance[-1] > 3

        while (sent := frames.get(timeout=PATIENCE)[0].transforms)[0].child_frame_id == CAMERA_FRAME:
            pass
        sent = {each.child_frame_id: each for each in sent}
        assert sent.keys() == {f"object_{stranger.id}", f"object_{drill.id}", f"object_{drill.id}_model"}
        model = sent[f"object_{drill.id}_model"]
        assert (model.header.frame_id, model.header.stamp) == (fixed_frame or CAMERA_FRAME, answer.header.stamp)
        assert is_near(model.transform.translation, model.transform.rotation, PLACE if fixed_frame else truth)

        best = {each.id: each.results[0] for each in picks.get(timeout=PATIENCE)[0].detections}
        assert [best[each.id].hypothesis.class_id for each in (drill, stranger)] == ["top", "suction"]
        assert is_near(best[drill.id].pose.pose.position, best[drill.id].pose.pose.orientation, truth @ TOP)

        drawn = {(each.ns, str(each.id)): each for each in markers.get(timeout=PATIENCE)[0].markers}
        assert drawn["models", drill.id].pose == posed.pose and len(drawn["models", drill.id].points) > 300
        assert drawn["picks/0", drill.id].pose == best[drill.id].pose.pose and ("models", stranger.id) not in drawn

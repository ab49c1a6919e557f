"""The launch file and RViz's configuration, held against a real node. launch and RViz themselves have no wheels."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml
from ament_index_python.packages import get_package_share_directory

from ros.tests.harness import PROGRAM, eventually, running

SHARE = Path(get_package_share_directory("pointuq_edge_ros"))


def launched(monkeypatch, **given):
    """The keywords of each Node that the launch file makes, given these arguments."""
    values = {}

    class LaunchConfiguration(str):
        def perform(self, context):
            return values[self]

    def declare(name, default_value, description):
        values[name] = given.pop(name, default_value)

    stand_in = SimpleNamespace(
        LaunchContext=object,
        LaunchDescription=list,
        DeclareLaunchArgument=declare,
        OpaqueFunction=lambda function: function,
        LaunchConfiguration=LaunchConfiguration,
        Node=SimpleNamespace,
    )
    for module in ("launch", "launch.actions", "launch.substitutions", "launch_ros.actions"):
        monkeypatch.setitem(sys.modules, module, stand_in)
    *_, make_nodes = runpy.run_path(SHARE / "launch" / "tracker.launch.py")["generate_launch_description"]()
    assert not given, "these arguments are not declared"
    nodes = make_nodes(None)
    nodes[0].values = {
        name: yaml.safe_load(value.perform(None)) if isinstance(value, LaunchConfiguration) else value
        for source in nodes[0].parameters
        for name, value in source.items()
    }
    return nodes


def test_by_default_it_hears_a_realsense_and_rviz_hears_it(monkeypatch, pair):
    tracker, rviz = launched(monkeypatch, rviz="true", among="enrolled", max_range="1.5")
    assert PROGRAM.parts[-2:] == (tracker.package, tracker.executable)
    messages = pair.messages()
    realsense = {
        "/camera/camera/aligned_depth_to_color/image_raw": messages["depth"],
        "/camera/camera/aligned_depth_to_color/camera_info": messages["camera_info"],
        "/camera/camera/color/image_raw": messages["color"],
    }
    displays = yaml.safe_load(Path(rviz.arguments[1]).read_text())["Visualization Manager"]["Displays"]
    shown = {each["Topic"]["Value"]: each["Class"] for each in displays if "pointuq" in each["Topic"]["Value"]}
    with running(tracker.remappings, **tracker.values) as robot:
        assert len(robot.show(realsense).detections) == 2
        realsense["/camera/camera/color/image_rect_raw"] = realsense.pop("/camera/camera/color/image_raw")
        assert len(robot.show(realsense).detections) == 2  # from a D405
        assert len(shown) == 2
        for topic, display in shown.items():
            name = robot.peer.get_namespace() + topic
            (publisher,) = eventually(lambda name=name: robot.peer.get_publishers_info_by_topic(name))
            assert publisher.topic_type.split("/")[-1] == display.split("/")[-1]


def test_naming_a_cloud_or_masks_turns_them_on(monkeypatch):
    (tracker,) = launched(monkeypatch, points="/lidar", masks="/segments")
    with running(tracker.remappings, **tracker.values) as robot:
        eventually(lambda: "Listening to /lidar, /segments," in robot.log)


def test_a_parameter_file_that_is_not_there_stops_the_launch(monkeypatch, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"robto\.yaml is not a file"):
        launched(monkeypatch, params=str(tmp_path / "robto.yaml"))


def test_the_dds_profile_leaves_the_network_to_ros():
    """Humble adds its loopback transport to those of the profile, so any other would undo ROS_LOCALHOST_ONLY."""
    profile = ElementTree.parse(SHARE / "config" / "large_images.xml")
    assert [kind.text for kind in profile.iterfind(".//{*}type")] == ["SHM"]
    assert profile.find(".//{*}useBuiltinTransports") is None

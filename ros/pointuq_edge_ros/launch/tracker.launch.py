"""Starts the node, on a RealSense's topics unless told otherwise, and RViz if asked."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

TOPICS = {
    "depth": ("/camera/camera/aligned_depth_to_color/image_raw", "The depth image, registered to the colour image."),
    "color": ("/camera/camera/color/image_raw", "The colour image."),
    "camera_info": ("/camera/camera/aligned_depth_to_color/camera_info", "The depth image's CameraInfo."),
    "points": ("", "A PointCloud2 to use in place of the images."),
    "masks": ("", "Your own segmenter's mask image."),
}
# The most used parameters. One that is given overrules the /** section of the params file.
PARAMETERS = {
    "store": "The store's file. By default, the one that the command line uses.",
    "among": "What may be reported: all, enrolled, or a list of names.",
    "max_range": "Ignore what is farther from the camera, in metres.",
    "fixed_frame": "A TF frame that stays still and has Z up, such as odom.",
    "use_rgb": "false for a camera without colour.",
    "page_port": "Serve the teaching page on this port, such as 8765.",
    "page_host": "0.0.0.0 lets a tablet open the page, with a token.",
    "use_sim_time": "true when a bag or a simulator publishes /clock.",
}


def nodes(context: LaunchContext) -> list[Node]:
    def given(name: str) -> str:
        return LaunchConfiguration(name).perform(context)

    # launch_ros only warns of a missing file, and would start the node with its defaults.
    params = given("params") and Path(given("params")).expanduser()
    if params and not params.is_file():
        raise FileNotFoundError(f"params:={params} is not a file. Check its path.")

    # As substitutions, the values are read as YAML, so that 1.5 is a number.
    chosen = {name: LaunchConfiguration(name) for name in PARAMETERS if given(name)}
    switches = {f"use_{topic}": True for topic in ("points", "masks") if given(topic)}
    tracker = Node(
        package="pointuq_edge_ros",
        executable="tracker",
        output="screen",
        remappings=[(topic, given(topic)) for topic in TOPICS if given(topic)],
        parameters=[source for source in (str(params), chosen | switches) if source],
    )
    if given("rviz").lower() != "true":
        return [tracker]
    arguments = ["-d", str(Path(get_package_share_directory("pointuq_edge_ros"), "config", "tracker.rviz"))]
    if given("fixed_frame"):
        arguments += ["-f", given("fixed_frame")]
    return [tracker, Node(package="rviz2", executable="rviz2", arguments=arguments)]


def generate_launch_description() -> LaunchDescription:
    arguments = {
        **TOPICS,
        **{name: ("", description) for name, description in PARAMETERS.items()},
        "params": ("", "A YAML file of the node's parameters."),
        "rviz": ("false", "true also opens RViz."),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])

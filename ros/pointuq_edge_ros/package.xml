<?xml version="1.0"?>
<package format="3">
  <name>pointuq_edge_ros</name>
  <version>0.1.0</version>
  <description>Finds, tracks and names the objects in a depth camera's frames, and learns new ones as it runs.</description>
  <maintainer email="maintainers@pointuq-edge.invalid">The pointuq-edge project</maintainer>
  <license>Apache-2.0</license>

  <!-- It also needs the pointuq_edge Python package, in the environment whose Python runs colcon. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>pointuq_edge_interfaces</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

# A real ROS 2 in build/ros, for the node's tests and its benchmark. The wheels are for Python 3.11.
ROS_PYTHON ?= python3.11
ROS := build/ros
ROS_PACKAGES := ros/pointuq_edge_interfaces ros/pointuq_edge_ros ros/tests/vision_msgs ros/tests/tf2_msgs

.PHONY: test-ros benchmark-ros

test-ros: $(ROS)/.library $(ROS)/.packages
	ros/tests/in_ros pytest ros/tests

benchmark-ros: $(ROS)/.library $(ROS)/.packages
	ros/tests/in_ros python -m benchmarks.ros_node

$(ROS)/.wheels: ros/tests/requirements.txt ros/tests/install_ros
	rm -rf $(ROS)
	ros/tests/install_ros $(ROS_PYTHON) $(ROS)/venv
	@touch $@

$(ROS)/.library: $(ROS)/.wheels $(BUILD_INPUTS)
	$(ROS)/venv/bin/python -m pip install --quiet --no-compile --editable ".[web]"
	@touch $@

$(ROS)/.packages: $(ROS)/.wheels $(shell find $(ROS_PACKAGES) -type f -not -name '*.pyc')
	MAKEFLAGS=-j1 ros/tests/in_ros python -m colcon --log-base $(ROS)/log --log-level error \
		build --base-paths ros --paths ros/tests/vision_msgs ros/tests/tf2_msgs \
		--build-base $(ROS)/build --install-base $(ROS)/install --merge-install --executor sequential \
		--event-handlers console_direct- --cmake-args -DBUILD_TESTING=OFF
	@touch $@

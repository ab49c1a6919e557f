"""Where the page's frames come from. The ROS node is not here: it brings its own to a `Station`."""

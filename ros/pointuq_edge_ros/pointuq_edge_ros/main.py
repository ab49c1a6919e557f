"""The node's process: start, spin, and stop cleanly."""

import logging
import signal
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

_POLL = 0.1  # seconds that a signal may wait to be noticed


def main() -> int:
    # These handlers come before the slow imports. rclpy's own would end ROS under a thread that is about to publish.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    if find_spec("pointuq_edge") is None:
        sys.exit(
            f"The node was built by {sys.executable}, which has no pointuq_edge. Build it again with the Python "
            "that has: .venv/bin/python -m colcon build --base-paths ros"
        )
    return _spin_until(signals)


def _spin_until(signals: list[int]) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from pointuq_edge import PointUQError
    from pointuq_edge_ros.arguments import checked_arguments
    from pointuq_edge_ros.logs import RosHandler
    from pointuq_edge_ros.node import Tracking

    try:
        with TemporaryDirectory() as scratch:
            arguments = list(checked_arguments(sys.argv, Path(scratch)))
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except (PointUQError, RuntimeError) as error:  # rclpy's errors are RuntimeErrors
        sys.exit(f"The node cannot start: {error}")
    node, executor = rclpy.create_node("pointuq_edge"), SingleThreadedExecutor()
    executor.add_node(node)
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[RosHandler(node.get_logger())])
    try:
        with closing(Tracking(node)) as tracking:
            while not signals or tracking.teaching.busy:
                # Humble starves other callbacks behind a waiting service if this timeout varies from call to call.
                executor.spin_once(timeout_sec=_POLL)
    except PointUQError as error:
        node.get_logger().fatal(str(error))
        return 1
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
    return 0

"""The services that change what the robot knows. They work on a thread of their own, so that frames keep flowing."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pointuq_edge_interfaces.srv import Enroll, Forget, ListClasses, Reject
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from pointuq_edge import PointUQError, Recognizer, Tracker
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import collect_remarks

_log = logging.getLogger(__name__)
# Fills in a response from a request, and returns what it did.
_Work = Callable[[Any, Any], str]


class Teaching:
    """`in_view` gives the ids of the tracks in the latest frame."""

    def __init__(self, node: Node, robot: Recognizer, tracker: Tracker, in_view: Callable[[], list[int]]) -> None:
        self._node, self._robot, self._tracker, self._in_view = node, robot, tracker, in_view
        self._thread, self._one_at_a_time = ThreadPoolExecutor(1), MutuallyExclusiveCallbackGroup()
        self.busy = False
        self._offer(Enroll, "~/enroll", self._enroll)
        self._offer(Reject, "~/reject", self._reject)
        self._offer(Forget, "~/forget", self._forget)
        self._offer(ListClasses, "~/list", self._list)

    def close(self) -> None:
        self._thread.shutdown()

    def _enroll(self, request: Any, response: Any) -> str:
        track, views = self._chosen(request.id)
        if request.instance and request.kind:
            raise PointUQError("a class cannot be both an instance and a kind. Set one of them, or neither.")
        instance = request.instance if request.instance or request.kind else None
        response.added = self._robot.enroll(request.name, views, instance=instance)
        return f"Track {track} is enrolled as {request.name!r}. New views: {response.added} of {len(views)}."

    def _reject(self, request: Any, _: Any) -> str:
        track, views = self._chosen(request.id)
        self._robot.reject(views)
        return f"Track {track} is none of the classes."

    def _forget(self, request: Any, response: Any) -> str:
        response.removed = self._robot.forget(request.name)
        return f"{request.name!r} is forgotten."

    def _list(self, _: Any, response: Any) -> str:
        counts = self._robot.scan_counts()
        response.names, response.scans = list(counts), list(counts.values())
        return ""

    def _chosen(self, given: str) -> tuple[int, list[Observation]]:
        if given and not given.isdecimal():
            raise PointUQError(f"{given!r} is not an id. Give a detection's id, such as '3', or none.")
        tracks = [int(given)] if given else self._in_view()
        if not tracks:
            raise PointUQError("no object is in view. Stand one on a table, in front of the camera.")
        if len(tracks) > 1:
            raise PointUQError(f"{len(tracks)} objects are in view. Give one's id: {', '.join(map(str, tracks))}.")
        return tracks[0], self._tracker.views(tracks[0])

    def _offer(self, service: type, name: str, work: _Work) -> None:
        async def serve(request: Any, response: Any) -> Any:
            done = Future()

            def finish(_: object) -> None:
                done.set_result(None)
                self._node.executor.wake()  # a result from another thread does not wake it

            self.busy = True
            self._thread.submit(_answer, work, request, response).add_done_callback(finish)
            await done
            self.busy = False
            return response

        self._node.create_service(service, name, serve, callback_group=self._one_at_a_time)


def _answer(work: _Work, request: Any, response: Any) -> None:
    try:
        with collect_remarks() as remarks:
            report = work(request, response)
        advice = [remark.message for remark in remarks if remark.is_warning]
        response.success, response.message = True, "\n".join([report, *advice])
    except PointUQError as error:
        response.message = str(error)
    except Exception as error:
        response.message = f"an unexpected error ({error!r}). The node's log has the details."
        _log.exception("A service failed.")

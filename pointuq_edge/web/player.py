"""The thread that takes a source's frames to the station, with play, pause and step."""

import logging
import threading
import time
from contextlib import closing

from pointuq_edge.config.serving import SERVING
from pointuq_edge.errors import PointUQError
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.remarks import warn
from pointuq_edge.web.sources.contract import Source
from pointuq_edge.web.station import Station

_log = logging.getLogger(__name__)


class Player:
    """It plays within a `with` block, at up to `rate` frames a second. A source that ends or fails starts again."""

    def __init__(self, source: Source, station: Station, rate: float) -> None:
        self.source, self.is_paused = source, False
        self._station, self._period = station, 1 / rate
        self._steps = 0  # asked for, and still to be taken
        self._is_closed, self._orders = False, threading.Condition()
        self._thread = threading.Thread(target=self._play_for_good, name="pointuq-player")

    def __enter__(self) -> "Player":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._orders:
            self._is_closed = True
            self._orders.notify()
        self._thread.join()

    def play(self) -> None:
        self._order(paused=False)

    def pause(self) -> None:
        self._order(paused=True)

    def step(self) -> None:
        """One frame on, and then pause."""
        self._order(paused=True, steps=1)

    def _order(self, paused: bool, steps: int = 0) -> None:
        if paused and self.source.kind == "camera":
            raise PointUQError("a camera cannot be paused, as a robot would act on an old frame.")
        with self._orders:
            self.is_paused, self._steps = paused, self._steps + steps if paused else 0
            self._orders.notify()

    def _play_for_good(self) -> None:
        while not self._is_closed:
            try:
                self._play_once()
            except Exception as error:  # this thread has no caller to tell
                self._report(error)
                with self._orders:
                    self._orders.wait_for(lambda: self._is_closed, SERVING.retry_seconds)

    def _play_once(self) -> None:
        self._station.tracker.reset()  # the first frame does not follow from the last
        due = time.monotonic()
        with closing(self.source.frames()) as frames:
            for frame in frames:
                due = max(due + self._period, time.monotonic())
                self._answer(frame)
                while not self._may_go_on(due):
                    self._answer(frame)
                if self._is_closed:
                    return

    def _may_go_on(self, due: float) -> bool:
        """Waits until the next frame is `due`, or for a while if paused."""
        with self._orders:
            self._orders.wait_for(lambda: self._is_closed or self.is_paused, due - time.monotonic())
            if not self._orders.wait_for(
                lambda: self._is_closed or self._steps or not self.is_paused, SERVING.paused_seconds
            ):
                return False
            self._steps = max(self._steps - 1, 0)
            return True

    def _answer(self, frame: Cloud) -> None:
        try:
            self._station.answer(frame)
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        is_expected = isinstance(error, PointUQError)
        trouble = str(error) if is_expected else f"an unexpected error ({error!r}). The log has the details."
        if is_expected:
            warn("frame-skipped", trouble)
        elif trouble != self._station.trouble:
            _log.error("a frame was skipped after an unexpected error: %r", error, exc_info=error)
        self._station.trouble = trouble

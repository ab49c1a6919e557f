"""Python's logging, which the library uses, passed on to ROS."""

import logging
import re
import time
from typing import Any

_THROTTLE = 10.0  # seconds before a message is repeated


class RosHandler(logging.Handler):
    """Throttled, as a fault in one frame is usually in the next thirty too."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger
        self._silent_until: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        # Messages that differ only in their stamps and counts are one.
        gist, now = re.sub(r"\d+", "", record.getMessage()), time.monotonic()
        self._silent_until = {said: until for said, until in self._silent_until.items() if until > now}
        if gist in self._silent_until:
            return
        self._silent_until[gist] = now + _THROTTLE
        # rclpy ties each calling line to one severity.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))

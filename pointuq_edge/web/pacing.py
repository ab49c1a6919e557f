"""Browsers get a fixed share of a core between them, however many they are and however slow the robot is."""

import asyncio
import time

from pointuq_edge.config.serving import SERVING


class Pacer:
    """For the event loop's thread, whose whole time is booked: parsing, drawing and sending alike."""

    def __init__(self) -> None:
        self._booked, self._free_at = 0.0, 0.0

    async def turn(self) -> None:
        """Waits until the work so far is within the share. A picture comes later for it, and recognition does not."""
        now, used = time.monotonic(), time.thread_time()
        owed = max(used - self._booked, 0) / SERVING.watching_share
        # Time in which nobody asked pays for the latest work, and for no more.
        self._free_at = min(max(self._free_at + owed, now), now + SERVING.longest_wait)
        self._booked = used
        await asyncio.sleep(self._free_at - now)

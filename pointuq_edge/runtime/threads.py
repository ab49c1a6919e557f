"""Work on several objects at once. Most of it is in native code, which releases the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_threads(job: Callable[[_Item], _Result], items: Sequence[_Item], threads: int) -> list[_Result]:
    """The threads last for this call only, so a process may fork between calls."""
    if min(threads, len(items)) < 2:
        return list(map(job, items))
    with ThreadPoolExecutor(threads, "pointuq-objects") as pool:
        return list(pool.map(job, items))

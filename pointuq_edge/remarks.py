"""Advice and warnings as data, so that the command line, the node and the page can each show them their own way."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

_collectors: ContextVar[tuple[list["Remark"], ...]] = ContextVar("collectors", default=())


@dataclass(frozen=True)
class Remark:
    code: str  # stays the same from release to release, which the message may not
    message: str
    is_warning: bool = True  # or else a note, which asks for nothing


@contextmanager
def collect_remarks(earlier: Iterable[Remark] = ()) -> Iterator[list[Remark]]:
    """Gives a list that fills with what the library remarks on in this thread, until the block ends."""
    remarks = list(earlier)
    token = _collectors.set((*_collectors.get(), remarks))
    try:
        yield remarks
    finally:
        _collectors.reset(token)


def warn(code: str, message: str, about: object = None) -> None:
    """`about` names the frame. The log gets a message only once, however many frames of a stream it is true of."""
    _remark(code, message, about, logging.WARNING)


def note(code: str, message: str, about: object = None) -> None:
    """As `warn`, for what asks for nothing."""
    _remark(code, message, about, logging.INFO)


def _remark(code: str, message: str, about: object, level: int) -> None:
    remark = Remark(code, message if about is None else f"{about}: {message}", level == logging.WARNING)
    for remarks in _collectors.get():
        if remark not in remarks:
            remarks.append(remark)
    if not (logged := times_logged(message)):
        logged.append(remark)
        logging.getLogger("pointuq_edge").log(level, "%s", remark.message)


@lru_cache(maxsize=256)
def times_logged(message: str) -> list[Remark]:
    """Empty until the message has been logged. The cache bounds what a robot that runs for months remembers."""
    return []

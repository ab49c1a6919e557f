"""The one family of errors that the library raises on bad input."""

import difflib
import errno
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class PointUQError(Exception):
    """Bad input. The message names the cause and the next step."""


class ScanError(PointUQError):
    """A file or an array is not a usable scan. Other scans are unaffected."""

    @classmethod
    def wrong_length(cls, promised: int, found: int, things: str) -> "ScanError":
        fault = "truncated" if found < promised else "longer than its header says"
        return cls(f"it is {fault}: {promised} {things} promised, {found} found. Copy or save the file again.")


class KeywordError(PointUQError, TypeError):
    """A call has a keyword that it does not take."""


class OutOfMemoryError(PointUQError, MemoryError):
    """The input is too large for this machine."""

    def __init__(self, message: str = "this ran out of memory. Crop or thin the scans, or give fewer at once.") -> None:
        super().__init__(message)


class ModelError(PointUQError):
    """A bundle or a checkpoint cannot be used."""


class BackendError(PointUQError):
    """A backend is missing, cannot start, or has failed."""


class StoreError(PointUQError):
    """The store cannot be opened, or refuses a change."""


def public(call: Callable[_Arguments, _Result], more: Iterable[str] = ()) -> Callable[_Arguments, _Result]:
    """For what a robot's program calls, which catches `PointUQError` and carries on. `more` are its `**keywords`."""
    own = [name for name in inspect.signature(call).parameters if name not in ("self", "keywords")]
    names = list(dict.fromkeys([*own, *more]))
    known = frozenset(names)

    @wraps(call)
    def guarded(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        if not known.issuperset(keywords):
            wrong = next(name for name in keywords if name not in known)
            likely = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(wrong, names, 1))
            called = call.__qualname__.removesuffix(".__init__")
            raise KeywordError(f"{called} has no keyword {wrong!r}.{likely} It takes {', '.join(names)}.")
        try:
            return call(*arguments, **keywords)
        except MemoryError as error:
            raise OutOfMemoryError from error

    return guarded


@contextmanager
def about_scan(source: object) -> Iterator[None]:
    """Start the message of any `ScanError` raised inside with the scan's name."""
    try:
        yield
    except ScanError as error:
        raise ScanError(f"{source}: {error}") from error


@contextmanager
def library_errors(advice: str = "Copy or save the file again.") -> Iterator[None]:
    """Parsing libraries answer a damaged file with errors of any type. Each becomes a `ScanError`."""
    try:
        yield
    except (PointUQError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = str(error).rstrip(".")[:200] or type(error).__name__
        raise ScanError(f"it is truncated or malformed ({cause}). {advice}") from error


@contextmanager
def unreadable_files() -> Iterator[None]:
    """Wraps the reading of a scan's file."""
    try:
        yield
    except (OSError, MemoryError) as error:
        if isinstance(error, MemoryError) or error.errno == errno.ENOMEM:
            raise ScanError("it does not fit in memory. Crop it or thin it first.") from error
        raise ScanError(f"it cannot be read ({error.strerror}). Check the path.") from error


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Wraps the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PointUQError(
            f'{what} needs the {extra} extra, and {error.name} is missing. In your clone, run: pip install ".[{extra}]"'
        ) from error

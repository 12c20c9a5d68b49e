"""Advice for people who type, and for people who point and click."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_without_code = ContextVar("without_code", default=False)


@contextmanager
def without_code() -> Iterator[None]:
    """What is worded within names no flag and no Python call. It holds for this thread or task.

    Example:
        >>> with without_code():
        ...     advice("Pass --sep.", plain="Choose the separator.")
        'Choose the separator.'
    """
    token = _without_code.set(True)
    try:
        yield
    finally:
        _without_code.reset(token)


def weight_type() -> str:
    """What advice calls that option."""
    return advice("weight_type", plain="the type of weights")


def advice(typed: str, *, plain: str = "") -> str:
    """Call it when the message is made, and not as a module loads."""
    return plain if _without_code.get() else typed

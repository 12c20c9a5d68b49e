"""How far long work has got, and a way to stop it.

Unless someone is watching, progress is one line on standard error, and only on a terminal.
"""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event, Lock
from time import monotonic
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float], None]
"""Given what is being done, such as "Bootstrap", and the share of it that is finished."""

_PATIENCE = 1.0
"""Seconds before anything is shown."""

_LINE = Lock()
"""Held by the outermost work, so that work within it does not draw over its line."""


class Cancelled(BaseException):
    """As Ctrl-C does, this gets past code that turns a failed step into a remark."""


@dataclass(frozen=True)
class _Watch:
    listener: Listener | None
    cancelled: Event | None
    outermost: Lock = field(default_factory=Lock)


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watched(listener: Listener | None = None, cancelled: Event | None = None) -> Iterator[None]:
    """Work within tells the listener of its steps, and raises `Cancelled` once the event is set.

    It holds for this thread or task alone. The event is looked at between batches of rows,
    iterations and resamples, so a step of a library, such as parsing a file, runs to its end.

    Example:
        >>> with watched(print):
        ...     _ = [*progress("ab", "Letters")]
        Letters 0.0
        Letters 0.5
        Letters 1.0
    """
    token = _watch.set(_Watch(listener, cancelled))
    try:
        yield
    finally:
        _watch.reset(token)


def stop_if_cancelled() -> None:
    if (watch := _watch.get()) and watch.cancelled and watch.cancelled.is_set():
        raise Cancelled


def progress(items: Collection[T], label: str) -> Iterator[T]:
    return sized_progress(items, label, len(items), lambda item: 1)


def sized_progress(
    items: Iterable[T], label: str, total: int, size: Callable[[T], int]
) -> Iterator[T]:
    """The items, whose sizes add up to `total`."""
    with _reporting() as report:
        done = 0
        report(label, 0.0)
        for item in items:
            stop_if_cancelled()
            yield item
            done += size(item)
            del item  # It may be large.
            report(label, done / max(total, 1))


@contextmanager
def _reporting() -> Iterator[Listener]:
    watch = _watch.get()
    wanted = watch.listener if watch else sys.stderr and sys.stderr.isatty()
    lock = watch.outermost if watch else _LINE
    if not (wanted and lock.acquire(blocking=False)):
        yield lambda label, share: None
        return
    line = _TerminalLine()
    try:
        yield watch.listener if watch and watch.listener else line.draw
    finally:
        lock.release()
        line.wipe()


class _TerminalLine:
    def __init__(self) -> None:
        self._started, self._shown = monotonic(), ""

    def draw(self, label: str, share: float) -> None:
        if 0 < share < 1 and (spent := monotonic() - self._started) > _PATIENCE:
            now = f"{label}: {share:.0%}, {spent * (1 - share) / share:,.0f} s left"
            print(f"\r{now:<{len(self._shown)}}", end="", file=sys.stderr, flush=True)
            self._shown = now

    def wipe(self) -> None:
        if self._shown:
            print(f"\r{'':<{len(self._shown) + 2}}\r", end="", file=sys.stderr, flush=True)

"""Work that runs beside the page. A view asks for a result, and is told how far it has got."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Event, Thread
from time import monotonic
from typing import Any, Generic, Literal, TypeVar

from unknot.app.faults import explained
from unknot.audience import without_code
from unknot.errors import InputError
from unknot.progress import Cancelled, watched

T = TypeVar("T")

_MOST_REMEMBERED = 32


@dataclass(eq=False)
class Job(Generic[T]):
    title: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    value: T | None = None
    error: InputError | None = None
    step: str = ""
    share: float | None = None
    """How much of that step is done, if that is known."""
    stop: Event = field(default_factory=Event)
    started: float = field(default_factory=monotonic)

    def end(self, value: T | None, error: InputError | None) -> None:
        self.state = "failed" if error else "done"
        self.value, self.error = value, error

    def cancel(self) -> None:
        self.state = "cancelled"
        self.stop.set()


@dataclass
class Jobs:
    """Its methods are for one thread, on which jobs also end, and so never in mid-drawing."""

    hand_back: Callable[[Callable[[], None]], None]
    """Has that thread call a function, and then draw the page."""
    latest: dict[str, Any] = field(default_factory=dict)
    """The last result that each place in the page has shown."""
    _jobs: dict[Hashable, Job[Any]] = field(default_factory=dict)
    _asked: set[Hashable] = field(default_factory=set)

    def ask(self, key: Hashable, title: str, work: Callable[[], T], delay: float = 0) -> Job[T]:
        """The job under this key, which starts now if there is none.

        Work of less urgency takes a `delay`, so that it is not in the way of the next click.
        """
        self._asked.add(key)
        if (job := self._jobs.pop(key, None)) is None:
            job = Job(title, started=monotonic() + delay)
            # A pool's threads would keep the process alive until their work ended.
            Thread(target=self._run, args=[job, work, delay], daemon=True).start()
        self._jobs[key] = job
        return job

    def shown(self, place: str, job: Job[T] | None) -> T | None:
        """The job's result or, until there is one, the last that was shown in this place."""
        if job and job.state == "done":
            self.latest[place] = job.value
        return self.latest.get(place)

    def finished(self, key: Hashable) -> Job[Any] | None:
        job = self._jobs.get(key)
        return job if job and job.state in ("done", "failed") else None

    @property
    def running(self) -> list[Job[Any]]:
        return [job for job in self._jobs.values() if job.state == "running"]

    def tidy(self, *, outdated: bool) -> None:
        """After the page is drawn. If the choices have changed, what it did not ask for stops."""
        unasked = [key for key in self._jobs if key not in self._asked]
        for at, key in enumerate(reversed(unasked)):
            if at >= _MOST_REMEMBERED or (outdated and self._jobs[key].state != "done"):
                self._jobs.pop(key).stop.set()
        self._asked.clear()

    def resume(self) -> None:
        self._jobs = {key: job for key, job in self._jobs.items() if job.state != "cancelled"}

    def clear(self) -> None:
        for job in self._jobs.values():
            job.stop.set()
        self._jobs.clear()

    def _run(self, job: Job[T], work: Callable[[], T], delay: float) -> None:
        def report(step: str, share: float) -> None:
            job.step, job.share = step, share

        if job.stop.wait(delay):
            return
        value, error = None, None
        try:
            with watched(report, job.stop), without_code():
                value = work()
        except Cancelled:
            return
        except Exception as fault:
            error = explained(fault)
        if not job.stop.is_set():
            self.hand_back(lambda: job.end(value, error))

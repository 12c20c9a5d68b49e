"""Every public function on every kind of input: `python benchmarks/sweep.py [NAME ...]`.

Each case runs at two sizes, the second with ten times the rows, columns, levels or units. Times
are the processor's, on one core, so a busy machine changes them little. It needs Linux.

The whole product would take hours. So each function meets every shape in a linear model, and the
other studies and inputs in rotation: `--turn` moves that on. Naming functions runs only those.
Naming shapes, studies or inputs runs every combination of them, as `sweep.py check wide cox gamma`.
"""

import argparse
import os
import signal
from itertools import groupby, product
from subprocess import CalledProcessError
from time import process_time
from typing import NamedTuple

from jobs import INPUTS, JOBS, SHAPES, STUDIES, Case, ours, theirs
from threadpoolctl import threadpool_limits
from timing import compile_package, peak_megabytes, print_header, print_row

from unknot import InputError

SLACK = 2
"""How many times worse than expected a figure must be to be flagged. Caches alone can do less."""

LEAST_SECONDS, LEAST_MEGABYTES = 0.1, 30
"""Below these, nothing is flagged."""

TURNS = 2
"""Runs with successive `--turn`s that it takes for each function to meet each study and input."""

REFUSED, STOPPED = "refused", "too slow"


class Figures(NamedTuple):
    seconds: list[float]
    megabytes: list[float]
    """Only on tall data."""
    peer_seconds: float | None = None
    """At the larger size."""
    ending: str | None = None
    """Why a size has no time."""


class Impatience(BaseException):
    """No handler of ordinary errors stops it."""


def chosen(names, turn):
    jobs, shapes, studies, inputs = (
        [name for name in axis if name in names] for axis in (JOBS, SHAPES, STUDIES, INPUTS)
    )
    if shapes or studies or inputs:
        axes = shapes or ["tall"], studies or ["linear"], inputs or ["pandas"], JOBS
        cases = map(Case._make, product(*axes))
    else:
        cases = thinned(turn)
    return [case for case in cases if case.possible and case.job in (jobs or JOBS)]


def thinned(turn):
    yield from map(Case._make, product(SHAPES, ["linear"], ["pandas"], JOBS))
    settings = [(study, "pandas") for study in STUDIES if study != "linear"]
    settings += [("linear", way) for way in INPUTS if way != "pandas"]
    for (row, (study, way)), (column, job) in product(enumerate(settings), enumerate(JOBS)):
        shapes = ["tall", "wide", "levels", *(["units"] if STUDIES[study].has_units else [])]
        place, rest = divmod(row + column + turn, TURNS)
        if not rest:
            yield Case(shapes[place % len(shapes)] if way == "pandas" else "tall", study, way, job)


def processor_time(work, patience):
    """With that of any process that it starts. A timer on this clock would coarsen it."""

    def now():
        return process_time() + os.times().children_user + os.times().children_system

    def look(*_):
        if now() - start > patience:
            raise Impatience

    start = now()
    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, patience, 0.2)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return now() - start


def measure(case, patience):
    seconds, megabytes = [], []
    try:
        for size in SHAPES[case.shape]:
            work = ours(case, size)
            taken = processor_time(work, patience)
            if not seconds and case.input != "command":  # The first run also imports.
                taken = processor_time(work, patience)
            seconds.append(taken)
            if case.shape == "tall":
                megabytes.append(peak_megabytes(work))
    except Impatience:
        return Figures(seconds, megabytes, ending=STOPPED)
    except Exception as error:
        is_refusal = isinstance(error, InputError) or (
            isinstance(error, CalledProcessError) and error.returncode == 2
        )
        ending = REFUSED if is_refusal else f"fails: {error!r:.80}"
        return Figures(seconds, megabytes, ending=ending)
    return Figures(seconds, megabytes, peer_time(case, max(SLACK * seconds[1], 1)))


def peer_time(case, patience):
    """None if there is no peer. One that is far behind is not waited for."""
    small, large = (theirs(case, size) for size in SHAPES[case.shape])
    try:
        return small and [processor_time(each, patience) for each in (small, large)][1]
    except Impatience:
        return float("inf")


def needs(case):
    """The growth in time and in memory that the job itself calls for."""
    small, large = SHAPES[case.shape]
    rows = large.rows / small.rows
    columns = (large.columns + large.levels) / (small.columns + small.levels)
    # A file's columns are held. Otherwise tall data need a batch, which grows only to its limit.
    job = JOBS[case.job]
    by_row = job.by_row or STUDIES[case.study].by_row or case.input == "command"
    fits = large.columns / small.columns if job.by_term else 1
    return fits * rows * columns**2, rows if by_row else 2


def flags(case, figures, from_pandas):
    """`from_pandas` is the time of the same case from a plain pandas frame, if that is known."""
    seconds, megabytes, peer_seconds, ending = figures
    if ending:
        if ending != REFUSED:
            yield ending
        return
    time_needed, memory_needed = needs(case)
    if megabytes and megabytes[1] > max(SLACK * memory_needed * megabytes[0], LEAST_MEGABYTES):
        yield "memory grows"
    if seconds[1] < LEAST_SECONDS:
        return
    if seconds[1] > SLACK * time_needed * seconds[0]:
        yield "time grows"
    if peer_seconds and seconds[1] > peer_seconds:
        yield "behind the peer"
    if from_pandas and case.input != "command" and seconds[1] > SLACK * from_pandas:
        yield f"{seconds[1] / from_pandas:.1f} times the time from pandas"


def print_case(case, figures, flagged):
    def both(values):
        return [*(f"{each:.3g}" if each < 100 else f"{each:,.0f}" for each in values), "", ""][:2]

    race = ""
    if figures.peer_seconds:
        ratio = figures.peer_seconds / figures.seconds[1]
        race = f"{JOBS[case.job].peer.name}: " + (f"{ratio:.2g}×" if ratio < 99 else "far behind")
    remark = flagged or figures.ending or ""
    print_row(case.job, case.shape, *both(figures.seconds), *both(figures.megabytes), race, remark)


def sweep(cases, patience):
    times, flagged = {}, {}
    for name, sizes in SHAPES.items():
        print(f"- {name}: {sizes[0]}, then {sizes[1]}")
    for (study, way), alike in groupby(cases, lambda case: (case.study, case.input)):
        print(f"\n## {study}, {way}\n")
        print_header("Function", "Shape", "s", "s at 10×", "MB", "MB at 10×", "Peer", "Flags")
        for case in alike:
            figures = measure(case, patience)
            times[case] = None if figures.ending else figures.seconds[1]
            from_pandas = times.get(case._replace(input="pandas"))
            flagged[case] = ", ".join(flags(case, figures, from_pandas))
            print_case(case, figures, flagged[case])
    print(f"\n## Flagged: {sum(map(bool, flagged.values()))} of {len(cases)} cases\n")
    print_header("Shape", "Study", "Input", "Function", "Flags")
    for case in filter(flagged.get, cases):
        print_row(*case, flagged[case])


if __name__ == "__main__":
    known = [*JOBS, *SHAPES, *STUDIES, *INPUTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--patience", type=float, default=5, help="Seconds before a run is ended.")
    parser.add_argument("--turn", type=int, default=0, help="Which of the thinned sets to run.")
    given = parser.parse_args()
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"There is no '{unknown[0]}'. Choose from: {', '.join(known)}.")
    compile_package()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        sweep(chosen(given.names, given.turn), given.patience)

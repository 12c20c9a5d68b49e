"""How every benchmark takes its time and memory, and prints them."""

import compileall
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import dataclass
from math import inf
from pathlib import Path

import polars as pl

import unknot

SCRATCH = tempfile.TemporaryDirectory()

# A process inherits the peak of the one that starts it, so a small one must do the starting.
_WATCHER = (
    "import resource, subprocess, sys\n"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Process:
    """A command, which is timed like any function."""

    words: tuple[str, ...]

    def __call__(self):
        subprocess.run(self.words, check=True, stdout=subprocess.DEVNULL)


def python(*words):
    return Process((sys.executable, *map(str, words)))


def command(*words):
    return python("-m", "unknot", *words)


def in_r(setup, work):
    """A function that does some work in a running R, so that its start and setup are not timed.

    It is None without R, or if the setup fails.
    """
    if not shutil.which("Rscript"):
        return None
    script = (
        f"{setup}; asked <- file('stdin', 'r'); cat('\\n')\n"
        f"while (length(readLines(asked, 1))) {{ {work}; cat('\\n') }}"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    process = subprocess.Popen(("Rscript", "-e", script), **pipes)

    def run():
        process.stdin.write(b"\n")
        if not process.stdout.readline():
            raise RuntimeError("R has stopped.")

    return run if process.stdout.readline() else None


def compile_package():
    """As pip does when it installs, so that no process is timed while it compiles."""
    compileall.compile_dir(Path(unknot.__file__).parent, quiet=1)


def scratch(name):
    return str(Path(SCRATCH.name, name))


def saved(data, decimals):
    """The path of a CSV file that holds a pandas frame."""
    path = scratch(f"{data.shape[0]}x{data.shape[1]}.csv")
    pl.from_pandas(data).write_csv(path, float_precision=decimals)
    return path


def best_time(work, seconds=0.1):
    """The best of as many runs as begin within some seconds."""
    best, first = inf, time.perf_counter()
    while (start := time.perf_counter()) - first < seconds or best == inf:
        work()
        best = min(best, time.perf_counter() - start)
    return best


def best_times(*sides, seconds=6):
    """The sides take turns, so that a busy spell cannot favour one."""
    best, started, rounds = [inf] * len(sides), time.perf_counter(), 0
    while time.perf_counter() - started < (seconds if rounds >= 3 else 3 * seconds):
        rounds += 1
        for at, side in enumerate(sides):
            time.sleep(0.2)  # The other side's idle threads spin for a while.
            best[at] = min(best[at], best_time(side))
    return best


def peak_megabytes(work):
    """Of a process, all that it holds. Of a function, what Python and NumPy allocate for it."""
    if isinstance(work, Process):
        peak = int(subprocess.check_output([sys.executable, "-S", "-c", _WATCHER, *work.words]))
        return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))

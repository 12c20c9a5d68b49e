"""Unknot beside the fastest peer, in one run: `python benchmarks/speed.py [NAME ...]`.

The two take turns, and the best of several runs counts. The names are those of the races in
`races/`, and `memory` and `prune_memory`. The last takes a minute, and runs only when named.
"""

import pkgutil
import sys
from importlib import import_module

import races
from races import fits
from simulated import frame
from timing import best_time, best_times, compile_package, peak_megabytes, print_header, print_row

import unknot as uk

MODULES = [import_module(f"races.{each.name}") for each in pkgutil.iter_modules(races.__path__)]
RACES = {make.__name__: make for module in MODULES for make in module.RACES}


def run(name):
    """Prints a row, and returns whether the race met any target that it has."""
    if (race := RACES[name]()) is None:
        print_row(f"`{name}`", "Not run: its peer is not installed", *[""] * 5)
        return True
    theirs, ours = best_times(race.theirs, race.ours)
    ratio = theirs / ours
    met = ratio >= (race.target or 0)
    target = f"{race.target:.2g}×" if race.target else ""
    figures = f"{theirs:.3g}", f"{ours:.3g}", f"{ratio:.2f}×"
    print_row(f"`{name}`", race.work, race.peer, *figures, target if met else f"{target}, missed")
    return met


def memory():
    data = frame(1_000_000, 50)
    peak = peak_megabytes(lambda: fits.fit_and_vifs(data))
    print(f"\nA fit of 1,000,000 × 50 peaks at {peak:.0f} MB beyond the data.")


def prune_memory():
    data = frame(20_000, 5_000, family=None)
    seconds, peak = (measure(lambda: uk.prune(data)) for measure in (best_time, peak_megabytes))
    print(f"\nPruning 20,000 × 5,000 takes {seconds:.1f} s, and {peak:,.0f} MB beyond the data.")


PEAKS = {"memory": memory, "prune_memory": prune_memory}

if __name__ == "__main__":
    wanted = sys.argv[1:] or [*RACES, "memory"]
    if unknown := [name for name in wanted if name not in RACES | PEAKS]:
        sys.exit(f"There is no '{unknown[0]}'. Choose from: {', '.join(RACES | PEAKS)}.")
    compile_package()
    if raced := [name for name in wanted if name in RACES]:
        print_header("Name", "Work", "Peer", "Peer, s", "Unknot, s", "Ratio", "Target")
    if missed := [name for name in raced if not run(name)]:
        print(f"\nMissed: {', '.join(missed)}.")
    for name in wanted:
        if name in PEAKS:
            PEAKS[name]()

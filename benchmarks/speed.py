"""Unknot beside the fastest peer, in one run: `python benchmarks/speed.py [NAME ...]`.

The two take turns, and the best of several runs counts. The names are those of the races, and
`memory` and `prune_memory`. The last takes a minute, and runs only when named.
"""

import sys

from races import (
    absorbed,
    fits,
    imputation,
    modelling,
    outcomes,
    processes,
    remedies,
    residuals,
    surveys,
)
from simulated import clustered, frame
from timing import best_time, best_times, compile_package, peak_megabytes, print_header, print_row

import unknot as uk

MODULES = fits, outcomes, absorbed, processes, remedies, modelling, residuals, surveys, imputation
RACES = {make.__name__: make for module in MODULES for make in module.RACES}


def run(name):
    if (race := RACES[name]()) is None:
        print_row(f"`{name}`", "Not run: its peer is not installed", *[""] * 5)
        return
    theirs, ours = best_times(race.theirs, race.ours)
    ratio = theirs / ours
    verdict = f"{race.target}×" + ", missed" * (ratio < race.target) if race.target else ""
    figures = f"{theirs:.3g}", f"{ours:.3g}", f"{ratio:.1f}×"
    print_row(f"`{name}`", race.work, race.peer, *figures, verdict)


def memory():
    data = frame(1_000_000, 50)
    peak = peak_megabytes(lambda: fits.fit_and_vifs(data))
    print(f"\nA fit of 1,000,000 × 50 peaks at {peak:.0f} MB beyond the data.")


def prune_memory():
    data = clustered(20_000, 5_000)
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
    for name in raced:
        run(name)
    for name in wanted:
        if name in PEAKS:
            PEAKS[name]()

"""Files larger than memory, through the command: `python benchmarks/large.py [FOLDER]`.

It writes 13 GB of simulated data to the folder, or to a temporary one, and takes some minutes.
The parsed columns of the CSV file take up to 4 GB more, in temporary files.
With `--compare` it also holds all the rows in memory, which needs 12 GB, to compare the results.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from timing import (
    SCRATCH,
    command,
    compile_package,
    peak_megabytes,
    print_header,
    print_row,
)

import unknot as uk

PART = 1_000_000


def part(seed):
    """Fifty numbers in ten collinear groups, and an event."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((10, PART)).repeat(5, axis=0)
    values += 0.35 * random.standard_normal((50, PART))
    event = 0.3 * values[:5].sum(axis=0) + random.logistic(size=PART) > 0.5
    columns = {f"x{at}": 10 * at + at * each for at, each in enumerate(values, 1)}
    return pl.DataFrame(columns | {"y": event.astype(int)})


def write_parquet(path, parts):
    with pq.ParquetWriter(path, part(0).to_arrow().schema) as file:
        for seed in range(parts):
            file.write_table(part(seed).to_arrow())


def write_csv(path, parts):
    with path.open("wb") as file:
        for seed in range(parts):
            part(seed).write_csv(file, include_header=not seed, float_precision=4)


def forget(path):
    """Drop the file from the system's cache, where one larger than memory could not be."""
    if hasattr(os, "posix_fadvise"):
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def largest_difference(streamed, held):
    one, other = (
        each.table.select(pl.col(pl.Float64).exclude("p_value")) for each in (streamed, held)
    )
    return np.nanmax(np.abs(one.to_numpy() / other.to_numpy() - 1))


def main(folder, compare):
    parquet, tenth, csv = (folder / name for name in ("20m.parquet", "2m.parquet", "9m.csv"))
    files = {parquet: (write_parquet, 20), tenth: (write_parquet, 2), csv: (write_csv, 9)}
    for path, (write, parts) in files.items():
        if not path.exists():
            write(path, parts)
    jobs = [
        ("vif", tenth),
        ("vif", parquet),
        ("fit", tenth, "y ~ ."),
        ("fit", parquet, "y ~ ."),
        ("check", parquet, "y ~ ."),
        ("describe", parquet),
        ("correlations", parquet),
        ("fit", csv, "y ~ ."),
        ("vif", csv),
    ]
    print_header("Command", "Rows", "File, GB", "Seconds", "Peak, MB")
    for name, path, *formula in jobs:
        forget(path)
        start, peak = time.perf_counter(), peak_megabytes(command(name, path, *formula))
        figures = f"{time.perf_counter() - start:.1f}", f"{peak:,.0f}"
        size = f"{files[path][1] * PART:,}", f"{path.stat().st_size / 1e9:.1f}"
        print_row(f"`{' '.join([name, path.name, *formula])}`", *size, *figures)
    for name, path, *formula in (jobs[1], jobs[3], jobs[-1]) if compare else ():
        held = pl.read_csv(path) if path == csv else pl.read_parquet(path)
        results = (getattr(uk, name)(data, *formula) for data in (path, held))
        print(f"{name} {path.name}: within {largest_difference(*results):.0e} of that in memory")
        del held, results


if __name__ == "__main__":
    compile_package()
    given = [word for word in sys.argv[1:] if word != "--compare"]
    main(Path(given[0] if given else SCRATCH.name), "--compare" in sys.argv)

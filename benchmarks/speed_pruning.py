"""Pruning races for speed.py. Run by itself, it prunes 20,000 × 5,000 once."""

import resource
import time

import numpy as np
import pandas as pd

import unknot as uk


def clustered(rows, columns, seed=0):
    """Groups of five measures of one thing, with errors that put about half over a VIF of 5."""
    random = np.random.default_rng(seed)
    values = np.empty((columns, rows))
    for start in range(0, columns, 5):
        errors = random.normal(size=(5, rows)) * random.uniform(0.1, 0.6, (5, 1))
        values[start : start + 5] = random.normal(size=rows) + errors
    return pd.DataFrame(values.T, columns=[f"x{at + 1}" for at in range(columns)], copy=False)


def invert_each_time(data, limit=5):
    correlations, kept = np.corrcoef(data, rowvar=False), np.arange(data.shape[1])
    while (vifs := np.linalg.inv(correlations[np.ix_(kept, kept)]).diagonal()).max() > limit:
        kept = np.delete(kept, vifs.argmax())
    return data.columns[kept].tolist()


def prune():
    data = clustered(20_000, 1_000)

    def ours():
        return uk.prune(data).table

    return "invert again after each drop", 15, lambda: invert_each_time(data), ours


def widest():
    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Gigabytes, on Linux.

    data = clustered(20_000, 5_000)
    held, start = peak(), time.perf_counter()
    dropped = uk.prune(data).facts["dropped"]
    print(
        f"20,000 × 5,000: {len(dropped):,} dropped in {time.perf_counter() - start:.1f} s. "
        f"The process peaks at {peak():.1f} GB, of which {held:.1f} GB is Python and the data."
    )


RACES = [prune]

if __name__ == "__main__":
    widest()

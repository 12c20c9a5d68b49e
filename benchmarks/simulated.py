"""Seeded, simulated inputs for the benchmarks."""

import numpy as np
import pandas as pd


def predictors(rows, columns, seed=0):
    """Groups of five measures of one thing, with errors that put over half above a VIF of 5.

    The groups share one factor, and the columns' means and scales differ.
    """
    random = np.random.default_rng(seed)
    values, shared = random.normal(size=(columns, rows)), 0.5 * random.normal(size=rows)
    values *= random.uniform(0.1, 0.6, (columns, 1))
    for start in range(0, columns, 5):
        values[start : start + 5] += shared + random.normal(size=rows)
    values *= random.uniform(0.5, 20, (columns, 1))
    values += random.uniform(-50, 200, (columns, 1))
    return values.T


def frame(rows, columns, family="linear", factors=(), seed=0):
    """A pandas frame with its columns stored one by one, as when it is read from a file."""
    random = np.random.default_rng(seed + 1)
    values = predictors(rows, columns, seed)
    data = {f"x{at + 1}": values[:, at] for at in range(columns)}
    effects = random.normal(size=columns) * (np.arange(columns) % 5 < 3)  # The rest are proxies.
    signal = values @ (effects / values[:1000].std(axis=0)) / (0.6 * columns) ** 0.5
    for levels in factors:
        codes = random.integers(levels, size=rows)
        names = [f"level{at:03}" for at in range(levels)]
        data[f"g{levels}"] = pd.Categorical.from_codes(codes, names)
        signal += random.normal(0, 0.3, levels)[codes]
    signal -= signal.mean()
    if family == "linear":
        data["y"] = signal + random.normal(size=rows)
    elif family == "logistic":
        data["y"] = (signal + random.logistic(size=rows) > 0.5).astype(int)
    return pd.DataFrame(data)

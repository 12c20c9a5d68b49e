"""Seeded, simulated inputs for the benchmarks."""

import numpy as np
import pandas as pd


def predictors(rows, columns, seed=0):
    """Numbers that share one factor, with means and scales that differ."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, columns))
    values += 0.7 * random.normal(size=(rows, 1))
    values *= random.uniform(0.5, 20, columns)
    values += random.uniform(-50, 200, columns)
    return values


def frame(rows, columns, family="linear", factors=(), seed=0):
    """A pandas frame with its columns stored one by one, as when it is read from a file."""
    random = np.random.default_rng(seed + 1)
    values = predictors(rows, columns, seed)
    data = {f"x{at + 1}": values[:, at] for at in range(columns)}
    signal = values @ (random.normal(size=columns) / values[:1000].std(axis=0)) / columns**0.5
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

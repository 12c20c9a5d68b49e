"""How often `predict` flags ordinary rows, and rows that break a correlation of 0.95."""

import numpy as np
import pandas as pd

import unknot as uk

FITS = 200
SHAPES = {"normal": lambda z: z, "skewed": lambda z: np.exp(z / 2)}


def sample(random, n, shape, broken=False):
    """In broken rows, b is about 2 SD from a, though each alone is ordinary."""
    values = random.normal(size=(n, 5))
    values[:, 1] = 0.95 * values[:, 0] + np.sqrt(1 - 0.95**2) * values[:, 1]
    if broken:
        values[:, :2] = [1, -1]
    data = pd.DataFrame(SHAPES[shape](values), columns=list("abcde"))
    return data.assign(g=np.resize(list("pqr"), n), y=random.normal(size=n))


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print("| Rows fitted | Predictors | Ordinary rows flagged | Broken rows flagged |")
    print("| --- " * 4 + "|")
    for n in (30, 100, 1_000):
        for shape in SHAPES:
            rates = np.zeros(2)
            for _ in range(FITS):
                model = uk.fit(sample(random, n, shape), "y ~ .")
                for broken in (0, 1):
                    new = sample(random, 50 if broken else 1_000, shape, broken)
                    rates[broken] += model.predict(new).facts["n_unusual"] / len(new) / FITS
            print(f"| {n:,} | {shape} | {rates[0]:.1%} | {rates[1]:.0%} |", flush=True)

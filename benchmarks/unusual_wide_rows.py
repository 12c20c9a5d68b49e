"""How often `predict` flags ordinary and altered rows, where rows are few for the columns."""

from functools import partial

import numpy as np
import pandas as pd

import unknot as uk

FITS = 40
SIZES = [(20, 200), (40, 36), (40, 200), (100, 95), (100, 300)]
METHODS = {
    "fit": uk.fit,
    "ridge": partial(uk.ridge, penalty=10, folds=0),
    "lasso": partial(uk.lasso, penalty=0.2, folds=0),
    "pcr": partial(uk.pcr, components=3, folds=0),
    "pls": partial(uk.pls, components=3, folds=0),
}
SHAPES = {"normal": lambda z: z, "skewed": lambda z: np.exp(z / 4)}


def sample(random, n, loadings, shape, altered=False):
    """Three factors and noise. An altered row has its columns shuffled."""
    factors = random.normal(size=(n, len(loadings)))
    values = factors @ loadings + random.normal(size=(n, loadings.shape[1])) / 2
    if altered:
        values = random.permuted(values, axis=1)
    data = pd.DataFrame(SHAPES[shape](values)).add_prefix("x")
    return data.assign(y=factors[:, 0] + random.normal(size=n))


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print(f"| Rows × columns | Predictors | {' | '.join(METHODS)} | Altered rows flagged |")
    print("| --- " * (len(METHODS) + 3) + "|")
    for n, width in SIZES:
        for shape in SHAPES:
            rates = np.zeros((len(METHODS), 2))
            for _ in range(FITS):
                loadings = random.normal(size=(3, width))
                data = sample(random, n, loadings, shape)
                new = [
                    sample(random, 200, loadings, shape),
                    sample(random, 10, loadings, shape, True),
                ]
                for at, method in enumerate(METHODS.values()):
                    found = method(data, "y ~ .", new_data=pd.concat(new)).table["unusual"]
                    rates[at] += found[:200].mean() / FITS, found[200:].mean() / FITS
            cells = " | ".join(f"{rate:.1%}" for rate in rates[:, 0])
            print(f"| {n} × {width} | {shape} | {cells} | {rates[:, 1].mean():.0%} |", flush=True)

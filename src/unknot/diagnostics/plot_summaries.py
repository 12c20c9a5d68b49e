"""Many numbers reduced to the few that a picture shows."""

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.calibration import Cells
from unknot.inference.distributions import critical

_MOST_QUANTILES = 1_000


def grouped_order(values: Array) -> Array:
    """An order in which related variables are neighbours: that in which Prim's tree reaches them.

    Every single-linkage cluster is then unbroken. A negative value counts for a little less than
    its size, so that within a group those that rise together come together.
    """
    near = np.nan_to_num(np.maximum(values, -0.85 * values))
    np.fill_diagonal(near, 0)
    order = [int(near.max(axis=1).argmax())]
    link = np.zeros(len(near))
    while len(order) < len(near):
        link = np.maximum(link, near[order[-1]])
        link[order] = -1
        order.append(int(link.argmax()))
    return np.array(order)


def group_means(x: Array, y: Array, levels: bool = False, variance: float | None = None) -> Array:
    """In about equal groups along x, or by level: the mean x, the mean y, and twice its error.

    The errors come from each group's own variance, unless the `variance` of y is known.
    """
    if not (known := np.isfinite(x) & np.isfinite(y)).all():
        x, y = x[known], y[known]
    if not len(x):
        return np.empty((3, 0))
    if levels:
        groups = x.astype(int)
    else:
        count = int(np.clip(np.sqrt(len(x)) / 2, 3, 12))
        sample = x[:: len(x) // 50_000 + 1]
        cuts = np.unique(sample)  # With so few values, each is a group: a 0/1 variable has two.
        if len(cuts) > count:
            cuts = np.quantile(sample, np.arange(1, count) / count)
        groups = np.searchsorted(cuts, x)
    with np.errstate(all="ignore"):
        n = np.bincount(groups)
        middles, means = np.bincount(groups, x) / n, np.bincount(groups, y) / n
        variances = variance or np.bincount(groups, (y - means[groups]) ** 2) / (n - 1)
        return np.array([middles, means, 2 * np.sqrt(variances / n)])[:, n > 0]


def normal_quantiles(values: Array) -> Array:
    """As R's qqnorm. Of many values, the 100 at each end and others evenly spread between."""
    from scipy.special import ndtri

    n, ranks = len(values), np.arange(len(values))
    if n > _MOST_QUANTILES:
        inner = np.linspace(100, n - 101, _MOST_QUANTILES - 400).astype(int)
        tail = np.geomspace(100, max(n // 50, 101), 100).astype(int)
        ranks = np.unique(np.concatenate([ranks[:100], tail, inner, n - 1 - tail, ranks[-100:]]))
    shift = 3 / 8 if n <= 10 else 1 / 2
    return np.array([ndtri((ranks + 1 - shift) / (n + 1 - 2 * shift)), np.sort(values)[ranks]])


def wilson(cells: Cells, level: float) -> Array:
    """The two ends of the interval for each group's share of events."""
    events, n = cells.observed, cells.n
    z = critical(level, np.inf)
    margin = z * np.sqrt(np.maximum(events * (1 - events / n), 0) + z**2 / 4)
    return (events + z**2 / 2 + np.array([-margin, margin])) / (n + z**2)


def roc_curve(tied: Cells) -> Array:
    """False and true positive rates, at corners no more than a thousandth of the way apart."""
    counts = np.array([tied.n - tied.observed, tied.observed])[:, ::-1]
    rates = np.pad(counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))
    moved = np.diff(np.floor(rates.sum(axis=0) * 1000)) > 0
    return rates[:, np.append(True, moved) | np.append(moved, True)]


def joint_region(estimates: Array, cov_root: Array, df: float, level: float = 0.95) -> Array:
    """The outline of two coefficients' confidence ellipse, from the root of their covariance."""
    squared = -2 * np.log(1 - level) if df == np.inf else df * ((1 - level) ** (-2 / df) - 1)
    directions, sizes, _ = np.linalg.svd(cov_root, full_matrices=False)
    turn = np.linspace(0, 2 * np.pi, 181)
    circle = np.sqrt(squared) * np.array([np.cos(turn), np.sin(turn)])
    return estimates[:, None] + directions * sizes @ circle

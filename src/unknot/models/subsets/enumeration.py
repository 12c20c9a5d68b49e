"""The sum of squares that every subset of some sets of columns explains, from the summary alone.

The sets are decided one at a time, for all subsets so far at once. Each subset has a triangular
root of what it leaves of the undecided columns and the outcome. Cross-products are never formed,
so near dependencies cost no more digits than they do in a fit.
"""

from collections.abc import Sequence

import numpy as np

from unknot.data.variables import Array
from unknot.engine.passes import small_matrices
from unknot.engine.triangular import root_of
from unknot.models.regression import Regression
from unknot.progress import progress

_MOST_CELLS = 500_000
"""In the roots that are worked on together, which then stay in the processor's cache."""
_MOST_ROTATED = 12
"""Columns that leave one by one. For more, a new factorization is quicker."""


def all_subsets(regression: Regression, spans: Sequence[Array]) -> Array:
    """By bit mask over the spans, beside an intercept."""
    order = np.argsort([-len(span) for span in spans], kind="stable")  # The roots shrink soonest.
    columns = np.concatenate([spans[at] for at in order])
    root = _centred_root(regression, columns)
    noise = [regression.noise[spans[at]] for at in order]
    rss = _residual_squares(root[:, :, None], noise).reshape((2,) * len(spans), order="F")
    rss = rss.transpose(np.argsort(order)).ravel(order="F")
    return rss[0] - rss


def work_of(spans: Sequence[Array]) -> float:
    """About how many operations `all_subsets` takes."""
    widths = np.sort([float(len(span)) for span in spans])
    undecided = np.cumsum(widths) + 1
    return float((widths * undecided**2)[::-1] @ 2.0 ** np.arange(len(spans)))


def sequential_squares(regression: Regression, spans: Sequence[Array], orders: Array) -> Array:
    """For each order of the spans, what each adds to those before it. A column is a span's."""
    columns = np.concatenate(spans)
    owners = np.repeat(np.arange(len(spans)), [len(span) for span in spans])
    root = _centred_root(regression, columns)
    added = np.empty(orders.shape)
    with small_matrices(len(root)):
        for at, order in enumerate(progress(orders, "Orders")):
            places = np.argsort(np.argsort(order)[owners], kind="stable")
            if len(regression.repeated):
                places = places[regression.regress(np.append(0, columns[places])).kept[1:]]
            along = root_of(root[:, np.append(places, -1)])[: len(places), -1]
            added[at] = np.bincount(owners[places], along**2, len(spans))
    return added


def _centred_root(regression: Regression, columns: Array) -> Array:
    """A square one of some columns and the outcome, in which exact relations have no rounding."""
    whole = regression.summary.root[1:]
    root = whole[:, np.append(columns, -1)]
    if len(regression.repeated):
        basis = np.linalg.qr(whole[:, 1:-1][:, regression.working.kept[1:]]).Q
        root[:, :-1] = basis @ (basis.T @ root[:, :-1])
    root = root_of(root)
    return np.pad(root, ((0, root.shape[1] - len(root)), (0, 0)))


def _residual_squares(roots: Array, noise: Sequence[Array]) -> Array:
    """A row for each subset of the undecided sets, and a column for each root.

    The roots are stacked on the last axis. `noise` has that of each set's columns.
    """
    count = roots.shape[-1]
    if not noise:
        return roots[0] ** 2
    if roots.size > _MOST_CELLS and count > 1:
        return np.hstack([_residual_squares(half, noise) for half in np.split(roots, 2, axis=-1)])
    both = np.concatenate([_left_out(roots, len(noise[0])), _taken_in(roots, noise[0])], axis=-1)
    return _residual_squares(both, noise[1:]).reshape(-1, count)


def _taken_in(roots: Array, noise: Array) -> Array:
    """With the first columns partialled out. One that repeats others explains nothing."""
    for least in noise:
        repeats = np.abs(roots[0, 0]) <= least
        rest = roots[1:, 1:]
        if repeats.any():
            rest = rest.copy()
            rest[..., repeats] = _left_out(roots[..., repeats], 1)
        roots = rest
    return roots


def _left_out(roots: Array, width: int) -> Array:
    """Without the first columns, and made triangular again by Givens rotations."""
    if width > _MOST_ROTATED:
        return np.moveaxis(root_of(np.moveaxis(roots[:, width:], -1, 0)), 0, -1)
    for _ in range(width):
        spare = roots[0, 1:]
        below = roots[1:, 1:]
        roots = np.zeros(below.shape)
        for at in range(len(roots)):
            row = below[at, at:]
            length = np.sqrt(row[0] ** 2 + spare[0] ** 2)
            is_zero = length == 0
            cosine, sine = (row[0] + is_zero) / (length + is_zero), spare[0] / (length + is_zero)
            roots[at, at:] = cosine * row + sine * spare
            spare = cosine * spare[1:] - sine * row[1:]
    return roots

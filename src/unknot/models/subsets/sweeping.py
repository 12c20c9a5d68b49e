"""Subsets by least squares, from the summary alone, with Goodnight's sweep operator.

The swept cross-products hold minus the inverse among the columns that are in, the slopes of the
others on those, and the cross-products of their residuals. They come from an orthogonal
factorization, which is repeated before the sweeps since then can have cost more than three digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unknot import limits
from unknot.data.variables import Array
from unknot.engine.triangular import inverse, root_of, squares
from unknot.models.model import Model
from unknot.models.regression import Regression
from unknot.models.subsets.trials import Terms, Trial, independent, term_columns, toggled

_CANCELLED = 1e-3
"""A difference that is under this share of what it was taken from is found another way."""
_CLEAR = 100
"""A residual sum of squares this many times what rounding could leave belongs to no relation."""
_MOST_SWEEPS = 200


class Swept:
    """The matrix is held as `left.T @ right`, so a sweep adds a row to each, and little else."""

    def __init__(self, root: Array, kept: Array) -> None:
        """With some independent columns of a summary's root in."""
        purpose = f"A search among {root.shape[1] - 2:,} columns"
        limits.require_memory(10 * root.size, purpose, "Use fewer terms.")
        along, residuals = _partialled(root, kept)
        self.inside = np.isin(np.arange(root.shape[1]), kept)
        cov_factor = np.zeros(along.shape)
        cov_factor[:, kept] = inverse(np.triu(along[:, kept])).T
        along[:, self.inside] = residuals[:, self.inside] = 0
        spare = np.zeros((_MOST_SWEEPS, root.shape[1]))
        self._left = np.vstack([residuals, cov_factor, along, spare])
        self._right = np.vstack([residuals, along - cov_factor, cov_factor, spare])
        self._height = len(self._left) - _MOST_SWEEPS
        self.diagonal = squares(residuals.T) - squares(cov_factor.T)
        self.outcome = self._column(-1)
        self._peaks = np.abs(self.diagonal)

    def _column(self, at: int | Array) -> Array:
        return self._right[: self._height, at].T @ self._left[: self._height]

    def among(self, columns: Array) -> Array:
        return self._left[: self._height, columns].T @ self._right[: self._height, columns]

    def slopes_after(self, columns: Array) -> Array:
        """Those of the outcome, if some columns were all to enter or all to leave."""
        crossed = self._column(columns)
        own = np.linalg.solve(crossed[:, columns], self.outcome[columns])
        slopes = np.where(self.inside, self.outcome - own @ crossed, 0)
        slopes[columns] = np.where(self.inside[columns], 0, own)
        return slopes[:-1]

    def sweep(self, columns: Array, noise: Array) -> bool:
        """Takes columns in, or out. It is False if the matrix can no longer be trusted."""
        if self._height + len(columns) > len(self._left):
            return False
        for at in columns:
            column = self._column(at)
            pivot = column[at]
            self._left[:, at] = self._right[:, at] = 0
            self.diagonal[at] = self.outcome[at] = self._peaks[at] = 0
            column[at] = 1 if self.inside[at] else -1
            self._left[self._height], self._right[self._height] = column, -column / pivot
            self._height += 1
            self.diagonal -= column**2 / pivot
            self.outcome -= column * column[-1] / pivot
            self.inside[at] = not self.inside[at]
            sizes = np.maximum(np.abs(self.diagonal), np.where(self.inside, 0, noise**2))
            self._peaks = np.maximum(self._peaks, sizes)
            if (sizes < _CANCELLED * self._peaks).any():
                return False
        return True


@dataclass(eq=False)
class SweepingScorer:
    """It is quickest when each subset is one move from the last."""

    model: Model
    _swept: Swept | None = field(default=None, init=False)
    _terms: frozenset[int] = field(default=frozenset(), init=False)
    _sweepable: set[int] = field(default_factory=set, init=False)
    """The latest moves whose trials the swept matrix gave."""

    def __call__(self, terms: Terms, moves: Sequence[int]) -> tuple[Trial, list[Trial]]:
        design, base = self.model.design, self.model.base
        swept = self._moved_to(terms)
        rss, rank = float(swept.diagonal[-1]), int(swept.inside.sum()) + design.absorbed_df
        is_clear = _is_clear(base, swept, term_columns(design, terms))

        # For a term of one column, which most are, every move is worked out at once.
        firsts, single = design.firsts, design.df == 1
        with np.errstate(all="ignore"):
            after = (rss - swept.outcome**2 / swept.diagonal)[firsts]
        ranks = rank + np.where(swept.inside[firsts], -design.df, design.df)
        known = single & is_clear[firsts] & (after >= _CANCELLED * rss)
        for term in np.intersect1d(np.flatnonzero(~single), moves):
            if is_clear[span := design.spans[term]].all():
                after[term] = _after_sweeping(swept, span, base.estimable[span].all())
                known[term] = after[term] >= _CANCELLED * rss
        self._sweepable = set(np.flatnonzero(known).tolist())
        repeats = single & (np.abs(swept.diagonal) <= base.noise**2)[firsts] & ~swept.inside[firsts]
        repeats[list(terms)] = False
        after[repeats], ranks[repeats] = rss, rank

        def by_engine(term: int) -> Trial:
            moved = base.regress(term_columns(design, toggled(terms, term)))
            return Trial(moved.rss, moved.rank + design.absorbed_df)

        figures = (each[list(moves)].tolist() for each in (known | repeats, after, ranks))
        return Trial(rss, rank), [
            Trial(deviance, size) if is_known else by_engine(term)
            for term, is_known, deviance, size in zip(moves, *figures, strict=True)
        ]

    def _moved_to(self, terms: Terms) -> Swept:
        design, base = self.model.design, self.model.base
        moved = self._terms.symmetric_difference(terms)
        self._terms = frozenset(terms)
        is_next = len(moved) == 1 and moved <= self._sweepable
        swept = self._swept
        if not (swept and is_next and swept.sweep(design.spans[min(moved)], base.noise)):
            swept = self._swept = Swept(
                base.summary.root, independent(base, term_columns(design, terms))
            )
        return swept


def _is_clear(base: Regression, swept: Swept, columns: Array) -> Array:
    """The columns whose move surely changes the rank. Only the engine decides one in doubt."""
    is_clear = np.append(base.estimable, False)
    if is_clear[:-1].all() or not swept.inside[columns].all():
        return is_clear
    # No slope can exceed the length of its row of the covariance factor times the column's.
    inherited = (-swept.diagonal * base.noise**2)[swept.inside].max(initial=0)
    rounding = np.maximum(inherited * squares(base.summary.root.T), base.noise**2)
    return is_clear | swept.inside | (swept.diagonal > _CLEAR * rounding)


def _after_sweeping(swept: Swept, columns: Array, is_estimable: bool) -> float:
    """The residual sum of squares, or NaN if the columns are too nearly dependent to tell."""
    sign = -1 if swept.inside[columns[0]] else 1
    if sign > 0 and not is_estimable:
        return np.nan
    try:
        root = np.linalg.cholesky(crossed := sign * swept.among(columns))
    except np.linalg.LinAlgError:
        return np.nan
    if (root.diagonal() ** 2 < _CANCELLED * crossed.diagonal()).any():
        return np.nan
    whitened = np.linalg.solve(root, swept.outcome[columns])
    return float(swept.diagonal[-1] - sign * whitened @ whitened)


def _partialled(root: Array, kept: Array) -> tuple[Array, Array]:
    """Every column's coordinates along some independent ones, and across them."""
    size = len(kept)
    if 3 * size > root.shape[1]:  # One factorization then gives both.
        order = np.append(kept, np.setdiff1d(range(root.shape[1]), kept))
        coordinates = root_of(root[:, order])[:, np.argsort(order)]
        return coordinates[:size], coordinates[size:]
    basis = np.linalg.qr(root[:, kept]).Q
    along = basis.T @ root
    return along, root - basis @ along

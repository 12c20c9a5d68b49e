"""The essential VIFs of a shrinking set of terms, by one rank-one update for each lost column."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from unknot.collinearity.vif import own_part
from unknot.data.variables import Array
from unknot.engine.triangular import log_volume, norms
from unknot.models.regression import Regression

_MOST_CANCELLED = 1e5
"""How far a figure may fall by subtraction before it is computed afresh. Eleven digits are left."""

_NO_PART = 1e-10
"""A share of the exact relations that is only rounding."""


@dataclass(eq=False)
class _Covariance:
    """A covariance, given that some coefficients are zero.

    Updates are stored and applied to just the rows that are read, which spares rewriting the
    whole matrix at each step.
    """

    start: Array
    diagonal: Array = field(init=False)
    updates: Array = field(init=False)
    count: int = 0
    _read: tuple[list[int], Array] | None = None
    """The rows last read, which are usually the next to be made zero."""

    def __post_init__(self) -> None:
        self.diagonal, self.updates = self.start.diagonal().copy(), np.empty_like(self.start)

    def rows(self, places: Array) -> Array:
        if self._read is None or self._read[0] != places.tolist():
            done = self.updates[: self.count]
            self._read = places.tolist(), self.start[places] - done[:, places].T @ done
        return self._read[1]

    def log_determinant(self, places: Array) -> float:
        done = self.updates[: self.count, places]
        return np.linalg.slogdet(self.start[np.ix_(places, places)] - done.T @ done).logabsdet

    def zero(self, place: int) -> None:
        row = self.rows(np.array([place]))[0]
        self.updates[self.count] = update = row / np.sqrt(row[place])
        self.diagonal -= update**2
        self.count += 1
        self._read = None


class RemainingTerms:
    """Some terms of a design, from which terms leave. `alive` is a mask over all its terms.

    While exact relations hold among terms that can leave, it follows those alone and is `singular`:
    the projection on them shrinks by the same update as an inverse does.
    """

    def __init__(self, regression: Regression, alive: Array, protected: Array) -> None:
        design, constant = regression.design, regression.constant
        self.alive = alive.copy()
        self._higher = design.hierarchy.higher
        self._shares = regression.intercept_terms if len(regression.intercept_terms) > 1 else []
        # The constant is taken as itself, even where the first factor stands in for it.
        owners = np.array([column.term for column in design.columns])
        offered = np.append(alive, bool(constant))[owners]
        offered[[at for at in list(constant)[:1] if at]] = False
        columns = np.flatnonzero(offered)
        found = regression.regress(columns)
        lengths = norms(regression.summary.root[int(bool(constant)) :].T)[columns]
        lengths = np.where(lengths > regression.noise[columns], lengths, 0)

        self._owners = owners[columns]
        self._inaccurate = False
        self.exact = np.zeros(len(alive), bool)
        if found.relations.size:
            real = found.involves(found.relations, found.cov_factor) & (self._owners >= 0)[:, None]
            weights = found.relations * real * np.where(lengths, lengths, 1)[:, None]
            basis = np.linalg.qr(weights).Q
            self._matrix = _Covariance(basis @ basis.T)
            self.exact = self._in_relations()
        self.singular = bool((self.exact & ~protected).any())
        if self.singular:
            return

        used = found.kept & (self._owners >= 0)
        cov_factor = found.cov_factor[used] * lengths[used, None]
        self._matrix, self._owners = _Covariance(cov_factor @ cov_factor.T), self._owners[used]
        self._df = np.bincount(self._owners, minlength=len(alive))
        self._firsts = np.cumsum(self._df) - self._df
        self._simple = self._df == 1
        self._simple[list(self._higher)] = False
        self._own = np.zeros(len(alive))  # log det S(T | L), of columns with length 1
        for term in np.flatnonzero(alive & ~self.exact & (self._df > 0)).tolist():
            if self._df[term] > 1 or term in design.hierarchy.lower:
                scale = lengths[used][self._places([term])]
                self._own[term] = log_volume(
                    own_part(regression, term)[0][:, -len(scale) :] / scale
                )

    def vifs(self) -> Array:
        """For each term. NaN if it has left, or if `singular` and it is in no relation."""
        vifs = np.full(len(self.alive), np.nan)
        if not self.singular:
            simple = self.alive & self._simple
            vifs[simple] = self._matrix.diagonal[self._firsts[simple]] * np.exp(self._own[simple])
            for term in np.flatnonzero(self.alive & ~self._simple & (self._df > 0)).tolist():
                vifs[term] = np.exp((self._own[term] + self._log_variance(term)) / self._df[term])
        vifs[self._shares] = np.nan  # Here they would depend on which of them is the reference.
        vifs[self.exact] = np.inf
        return vifs

    def gains(self, term: int, others: Array) -> Array:
        """How much the term's log VIF would fall without each of some others, given as a mask."""
        gains, simple = np.zeros(len(others)), others & self._simple
        places = self._firsts[simple]
        higher = self._with_higher([term])[1:]
        simple_higher = np.isin(np.flatnonzero(simple), higher) if higher else slice(0)
        for terms, sign in [([term, *higher], -1), *([(higher, 1)] if higher else [])]:
            rows = self._matrix.rows(own := self._places(terms))
            shared = ((np.linalg.inv(rows[:, own]) @ rows) * rows).sum(axis=0)[places]
            left = np.maximum(1 - shared / self._matrix.diagonal[places], 1e-16)
            left[simple_higher] = 1
            gains[simple] += sign * np.log(left)
        if rest := np.flatnonzero(others & ~self._simple).tolist():
            gains[rest] = self._log_variance(term) - np.array(
                [self._log_variance(term, [other]) for other in rest]
            )
        return gains / self._df[term]

    def remove(self, term: int) -> None:
        self.alive[term] = False
        for place in np.flatnonzero(self._owners == term).tolist():
            if (pivot := self._matrix.diagonal[place]) > _NO_PART:
                self._inaccurate |= pivot * _MOST_CANCELLED < 1
                self._matrix.zero(place)
        if self.singular:
            self.exact = self._in_relations()

    def loses_digits(self, vif: float) -> bool:
        """Whether the updates so far may have cost a VIF of this size too many digits."""
        if self.singular:
            return self._inaccurate
        fallen = self._matrix.start.diagonal() - self._matrix.diagonal
        return bool(fallen.max(initial=0) > _MOST_CANCELLED * vif)

    def _in_relations(self) -> Array:
        """An empty cell ties main effects to their interaction, which alone is to blame."""
        involved = np.zeros(len(self.alive) + 1, bool)
        involved[self._owners[self._matrix.diagonal > _NO_PART]] = True
        involved = involved[:-1] & self.alive
        involved[[term for term, higher in self._higher.items() if involved[higher].any()]] = False
        return involved

    def _log_variance(self, term: int, absent: Iterable[int] = ()) -> float:
        """-log det S(T | O), in the model without some other terms."""
        given = [each for each in self._with_higher([term, *absent]) if each != term]
        log_determinant = self._matrix.log_determinant
        return log_determinant(self._places([term, *given])) - log_determinant(self._places(given))

    def _with_higher(self, terms: list[int]) -> list[int]:
        every = (each for term in terms for each in (term, *self._higher.get(term, ())))
        return [each for each in dict.fromkeys(every) if self.alive[each]]

    def _places(self, terms: list[int]) -> Array:
        spans = (range(self._firsts[term], self._firsts[term] + self._df[term]) for term in terms)
        return np.array([at for span in spans for at in span], dtype=int)

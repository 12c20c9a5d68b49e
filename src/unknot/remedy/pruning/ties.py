"""Choosing between terms that are equally to blame, by nothing that depends on their order."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unknot.collinearity.cosines import centred_cosines
from unknot.data.variables import Array
from unknot.models.regression import Regression

EQUAL = 1e-9
"""Figures that differ by less than this share are the same but for rounding."""


def largest(terms: Array, values: Array) -> Array:
    """The terms that share the largest value."""
    top = values.max()
    return terms[values >= top * (1 - np.sign(top) * EQUAL)]


@dataclass(eq=False)
class Ties:
    regression: Regression
    _totals: Array | None = field(default=None, init=False)
    _counted: Array = field(init=False)

    @cached_property
    def correlations(self) -> Array:
        """Between terms, unsigned and free of coding. It is zero between relatives."""
        design = self.regression.design
        shared = centred_cosines(self.regression)[1:, 1:] ** 2
        if design.df.max() > 1:
            starts = design.firsts - 1
            shared = np.add.reduceat(np.add.reduceat(shared, starts), starts, axis=1)
            shared /= np.minimum.outer(design.df, design.df)
        np.fill_diagonal(shared, 0)
        shares = [design.columns[at].term for at in self.regression.constant if at]
        shared[np.ix_(shares, shares)] = 0  # They make the intercept, so they have to correlate.
        for term, higher in design.hierarchy.higher.items():
            shared[term, higher] = shared[higher, term] = 0
        return np.sqrt(np.minimum(shared, 1))

    @cached_property
    def alphabetical(self) -> Array:
        """Each term's place by name, where a:b and b:a are the same."""
        names = [sorted(map(str, term.parts)) for term in self.regression.design.formula.terms]
        return np.argsort(sorted(range(len(names)), key=names.__getitem__))

    def pairs_above(self, limit: float) -> Array:
        """A row for each pair of terms that correlate more than a limit."""
        return np.argwhere(np.triu(self.correlations > limit * (1 + EQUAL)))

    def first_of_largest(self, terms: Array, values: Array) -> int:
        tied = largest(terms, values)
        return int(tied[self.alphabetical[tied].argmin()])

    def loser(self, terms: Array, alive: Array) -> int:
        """The one that takes the fewest columns with it, is most like the rest, and sorts last."""
        if len(terms) > 1:
            design = self.regression.design
            lost = design.df.copy()
            for term, higher in design.hierarchy.higher.items():
                lost[term] += design.df[higher] @ alive[higher]
            terms = largest(terms, -lost[terms])
            terms = largest(terms, 1 + self._likeness(alive)[terms])
            terms = largest(terms, self.alphabetical[terms])
        return int(terms[0])

    def _likeness(self, alive: Array) -> Array:
        """Each term's sum of squared correlations with those that are left."""
        if self._totals is None:
            self._totals, self._counted = self.correlations**2 @ alive, alive.copy()
        self._totals -= (self.correlations[self._counted & ~alive] ** 2).sum(axis=0)
        self._counted = alive.copy()
        return self._totals

"""What a search asks about subsets of a model's terms, and what it is told."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.models.model import Model
from unknot.models.regression import Regression
from unknot.models.submodels import submodel
from unknot.models.theta import deviance_beside

Terms = tuple[int, ...]
"""Positions in the full model, in order of entry."""


class Trial(NamedTuple):
    deviance: float
    """Such that differences are likelihood ratios, even where each fit has its own theta."""
    rank: int
    exact: bool = True
    """If not, the deviance is only a lower bound, which is enough to rule most moves out."""


Scorer = Callable[[Terms, Sequence[int]], tuple[Trial, list[Trial]]]
"""The exact fit of some terms, and a trial of each move: a drop if the term is in, else an add."""


def toggled(terms: Terms, term: int) -> Terms:
    return tuple(at for at in terms if at != term) if term in terms else (*terms, term)


def fit_of(model: Model, terms: Terms) -> Model | None:
    """The submodel, with interactions last as in R. None if it would have no coefficient."""
    formula = model.design.formula
    if not (terms or formula.intercept):
        return None
    return submodel(model, sorted(terms, key=lambda at: len(formula.terms[at].parts)))


def trial_of(model: Model, fitted: Model | None) -> Trial:
    if fitted is None:
        return Trial(model.null_deviance, 0)
    return Trial(deviance_beside(fitted, model), fitted.rank)


def term_columns(design: Design, terms: Terms) -> Array:
    """The columns of some terms in the design's order, after any intercept."""
    inside = np.zeros(len(design.spans), bool)
    inside[list(terms)] = True
    return np.flatnonzero(np.append(design.formula.intercept, np.repeat(inside, design.df)))


def independent(base: Regression, columns: Array) -> Array:
    """Without those that repeat earlier ones."""
    return columns[base.regress(columns).kept] if len(base.repeated) else columns

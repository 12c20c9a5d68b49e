"""The fit of every model that is one term away from a given subset of a model's terms."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from unknot.data.variables import Array
from unknot.engine.rank import Solution, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import residual, root_of, squares
from unknot.models.model import Model
from unknot.models.regression import Regression
from unknot.models.subsets.bounds import Peaks
from unknot.models.subsets.recoding import may_recode, recoded
from unknot.models.subsets.trials import Scorer, Terms, Trial, columns_in, toggled


def scorer(model: Model) -> Scorer:
    """The quickest that is right for this model. Subsets must respect the hierarchy."""
    if may_recode(model.design):
        return partial(_each, cache(recoded(model)))
    return Peaks(model) if model.generalized else partial(_swept, model)


def _each(
    trial: Callable[[Terms], Trial], terms: Terms, moves: Sequence[int]
) -> tuple[Trial, list[Trial]]:
    return trial(terms), [trial(toggled(terms, term)) for term in moves]


def _regressed(model: Model, terms: Terms) -> Trial:
    found = model.base.regress(columns_in(model.design, terms))
    return Trial(found.rss, found.rank)


def _swept(model: Model, terms: Terms, moves: Sequence[int]) -> tuple[Trial, list[Trial]]:
    """Least squares from the summary alone. Each step factors it afresh, so nothing drifts."""
    design, base, inside = model.design, model.base, set(terms)
    columns = columns_in(design, terms)
    size, order = len(columns), np.append(columns, np.setdiff1d(range(len(base.noise)), columns))
    found, left = _partialled(base, order, size)
    places, outcome = np.argsort(order), left[:, -1]
    tangled = {design.columns[at].term for at in np.flatnonzero(~base.estimable)}

    # For a term of one column, which most are, every move is worked out at once.
    outside = left[:, size:-1]
    with np.errstate(all="ignore"):
        dropped = found.rss + found.estimates**2 / squares(found.cov_factor)
        slopes = outcome @ outside / squares(outside.T)
        singles = np.append(dropped, squares((outcome[:, None] - outside * slopes).T)).tolist()

    def trial(term: int) -> Trial:
        if term in tangled:  # Only the engine decides a rank in doubt.
            return _regressed(model, toggled(terms, term))
        span = places[design.spans[term]]
        rank = found.rank + (-len(span) if term in inside else len(span))
        if len(span) == 1:
            return Trial(singles[span[0]], rank)
        if term in inside:
            whitened = np.linalg.solve(root_of(found.cov_factor[span].T).T, found.estimates[span])
            return Trial(found.rss + float(whitened @ whitened), rank)
        rest = residual(outcome, left[:, span])
        return Trial(float(rest @ rest), rank)

    return Trial(found.rss, found.rank), list(map(trial, moves))


def _partialled(base: Regression, order: Array, size: int) -> tuple[Solution, Array]:
    """The regression on the first few of some columns, and what those leave of each column."""
    root = base.summary.root[:, order]
    if 3 * size > len(order) and not len(base.repeated):  # One factorization then gives both.
        root = root_of(root)
        return regress(Summary(root), np.arange(size), base.noise[order]), root[size:]
    found = base.regress(order[:size])
    return found, residual(root, root[:, :size][:, found.kept])

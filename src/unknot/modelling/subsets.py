"""The fit of every model that is one term away from a given subset of a model's terms."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from unknot.engine.triangular import residual, root_of, squares
from unknot.modelling.peaks import Peaks
from unknot.modelling.recoding import may_recode, recoded
from unknot.modelling.trials import Scorer, Terms, Trial, columns_in, toggled
from unknot.models.model import Model
from unknot.sources.variables import Array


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
    found, root = base.regress(columns), base.summary.root
    if not inside.issuperset(moves):
        left = residual(root, root[:, columns[found.kept]])
    tangled = {design.columns[at].term for at in np.flatnonzero(~base.estimable)}

    def dropping(span: Array) -> Trial:
        rows = np.searchsorted(columns, span)
        spread, estimates = found.spread[rows], found.estimates[rows]
        if len(span) == 1:
            return Trial(found.rss + estimates[0] ** 2 / squares(spread)[0], found.rank - 1)
        whitened = np.linalg.solve(root_of(spread.T).T, estimates)
        return Trial(found.rss + float(whitened @ whitened), found.rank - len(span))

    def adding(span: Array) -> Trial:
        if len(span) == 1:
            column = left[:, span[0]]
            rest = left[:, -1] - column * (column @ left[:, -1] / (column @ column))
        else:
            rest = residual(left[:, -1], left[:, span])
        return Trial(rest @ rest, found.rank + len(span))

    return Trial(found.rss, found.rank), [
        _regressed(model, toggled(terms, term))  # Only the engine decides a rank in doubt.
        if term in tangled
        else (dropping if term in inside else adding)(design.spans[term])
        for term in moves
    ]

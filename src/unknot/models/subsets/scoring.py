"""The fit of every model that is one term away from a given subset of a model's terms."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from unknot.data.variables import Array
from unknot.engine.rank import Solution, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import residual, root_of, squares
from unknot.models.model import Model
from unknot.models.regression import Regression
from unknot.models.subsets.bounds import BoundingScorer
from unknot.models.subsets.recoding import may_recode, plain_terms
from unknot.models.subsets.trials import Scorer, Terms, Trial, columns_in, fit_of, toggled, trial_of


def scorer(model: Model) -> Scorer:
    """The quickest that is right for this model. Subsets must respect the hierarchy."""
    return _recoding_scorer(model) if may_recode(model.design) else _column_scorer(model)


def _column_scorer(model: Model) -> Scorer:
    return BoundingScorer(model) if model.estimator.iterative else partial(_swept, model)


def _recoding_scorer(model: Model) -> Scorer:
    """Each choice among the terms that can recode gets a submodel, in which the others move."""
    design = model.design
    plain = plain_terms(design)

    @lru_cache(len(design.spans) + 1)
    def among(others: Terms) -> tuple[Scorer, dict[int, int], float]:
        fitted = fit_of(model, (*others, *plain))
        assert fitted
        own = fitted.design.formula.terms
        places = {at: own.index(design.formula.terms[at]) for at in (*others, *plain)}
        return _column_scorer(fitted), places, trial_of(model, fitted).deviance - fitted.deviance

    def score(terms: Terms, moves: Sequence[int]) -> tuple[Trial, list[Trial]]:
        quick = [at for at in moves if at in plain]
        if terms or quick or design.formula.intercept:
            inner, places, shift = among(tuple(at for at in terms if at not in plain))
            current, trials = inner(tuple(places[at] for at in terms), [places[at] for at in quick])
            current, *trials = (_shifted(each, shift) for each in (current, *trials))
        else:
            current, trials = trial_of(model, None), []
        known = dict(zip(quick, trials, strict=True))
        return current, [known.get(at) or score(toggled(terms, at), [])[0] for at in moves]

    return score


def _shifted(trial: Trial, amount: float) -> Trial:
    return trial._replace(deviance=trial.deviance + amount)


def _swept(model: Model, terms: Terms, moves: Sequence[int]) -> tuple[Trial, list[Trial]]:
    """Least squares from the summary alone. Each step factors it afresh, so nothing drifts."""
    design, base = model.design, model.base
    inside = set(terms)
    columns = columns_in(design, terms)
    size = len(columns)
    order = np.append(columns, np.setdiff1d(range(len(base.noise)), columns))
    places = np.argsort(order)
    found, left = _partialled(base, order, size)
    own_rank = found.rank + design.absorbed_df
    outcome, outside = left[:, -1], left[:, size:-1]
    aliased = {design.columns[at].term for at in np.flatnonzero(~base.estimable)}

    # For a term of one column, which most are, every move is worked out at once.
    with np.errstate(all="ignore"):
        dropped = found.rss + found.estimates**2 / squares(found.cov_factor)
        slopes = outcome @ outside / squares(outside.T)
        singles = np.append(dropped, squares((outcome[:, None] - outside * slopes).T)).tolist()

    def trial(term: int) -> Trial:
        if term in aliased:  # Only the engine decides a rank in doubt.
            moved = base.regress(columns_in(design, toggled(terms, term)))
            return Trial(moved.rss, moved.rank + design.absorbed_df)
        span = places[design.spans[term]]
        rank = own_rank + (-len(span) if term in inside else len(span))
        if len(span) == 1:
            return Trial(singles[span[0]], rank)
        if term in inside:
            whitened = np.linalg.solve(root_of(found.cov_factor[span].T).T, found.estimates[span])
            return Trial(found.rss + float(whitened @ whitened), rank)
        rest = residual(outcome, left[:, span])
        return Trial(float(rest @ rest), rank)

    return Trial(found.rss, own_rank), list(map(trial, moves))


def _partialled(base: Regression, order: Array, size: int) -> tuple[Solution, Array]:
    """The regression on the first few of some columns, and what those leave of each column."""
    root = base.summary.root[:, order]
    if 3 * size > len(order) and not len(base.repeated):  # One factorization then gives both.
        root = root_of(root)
        return regress(Summary(root), np.arange(size), base.noise[order]), root[size:]
    found = base.regress(order[:size])
    return found, residual(root, root[:, :size][:, found.kept])

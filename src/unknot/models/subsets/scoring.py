"""The fit of every model that is one term away from a given subset of a model's terms."""

from collections.abc import Sequence
from functools import lru_cache

from unknot.models.model import Model
from unknot.models.subsets.bounds import BoundingScorer
from unknot.models.subsets.recoding import may_recode, plain_terms
from unknot.models.subsets.sweeping import SweepingScorer
from unknot.models.subsets.trials import Scorer, Terms, Trial, fit_of, toggled, trial_of


def scorer(model: Model) -> Scorer:
    """The quickest that is right for this model. Subsets must respect the hierarchy."""
    return _recoding_scorer(model) if may_recode(model.design) else _column_scorer(model)


def _column_scorer(model: Model) -> Scorer:
    return BoundingScorer(model) if model.estimator.iterative else SweepingScorer(model)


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

"""A model seen one equation at a time, or with all its parameters together."""

from collections.abc import Callable
from dataclasses import replace

from unknot.models.joint import all_scores, focused
from unknot.models.model import Model, Need
from unknot.models.pooled import averaged


def equations(model: Model) -> tuple[Model, ...]:
    """Models with one coefficient a column: itself, or one for each category but the reference."""
    if model.has(Need.ONE_EQUATION):
        return (model,)

    def one(at: int) -> Model:
        return _through_imputations(model, lambda each: focused(each, at))

    return model.remember("equations", lambda: tuple(map(one, range(model.n_equations))))


def category_of(model: Model) -> str | None:
    """The category whose odds against the reference one of those `equations` gives."""
    outcome = model.design.outcome
    if not (outcome and outcome.categories) or outcome.has_baseline:
        return None
    return outcome.categories.names[(model.equation or 0) + 1]


def joint(model: Model) -> Model:
    """For inference on sums of any parameters: the working coefficients of each equation in turn,
    and then each later threshold less the first. It has no terms to drop or refit.
    """
    if model.parameters is None:
        return model
    return model.remember("joint", lambda: _through_imputations(model, _joint))


def _joint(model: Model) -> Model:
    parameters = model.parameters
    assert parameters
    estimator = replace(model.estimator, scores=all_scores)
    whole = replace(model, base=parameters.base, fit=parameters.fit, estimator=estimator)
    return replace(whole, equation=None, separation=None)


def _through_imputations(model: Model, change: Callable[[Model], Model]) -> Model:
    if not model.completed:
        return change(model)
    return averaged(change(model), [change(each) for each in model.completed])

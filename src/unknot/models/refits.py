"""Another formula on a model's own rows, which is what makes two fits comparable."""

from dataclasses import replace

from unknot.design.design import learn_design
from unknot.design.screening import ZERO_WEIGHT
from unknot.formula.terms import Formula
from unknot.models.model import Model, fit_design


def on_rows_of(formula: Formula, *models: Model) -> Formula:
    """The formula, made to leave out every row that any of the models lacks a value in."""
    own = {*replace(formula, requires=()).variables, ZERO_WEIGHT}
    wanted = (name for model in models for name in model.lacking if name not in own)
    return replace(formula, requires=tuple(dict.fromkeys(wanted)))


def asked_family(model: Model) -> str | None:
    """The family to refit with. One that was not named is found again from the same outcome."""
    outcome = model.design.outcome
    return outcome.family if outcome and outcome.asked else None


def refit(model: Model, formula: Formula) -> Model:
    """A formula of the model's outcome, fitted with the model's family, weights and rows.

    It has fewer rows only if it brings in a variable that is missing in some of them.
    """
    formula = on_rows_of(replace(formula, weights=model.design.formula.weights), model)
    return fit_design(learn_design(formula, model.source, asked_family(model)), model.source)

"""Another formula on a model's own rows, which is what makes two fits comparable."""

from dataclasses import replace

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Labels, Variable
from unknot.design.design import Design, learn_design
from unknot.design.screening import ZERO_WEIGHT
from unknot.formula.terms import Formula
from unknot.models.model import Model, fit_design
from unknot.models.rows import usable


def on_rows_of(formula: Formula, *models: Model) -> Formula:
    """The formula, made to leave out every row that any of the models lacks a value in."""
    own = {*replace(formula, requires=()).required, ZERO_WEIGHT}
    wanted = (name for model in models for name in model.missing if name not in own)
    return replace(formula, requires=tuple(dict.fromkeys(wanted)))


def asked_family(model: Model) -> str | None:
    """The family to refit with. One that was not named is found again from the same outcome."""
    outcome = model.design.outcome
    return outcome.family if outcome and outcome.asked else None


def refit(model: Model, formula: Formula) -> Model:
    """A formula of the model's outcome, fitted with the model's family, weights and rows.

    It has fewer rows only if it brings in a variable that is missing in some of them.
    """
    formula = replace(formula, weights=model.design.formula.weights)
    source = same_rows(model, formula)
    return fit_in_place_of(model, learn_design(formula, source, asked_family(model)), source)


def fit_in_place_of(model: Model, design: Design, source: Source) -> Model:
    """A fit on the model's rows, which keeps the model's account of those left out."""
    fitted, missing = fit_design(design, source), model.missing.copy()
    for name in set(fitted.missing) - {*missing, *model.design.formula.variables}:
        missing[name] = fitted.missing[name]
    return replace(fitted, missing=missing, imported=model.imported)


def same_rows(model: Model, formula: Formula) -> Source:
    """The source, with a gap in one of the formula's variables wherever the model has no row."""
    source, names = model.source, formula.required
    if set(model.missing) <= set(names) or not names:
        return source

    def blanked(batch: Batch) -> Variable:
        variable, used = batch.source.variable(names[0]), usable(model, batch)
        if isinstance(values := variable.values, Labels):
            codes = np.where(used, values.codes[batch.span].astype(np.int32), -1)
            return replace(variable, values=replace(values, codes=codes))
        exact = stored(values, batch.span)
        missing = ~used | np.isnan(values[batch.span])
        return replace(variable, values=replace(exact, missing=missing))

    return overlaid(source, (names[0], *model.design.formula.variables), {names[0]: blanked})

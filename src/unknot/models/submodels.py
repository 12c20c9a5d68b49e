"""Other models on a model's own rows, under its spec, which is what makes fits comparable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.formats.frames import from_mapping
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Variable
from unknot.design.columns import CONSTANT, lay_out
from unknot.design.design import Design, assemble
from unknot.design.screening import ZERO_WEIGHT
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.formula.terms import Formula
from unknot.formula.update import respelt
from unknot.models.fitting import design_for, estimate, refit_design
from unknot.models.model import Model, Need
from unknot.models.regression import solve
from unknot.models.rows import usable


def restricted(model: Model, columns: Array) -> Model:
    """The model with some working coefficients held at zero. Its columns keep their places."""
    if not len(columns):
        return model
    assert model.estimator.drop
    return model.estimator.drop(model, columns)


def submodel(
    model: Model, terms: Sequence[int], recode: bool = True, intercept: bool | None = None
) -> Model:
    """The model of some of its terms, with a design of its own.

    Its columns are those that its own formula would give or, without `recode`, the model's.
    """
    old = model.design
    intercept = old.formula.intercept if intercept is None else intercept
    if len(terms) == len(old.spans) and intercept == old.formula.intercept:
        return model
    design = _narrowed(model, terms, recode and model.has(Need.FORMULA), intercept)
    source = _same_rows(model, design.formula)
    places = [0, *old.columns_of(terms).tolist()]
    if not _is_part(design, old, places):
        return _in_place_of(model, design, source)
    places.append(-1)
    if old.absorbed:
        absorbed = old.absorbed.recombined(lambda columns: columns[:, places])
        design = replace(design, absorbed=absorbed, grain=old.grain[places])
    base = solve(design, Summary(root_of(model.base.summary.root[:, places])))
    return estimate(replace(model, source=source, base=base, fit=base))


def refit(model: Model, formula: Formula) -> Model:
    """Any formula of the model's outcome.

    It has fewer rows only if it brings in a variable that is missing in some of them.
    """
    own = model.design.formula
    source = _same_rows(model, replace(formula, weights=own.weights, auxiliary=own.auxiliary))
    return _in_place_of(model, design_for(model.spec, formula, source, own.weights), source)


def on_rows_of(formula: Formula, *models: Model) -> Formula:
    """The formula, made to leave out every row that any of the models lacks a value in."""
    own = {*replace(formula, requires=()).required, ZERO_WEIGHT}
    wanted = (name for model in models for name in model.missing if name not in own)
    return replace(formula, requires=tuple(dict.fromkeys(wanted)))


def _narrowed(model: Model, terms: Sequence[int], recode: bool, intercept: bool) -> Design:
    old, source = model.design, model.source
    kept = [old.formula.terms[at] for at in terms]
    formula = respelt(replace(old.formula, intercept=intercept), kept)
    if any(old.formula.terms[at].stata and at not in old.hierarchy.lower for at in terms):
        # Written out with R's colon, such a term would gain a column.
        gone = "".join(f" - {term.name}" for term in old.formula.terms if term not in kept)
        formula = replace(formula, text=old.formula.followed_by(gone))
    factors = {part: factor for part, factor in old.factors.items() if part in formula.parts}
    if recode:
        columns = lay_out(formula, factors)
    else:
        spans = enumerate(old.spans[term] for term in terms)
        columns = (CONSTANT, *(replace(old.columns[at], term=n) for n, s in spans for at in s))
    if not source.has_rows:  # A matrix is summed about zero.
        source = from_mapping({name: [0.0] for name in formula.variables})
    outcome = old.outcome and replace(old.outcome, centre=0.0)
    return assemble(formula, outcome, columns, factors, old.learnt, source, old.magnitudes)


def _is_part(design: Design, whole: Design, places: list[int]) -> bool:
    """Whether its working columns are those at some places, so that one summary serves both."""
    own = zip((column.name for column in design.columns), design.centring.centred, strict=True)
    theirs = [(whole.columns[at].name, whole.centring.centred[at]) for at in places]
    return list(own) == theirs and bool(design.centring.constant) == bool(whole.centring.constant)


def _in_place_of(model: Model, design: Design, source: Source) -> Model:
    """A fit that keeps the model's account of the rows left out."""
    fitted = refit_design(model, design, source)
    missing = model.missing.copy()
    for name in set(fitted.missing) - {*missing, *model.design.formula.variables}:
        missing[name] = fitted.missing[name]
    return replace(fitted, missing=missing)


def _same_rows(model: Model, formula: Formula) -> Source:
    """The source, with a gap in one of the formula's variables wherever the model has no row."""
    source, names = model.source, formula.required
    if set(model.missing) <= set(names) or not names:
        return source

    def blanked(batch: Batch) -> Variable:
        variable = batch.source.variable(names[0])
        used = usable(model, batch)
        if isinstance(values := variable.values, Labels):
            codes = np.where(used, values.codes[batch.span].astype(np.int32), -1)
            return replace(variable, values=replace(values, codes=codes))
        missing = ~used | np.isnan(values[batch.span])
        return replace(variable, values=replace(stored(values, batch.span), missing=missing))

    return overlaid(source, (names[0], *model.design.formula.variables), {names[0]: blanked})

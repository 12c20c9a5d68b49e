"""Each main effect fitted alone, on the model's own rows."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.variables import Array
from unknot.design.columns import CONSTANT
from unknot.design.design import assemble
from unknot.engine.triangular import inverse, root_of, squares
from unknot.inference.statistics import fits_perfectly, trusted
from unknot.models.model import Model, fit_design
from unknot.models.submodels import on_rows_of
from unknot.models.univariable import fit_alone


@dataclass(frozen=True, eq=False)
class Crude:
    estimates: Array
    cov_factor: Array
    """`cov_factor @ cov_factor.T` is the estimates' covariance."""
    df: float

    @property
    def errors(self) -> Array:
        return np.sqrt(squares(self.cov_factor))


def crude_effects(model: Model) -> dict[int, Crude]:
    """By term. Interactions have none, nor has a term that is constant or holds the intercept."""
    design = model.design
    skipped = {*model.base.constant, *model.base.repeated[model.base.flat]}
    terms = [
        at
        for at, term in enumerate(design.formula.terms)
        if len(term.parts) == 1 and skipped.isdisjoint(design.spans[at])
    ]
    if not model.generalized:
        return {at: _linear(model, at) for at in terms if design.df[at] + 1 < model.n}
    found = fit_alone(model, terms)
    return {at: Crude(*found[at], np.inf) if at in found else _refitted(model, at) for at in terms}


def _linear(model: Model, term: int) -> Crude:
    span = model.design.spans[term]
    root = root_of(model.base.root[1:, np.append(span, -1)])
    df = model.n - 1 - len(span)
    cov_factor = inverse(root[:-1, :-1])
    tested = 0 if fits_perfectly(model, root[-1, -1] ** 2) else df
    return Crude(cov_factor @ root[:-1, -1], cov_factor * abs(root[-1, -1]) / np.sqrt(df), tested)


def _refitted(model: Model, term: int) -> Crude:
    """A whole fit, for the rare term that needs its safeguards, such as a separating spline."""
    whole, source = model.design, model.source
    alone = whole.formula.terms[term]
    formula = on_rows_of(replace(whole.formula, terms=(alone,), intercept=True), model)
    columns = (CONSTANT, *(replace(whole.columns[at], term=0) for at in whole.spans[term]))
    factors = {part: whole.factors[part] for part in alone.parts if part in whole.factors}
    fit = fit_design(
        assemble(formula, whole.outcome, columns, factors, whole.learnt, source), source
    )
    known = np.where(trusted(fit), 1, np.nan)[1:]
    return Crude(fit.fit.estimates[1:] * known, fit.fit.cov_factor[1:] * known[:, None], np.inf)

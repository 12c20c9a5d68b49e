"""Each main effect fitted by itself, on the model's own rows and with its kind of errors."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import norms
from unknot.inference.distributions import wald_table
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.model import Model
from unknot.models.submodels import submodel
from unknot.models.univariable import Univariable, fit_univariable


class Crude(NamedTuple):
    coefficients: Estimates
    combination: Callable[[Array], Estimates]
    """Sums of those coefficients, one a row."""


def crude_effects(model: Model) -> dict[int, Crude]:
    """By term. Interactions have none, nor has a term that is constant or holds the intercept."""
    design = model.design
    inference = infer(model)
    skipped = {*model.base.constant, *model.base.repeated[model.base.flat]}
    terms = [
        at
        for at, term in enumerate(design.formula.terms)
        if len(term.parts) == 1
        and skipped.isdisjoint(design.spans[at])
        and (design.df[at] + 1 < model.n or model.family.fixed_dispersion)
    ]
    is_plain = inference.uses_deviance and not inference.profile
    found = fit_univariable(model, terms) if is_plain else {}
    return {
        at: _model_based(found[at], inference.level) if at in found else _refitted(model, at)
        for at in terms
    }


def _model_based(fit: Univariable, level: float) -> Crude:
    def combination(weights: Array) -> Estimates:
        errors = norms(weights @ fit.cov_factor)
        return wald_table(weights @ fit.estimates, errors, fit.df, level)

    errors = norms(fit.cov_factor)
    return Crude(wald_table(fit.estimates, errors, fit.df, level), combination)


def _refitted(model: Model, term: int) -> Crude:
    inference = infer(submodel(model, [term], recode=False, intercept=True))
    columns = inference.model.design.spans[0]
    own = {key: values[columns] for key, values in inference.coefficients.items()}
    own["estimate"] = np.where(np.isfinite(own["estimate"]), own["estimate"], np.nan)
    return Crude(own, partial(inference.combination, columns=columns))

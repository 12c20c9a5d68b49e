"""One model from its fits to several completed copies of the data, which share a design."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unknot.data.variables import Array
from unknot.models.families.family import Family, Theta
from unknot.models.families.negative_binomial import at_theta
from unknot.models.model import Model
from unknot.models.regression import mean_regression


def pooled(model: Model, fit: Callable[[Model], Sequence[Model]]) -> Model:
    """Imputation wraps the model's estimator. `fit` applies that to each completed copy."""
    estimator = replace(model.estimator, fit=partial(_fit, fit), drop=_drop)
    return _fit(fit, replace(model, estimator=estimator))


def _fit(fit: Callable[[Model], Sequence[Model]], model: Model) -> Model:
    return averaged(model, fit(model))


def _drop(model: Model, columns: Array) -> Model:
    drop = model.completed[0].estimator.drop
    assert drop
    return averaged(model, [drop(each, columns) for each in model.completed])


def averaged(model: Model, fits: Sequence[Model]) -> Model:
    """Estimates, cross-products and deviances are means. There is no likelihood."""
    # A fault in any one fit is the pooled model's, which then takes its geometry from that fit.
    worst = min(fits, key=lambda each: (each.settled, each.converged, each.rank))
    base = mean_regression([each.base for each in fits])
    if faulty := not worst.converged or base.working.rank != worst.base.working.rank:
        base = worst.base
    if worst.fit is worst.base:
        fit = base
    else:
        fit = worst.fit if faulty else mean_regression([each.fit for each in fits])
    fit = fit.with_estimates(np.mean([each.fit.working.estimates for each in fits], axis=0))
    assert model.source.imputations
    imputed = model.source.imputations.counts
    return replace(
        model,
        family=_mean_family(model, fits),
        completed=tuple(fits),
        base=fit if worst.fit is worst.base else base,
        fit=fit,
        missing=Counter({name: n for name, n in model.missing.items() if name not in imputed}),
        totals=worst.totals._replace(constant=np.nan),
        deviance=float(np.mean([each.deviance for each in fits])),
        null_deviance=worst.null_deviance,
        pearson=float(np.mean([each.pearson for each in fits])),
        converged=worst.converged,
        separation=worst.separation,
        parameters=worst.parameters,
    )


def _mean_family(model: Model, fits: Sequence[Model]) -> Family:
    """Rubin's rules pool 1 / theta, which stays finite where counts are not overdispersed."""
    thetas = [each.family.theta for each in fits if each.family.theta]
    if not thetas:
        return model.family
    estimates, errors, held = np.array(thetas).T
    if np.isinf(estimates).all():
        return fits[0].family
    with np.errstate(invalid="ignore"):
        within = np.mean((errors / estimates**2) ** 2)
    variance = within + (1 + 1 / len(fits)) * np.var(1 / estimates, ddof=1)
    theta = 1 / np.mean(1 / estimates)
    return at_theta(Theta(float(theta), float(theta**2 * variance**0.5), bool(held.all())))

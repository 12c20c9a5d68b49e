"""Another library's model under its own robust errors, and never under ordinary ones instead."""

from dataclasses import replace

import numpy as np

from unknot.engine.triangular import norms
from unknot.errors import InputError
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.estimators import LEAST_SQUARES
from unknot.models.external.adapter import adapt, as_given, noted
from unknot.models.external.agreement import ERROR_SHARE, is_comparable, places_in
from unknot.models.external.description import ExternalFit, OwnErrors
from unknot.models.families.linear import LINEAR
from unknot.models.model import GivenCovariance, Model, Need
from unknot.models.options import ModelOptions
from unknot.models.spec import Spec

_TOO_WIDE = (
    "The fit's own errors are ordinary Poisson ones, which are too large for an outcome of 0 and "
    '1. Robust ones are usual, as with errors="HC0".'
)


def external_model(fitted: ExternalFit, options: ModelOptions) -> Model:
    """`options` may ask for other errors, so that the fit's own need not be matched."""
    model = adapt(fitted)
    robust = fitted.robust
    clustered = Spec().updated(options).ways
    if model.family.working_likelihood and not (robust or clustered or options.get("errors")):
        return noted(model, _TOO_WIDE)
    if not (robust and model.has(Need.ESTIMATES)):
        return model
    if fitted.penalized:  # Its estimates have no other errors.
        return _under_own_errors(model, fitted, robust)
    if clustered and not model.clusters:
        return replace(model, spec=replace(model.spec, errors=None))
    if options.get("errors") or clustered:
        return model
    if not (model.spec.robust and _agrees(model, fitted, robust)):
        return _under_own_errors(model, fitted, robust)
    if robust.correction == 1:
        return model
    return noted(model, "Variances have R's factor for few clusters, G/(G - 1), unlike the fit's.")


def _agrees(model: Model, fitted: ExternalFit, robust: OwnErrors) -> bool:
    if not is_comparable(model):
        return True
    places = places_in(model, fitted)
    errors = [infer(each).coefficients["std_error"][places] for each in equations(model)]
    ours = np.concatenate(errors)
    with np.errstate(all="ignore"):
        theirs = np.sqrt(robust.covariance.diagonal() * robust.correction)
        return not (np.abs(theirs / ours - 1) > ERROR_SHARE).any()


def _under_own_errors(model: Model, fitted: ExternalFit, robust: OwnErrors) -> Model:
    """As a kind that cannot be refitted, since no refit would have those errors."""
    if not model.has(Need.ONE_EQUATION):
        raise InputError(
            f"The {robust.name} errors of this fit of {model.origin} are not among Unknot's. To "
            "examine it under others, set errors or cluster."
        )
    given = _given(model, fitted, robust) if is_comparable(model) else None
    old = model.design
    design = replace(old, formula=replace(old.formula, outcome=None), outcome=None)
    estimates = model.geometry.working.estimates.copy()
    for at, weight in old.centring.constant.items():
        estimates[at] += weight * old.outcome_centre
    fit = replace(model.geometry.with_estimates(estimates), design=design)
    base = fit if model.geometry is model.base else replace(model.base, design=design)
    events = model.events
    if model.family.two_valued:
        events = min(events, model.totals.weight - events)
    plain = Model(Spec(), LINEAR, LEAST_SQUARES, model.source, model.n, model.missing, base, fit)
    origin = model.origin if fitted.penalized else f"{model.origin} with {robust.name} errors"
    predictors = replace(plain, origin=origin, events=events, external_errors=True)
    if given is None:
        note = f"No effects are shown, as the fit gives no valid {robust.name} covariance."
        return noted(predictors, note)
    effects = as_given(replace(predictors, given=given), fitted)
    return noted(effects, f"Errors are the fit's own {robust.name} ones. VIFs are model-based.")


def _given(model: Model, fitted: ExternalFit, robust: OwnErrors) -> GivenCovariance | None:
    """Of the slopes. None unless it is a covariance, which a two-way clustered one need not be."""
    if not np.isfinite(robust.covariance).all():
        return None
    places = places_in(model, fitted)
    slopes = np.flatnonzero(places)
    cov_factor = model.fit.cov_factor[places[slopes]]
    units = norms(cov_factor)
    sizes, axes = np.linalg.eigh(robust.covariance[np.ix_(slopes, slopes)] / np.outer(units, units))
    if not len(sizes) or sizes[0] < -1e-8 * sizes[-1]:
        return None
    root = np.linalg.lstsq(cov_factor / units[:, None], axes * np.sqrt(np.maximum(sizes, 0)))[0]
    only = cov_factor / units[:, None] if robust.diagonal else None
    return GivenCovariance(robust.name, sizes.mean(), robust.df, root, only)

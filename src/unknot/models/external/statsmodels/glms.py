"""statsmodels' GLM, probit and negative binomial fits."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.external import outcomes
from unknot.models.external.description import ExternalFit, inverted
from unknot.models.external.statsmodels.common import (
    FIXED_SCALE,
    as_family,
    linear_predictor,
    on_own_scale,
    refitted,
    scored,
    with_notes,
)
from unknot.models.families import quasi_of
from unknot.models.families.family import EffectScale, Family
from unknot.models.families.gamma import GAMMA
from unknot.models.families.linear import LINEAR, UNKNOWN
from unknot.models.families.logistic import LOGISTIC
from unknot.models.families.negative_binomial import NEGATIVE_BINOMIAL
from unknot.models.families.poisson import POISSON

_LOG_BINOMIAL = replace(
    UNKNOWN, name="log_binomial", title="log-binomial", scale=EffectScale("risk"), two_valued=True
)
_GLM_FAMILIES = {
    ("Gaussian", "identity"): LINEAR,
    ("Binomial", "logit"): LOGISTIC,
    ("Binomial", "log"): _LOG_BINOMIAL,
    ("Poisson", "log"): POISSON,
    ("NegativeBinomial", "log"): NEGATIVE_BINOMIAL,
    ("Gamma", "log"): GAMMA,
}


def _expected(fitted: ExternalFit, weights: Array) -> ExternalFit:
    """With the covariance from expected information, as R has it. statsmodels uses the observed."""
    assert fitted.design is not None
    return replace(fitted, covariance=inverted((fitted.design.T * weights) @ fitted.design))


def glm(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    pair = type(model.family).__name__, type(model.family.link).__name__.lower()
    if pair == ("Gaussian", "identity") and isinstance(model.scaletype, Real):
        raise InputError(FIXED_SCALE.format("GLM"))
    weights = model.freq_weights * model.var_weights * model.n_trials
    family = _GLM_FAMILIES.get(pair, UNKNOWN)
    same = _with_its_dispersion(family, result)
    fitted = _with_trials(
        as_family(same or family, replace(fitted, weights=weights), result), model
    )
    if same:
        fitted = refitted(fitted, result)
        # Its other methods take errors from the observed information, which R does not.
        return fitted if result.method == "IRLS" else replace(fitted, errors=None)
    information = weights * model.family.weights(model.family.fitted(linear_predictor(fitted)))
    score = model.score(fitted.estimates, scale=result.scale)
    fitted = replace(fitted, title=f"{fitted.title} ({', '.join(pair)})", score=score)
    if family is UNKNOWN:
        fitted = on_own_scale(fitted, "generalized linear", pair[1])
    if fitted.response.outcome.factor:
        events = weights @ model.endog
        fitted = replace(fitted, events=min(events, weights.sum() - events))
    return _expected(
        with_notes(fitted, *_variance_notes(fitted, result)), information / result.scale
    )


def _variance_notes(fitted: ExternalFit, result: Any) -> Iterator[str]:
    """What a GLM that is not fitted again takes for granted."""
    kind, pearson = type(result.model.family).__name__, result.pearson_chi2 / result.df_resid
    if kind == "NegativeBinomial":
        yield f"Its alpha is fixed at {result.model.family.alpha:g}, not estimated."
    if fitted.robust:
        return
    if kind == "Poisson" and result.scale == 1:
        yield (
            "The fit's errors assume a dispersion of 1, and are too small if it is more. Pearson's "
            f'estimate is {pearson:,.2f}; .fit(scale="X2") uses that.'
        )
    if fitted.response.outcome.trials and not np.isclose(result.scale, pearson):
        yield (
            f"The fit's errors assume a dispersion of {result.scale:,.2f}. Pearson's estimate, "
            f"which allows for each row's trials, is {pearson:,.2f}."
        )


def _with_its_dispersion(family: Family, result: Any) -> Family | None:
    """The family that gives the same fit, if one does. A GLM does not estimate theta."""
    if not family.log_likelihood or family.theta:
        return None
    if family.fixed_dispersion and result.scale == 1:
        return family
    # Frequency weights change the degrees of freedom of an estimated dispersion.
    estimated = (result.model.freq_weights == 1).all() and np.isclose(
        result.scale * result.df_resid, result.pearson_chi2, rtol=1e-5, atol=1e-20
    )
    if not estimated:
        return None
    return quasi_of(family) if family.fixed_dispersion else family


def _with_trials(fitted: ExternalFit, model: Any) -> ExternalFit:
    """Two columns of whole counts are cbind(events, others). Any others stay as proportions."""
    counts = np.column_stack([model.endog * model.n_trials, (1 - model.endog) * model.n_trials])
    if np.all(model.n_trials == 1) or not np.allclose(counts, counts.round()):
        return fitted
    response = outcomes.grouped(list(map(str, model.endog_names)), counts.round())
    return replace(fitted, response=response, weights=model.freq_weights * model.var_weights)


def probit(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    fitted = on_own_scale(as_family(LOGISTIC, fitted, result), "probit", "probit")
    score = np.clip(linear_predictor(fitted), -30, 30)
    events = min(model.endog.sum(), (1 - model.endog).sum())
    weights = model.pdf(score) ** 2 / (model.cdf(score) * model.cdf(-score))
    return _expected(replace(scored(fitted, result), events=events), weights)


def negative_binomial(fitted: ExternalFit, result: Any) -> ExternalFit:
    model, size = result.model, len(fitted.names)
    fitted = as_family(NEGATIVE_BINOMIAL, fitted, result)
    power = getattr(model, "parameterization", None) or 2 - (model.loglike_method == "nb1")
    if len(result.params) == size:
        fitted = with_notes(fitted, "It is geometric: its alpha is fixed at 1, not estimated.")
    elif power != 2:
        fitted = with_notes(fitted, f"It is NB{power:g}, and Unknot's negative binomial is NB2.")
    elif not np.any(model.endog % 1):
        reason = "they rest on the expected information, as in R's glm.nb"
        return replace(refitted(fitted, result), other_errors=reason)
    covariance = inverted(-model.hessian(np.asarray(result.params)))[:size, :size]
    return replace(scored(fitted, result), covariance=covariance)

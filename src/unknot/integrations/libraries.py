"""What each kind of statsmodels and lifelines result knows about itself.

Neither library is imported. A kind is recognised by its exact class, so that a subclass with
another meaning, such as GEE, is refused and not misread.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unknot.errors import InputError
from unknot.sources.variables import Array

_SUPPORTED = (
    "Unknot takes statsmodels' OLS, WLS, GLM, Logit, Probit, Poisson, NegativeBinomial, MixedLM, "
    "OrderedModel and PHReg, and lifelines' CoxPHFitter. For any other, pass its data and formula."
)


@dataclass(frozen=True, eq=False)
class Fitted:
    """One description for all kinds. Thresholds, variances and the like are already left out."""

    title: str
    names: list[str]
    """Of the design's columns, with the intercept if it is one of them."""
    estimates: Array
    n: int
    outcome: str
    terms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each column of a formula, the parts of its term. The intercept has none."""
    design: Array | None = None
    frame: Any = None
    dropped: tuple[int, ...] = ()
    """The positions in the data of the rows that the fit left out."""
    covariance: Array | None = None
    baseline: bool = False
    """Whether thresholds or a baseline hazard stand in for an intercept."""
    events: float = np.nan
    family: str | None = None
    """Set, with the next three, for a kind that Unknot can fit again itself."""
    values: Array | None = None
    weights: Array | None = None
    offset: Array | None = None
    notes: tuple[str, ...] = ()


def describe_fitted(thing: Any) -> Fitted | None:
    """None for anything that is not a model of a library that fits them."""
    library, name = type(thing).__module__.partition(".")[0], type(thing).__name__
    if library == "lifelines" and name == "CoxPHFitter":
        return _lifelines(thing)
    if library == "statsmodels" and hasattr(thing, "fit") and not hasattr(thing, "params"):
        raise InputError(f"This {name} has not been fitted. Pass the result of its .fit().")
    if library == "statsmodels" and hasattr(thing, "model"):
        kind = type(thing.model).__name__
        if name.startswith(("Regularized", "L1")):
            raise InputError(f"A penalized {kind} has no ordinary covariance. Pass a plain .fit().")
        if kind in _KINDS:
            return _KINDS[kind](_statsmodels(thing), thing)
        name = kind
    if library in ("statsmodels", "lifelines", "sklearn"):
        raise InputError(f"Cannot analyse {library}'s {name}. {_SUPPORTED}")
    return None


def _terms(spec: Any) -> dict[str, tuple[str, ...]]:
    """From patsy's or formulaic's record of a formula."""
    return {
        name: tuple(
            text
            for part in term.factors
            if (text := part.expr if hasattr(part, "expr") else part.name()) != "1"
        )
        for term, span in getattr(spec, "term_slices", {}).items()
        for name in spec.column_names[span]
    }


def _statsmodels(result: Any) -> Fitted:
    model, data = result.model, result.model.data
    if model.exog is None:
        raise InputError("This result no longer holds its data. Fit it again, and keep them.")
    n, size = model.exog.shape
    notes = []
    if getattr(result, "cov_type", "nonrobust") != "nonrobust":
        notes.append(f"Errors and VIFs here are model-based, not {result.cov_type} as in the fit.")
    if not (getattr(result, "mle_retvals", None) or {}).get(
        "converged", getattr(result, "converged", True)
    ):
        notes.append("statsmodels reports that its fit did not converge.")
    outcome = model.endog_names
    shifts = [getattr(model, name, None) for name in ("offset", "exposure")]  # Both are logs.
    return Fitted(
        f"statsmodels' {type(model).__name__}",
        list(map(str, model.exog_names[:size])),
        np.asarray(result.params)[:size],
        n,
        str(outcome[0] if isinstance(outcome, list) else outcome),
        _terms(getattr(data, "model_spec", None) or getattr(data, "design_info", None)),
        np.asarray(model.exog, dtype=float),
        getattr(data, "frame", None),
        tuple(getattr(data, "missing_row_idx", ())),
        values=np.asarray(model.endog, dtype=float),
        offset=sum((np.asarray(each) for each in shifts if each is not None), np.zeros(n)),
        notes=tuple(notes),
    )


def _expected(fitted: Fitted, weights: Array) -> Fitted:
    """With the covariance from expected information, as R has it. statsmodels uses the observed."""
    assert fitted.design is not None
    return replace(fitted, covariance=_inverted((fitted.design.T * weights) @ fitted.design))


def _inverted(information: Array) -> Array:
    information = np.nan_to_num(information, posinf=0, neginf=0)  # As when a fit has diverged.
    scale = np.sqrt(np.abs(information.diagonal()))
    scales = np.outer(*[np.where(scale > 0, scale, 1)] * 2)
    return np.linalg.pinv(information / scales, hermitian=True) / scales


def _predictor(fitted: Fitted) -> Array:
    assert fitted.design is not None
    return fitted.design @ fitted.estimates + fitted.offset


def _glm(fitted: Fitted, result: Any) -> Fitted:
    model = result.model
    pair = type(model.family).__name__, type(model.family.link).__name__.lower()
    family = {
        ("Gaussian", "identity"): "linear",
        ("Binomial", "logit"): "logistic",
        ("Poisson", "log"): "poisson",
    }.get(pair)
    weights = model.freq_weights * model.var_weights * model.n_trials
    counted = family == "linear" and (model.freq_weights != 1).any()  # They change the df.
    if family and not counted and (family == "linear" or result.scale == 1):
        return replace(fitted, family=family, weights=weights)
    information = weights * model.family.weights(model.family.fitted(_predictor(fitted)))
    return _expected(
        replace(fitted, title=f"{fitted.title} ({', '.join(pair)})"), information / result.scale
    )


def _probit(fitted: Fitted, result: Any) -> Fitted:
    score, model = np.clip(_predictor(fitted), -30, 30), result.model
    events = min(model.endog.sum(), (1 - model.endog).sum())
    weights = model.pdf(score) ** 2 / (model.cdf(score) * model.cdf(-score))
    return _expected(replace(fitted, events=events), weights)


def _negative_binomial(fitted: Fitted, result: Any) -> Fitted:
    model, mean = result.model, np.exp(_predictor(fitted))
    power = getattr(model, "parameterization", None) or 2 - (model.loglike_method == "nb1")
    alpha = np.asarray(result.params)[-1] if len(result.params) > len(fitted.names) else 1
    return _expected(fitted, mean / (1 + alpha * mean ** (power - 1)))


def _mixed(fitted: Fitted, result: Any) -> Fitted:
    """Given the variance components, as lme4 has it."""
    size = len(fitted.names)
    curvature = -result.model.hessian(result.params_object)[0][:size, :size]
    return replace(fitted, covariance=_inverted(curvature))


def _cox(fitted: Fitted, result: Any) -> Fitted:
    covariance = _inverted(-result.model.hessian(fitted.estimates))
    return replace(fitted, covariance=covariance, baseline=True, events=result.model.status.sum())


def _ordinal(fitted: Fitted, result: Any) -> Fitted:
    """The observed information, which statsmodels only approximates to about five digits."""
    model, design, size = result.model, fitted.design, len(fitted.names)
    assert design is not None
    cuts = model.transform_threshold_params(np.asarray(result.params))
    levels, predictor = np.eye(len(cuts))[:, 1:-1], _predictor(fitted)
    lower, upper = (cuts[model.endog + side] - predictor for side in (0, 1))
    chance, scores, bends = model.cdf(upper) - model.cdf(lower), 0, 0
    for side, sign, edge in ((0, -1, lower), (1, 1, upper)):
        rates = np.column_stack([-design, levels[model.endog + side]])
        slope = (model.pdf(edge + 1e-5) - model.pdf(edge - 1e-5)) / 2e-5
        scores += rates * (sign * model.pdf(edge) / chance)[:, None]
        bends += (rates.T * sign * slope / chance) @ rates
    information = np.transpose(scores) @ scores - bends
    return replace(fitted, covariance=_inverted(information)[:size, :size], baseline=True)


_KINDS: dict[str, Callable[[Fitted, Any], Fitted]] = {
    "OLS": lambda fitted, result: replace(fitted, family="linear"),
    "WLS": lambda fitted, result: replace(fitted, family="linear", weights=result.model.weights),
    "Logit": lambda fitted, result: replace(fitted, family="logistic"),
    "Poisson": lambda fitted, result: replace(fitted, family="poisson"),
    "GLM": _glm,
    "Probit": _probit,
    "NegativeBinomial": _negative_binomial,
    "NegativeBinomialP": _negative_binomial,
    "MixedLM": _mixed,
    "OrderedModel": _ordinal,
    "PHReg": _cox,
}


def _lifelines(fitter: Any) -> Fitted:
    """It does not keep its rows."""
    if not hasattr(fitter, "params_"):
        raise InputError("This CoxPHFitter has not been fitted. Call its .fit() first.")
    if np.any(fitter.penalizer) or fitter.baseline_estimation_method != "breslow":
        raise InputError(
            "Only a CoxPHFitter with no penalizer and the Breslow baseline can be used."
        )
    robust = fitter.robust or fitter.cluster_col
    return Fitted(
        "lifelines' CoxPHFitter",
        list(map(str, fitter.params_.index)),
        fitter.params_.to_numpy(),
        len(fitter.event_observed),
        str(fitter.duration_col),
        _terms(fitter.regressors.mappings["beta_"]),
        covariance=fitter.variance_matrix_.to_numpy(),
        baseline=True,
        events=float(fitter.event_observed.sum()),
        notes=("Errors and VIFs here are model-based, not robust as in the fit.",) * bool(robust),
    )

"""What each kind of statsmodels and lifelines result knows about itself.

Neither library is imported. A kind is recognised by its exact class, so that a subclass with
another meaning, such as GEE, is refused and not misread.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError

_SUPPORTED = (
    "Unknot takes statsmodels' OLS, WLS, GLM, Logit, Probit, Poisson, NegativeBinomial, MixedLM, "
    "OrderedModel and PHReg, lifelines' CoxPHFitter and pyfixest's feols. For any other, "
    "pass its data and formula."
)
ORDINARY = "Unknot describes ordinary fits only. Pass a plain .fit(), or the data and a formula."
_FIXED_SCALE = (
    "This {} was given a fixed scale, where an ordinary fit estimates the residual variance. "
    + ORDINARY
)
_GLM_FAMILIES = {
    ("Gaussian", "identity", True): "linear",
    ("Binomial", "logit", False): "logistic",
    ("Poisson", "log", False): "poisson",
    ("Poisson", "log", True): "quasipoisson",
    ("Gamma", "log", True): "gamma",
}
"""By distribution, link, and whether the dispersion is Pearson's estimate and not 1."""


class RobustErrors(NamedTuple):
    name: str
    covariance: Array | None = None
    """None where the library does not keep it."""
    df: float = np.inf
    kind: str | None = None
    """Unknot's name for them, if it has them too."""
    groups: Array | None = None
    """Each row's cluster, by number."""
    correction: float = 1
    """A factor for few clusters that Unknot's variances have and these lack."""


@dataclass(frozen=True, eq=False)
class ExternalFit:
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
    row_labels: Any = None
    """The index of the rows that it used, as it was then."""
    errors: Array | None = None
    """Its own standard errors, unless they are robust ones."""
    robust: RobustErrors | None = None
    random_effects: bool = False
    converged: bool = True
    covariance: Array | None = None
    """The model-based one, which gives the VIFs whatever the errors."""
    score: Array | None = None
    """The log-likelihood's gradient at the estimates, for a kind that cannot be refitted."""
    baseline: bool = False
    """Whether thresholds or a baseline hazard stand in for an intercept."""
    events: float = np.nan
    family: str | None = None
    """Set, with the next three, for a kind that Unknot can fit again itself."""
    values: Array | None = None
    weights: Array | None = None
    offset: Array | None = None
    notes: tuple[str, ...] = ()


def describe_fitted(thing: Any) -> ExternalFit | None:
    """None for anything that is not a model of a library that fits them."""
    library = type(thing).__module__.partition(".")[0]
    name = type(thing).__name__
    if library == "lifelines" and name == "CoxPHFitter":
        return _lifelines(thing)
    if library == "statsmodels" and hasattr(thing, "fit") and not hasattr(thing, "params"):
        raise InputError(f"This {name} has not been fitted. Pass the result of its .fit().")
    if library == "statsmodels" and hasattr(thing, "model"):
        kind = type(thing.model).__name__
        if name.startswith(("Regularized", "L1")) or getattr(thing, "regularized", False):
            raise InputError(f"A penalized {kind} has no ordinary covariance. {ORDINARY}")
        if hasattr(thing, "constraints"):
            raise InputError(f"This {kind} was fitted under constraints. {ORDINARY}")
        if kind in _KINDS:
            with np.errstate(all="ignore"):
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


def _statsmodels(result: Any) -> ExternalFit:
    model, data = result.model, result.model.data
    if model.exog is None:
        raise InputError("This result no longer holds its data. Fit it again, and keep them.")
    if np.ndim(model.endog) > 1:
        raise InputError(
            f"This {type(model).__name__} has {model.endog.shape[1]} outcome columns. Fit one "
            "outcome at a time; if it is categorical, code it as 0 and 1."
        )
    n, size = model.exog.shape
    search = getattr(result, "mle_retvals", None) or {}
    converged = bool(search.get("converged", getattr(result, "converged", True)))
    outcome = model.endog_names
    shifts = [getattr(model, name, None) for name in ("offset", "exposure")]  # Both are logs.
    return ExternalFit(
        f"statsmodels' {type(model).__name__}",
        list(map(str, model.exog_names[:size])),
        np.asarray(result.params)[:size],
        n,
        str(outcome[0] if isinstance(outcome, list) else outcome),
        _terms(getattr(data, "model_spec", None) or getattr(data, "design_info", None)),
        np.asarray(model.exog, dtype=float),
        getattr(data, "frame", None),
        tuple(getattr(data, "missing_row_idx", ())),
        data.row_labels,
        robust=_robust(result, size),
        converged=converged,
        values=np.asarray(model.endog, dtype=float),
        offset=sum((np.asarray(each) for each in shifts if each is not None), np.zeros(n)),
        notes=() if converged else ("statsmodels reports that its fit did not converge.",),
    )


def _robust(result: Any, size: int) -> RobustErrors | None:
    kind = type(result.model).__name__
    clustered = kind == "PHReg" and result.groups is not None
    name = "cluster" if clustered else getattr(result, "cov_type", "nonrobust")
    if name == "nonrobust":
        return None
    if name.replace("_", " ") == "fixed scale":
        raise InputError(_FIXED_SCALE.format(kind))
    df = getattr(result, "df_resid_inference", result.df_resid) if result.use_t else np.inf
    robust = RobustErrors(name, np.asarray(result.cov_params())[:size, :size], df)
    if name.upper() in ("HC0", "HC1", "HC2", "HC3"):
        # Outside least squares statsmodels gives HC0, whichever was asked for.
        errors = name.upper() if kind in ("OLS", "WLS") else "HC0"
        return robust._replace(name=errors, kind=errors)
    settings = getattr(result, "cov_kwds", {})
    if name.lower() != "cluster":
        return robust
    if np.ndim(settings.get("groups", 0)) != 1:
        return robust._replace(name="clustered" if clustered else "two-way clustered")
    ids, groups = np.unique(np.asarray(settings["groups"]), return_inverse=True)
    robust = robust._replace(name="clustered", groups=groups)
    if settings["use_correction"]:
        return robust._replace(kind="HC1")
    return robust._replace(kind="HC0", correction=len(ids) / max(len(ids) - 1, 1))


def _refitted(family: str, fitted: ExternalFit, result: Any) -> ExternalFit:
    """A kind that Unknot can fit too."""
    if not fitted.robust:
        with suppress(ValueError):  # It has none where its Hessian could not be inverted.
            fitted = replace(fitted, errors=np.asarray(result.bse))
    return replace(fitted, family=family)


def _weighted(fitted: ExternalFit, result: Any) -> ExternalFit:
    return _refitted("linear", replace(fitted, weights=result.model.weights), result)


def _scored(fitted: ExternalFit, result: Any) -> ExternalFit:
    score = result.model.score(np.asarray(result.params))
    return replace(fitted, score=score[: len(fitted.names)])


def _expected(fitted: ExternalFit, weights: Array) -> ExternalFit:
    """With the covariance from expected information, as R has it. statsmodels uses the observed."""
    assert fitted.design is not None
    return replace(fitted, covariance=_inverted((fitted.design.T * weights) @ fitted.design))


def _inverted(information: Array) -> Array:
    information = np.nan_to_num(information, posinf=0, neginf=0)  # As when a fit has diverged.
    scale = np.sqrt(np.abs(information.diagonal()))
    scales = np.outer(*[np.where(scale > 0, scale, 1)] * 2)
    return np.linalg.pinv(information / scales, hermitian=True) / scales


def _predictor(fitted: ExternalFit) -> Array:
    assert fitted.design is not None
    return fitted.design @ fitted.estimates + fitted.offset


def _glm(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    pair = type(model.family).__name__, type(model.family.link).__name__.lower()
    weights = model.freq_weights * model.var_weights * model.n_trials
    if pair == ("Gaussian", "identity") and isinstance(model.scaletype, Real):
        raise InputError(_FIXED_SCALE.format("GLM"))
    # Frequency weights change the degrees of freedom of an estimated dispersion.
    estimated = (model.freq_weights == 1).all() and np.isclose(
        result.scale * result.df_resid, result.pearson_chi2, rtol=1e-5, atol=1e-20
    )
    family = _GLM_FAMILIES.get((*pair, False)) if result.scale == 1 else None
    if family := family or (_GLM_FAMILIES.get((*pair, True)) if estimated else None):
        fitted = _refitted(family, replace(fitted, weights=weights), result)
        # Its other methods take errors from the observed information, which R does not.
        return fitted if result.method == "IRLS" else replace(fitted, errors=None)
    information = weights * model.family.weights(model.family.fitted(_predictor(fitted)))
    score = model.score(fitted.estimates, scale=result.scale)
    fitted = replace(fitted, title=f"{fitted.title} ({', '.join(pair)})", score=score)
    if pair[0] == "Poisson" and result.scale == 1 and not fitted.robust:
        note = (
            "The fit's errors assume a dispersion of 1, and are too small if it is more. Pearson's "
            f'estimate is {result.pearson_chi2 / result.df_resid:,.2f}; .fit(scale="X2") uses that.'
        )
        fitted = replace(fitted, notes=(*fitted.notes, note))
    return _expected(fitted, information / result.scale)


def _probit(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    score = np.clip(_predictor(fitted), -30, 30)
    events = min(model.endog.sum(), (1 - model.endog).sum())
    weights = model.pdf(score) ** 2 / (model.cdf(score) * model.cdf(-score))
    return _expected(replace(_scored(fitted, result), events=events), weights)


def _negative_binomial(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    mean = np.exp(_predictor(fitted))
    power = getattr(model, "parameterization", None) or 2 - (model.loglike_method == "nb1")
    alpha = np.asarray(result.params)[-1] if len(result.params) > len(fitted.names) else 1
    return _expected(_scored(fitted, result), mean / (1 + alpha * mean ** (power - 1)))


def _mixed(fitted: ExternalFit, result: Any) -> ExternalFit:
    """Given the variance components, as lme4 has it."""
    size = len(fitted.names)
    curvature = -result.model.hessian(result.params_object)[0][:size, :size]
    best = result.model.get_fe_params(result.cov_re_unscaled, result.vcomp / result.scale)[0]
    score = curvature @ (best - fitted.estimates)
    return replace(fitted, covariance=_inverted(curvature), score=score, random_effects=True)


def _cox(fitted: ExternalFit, result: Any) -> ExternalFit:
    covariance = _inverted(-result.model.hessian(fitted.estimates))
    events = result.model.status.sum()
    return replace(_scored(fitted, result), covariance=covariance, baseline=True, events=events)


def _ordinal(fitted: ExternalFit, result: Any) -> ExternalFit:
    """The observed information, which statsmodels only approximates to about five digits."""
    model, design = result.model, fitted.design
    size = len(fitted.names)
    assert design is not None
    cuts = model.transform_threshold_params(np.asarray(result.params))
    levels = np.eye(len(cuts))[:, 1:-1]
    lower, upper = (cuts[model.endog + side] - _predictor(fitted) for side in (0, 1))
    chance = model.cdf(upper) - model.cdf(lower)
    scores = curvature = 0
    for side, sign, edge in ((0, -1, lower), (1, 1, upper)):
        rates = np.column_stack([-design, levels[model.endog + side]])
        slope = (model.pdf(edge + 1e-5) - model.pdf(edge - 1e-5)) / 2e-5
        scores += rates * (sign * model.pdf(edge) / chance)[:, None]
        curvature += (rates.T * sign * slope / chance) @ rates
    information = np.transpose(scores) @ scores - curvature
    covariance = _inverted(information)
    # The slopes' score, less the part that moving the thresholds would take up.
    step = (covariance @ np.sum(scores, axis=0))[:size]
    covariance = covariance[:size, :size]
    return replace(fitted, covariance=covariance, score=_inverted(covariance) @ step, baseline=True)


_KINDS: dict[str, Callable[[ExternalFit, Any], ExternalFit]] = {
    "OLS": partial(_refitted, "linear"),
    "WLS": _weighted,
    "Logit": partial(_refitted, "logistic"),
    "Poisson": partial(_refitted, "poisson"),
    "GLM": _glm,
    "Probit": _probit,
    "NegativeBinomial": _negative_binomial,
    "NegativeBinomialP": _negative_binomial,
    "MixedLM": _mixed,
    "OrderedModel": _ordinal,
    "PHReg": _cox,
}


def _lifelines(fitter: Any) -> ExternalFit:
    """It does not keep its rows."""
    if not hasattr(fitter, "params_"):
        raise InputError("This CoxPHFitter has not been fitted. Call its .fit() first.")
    if np.any(fitter.penalizer) or fitter.baseline_estimation_method != "breslow":
        raise InputError(
            "Only a CoxPHFitter with no penalizer and the Breslow baseline can be used."
        )
    return ExternalFit(
        "lifelines' CoxPHFitter",
        list(map(str, fitter.params_.index)),
        fitter.params_.to_numpy(),
        len(fitter.event_observed),
        str(fitter.duration_col),
        _terms(fitter.regressors.mappings["beta_"]),
        covariance=fitter.variance_matrix_.to_numpy(),
        baseline=True,
        events=float(fitter.event_observed.sum()),
        robust=RobustErrors("robust") if fitter.robust or fitter.cluster_col else None,
    )
